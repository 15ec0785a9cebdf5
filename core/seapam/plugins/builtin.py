"""The host's own parts, which register exactly as anyone else's do."""

from seapam.audio.reader import Reader
from seapam.features.excess import ExcessSpectrogram
from seapam.features.featuriser import Featuriser
from seapam.models.call_finder import CallFinder
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.mobilenet import MobileNet
from seapam.models.network import Network
from seapam.models.vgg import Vgg
from seapam.plugins.deferring import deferred
from seapam.plugins.hooks import Reporter, hookimpl

SUFFIXES = (
    *(".wav", ".rf64", ".w64", ".bwf", ".flac", ".aif", ".aiff", ".aifc"),
    *(".mp3", ".ogg", ".oga", ".opus"),
)
# The later is believed first, so the formats that many makers share come before the rest.
_RECORDERS = ("bwf", "guano", "amar", "iclisten", "harp", "audiomoth", "soundtrap")


@hookimpl
def seapam_readers() -> list[Reader]:
    return [
        Reader("soundfile", SUFFIXES, deferred("seapam.audio.sndfile:open_sound_file")),
        *(Reader(n, describe=deferred(f"seapam.recorders.{n}:describe")) for n in _RECORDERS),
    ]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return [ExcessSpectrogram]


@hookimpl
def seapam_models() -> list[type[Network]]:
    return [CallFinder, ClipClassifier, MobileNet, Vgg]


@hookimpl
def seapam_reporters() -> list[Reporter]:
    return [Reporter("html", deferred("seapam.reports.run_page:write_run_page"))]
