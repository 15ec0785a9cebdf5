"""The calibration tones with which a SoundTrap can open a recording."""

from seapam.audio.reader import AudioFile

LONGEST_TONES_S = 10


def tones_end_s(audio: AudioFile) -> float:
    """Where the opening calibration tones end, or 0 if there are none."""
    return 0
