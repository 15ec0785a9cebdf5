"""Years of presence, with the ice and with another detector."""
