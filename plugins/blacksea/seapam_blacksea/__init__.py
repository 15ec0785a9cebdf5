"""The Black Sea study for pam."""
