"""For the commands that rebuild a study's starter model, and measure it.

A study of calls needs only a `StarterPlan`, its `Mixing` and the two commands. The rest is for one
that makes its own training scenes.
"""

from seapam.base.progress import ticker
from seapam.base.uncertainty import wilson_interval
from seapam.models.detector import Detector
from seapam.models.false_alarms import noise_record
from seapam.training.corpus import corpus_entries, corpus_file
from seapam.training.mixing import Mixing
from seapam.training.starter import StarterPlan, rebuild_command, weights_command
from seapam.training.starter_training import StarterTrainer
from seapam.training.trials import CHECK_METHOD, Trials

__all__ = [
    "CHECK_METHOD",
    "Detector",
    "Mixing",
    "StarterPlan",
    "StarterTrainer",
    "Trials",
    "corpus_entries",
    "corpus_file",
    "noise_record",
    "rebuild_command",
    "ticker",
    "weights_command",
    "wilson_interval",
]
