"""What people say is in their recordings: Raven, Audacity, CSV and class folders."""
