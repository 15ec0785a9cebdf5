"""The parts of the speed benchmark. `speed.py` runs them."""
