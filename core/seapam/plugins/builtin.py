"""The host's own parts, which register exactly as anyone else's do."""

from seapam.audio.reader import Reader
from seapam.audio.sndfile import SUFFIXES, open_sound_file
from seapam.features.excess import ExcessSpectrogram
from seapam.features.featuriser import Featuriser
from seapam.models.call_finder import CallFinder
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.mobilenet import MobileNet
from seapam.models.network import Network
from seapam.models.vgg import Vgg
from seapam.plugins.hooks import Reporter, hookimpl
from seapam.recorders import amar, audiomoth, bwf, guano, harp, iclisten, soundtrap
from seapam.reports.run_page import write_run_page


@hookimpl
def seapam_readers() -> list[Reader]:
    return [
        Reader("soundfile", SUFFIXES, open_sound_file),
        # The later is believed first, so the formats that many makers share come before the rest.
        Reader("bwf", describe=bwf.describe),
        Reader("guano", describe=guano.describe),
        Reader("amar", describe=amar.describe),
        Reader("iclisten", describe=iclisten.describe),
        Reader("harp", describe=harp.describe),
        Reader("audiomoth", describe=audiomoth.describe),
        Reader("soundtrap", describe=soundtrap.describe),
    ]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return [ExcessSpectrogram]


@hookimpl
def seapam_models() -> list[type[Network]]:
    return [CallFinder, ClipClassifier, MobileNet, Vgg]


@hookimpl
def seapam_reporters() -> list[Reporter]:
    return [Reporter("html", write_run_page)]
