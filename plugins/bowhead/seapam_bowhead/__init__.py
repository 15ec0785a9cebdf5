"""The bowhead study for pam."""
