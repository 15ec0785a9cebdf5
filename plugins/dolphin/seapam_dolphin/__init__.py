"""Finding, tracing and typing dolphin whistles for pam."""
