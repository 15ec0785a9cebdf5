"""Reviewing detections, in a browser or from Python."""
