"""What a plugin needs to draw a chart as the report does, without waiting for Matplotlib."""

from seapam.media.drawing import Box, Picture, Shape, Text, rgb, shaded
from seapam.media.panels import Panels, heights, round_ticks

__all__ = ["Box", "Panels", "Picture", "Shape", "Text", "heights", "rgb", "round_ticks", "shaded"]
