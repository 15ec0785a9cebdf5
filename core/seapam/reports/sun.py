"""Whether it is night, by the Astronomical Almanac's low-precision formulae for the sun."""

import numpy as np

from seapam.arrays import Floats, Mask
from seapam.instants import DAY_S

_J2000_S = 946_728_000
_SUNSET_DEG = -0.833  # the top of the disc is on the horizon, allowing for refraction


def is_night(times_s: Floats, latitude: float, longitude: float) -> Mask:
    """From sunset to sunrise, which near a pole may be never or always. Times are since 1970."""
    days = (times_s - _J2000_S) / DAY_S
    anomaly = np.radians(357.528 + 0.9856003 * days)
    along = np.radians(
        280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    )
    tilt, north = np.radians(23.439), np.radians(latitude)
    ascension = np.arctan2(np.cos(tilt) * np.sin(along), np.cos(along))
    declination = np.arcsin(np.sin(tilt) * np.sin(along))
    hour_angle = np.radians(280.46062 + 360.98564737 * days + longitude) - ascension
    height = np.sin(north) * np.sin(declination)
    height += np.cos(north) * np.cos(declination) * np.cos(hour_angle)
    return np.asarray(height < np.sin(np.radians(_SUNSET_DEG)))
