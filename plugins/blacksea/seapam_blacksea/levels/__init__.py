"""Sound levels: from samples to tables, daily spectra and their summaries."""
