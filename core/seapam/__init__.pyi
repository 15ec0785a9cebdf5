# The commands, and what they return
from .annotations.reading import read_labels as read_labels
from .authoring.new_plugin import NewPlugin as NewPlugin, new_plugin as new_plugin
from .authoring.shipping import Shipped as Shipped, ship as ship
from .evaluation.evaluate import Evaluation as Evaluation, evaluate as evaluate
from .exports.export import Export as Export, export as export
from .pipeline.detect import detect as detect
from .pipeline.inspection import Inspection as Inspection, inspect as inspect
from .pipeline.listen import listen as listen
from .pipeline.run import run as run
from .plugins.registry import Plugin as Plugin, Registry as Registry, load_plugins as load_plugins
from .reports.report import Report as Report, report as report
from .results.folder import Results as Results
from .results.precision import estimate_precision as estimate_precision
from .simulation.simulate import Simulation as Simulation, simulate as simulate
from .spec.calls import Detection as Detection
from .training.experiment import experiment as experiment
from .training.outcomes import Comparison as Comparison, TrainedModel as TrainedModel
from .training.train import train as train
from .viewer.review import Review as Review
from .viewer.server import ReviewServer as ReviewServer

# isort: split
# Their options and errors
from .annotations.labelled import LabelOptions as LabelOptions
from .base.errors import PamError as PamError, UsageError as UsageError
from .base.progress import Progress as Progress, Step as Step, silent as silent
from .base.storage import Location as Location
from .exports import EXPORT_FORMATS as EXPORT_FORMATS
from .simulation.ocean import OceanOptions as OceanOptions
from .training.job import TrainOptions as TrainOptions

# isort: split
# For every plugin
from .base.arrays import Floats as Floats, Ints as Ints, Mask as Mask
from .spec.hooks import deferred as deferred, hookimpl as hookimpl

# isort: split
# For a reader
from .base.errors import UnreadableAudio as UnreadableAudio
from .spec.reader import (
    AudioFile as AudioFile,
    Clock as Clock,
    Description as Description,
    Header as Header,
    Metadata as Metadata,
    Reader as Reader,
    Segment as Segment,
)

# isort: split
# For a featuriser or a network
from .features.excess import ExcessSpectrogram as ExcessSpectrogram
from .models.call_finder import CallFinder as CallFinder
from .models.folder import Model as Model
from .spec.block import Block as Block
from .spec.recipe import Event as Event, Featuriser as Featuriser, Network as Network

# isort: split
# For a reporter or a command
from .base.outcome import Line as Line, Outcome as Outcome
from .spec.hooks import Command as Command, Reporter as Reporter
from .spec.study import Exhibit as Exhibit

# isort: split
# For a study
from .authoring.defaults import call_study as call_study, default_recipe as default_recipe
from .simulation.scenes import Scene as Scene
from .spec.calls import OTHER as OTHER, UNSURE as UNSURE, Mark as Mark
from .spec.meter import Meter as Meter
from .spec.recipe import Recipe as Recipe, Stage as Stage, Training as Training
from .spec.study import (
    Experiment as Experiment,
    ParsCodes as ParsCodes,
    Simulator as Simulator,
    Soundscape as Soundscape,
    Study as Study,
    Synthesiser as Synthesiser,
    Unproven as Unproven,
)
