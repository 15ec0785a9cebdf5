"""Sea ice around a recorder, from the daily AMSR2 grids of the University of Bremen."""
