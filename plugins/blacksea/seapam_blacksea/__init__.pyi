from .anomalies.command import Anomalies as Anomalies, find_anomalies as find_anomalies
from .measured import (
    SoundLevels as SoundLevels,
    read_levels as read_levels,
    sound_levels as sound_levels,
)
