"""Each site's moments, from the most unusual."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seapam import Floats, Ints, PamError, Progress, Step
from seapam_blacksea.levels.netcdf import FORMAT_VERSION

_BACKGROUND_SHARE = 0.95
_MOST_COMPONENTS = 3  # as in the paper, with full covariances
_MOMENTS_PER_FEATURE = 4  # that each component needs
_FLOOR_DB = 0.5  # a smaller change is not worth a look, however steady the band
_REFITS = 3

FEWEST_MOMENTS = 12

_LISTED_SHARE, _FEWEST_LISTED, _MOST_LISTED = 0.01, 24, 10_000
_MOST_FITTED = 20_000
_CHUNK = 8192
_STEADY_HZ = 100  # lower bands are narrow, and swing with the current and the mooring
_CREST_WEIGHT = 0.5


@dataclass(frozen=True)
class Background:
    """A Gaussian mixture of a site's ordinary moments."""

    mixture: Any

    @classmethod
    def fit(cls, features: Floats, seed: int) -> "Background":
        """Fit to (moments, features) in dB. Each refit leaves out the least likely 5%."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        apart = np.abs(features - np.median(features, axis=0))
        surprise = np.square(apart / (np.median(apart, axis=0) + _FLOOR_DB)).sum(axis=1)
        count = int(_BACKGROUND_SHARE * len(features))
        components = np.clip(
            count // (_MOMENTS_PER_FEATURE * features.shape[1]), 1, _MOST_COMPONENTS
        )
        mixture = GaussianMixture(
            components, reg_covar=_FLOOR_DB**2, random_state=seed, warm_start=True
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a ranking does not need it
            for _ in range(_REFITS):
                mixture.fit(features[np.argsort(surprise, kind="stable")[:count]])
                surprise = -mixture.score_samples(features)
        return cls(mixture)

    def surprise(self, features: Floats) -> Floats:
        """The negative logarithm of each moment's likelihood."""
        return -self.mixture.score_samples(features)


class Group(NamedTuple):
    """Moments that can be compared."""

    site: str
    recorder: str  # as in a series
    channel: int
    reference: str
    bands: tuple[int, int]  # the first and last decidecade that was measured

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (self.site, self.recorder, f"channel {self.channel}")))


class Anomaly(NamedTuple):
    """One unusual moment: a row of `anomalies.csv`."""

    rank: int
    top_percent: float  # of the group's moments, those that are at least as unusual
    file: str
    channel: int
    start_s: float
    end_s: float
    score: float  # the median moment's log-likelihood, less this moment's
    frequency_hz: int  # the band furthest from its median
    spl_db: float


class RankedMoment(NamedTuple):
    """What identifies a moment, to check a stored ranking against a run."""

    file: str
    channel: int
    start_s: float
    spl_db: float


class Ranking(NamedTuple):
    """One group's most unusual moments."""

    group: Group
    moments: int
    anomalies: list[Anomaly]  # none if there are too few moments


def rankings(
    path: Path, sites: Mapping[str, str], seed: int, progress: Progress
) -> Iterator[Ranking]:
    """A ranking for each group in a file of moments. `sites` gives each recording's site."""
    import h5py

    with h5py.File(path) as file:
        if file.attrs["format_version"] > FORMAT_VERSION:
            raise PamError(f"{path} was written by a newer pam. Upgrade to use it.")
        groups = _groups(file, sites)
        for done, (group, rows) in enumerate(sorted(groups.items()), 1):
            enough = len(rows) >= FEWEST_MOMENTS
            yield Ranking(group, len(rows), _ranked(file, group, rows, seed) if enough else [])
            progress(Step("Ranking each site's moments", done, len(groups)))


def rankable_moments(
    path: Path, sites: Mapping[str, str]
) -> Iterator[tuple[int, Iterator[RankedMoment]]]:
    """Of each group that has enough to be ranked, the number of moments and the moments."""
    import h5py

    with h5py.File(path) as file:
        for group, rows in _groups(file, sites).items():
            if len(rows) >= FEWEST_MOMENTS:
                yield len(rows), _moments(file, group, rows)


def top_percent(rank: int, moments: int) -> float:
    return float(f"{100 * rank / moments:.3g}")


def _moments(file: Any, group: Group, rows: Ints) -> Iterator[RankedMoment]:
    names = file["file"].asstr()[:]
    for span, within in _read_batches(rows):
        columns = (file[name][span][within].tolist() for name in ("source", "start_s", "spl_db"))
        for source, start_s, level_db in zip(*columns, strict=True):
            yield RankedMoment(names[source], group.channel, start_s, round(level_db, 2))


def _read_batches(rows: Ints) -> Iterator[tuple[slice, Ints]]:
    """Short spans of the file to read, each with the places of the rows within it."""
    for batch in filter(len, np.split(rows, rows.searchsorted(range(0, rows[-1] + 1, _CHUNK)))):
        yield slice(batch[0], batch[-1] + 1), batch - batch[0]


def _groups(file: Any, sites: Mapping[str, str]) -> dict[Group, Ints]:
    """Each group's rows. A moment far shorter than the rest is unsteady, and is left out."""
    names, references, recorders = (
        file[name].asstr()[:] for name in ("file", "reference", "recorder")
    )
    channels, sources, heard_s = file["channel"][:], file["source"][:], file["heard_s"][:]
    parts: dict[Group, list[Ints]] = defaultdict(list)
    for first in range(0, len(sources), _CHUNK):
        known = np.isfinite(file["band_db"][first : first + _CHUNK])
        rows = np.flatnonzero(known.any(axis=1))
        if not len(rows):
            continue
        ends = known[rows].argmax(axis=1), known.shape[1] - 1 - known[rows, ::-1].argmax(axis=1)
        kinds = np.column_stack([sources[first + rows], *ends])
        starts = np.flatnonzero(np.diff(kinds, axis=0, prepend=-1).any(axis=1))
        for (source, *bands), run in zip(
            kinds[starts].tolist(), np.split(rows, starts[1:]), strict=True
        ):
            place = sites[names[source]], recorders[source], int(channels[source])
            group = Group(*place, references[source], tuple(bands))
            parts[group].append((first + run).astype(np.uint32))
    whole = {group: np.concatenate(runs) for group, runs in parts.items()}
    return {g: rows[heard_s[rows] >= np.median(heard_s[rows]) / 2] for g, rows in whole.items()}


def _features(file: Any, group: Group, rows: Ints) -> Iterator[Floats]:
    """The moments' features, in batches.

    Each band's level is taken halfway to that of its loudest second. The crest factor comes last.
    """
    bands = slice(group.bands[0], group.bands[1] + 1)
    weights = np.minimum(1, np.sqrt(file["frequency"][bands] / _STEADY_HZ))
    for span, within in _read_batches(rows):
        mean_db, loudest_db = (
            file[name][span, bands][within] for name in ("band_db", "loudest_band_db")
        )
        levels_db = (mean_db + loudest_db) / 2 * weights
        features = np.column_stack([levels_db, _CREST_WEIGHT * file["crest_db"][span][within]])
        yield np.nan_to_num(features.astype(float))


def _ranked(file: Any, group: Group, rows: Ints, seed: int) -> list[Anomaly]:
    """A group's most unusual moments, against a background fitted to a sample of it."""
    sample = np.sort(np.random.default_rng(seed).choice(rows, min(len(rows), _MOST_FITTED), False))
    fitted = np.concatenate(list(_features(file, group, sample)))
    background, usual = Background.fit(fitted, seed), np.median(fitted, axis=0)
    surprises = map(background.surprise, _features(file, group, rows))
    scores = np.fromiter(chain.from_iterable(surprises), float, len(rows))
    count = min(max(ceil(_LISTED_SHARE * len(rows)), _FEWEST_LISTED), _MOST_LISTED, len(rows))
    near = np.flatnonzero(scores >= np.partition(scores, -count)[-count])  # fewer to sort
    top = np.sort(near[np.argsort(-scores[near], kind="stable")[:count]])
    changes_db = np.concatenate(list(_features(file, group, rows[top])))[:, :-1] - usual[:-1]
    bands = group.bands[0] + np.abs(changes_db).argmax(axis=1)
    sources, starts_s, lengths_s, levels_db = (
        file[name][rows[top]].tolist() for name in ("source", "start_s", "duration_s", "spl_db")
    )
    names, centres_hz = file["file"].asstr()[:], file["frequency"][:]
    scores = scores[top] - np.median(scores)
    return [
        Anomaly(
            rank,
            top_percent(rank, len(rows)),
            names[sources[i]],
            group.channel,
            starts_s[i],
            round(starts_s[i] + lengths_s[i], 3),
            round(float(scores[i]), 1),
            round(centres_hz[bands[i]]),
            round(levels_db[i], 2),
        )
        for rank, i in enumerate(np.argsort(-scores, kind="stable"), 1)
    ]
