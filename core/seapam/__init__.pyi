from .analysis.inspection import Inspection as Inspection, inspect as inspect
from .analysis.live import listen as listen
from .analysis.run import run as run
from .analysis.samples import detect as detect
from .arrays import Floats as Floats, Ints as Ints, Mask as Mask
from .audio.blocks import Block as Block
from .audio.clock import Clock as Clock, Segment as Segment
from .audio.reader import (
    AudioFile as AudioFile,
    Description as Description,
    Header as Header,
    Metadata as Metadata,
    Reader as Reader,
)
from .authoring.new_plugin import NewPlugin as NewPlugin, new_plugin as new_plugin
from .authoring.shipping import Shipped as Shipped, ship as ship
from .calls import (
    OTHER as OTHER,
    UNSURE as UNSURE,
    Contour as Contour,
    Detection as Detection,
    Mark as Mark,
)
from .errors import (
    PamError as PamError,
    UnreadableAudio as UnreadableAudio,
    UsageError as UsageError,
)
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.evaluation import Evaluation as Evaluation
from .exports.export import Export as Export, export as export
from .features.excess import ExcessSpectrogram as ExcessSpectrogram
from .features.featuriser import Featuriser as Featuriser
from .labels.labelled import LabelOptions as LabelOptions
from .labels.reading import read_labels as read_labels
from .meters import Ledger as Ledger, Meter as Meter
from .models.call_finder import CallFinder as CallFinder
from .models.folder import Model as Model
from .models.network import Event as Event, Network as Network
from .ocean.augmenting import OceanOptions as OceanOptions
from .outcome import Line as Line, Outcome as Outcome
from .plugins.deferring import deferred as deferred
from .plugins.hooks import Command as Command, Reporter as Reporter, hookimpl as hookimpl
from .plugins.registry import Plugin as Plugin, Registry as Registry, load_plugins as load_plugins
from .progress import Progress as Progress, Step as Step, silent as silent
from .reports.exhibits import Exhibit as Exhibit
from .reports.report import Report as Report, report as report
from .results.folder import Results as Results
from .results.verdicts import Verdict as Verdict
from .review.precision import Precision as Precision, estimate_precision as estimate_precision
from .review.queue import Listing as Listing, Plan as Plan, Queue as Queue
from .review.review import Review as Review
from .review.server import ReviewServer as ReviewServer
from .review.snapshot import Candidate as Candidate
from .soundscape import Soundscape as Soundscape
from .storage import Location as Location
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
from .training.compared import Comparison as Comparison
from .training.defaults import call_study as call_study, default_recipe as default_recipe
from .training.experiment import experiment as experiment
from .training.learning import TrainOptions as TrainOptions
from .training.scenes import Scene as Scene
from .training.simulate import Simulation as Simulation, simulate as simulate
from .training.train import train as train
from .training.trained import TrainedModel as TrainedModel
