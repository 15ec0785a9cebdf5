"""The right-whale study for pam."""
