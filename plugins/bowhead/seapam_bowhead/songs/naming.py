"""Names for the samples, from a person or else from their group, and songs' numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from string import ascii_uppercase

from seapam_bowhead.songs import patterns
from seapam_bowhead.songs.decisions import NO_SONG, UNCLEAR, Decision
from seapam_bowhead.songs.grouping import Fit
from seapam_bowhead.songs.patterns import Pattern
from seapam_bowhead.songs.sampling import Sample, SampleSpan

_NOT_SONG = (patterns.FEW_UNITS, patterns.NO_PATTERN, patterns.CALL_SEQUENCE)
_TO_DISMISS = 3  # decisions, before a whole group is suggested to be no song


@dataclass(frozen=True)
class NamedSample:
    """A sample with its suggested names, and a person's decision if there is one."""

    sample: Sample
    pattern: Pattern
    similarity: float
    suggested: tuple[str, ...]
    decision: Decision | None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted(self.decision.names)) if self.decision else self.suggested

    @property
    def suggestion(self) -> str:
        return f"{' + '.join(self.suggested)}?"


@dataclass(frozen=True)
class Song:
    """A song type, with its samples."""

    number: int
    name: str
    samples: list[NamedSample]  # in order of time

    @property
    def is_decided(self) -> bool:
        return any(each.decision for each in self.samples)

    @property
    def title(self) -> str:
        return f"Song {self.number} ({self.name}{'' if self.is_decided else '?'})"

    def days(self, site: str | None = None, decided_only: bool = False) -> set[int]:
        return {
            day
            for each in self.samples
            if (day := each.sample.day) is not None
            and site in (None, each.sample.site)
            and (each.decision or not decided_only)
        }


def letter_groups(fits: Sequence[Fit], earlier: Sequence[str], taken: set[str]) -> dict[int, str]:
    """A letter for each group: the one that most of its samples had, so old sheets stay true."""
    votes = Counter(
        (fit.groups[0], letter)
        for fit, letter in zip(fits, earlier, strict=True)
        if letter and len(fit.groups) == 1
    )
    letters: dict[int, str] = {}
    for (group, letter), _ in votes.most_common():
        if group not in letters and letter not in letters.values():
            letters[group] = letter
    free = (letter for letter in _letters() if letter not in {*taken, *earlier})
    for group in (group for fit in fits for group in fit.groups):
        letters[group] = letters.get(group) or next(free)
    return letters


def name_samples(
    fitted: Sequence[tuple[Sample, Pattern, Fit]],
    letters: Mapping[int, str],
    decisions: Mapping[SampleSpan, Decision],
) -> list[NamedSample]:
    """Each sample with the names of its groups, and any decision about it."""
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    sizes = Counter(fit.groups[0] for *_, fit in fitted if len(fit.groups) == 1)
    for sample, _, fit in fitted:
        if len(fit.groups) == 1 and (decision := decisions.get(sample.piece)):
            votes[fit.groups[0]].update(sorted(decision.names - {UNCLEAR}))
    names = {group: _name(group, letters, votes, sizes[group]) for group in letters}
    named = []
    for sample, pattern, fit in fitted:
        suggested = {names[group] for group in fit.groups}
        otherwise = NO_SONG if suggested or pattern.finding in _NOT_SONG else UNCLEAR
        songs = tuple(sorted(suggested - {NO_SONG})) or (otherwise,)
        named.append(
            NamedSample(sample, pattern, fit.similarity, songs, decisions.get(sample.piece))
        )
    return named


def _name(
    group: int, letters: Mapping[int, str], votes: Mapping[int, Counter[str]], size: int
) -> str:
    """A group's name: a person's, unless that only corrects a few samples, and else its letter."""
    name, given = (votes[group].most_common(1) or [("", 0)])[0]
    is_anothers = any(
        other != group and (name == letters[other] or votes[other][name] > given)
        for other in letters
    )
    needed = size / 2 if is_anothers else min(_TO_DISMISS, size / 2) if name == NO_SONG else 1
    return name if given >= needed and 2 * given > votes[group].total() else letters[group]


def number_songs(named: Sequence[NamedSample]) -> list[Song]:
    """The songs, numbered by first occurrence as in the paper. Samples are in order of time."""
    by_name = defaultdict(list)
    for each in named:
        for name in each.names:
            if name not in (NO_SONG, UNCLEAR):
                by_name[name].append(each)
    return [Song(number, *song) for number, song in enumerate(by_name.items(), 1)]


def _letters() -> Iterator[str]:
    """A to Z, then AA and on, less those that read as "no" or as a missing value."""
    words = ("".join(word) for size in count(1) for word in product(ascii_uppercase, repeat=size))
    return (word for word in words if word not in ("NA", "NO"))
