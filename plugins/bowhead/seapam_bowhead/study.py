"""The bowhead study."""
