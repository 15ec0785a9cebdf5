"""The pass over the audio."""
