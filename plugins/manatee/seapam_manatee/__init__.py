"""Manatee call detection for pam."""
