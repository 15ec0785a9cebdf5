"""The parts of `build_starter`, for a study whose starter needs scenes or trials of its own."""

from seapam.audio.fingerprint import fingerprint
from seapam.evaluation.uncertainty import share_interval
from seapam.models.false_alarms import LOWEST_SCORE, noise_record
from seapam.models.folder import save_model, weights_file
from seapam.models.graph import export_graph, load_graph
from seapam.training.pretraining import fit_batches, pretrain
from seapam.training.trials import CallTrial, NoiseTrial, Trials

__all__ = [
    "LOWEST_SCORE",
    "CallTrial",
    "NoiseTrial",
    "Trials",
    "export_graph",
    "fingerprint",
    "fit_batches",
    "load_graph",
    "noise_record",
    "pretrain",
    "save_model",
    "share_interval",
    "weights_file",
]
