"""Bowhead whales for pam: their calls, seasons and songs, and the sea ice."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
