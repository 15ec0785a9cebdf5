"""Pictures and playable sound, for any page."""
