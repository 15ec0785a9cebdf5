"""For the commands that rebuild a study's starter model, and measure it.

A study of calls needs only a `StarterPlan`, its `Mixing` and the two commands. The rest is for one
that makes its own training scenes.
"""

from seapam.models.detector import Detector
from seapam.models.false_alarms import noise_record
from seapam.progress import ticker
from seapam.training.corpus import corpus_entries, corpus_file
from seapam.training.mixing import Mixing
from seapam.training.rebuilding import rebuild_command, weights_command
from seapam.training.starter import StarterPlan
from seapam.training.trainee import Trainee
from seapam.training.trials import CHECK_METHOD, Trials
from seapam.uncertainty import share_interval

__all__ = [
    "CHECK_METHOD",
    "Detector",
    "Mixing",
    "StarterPlan",
    "Trainee",
    "Trials",
    "corpus_entries",
    "corpus_file",
    "noise_record",
    "rebuild_command",
    "share_interval",
    "ticker",
    "weights_command",
]
