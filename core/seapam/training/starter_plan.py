"""What a study declares about its starter model: its scenes, its rounds and its credits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.progress import Progress
from seapam.models.detector import Forward
from seapam.spec.recipe import Network, Recipe, Training
from seapam.spec.study import Study
from seapam.training.corpus import CorpusRecording, load_corpus
from seapam.training.scene_batches import Example, Seed

if TYPE_CHECKING:
    from flax import nnx

_SIMULATED_CALLS = 100


@dataclass(frozen=True)
class StarterJob:
    """One build of a starter."""

    study: Study
    recipe: Recipe  # the study's default, with the plan's training settings
    data: Path  # the corpus's folder
    corpus: Sequence[CorpusRecording]  # its recordings for training, from all sites
    steps: int
    work: Path  # a folder of this build's own, which lasts until the build is finished
    progress: Progress


class SceneSource(ABC):
    """The examples of one round of training. It is pickled for the workers."""

    mining_at: tuple[float, ...] = ()  # shares of the round after which to mine
    workers: int | None = None  # processes that make examples; by default, all cores but one
    network: Network | None = None  # in place of the recipe's, if the examples need another loss

    @abstractmethod
    def examples(self, seed: Seed) -> list[Example]:
        """One step's new examples. Earlier ones fill the rest of its batch."""

    def prepared(self, module: "nnx.Module") -> "nnx.Module":
        """The network to start the round from, such as one that standardises these examples."""
        return module

    def finished(self, module: "nnx.Module") -> "nnx.Module":
        """The network that the round hands on, without any outputs that only the round needed."""
        return module

    def find_errors(self, forward: Forward) -> Any:
        """What the network finds in the real recordings, in a form that JSON can hold."""
        raise NotImplementedError

    def dwell_on(self, errors: Any) -> None:
        """Make later examples return often to what `find_errors` gave."""
        raise NotImplementedError


class Round(NamedTuple):
    """One round of a starter's training, which goes on from the round before."""

    # Given the job, and the real recordings that the round may learn from.
    scenes: Callable[[StarterJob, Sequence[CorpusRecording]], SceneSource]
    steps_share: float = 1  # of the job's steps
    rate_scale: float = 1  # multiplies the learning rate


def simulated_calls(job: StarterJob, rng: Generator) -> Iterable[Floats]:
    """Calls from the study's simulator, at the featuriser's rate."""
    rate_hz = job.recipe.featuriser.rate_hz
    simulator = job.study.required_simulator()
    return [simulator.some_call(rng, rate_hz)[1] for _ in range(_SIMULATED_CALLS)]


@dataclass(frozen=True, kw_only=True)
class StarterPlan:
    """How a study's starter is trained and described. The host measures the rest of its card."""

    steps: int
    training: Training  # the recipe's own is for users' labels
    # The first round has no real recording, so that the folds can share it without a leak.
    rounds: tuple[Round, ...]
    # Each finished network's weights are averaged with the first round's, which have this share.
    # That undoes some of the overfitting to a few real sites.
    first_round_share: float = 0
    # Changes each trained network before it is tested or saved.
    adjusted: Callable[["nnx.Module"], "nnx.Module"] = lambda module: module
    weights_name: str = ""  # with one, the first round's weights are saved beside the model

    # Labels the recordings, given the corpus's folder, the study, and `train` or `check`.
    load: Callable[[Path, Study, str], list[CorpusRecording]] = load_corpus
    # Recordings that are listed as free of calls but seem not to be. They are neither learned
    # from nor allowed to set the threshold, but their false alarms are counted.
    doubted: tuple[str, ...] = ()
    # The corpus's labels for other animals that pass for this one. They are only tested on.
    stand_ins: tuple[str, ...] = ()

    folds: int = 3
    least_threshold: float = 0.5
    false_alarms_per_hour: float | None = None  # the threshold rises until it keeps to this
    # For a study of calls: those to paste into each fold's noise, to measure recall by SNR.
    test_calls: Callable[[StarterJob, Generator], Iterable[Floats]] = simulated_calls
    # For a study that tags windows: named sets of recordings that get figures of their own.
    subsets: Mapping[str, Callable[[CorpusRecording], bool]] = field(default_factory=dict)

    summary: str
    credits: dict[str, str]  # each source of data, with its terms
    never_tested: tuple[str, ...]
    # How the author's choices were guided by the recordings that the card's metrics come from.
    left_out_caveat: str = ""
    check_caveat: str = ""
