"""What a study plugin declares. The host does all the looping, reading, writing and training."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask
from seapam.base.errors import UsageError
from seapam.spec.calls import OTHER, Contour
from seapam.spec.recipe import Recipe
from seapam.spec.task import EventDetection, Task, WindowTagging

if TYPE_CHECKING:
    from seapam.spec.meter import Meter


@dataclass(frozen=True)
class Soundscape:
    """The settings of a study that labels every window with its sound sources.

    Several sources can be present at once, and users may train on other classes.
    """

    background: str  # the label of a window in which no source is found. It has no presence
    bands_hz: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by label
    # A slower recording cannot hold the source, so it says nothing about its absence.
    min_rates_hz: Mapping[str, int] = field(default_factory=dict)
    synonyms: Mapping[str, str] = field(default_factory=dict)  # users' words for the labels
    keywords: Mapping[str, str] = field(default_factory=dict)  # in file names, with their labels

    def can_hear(self, label: str, rate_hz: float) -> bool:
        """Whether a recording at this sample rate can hold the source."""
        return rate_hz >= self.min_rates_hz.get(label, 0)


@dataclass(frozen=True)
class Listing:
    """The calls that a review queue orders: one element of each array per call.

    They are sorted by site and then by time.
    """

    site: Ints  # a recording without a start time is a site of its own
    is_dated: Mask
    start_s: Floats  # since 1970, in UTC or by the recorder's clock; if not dated, in the file
    end_s: Floats
    score: Floats
    kind: Ints  # differs between labels that can be heard at once, such as rain and a vessel


@dataclass(frozen=True)
class QueuePlan:
    """The order in which a queue offers detections, and which of them a confirmed one skips."""

    order: Ints  # indices into the listing
    # A group number for each of those. Once a call is confirmed, the rest of its group is skipped,
    # unless the number is negative.
    groups: Ints | None = None
    # In place of that rule: the groups to skip, given all the confirmed and marked calls.
    settled_by: Callable[[Listing], Ints] | None = None


@dataclass(frozen=True)
class Queue:
    """One way to go through the detections in `pam review`."""

    name: str
    summary: str
    # It takes a Listing, and `settings` by keyword. It may raise UsageError.
    plan: Callable[..., QueuePlan]
    settings: Mapping[str, str] = field(default_factory=dict)  # the defaults, which a user may edit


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
    # Makes a `seapam.Scene` of so many seconds, for sounds that are not calls placed one by one.
    scene: Callable[[np.random.Generator, float], Any] | None = None

    def some_call(self, rng: np.random.Generator, rate_hz: int) -> tuple[str, Floats]:
        """A random label, and a simulated call with that label."""
        label = list(self.calls)[rng.integers(len(self.calls))]
        return label, self.calls[label](rng, rate_hz)

    def some_lookalike(self, rng: np.random.Generator, among_calls: bool = True) -> Synthesiser:
        """A look-alike, drawn by its weight. `among_calls` leaves out those in `elsewhere`."""
        kinds = [kind for kind in self.lookalikes if not (among_calls and kind in self.elsewhere)]
        shares = np.array([self.lookalikes[kind] for kind in kinds])
        return kinds[rng.choice(len(kinds), p=shares / shares.sum())]


@dataclass(frozen=True)
class Experiment:
    """A comparison of recipes on one split."""

    name: str
    summary: str
    recipes: tuple[Recipe, ...]
    folds: int = 1  # 1 is a single hold-out
    test_share: float = 0.2  # of a single hold-out
    validation_share: float = 0.125  # of what the test side leaves
    by_window: bool = False  # compare by window, and choose every threshold by window too
    by_file: bool = False  # compare by file and by hour, for each recorder
    by_clip: bool = False  # compare the call types given to marked calls
    arrivals: Path | None = None  # with these, clips are also put through an ocean and its noise


@dataclass(frozen=True)
class Unproven:
    """The label and caveat of a one-label model that was trained on no real call."""

    label: str  # in place of the study's, on its detections and on simulated calls
    caveat: str  # for its card: what it cannot tell, and what a user can do about it


@dataclass(frozen=True)
class ParsCodes:
    """A study's codes for an export to NOAA's PARS, from its fixed lists.

    They are only suggested to the user, who may know better.
    """

    sound_source: str
    call_type: str = ""  # empty where the list has none


@dataclass(frozen=True)
class StudyDefinition:
    """All that defines a custom study, which `pam train --new` makes with no plugin."""

    labels: tuple[str, ...]
    band_hz: tuple[float, float]
    call_s: float  # the typical length of a call
    longest_call_s: float

    @classmethod
    def saved_in(cls, saved: Mapping[str, Any]) -> "StudyDefinition | None":
        """The definition in a `model.json`, or in a study's part of a `run.json`, if any."""
        if not (fields := saved.get("definition")):
            return None
        low_hz, high_hz = map(float, fields["band_hz"])
        lengths_s = float(fields["call_s"]), float(fields["longest_call_s"])
        return cls(tuple(fields["labels"]), (low_hz, high_hz), *lengths_s)

    def __str__(self) -> str:
        return f"{', '.join(self.labels)} in {self.band_hz[0]:g} to {self.band_hz[1]:g} Hz"


@dataclass(frozen=True)
class Study:
    """A target sound, with the means to detect it. It is all that a species plugin must declare."""

    name: str
    summary: str
    labels: tuple[str, ...]
    longest_call_s: float  # a longer label is not one call
    window_s: float  # for scoring by window
    band_hz: tuple[float, float]
    min_rate_hz: int  # slower recordings are not analysed: they are no effort, not absence
    recipes: tuple[Recipe, ...]  # the first is the default
    simulator: Simulator | None = None
    starter: Path | None = None  # a model folder, which `pam ship` fills
    experiments: tuple[Experiment, ...] = ()  # the first is the default
    # For a study whose calls are traced: extra columns of the detections, from their contours.
    contour_measures: dict[str, Callable[[Contour], float]] | None = None
    meter: "Meter | None" = None  # for a study that also measures the audio
    # Makes the study's section of the report, given the `seapam.Results`.
    exhibits: Callable[[Any], Iterable["Exhibit"]] | None = None
    queues: tuple[Queue, ...] = ()  # extra queues for `pam review`
    unproven: Unproven | None = None  # for a study whose starter was trained on no real call
    soundscape: Soundscape | None = None  # for a study that labels every window
    pars: ParsCodes | None = None
    definition: StudyDefinition | None = None  # of a custom study; a plugin gives none

    @cached_property
    def task(self) -> Task:
        """What the study's detectors do: tag every window of a soundscape, or else find calls."""
        if self.soundscape:
            return WindowTagging(window_s=self.window_s, **vars(self.soundscape))
        if not self.definition:
            return EventDetection(longest_mark_s=self.longest_call_s)
        call, *others = self.labels
        yes_or_no = {self.name: call, "1": call, "y": call, "0": OTHER, "n": OTHER}
        return EventDetection(
            longest_mark_s=self.longest_call_s,
            long_marks_are_weak=True,
            needs_background=not others,
            synonyms={} if others else yes_or_no,
        )

    def simulated_label(self, label: str) -> str:
        """The label of a simulated call, and of a model that has learned from no real one."""
        return self.unproven.label if self.unproven else label

    def confirmed_label(self, label: str) -> str:
        """The label of a detection once a person has confirmed that it is the animal itself."""
        return self.labels[0] if self.unproven and label == self.unproven.label else label

    @property
    def has_starter(self) -> bool:
        return bool(self.starter and (self.starter / "model.json").is_file())

    def required_simulator(self) -> Simulator:
        """The simulator, for work that cannot be done without one."""
        if not self.simulator:
            raise UsageError(
                f"The {self.name} study has no simulator, so its calls cannot be simulated. Use"
                " labelled recordings, or write a simulator in a plugin: see pam new-plugin."
            )
        return self.simulator

    @property
    def every_recipe(self) -> dict[str, Recipe]:
        """The study's recipes by name, including those that only an experiment uses."""
        tried = (recipe for experiment in self.experiments for recipe in experiment.recipes)
        return {recipe.name: recipe for recipe in (*tried, *self.recipes)}

    def too_slow(self, rate_hz: int) -> str:
        """The message that refuses audio whose sample rate is under `min_rate_hz`."""
        needed = f"a sample rate of {self.min_rate_hz} Hz or more"
        return f"The {self.name} study needs {needed}, not {rate_hz} Hz."

    def recipe(self, name: str | None = None) -> Recipe:
        """The recipe with this name, which may be an experiment's. Without a name, the default."""
        known = self.every_recipe
        if name is None or name in known:
            return known[name or self.recipes[0].name]
        close = get_close_matches(name, known, 1)
        suggestion = f" Did you mean {close[0]}?" if close else ""
        names = ", ".join(recipe.name for recipe in self.recipes)
        raise UsageError(
            f"The {self.name} study has no recipe {name!r}.{suggestion} It has: {names}."
        )


@dataclass(frozen=True)
class Exhibit:
    """A section of the report: a heading, a paragraph, and any table and picture.

    All text is shown as it is, without markup.
    """

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()  # the first row is the header
    picture: Path | None = None  # a PNG or SVG file
