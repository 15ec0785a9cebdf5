"""For the commands that rebuild a study's starter model, and measure it.

A study of calls needs only a `StarterPlan`, its `Round`s, their `Mixing` and the two commands. The
rest is for one that makes its own scenes, or labels the corpus in its own way.
"""

from seapam.training.corpus import CorpusRecording, corpus_entries, corpus_file, load_corpus
from seapam.training.lookalike_classes import with_lookalike_classes
from seapam.training.mixing import Mixer, Mixing
from seapam.training.starter import rebuild_command, weights_command
from seapam.training.starter_plan import Round, SceneSource, StarterJob, StarterPlan

__all__ = [
    "CorpusRecording",
    "Mixer",
    "Mixing",
    "Round",
    "SceneSource",
    "StarterJob",
    "StarterPlan",
    "corpus_entries",
    "corpus_file",
    "load_corpus",
    "rebuild_command",
    "weights_command",
    "with_lookalike_classes",
]
