"""What users know about their field work: deployments, time zones and periods to leave out."""
