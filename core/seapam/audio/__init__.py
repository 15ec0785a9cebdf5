"""Reading recordings: from files and their metadata to resampled blocks of samples."""
