"""For the command that rebuilds a study's starter model, and measures it."""

from seapam.audio.fingerprint import fingerprint
from seapam.evaluation.uncertainty import share_interval
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE, noise_record
from seapam.models.folder import save_model, weights_file
from seapam.models.graph import export_graph, load_graph
from seapam.training.grounding import weights_command
from seapam.training.mixing import Mixing
from seapam.training.pretraining import fit_batches, pretrain
from seapam.training.starter import StarterPlan, rebuild_command
from seapam.training.trials import CallTrial, NoiseTrial, Trials

__all__ = [
    "LOWEST_SCORE",
    "CallTrial",
    "Detector",
    "Mixing",
    "NoiseTrial",
    "StarterPlan",
    "Trials",
    "export_graph",
    "fingerprint",
    "fit_batches",
    "load_graph",
    "noise_record",
    "pretrain",
    "rebuild_command",
    "save_model",
    "share_interval",
    "weights_command",
    "weights_file",
]
