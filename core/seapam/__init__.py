"""Marine passive acoustic monitoring: the Python API, and all that a plugin may import."""

from seapam import intervals, storage
from seapam.analysis.inspection import Inspection, inspect
from seapam.analysis.live import listen
from seapam.analysis.run import run
from seapam.analysis.workers import in_order, usable_cores
from seapam.arrays import Floats, Ints, Mask
from seapam.audio.blocks import CELLS_PER_S, SOUND, Block, read_blocks
from seapam.audio.calibration import FULL_SCALE, Calibration, Curve, reference
from seapam.audio.clock import Clock, Segment
from seapam.audio.files import open_recording
from seapam.audio.reader import AudioFile, Description, Header, Metadata, Reader
from seapam.calls import OTHER, UNSURE, Contour, Detection, Mark, contour_part
from seapam.errors import PamError, PartlyRead, UnreadableAudio, UsageError
from seapam.evaluation.evaluate import evaluate
from seapam.exports.export import Export, export
from seapam.features import colours, mel
from seapam.features.excess import ExcessSpectrogram
from seapam.features.featuriser import Featuriser
from seapam.features.spectra import magnitudes
from seapam.features.windows import heard_windows
from seapam.field.calibrations import read_calibration
from seapam.field.coverage import Coverage
from seapam.field.placing import Placed
from seapam.instants import DAY_S, HOUR_S, Instant
from seapam.labels.labelled import LabelOptions
from seapam.labels.reading import read_labels
from seapam.meters import Ledger, Meter
from seapam.models.call_finder import CallFinder, conv_layer
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.detector import Detector
from seapam.models.estimator import Estimator
from seapam.models.folder import Model, shipped_weights
from seapam.models.mobilenet import MobileNet, imagenet_mobilenet
from seapam.models.network import Event, Network
from seapam.models.pooling import max_pooled
from seapam.models.pretrained import Pretrained
from seapam.models.vgg import Vgg, imagenet_vgg
from seapam.models.window_classifier import WindowClassifier
from seapam.ocean.arrivals import Arrivals, read_arrivals
from seapam.ocean.augmenting import OceanOptions
from seapam.ocean.bellhop import compute_arrivals
from seapam.ocean.environment import Environment
from seapam.ocean.multipath import impulse_response, received
from seapam.ocean.noise import at_snr
from seapam.plugins.hooks import Command, Reporter, hookimpl
from seapam.plugins.registry import Plugin, Registry, load_plugins
from seapam.progress import Progress, Step, silent
from seapam.reports import charts, clips, plots, seasons, wording
from seapam.reports.derived import derived_folder
from seapam.reports.excerpts import with_audio
from seapam.reports.exhibits import Exhibit
from seapam.reports.pages import write_page
from seapam.reports.report import Report, heard, report
from seapam.results.folder import Results
from seapam.results.verdicts import Verdict
from seapam.review.precision import Precision, estimate_precision
from seapam.review.queue import Listing, Plan, Queue
from seapam.review.review import Review
from seapam.review.server import ReviewServer
from seapam.review.snapshot import Candidate
from seapam.sheets.roles import Table, TableRow, read_table
from seapam.soundscape import Soundscape
from seapam.storage import Location
from seapam.study import (
    Experiment,
    ParsCodes,
    Recipe,
    Simulator,
    Stage,
    Study,
    Synthesiser,
    Training,
    Unproven,
)
from seapam.training import animal_sounds, augmentation, sea_sounds, starter_parts, synthesis
from seapam.training.experiment import experiment
from seapam.training.grounding import weights_command
from seapam.training.learning import TrainOptions
from seapam.training.mixing import Mixing
from seapam.training.scenes import Scene
from seapam.training.simulate import simulate
from seapam.training.starter import StarterPlan, build_starter, rebuild_command
from seapam.training.train import train

__all__ = [
    "CELLS_PER_S",
    "DAY_S",
    "FULL_SCALE",
    "HOUR_S",
    "OTHER",
    "SOUND",
    "UNSURE",
    "Arrivals",
    "AudioFile",
    "Block",
    "Calibration",
    "CallFinder",
    "Candidate",
    "ClipClassifier",
    "Clock",
    "Command",
    "Contour",
    "Coverage",
    "Curve",
    "Description",
    "Detection",
    "Detector",
    "Environment",
    "Estimator",
    "Event",
    "ExcessSpectrogram",
    "Exhibit",
    "Experiment",
    "Export",
    "Featuriser",
    "Floats",
    "Header",
    "Inspection",
    "Instant",
    "Ints",
    "LabelOptions",
    "Ledger",
    "Listing",
    "Location",
    "Mark",
    "Mask",
    "Metadata",
    "Meter",
    "Mixing",
    "MobileNet",
    "Model",
    "Network",
    "OceanOptions",
    "PamError",
    "ParsCodes",
    "PartlyRead",
    "Placed",
    "Plan",
    "Plugin",
    "Precision",
    "Pretrained",
    "Progress",
    "Queue",
    "Reader",
    "Recipe",
    "Registry",
    "Report",
    "Reporter",
    "Results",
    "Review",
    "ReviewServer",
    "Scene",
    "Segment",
    "Simulator",
    "Soundscape",
    "Stage",
    "StarterPlan",
    "Step",
    "Study",
    "Synthesiser",
    "Table",
    "TableRow",
    "TrainOptions",
    "Training",
    "Unproven",
    "UnreadableAudio",
    "UsageError",
    "Verdict",
    "Vgg",
    "WindowClassifier",
    "animal_sounds",
    "at_snr",
    "augmentation",
    "build_starter",
    "charts",
    "clips",
    "colours",
    "compute_arrivals",
    "contour_part",
    "conv_layer",
    "derived_folder",
    "estimate_precision",
    "evaluate",
    "experiment",
    "export",
    "heard",
    "heard_windows",
    "hookimpl",
    "imagenet_mobilenet",
    "imagenet_vgg",
    "impulse_response",
    "in_order",
    "inspect",
    "intervals",
    "listen",
    "load_plugins",
    "magnitudes",
    "max_pooled",
    "mel",
    "open_recording",
    "plots",
    "read_arrivals",
    "read_blocks",
    "read_calibration",
    "read_labels",
    "read_table",
    "rebuild_command",
    "received",
    "reference",
    "report",
    "run",
    "sea_sounds",
    "seasons",
    "shipped_weights",
    "silent",
    "simulate",
    "starter_parts",
    "storage",
    "synthesis",
    "train",
    "usable_cores",
    "weights_command",
    "with_audio",
    "wording",
    "write_page",
]
