"""From calls to a number of animals."""
