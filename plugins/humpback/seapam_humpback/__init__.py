"""Humpback whale detection for pam."""
