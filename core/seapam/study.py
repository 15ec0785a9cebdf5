"""What a study plugin declares. The host does all the looping, reading, writing and training."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from seapam.arrays import Floats
from seapam.calls import Contour
from seapam.errors import UsageError
from seapam.features.featuriser import Featuriser
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.network import Network
from seapam.models.pretrained import Pretrained
from seapam.models.window_classifier import WindowClassifier
from seapam.review.queue import Queue
from seapam.sounds.scenes import Scene
from seapam.soundscape import Soundscape

if TYPE_CHECKING:
    from seapam.audio.calibration import Calibration
    from seapam.meters import Meter
    from seapam.reports.exhibits import Exhibit
    from seapam.results.folder import Results

Synthesiser = Callable[[np.random.Generator, int], Floats]
"""Makes one sound as it leaves its source, at the given sample rate and any level."""


@dataclass(frozen=True)
class Simulator:
    """How to make a study's calls, and the sounds that must not be taken for them."""

    calls: dict[str, Synthesiser]  # by label; a call fills its array from end to end
    lookalikes: dict[Synthesiser, float]  # each with how often it occurs, relative to the rest
    rate_hz: int  # of the files that `pam simulate` writes
    calls_per_minute: float
    elsewhere: tuple[Synthesiser, ...] = ()  # look-alikes that come in bouts, in other waters
    harmonic: bool = False  # a call is known by its harmonics, so a lone faint tone is not one
    # Makes a file of so many seconds, for a study whose sounds are not calls placed one by one.
    scene: Callable[[np.random.Generator, float], Scene] | None = None

    def some_call(self, rng: np.random.Generator, rate_hz: int) -> tuple[str, Floats]:
        label = list(self.calls)[rng.integers(len(self.calls))]
        return label, self.calls[label](rng, rate_hz)

    def some_lookalike(self, rng: np.random.Generator, among_calls: bool = True) -> Synthesiser:
        kinds = [kind for kind in self.lookalikes if not (among_calls and kind in self.elsewhere)]
        shares = np.array([self.lookalikes[kind] for kind in kinds])
        return kinds[rng.choice(len(kinds), p=shares / shares.sum())]


@dataclass(frozen=True)
class Stage:
    """A spell of training. It starts from the best weights of the one before."""

    trainable: tuple[str, ...] = ("",)  # how the dotted paths of the weights that learn begin
    rate_scale: float = 1.0


@dataclass(frozen=True)
class Training:
    """How a recipe's network is fitted."""

    example_s: int
    batch_size: int
    learning_rate: float
    optimiser: Literal["muon", "adam", "adamw", "sgd"] = "muon"  # Muon and SGD anneal the rate
    weight_decay: float = 0.01  # decoupled, but Adam's is an L2 penalty on the head's kernels
    epochs: int = 24  # at most, in each stage
    # The epochs without a better validation loss that end a stage. With None, the last is kept.
    patience: int | None = 8
    balance: Literal["bootstrap", "weights", "none"] = "bootstrap"
    hard_share: float = 0  # of examples, drawn at false alarms; as many at marks of other sounds
    stages: tuple[Stage, ...] = (Stage(),)
    # The steps in an epoch for which the rate was published. With fewer, it rises in proportion.
    published_steps: int | None = None
    warm_up_epochs: int = 0  # with any, Adam's rate rises, then falls along a cosine
    fewest_examples: int = 220  # in an epoch; a small set is gone through several times
    augmented_s: int = 3600  # a small set gets up to 8 altered copies, to hold about this much
    copies: int | None = None  # in its place: this many, and each epoch goes through them all
    slowest_share: float = 0  # of copies, as if recorded at the study's lowest sample rate
    even_recordings: bool = False  # bootstrap a recording by the square root of what it holds
    threshold_by: Literal["call", "window"] = "call"  # the unit whose validation F1 chooses it
    threshold_slack: float = 0  # thresholds within this many errors of the best F1 count as best
    # The least sensitivity, and the false-positive rate to stay under, at a threshold of 0.5. They
    # choose the epoch in place of the loss, and patience runs only once an epoch has met them.
    goal: tuple[float, float] | None = None
    # Where every call has its start and end marked, little audio around each teaches as much. Then
    # examples are this short, or three usual calls long, and the last of `brief_epochs` is kept.
    brief_example_s: int | None = None
    brief_epochs: int = 10  # also when going on from a model
    zarr: bool = False  # cache features as Zarr arrays, which suits frames that are large


Augmentation = Callable[[np.random.Generator, Scene], None]
"""Changes a stretch of training audio in place, and its marks if it moves them."""


@dataclass(frozen=True)
class Recipe:
    """A featuriser, a network and how to train them."""

    name: str
    featuriser: Featuriser
    network: Network
    training: Training
    augmentations: tuple[Augmentation, ...] = ()
    pretrained: Pretrained | None = None
    # For a recipe that needs true levels: its featuriser for a recorder with this calibration.
    calibrated: Callable[["Calibration"], Featuriser] | None = None

    @property
    def types_only(self) -> bool:
        """Whether it is a typing stage, which relabels the calls that a detector finds."""
        return isinstance(self.network, ClipClassifier)

    @property
    def span(self) -> int:
        """The frames that a classifier's window covers. With more than one, windows overlap."""
        return self.network.span if isinstance(self.network, WindowClassifier) else 1


@dataclass(frozen=True)
class Experiment:
    """A comparison of recipes on one split."""

    name: str
    summary: str
    recipes: tuple[Recipe, ...]
    folds: int = 1  # 1 is a single hold-out
    test_share: float = 0.2  # of a single hold-out
    validation_share: float = 0.125  # of what the test side leaves
    by_window: bool = False  # windows are what is compared, so they choose every threshold
    by_file: bool = False  # files and hours are what is compared, recorder by recorder
    by_clip: bool = False  # the types given to marked calls are what is compared
    arrivals: Path | None = None  # with these, clips are also put through an ocean and its noise


@dataclass(frozen=True)
class Unproven:
    """For a study of one label: what a model says while it has met no real call."""

    label: str  # in place of the study's, on its detections and on simulated calls
    caveat: str  # for its card: what it cannot tell, and what a user can do about it


@dataclass(frozen=True)
class ParsCodes:
    """From NOAA's closed lists. They are offered to the user, who may know better."""

    sound_source: str
    call_type: str = ""  # empty where the list has none


@dataclass(frozen=True)
class Study:
    """What to listen for, and how. It is all that a species plugin must declare."""

    name: str
    summary: str
    labels: tuple[str, ...]
    longest_call_s: float  # a longer label is not one call
    window_s: float  # for scoring by window
    band_hz: tuple[float, float]
    min_rate_hz: int  # slower recordings are not listened to: they are no effort, not absence
    recipes: tuple[Recipe, ...]  # the first is the default
    simulator: Simulator
    starter: Path  # a model folder, which `pam ship` fills
    experiments: tuple[Experiment, ...] = ()  # the first is the default
    # For a study whose calls are traced: its own columns of the detections, from their contours.
    contour_measures: dict[str, Callable[[Contour], float]] | None = None
    meter: "Meter | None" = None  # for a study that also measures the audio
    exhibits: "Callable[[Results], Iterable[Exhibit]] | None" = None  # its own part of the report
    queues: tuple[Queue, ...] = ()  # its own, for `pam review`
    unproven: Unproven | None = None  # for a study whose starter has met no real call
    soundscape: Soundscape | None = None  # for a study that labels every window
    pars: ParsCodes | None = None

    @property
    def has_starter(self) -> bool:
        return (self.starter / "model.json").is_file()

    @property
    def every_recipe(self) -> dict[str, Recipe]:
        """By name, with those that only an experiment uses."""
        tried = (recipe for experiment in self.experiments for recipe in experiment.recipes)
        return {recipe.name: recipe for recipe in (*tried, *self.recipes)}

    def too_slow(self, rate_hz: int) -> str:
        """Why audio under `min_rate_hz` is refused."""
        needed = f"a sample rate of {self.min_rate_hz} Hz or more"
        return f"The {self.name} study needs {needed}, not {rate_hz} Hz."

    def recipe(self, name: str | None = None) -> Recipe:
        """One of `recipes` or of an experiment's, by name; the default without one."""
        known = self.every_recipe
        if name is None or name in known:
            return known[name or self.recipes[0].name]
        suggestion = "".join(
            f" Did you mean {close}?" for close in get_close_matches(name, known, 1)
        )
        names = ", ".join(recipe.name for recipe in self.recipes)
        raise UsageError(
            f"The {self.name} study has no recipe {name!r}.{suggestion} It has: {names}."
        )
