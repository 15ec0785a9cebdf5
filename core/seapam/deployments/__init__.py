"""Where and when each recording was made: sites, zones, calibrations and exclusions."""
