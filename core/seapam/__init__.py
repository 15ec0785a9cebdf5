"""Marine passive acoustic monitoring: the Python API, and all that a plugin may import."""

from seapam.analysis.run import run
from seapam.arrays import Floats
from seapam.audio.blocks import Block
from seapam.audio.reader import AudioFile, Header, Reader
from seapam.calls import Detection, Mark
from seapam.errors import PamError, UnreadableAudio, UsageError
from seapam.features.excess import ExcessSpectrogram
from seapam.features.featuriser import Featuriser
from seapam.models.call_finder import CallFinder
from seapam.models.network import Event, Network
from seapam.plugins.hooks import Command, Reporter, hookimpl
from seapam.plugins.registry import Plugin, Registry, load_plugins
from seapam.progress import Progress, Step, silent
from seapam.reports import wording
from seapam.results.folder import Results
from seapam.study import Recipe, Simulator, Study, Synthesiser, Training
from seapam.training import sea_sounds, synthesis
from seapam.training.simulate import simulate
from seapam.training.starter import StarterPlan, build_starter

__all__ = [
    "AudioFile",
    "Block",
    "CallFinder",
    "Command",
    "Detection",
    "Event",
    "ExcessSpectrogram",
    "Featuriser",
    "Floats",
    "Header",
    "Mark",
    "Network",
    "PamError",
    "Plugin",
    "Progress",
    "Reader",
    "Recipe",
    "Registry",
    "Reporter",
    "Results",
    "Simulator",
    "StarterPlan",
    "Step",
    "Study",
    "Synthesiser",
    "Training",
    "UnreadableAudio",
    "UsageError",
    "build_starter",
    "hookimpl",
    "load_plugins",
    "run",
    "sea_sounds",
    "silent",
    "simulate",
    "synthesis",
    "wording",
]
