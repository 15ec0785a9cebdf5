"""What users know about their field work: deployments, calibrations and periods to leave out."""
