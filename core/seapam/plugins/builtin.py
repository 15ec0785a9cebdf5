"""The host's own parts, which register exactly as anyone else's do."""

from seapam.features.excess import ExcessSpectrogram
from seapam.features.scaled import ScaledSpectrogram
from seapam.models.base_model import BaseCallFinder
from seapam.models.call_finder import CallFinder
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.imagenet_networks import MobileNet, Vgg
from seapam.spec.hooks import Command, Reporter, deferred, hookimpl
from seapam.spec.reader import Reader
from seapam.spec.recipe import Featuriser, Network

SUFFIXES = (
    *(".wav", ".rf64", ".w64", ".bwf", ".flac", ".aif", ".aiff", ".aifc"),
    *(".mp3", ".ogg", ".oga", ".opus"),
)
# Later readers take priority, so the formats that many makers share come before the rest.
_RECORDERS = {
    "bwf": "common_formats:describe_bwf",
    "guano": "common_formats:describe_guano",
    "amar": "common_formats:describe_amar",
    "iclisten": "common_formats:describe_iclisten",
    "harp": "harp:describe_harp",
    "audiomoth": "audiomoth:describe_audiomoth",
    "soundtrap": "soundtrap:describe_soundtrap",
}


@hookimpl
def seapam_readers() -> list[Reader]:
    return [
        Reader("soundfile", SUFFIXES, deferred("seapam.audio.sndfile:open_sound_file")),
        *(
            Reader(name, describe=deferred(f"seapam.audio.recorders.{function}"))
            for name, function in _RECORDERS.items()
        ),
    ]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return [ExcessSpectrogram, ScaledSpectrogram]


@hookimpl
def seapam_models() -> list[type[Network]]:
    return [BaseCallFinder, CallFinder, ClipClassifier, MobileNet, Vgg]


@hookimpl
def seapam_reporters() -> list[Reporter]:
    return [Reporter("html", deferred("seapam.reports.report:write_run_page"))]


@hookimpl
def seapam_commands() -> list[Command]:
    return [Command("base rebuild", deferred("seapam.training.base_training:rebuild"))]
