"""The default recipe's network, and how its outputs become traced whistles."""
