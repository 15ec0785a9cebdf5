"""The pass over the audio: `run`, `inspect`, `listen` and `detect`."""
