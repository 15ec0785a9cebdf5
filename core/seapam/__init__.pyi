# The commands, and what they return
from .analysis.inspection import Inspection as Inspection, inspect as inspect
from .analysis.live import listen as listen
from .analysis.run import run as run
from .analysis.samples import detect as detect
from .authoring.new_plugin import NewPlugin as NewPlugin, new_plugin as new_plugin
from .authoring.shipping import Shipped as Shipped, ship as ship
from .calls import Detection as Detection
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.evaluation import Evaluation as Evaluation
from .exports.export import Export as Export, export as export
from .labels.reading import read_labels as read_labels
from .plugins.registry import Plugin as Plugin, Registry as Registry, load_plugins as load_plugins
from .reports.report import Report as Report, report as report
from .results.folder import Results as Results
from .review.precision import estimate_precision as estimate_precision
from .review.review import Review as Review
from .review.server import ReviewServer as ReviewServer
from .training.compared import Comparison as Comparison
from .training.experiment import experiment as experiment
from .training.simulate import Simulation as Simulation, simulate as simulate
from .training.train import train as train
from .training.trained import TrainedModel as TrainedModel

# isort: split
# Their options and errors
from .errors import PamError as PamError, UsageError as UsageError
from .labels.labelled import LabelOptions as LabelOptions
from .ocean.augmenting import OceanOptions as OceanOptions
from .progress import Progress as Progress, Step as Step, silent as silent
from .storage import Location as Location
from .training.learning import TrainOptions as TrainOptions

# isort: split
# For every plugin
from .arrays import Floats as Floats, Ints as Ints, Mask as Mask
from .plugins.deferring import deferred as deferred
from .plugins.hooks import hookimpl as hookimpl

# isort: split
# For a reader
from .audio.clock import Clock as Clock, Segment as Segment
from .audio.reader import (
    AudioFile as AudioFile,
    Description as Description,
    Header as Header,
    Metadata as Metadata,
    Reader as Reader,
)
from .errors import UnreadableAudio as UnreadableAudio

# isort: split
# For a featuriser or a network
from .audio.blocks import Block as Block
from .features.excess import ExcessSpectrogram as ExcessSpectrogram
from .features.featuriser import Featuriser as Featuriser
from .models.call_finder import CallFinder as CallFinder
from .models.folder import Model as Model
from .models.network import Event as Event, Network as Network

# isort: split
# For a reporter or a command
from .outcome import Line as Line, Outcome as Outcome
from .plugins.hooks import Command as Command, Reporter as Reporter
from .reports.exhibits import Exhibit as Exhibit

# isort: split
# For a study
from .calls import OTHER as OTHER, UNSURE as UNSURE, Mark as Mark
from .meters import Meter as Meter
from .sounds.scenes import Scene as Scene
from .soundscape import Soundscape as Soundscape
from .study import (
    Experiment as Experiment,
    ParsCodes as ParsCodes,
    Recipe as Recipe,
    Simulator as Simulator,
    Stage as Stage,
    Study as Study,
    Synthesiser as Synthesiser,
    Training as Training,
    Unproven as Unproven,
)
from .training.defaults import call_study as call_study, default_recipe as default_recipe
