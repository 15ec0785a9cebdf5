"""Featurisers and their parts: from blocks of audio to a network's input."""
