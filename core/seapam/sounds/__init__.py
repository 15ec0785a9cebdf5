"""Made-up sounds, and scenes of them in a background."""
