"""What recorders say about their files: start times, serial numbers, gains and dropouts."""
