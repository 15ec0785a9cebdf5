"""The Black Sea study."""
