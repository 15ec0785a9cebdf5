"""Time zones as people name them."""

from datetime import tzinfo


def parse_zone(text: str) -> tzinfo:
    raise NotImplementedError
