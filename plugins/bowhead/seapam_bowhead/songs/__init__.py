"""Song types: sampled and suggested by the software, decided by a person, and counted."""
