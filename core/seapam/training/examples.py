"""Drawing examples from cached features, balanced between the classes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.intervals import covered
from seapam.models.detector import Forward
from seapam.models.window_classifier import WindowClassifier
from seapam.spec.calls import OTHER, UNSURE, Mark, contour_part
from seapam.spec.recipe import Event, Recipe
from seapam.training.feature_cache import Piece

BACKGROUND = "background"

_HARD_SCORE = 0.1
_BARE_CLIP_SHARE = 0.25
_SEARCHED_PER_LEARNED = 3  # at about equal cost


class Spot(NamedTuple):
    """Where an example is drawn around."""

    piece: int
    time_s: float
    label: str  # one of the study's, or BACKGROUND
    loose: bool = False  # it stands for a label on a whole file


class Batch(NamedTuple):
    frames: Floats  # (examples, frames, ...)
    targets: Floats
    weights: Floats  # (examples,)


@dataclass
class MinedErrors:
    """What passes of the network over the pieces have shown so far."""

    located: list[Spot]  # the likeliest call under each label on a whole file
    hard: list[Spot]  # false alarms in the latest pass
    unmarked: list[tuple[int, float, float, float]]  # piece, start, end, best score in any pass


class Examples:
    def __init__(self, pieces: Sequence[Piece], recipe: Recipe, labels: Sequence[str]) -> None:
        self.span = recipe.span
        if isinstance(recipe.network, WindowClassifier):  # its frames have their windows' marks
            recipe = replace(recipe, network=replace(recipe.network, span=1))
        self.pieces, self._recipe, self.labels = pieces, recipe, labels
        self._frame_s, stride = recipe.featuriser.frame_s, recipe.network.stride
        longest = max(p.length for p in pieces if any(m.label in labels for m in p.marks))
        # Short clips of calls are set in background, but need not fill a whole example.
        frames = np.clip(2 * longest, 0, recipe.training.example_s / self._frame_s)
        self._length = stride * ceil(frames / stride)
        self.length_s = self._length * self._frame_s
        self._calls: list[Spot] = []
        self._others: list[Spot] = []
        self._tiles: list[Spot] = []
        bags: dict[object, Spot] = {}
        for index, piece in enumerate(pieces):
            for mark in piece.marks:
                spot = Spot(index, (mark.start_s + mark.end_s) / 2, mark.label)
                if mark.label == OTHER:
                    self._others.append(spot._replace(label=BACKGROUND))
                elif _is_on_file(mark, piece):
                    spot = spot._replace(loose=True)
                    bags.setdefault(self._bag(spot), spot)
                elif mark.label != UNSURE:
                    self._calls.append(spot)
            self._tiles += self._tile(index)
        self._quiet = [tile for tile in self._tiles if tile.label == BACKGROUND] or self._tiles
        self.findings = MinedErrors(list(bags.values()), [], [])

    @property
    def per_epoch(self) -> int:
        """Enough examples to meet each recorded call, or with no balancing each moment, once."""
        counts = [bool(self._recipe.training.copies) or not piece.copy for piece in self.pieces]
        if self._recipe.training.balance == "bootstrap":
            calls = sum(counts[s.piece] for s in self._calls + self.findings.located)
            # Calls that nobody placed are sought afresh for each epoch, which must be worth that.
            return max(2 * calls, self.needs_locating * self.per_pass // _SEARCHED_PER_LEARNED)
        return sum(counts[spot.piece] for spot in self._tiles + self.findings.located)

    @property
    def per_pass(self) -> int:
        return sum(ceil(self.pieces[index].length / self._length) for index in self._searched())

    @property
    def needs_locating(self) -> bool:
        return any(self.pieces[spot.piece].length > self._length for spot in self.findings.located)

    def draw(self, rng: Generator, count: int) -> list[tuple[Spot, float]]:
        """Spots with their weights, sampled with replacement."""
        training, located = self._recipe.training, self.findings.located
        if training.balance != "bootstrap":
            classes: dict[str, list[Spot]] = defaultdict(list)
            spots = self._tiles + located
            for spot in spots:
                classes[spot.label].append(spot)
            weights = {label: len(spots) / len(classes) / len(c) for label, c in classes.items()}
            chosen = [spots[i] for i in rng.integers(len(spots), size=count)]
            return [(s, weights[s.label] if training.balance == "weights" else 1) for s in chosen]

        # A file's one call stands for all that it holds, so marked calls must not outnumber it.
        kinds: dict[tuple[str, bool], list[Spot]] = defaultdict(list)
        for spot in self._calls + located:
            kinds[spot.label, spot.loose].append(spot)
        pools = [(spots, 0.5 / len(kinds)) for spots in kinds.values()]
        for special in (self._others, self.findings.hard):
            pools.append((special, training.hard_share * min(1, len(special) / 20)))
        pools.append((self._quiet, 0.5 - pools[-1][1] - pools[-2][1]))
        shares = np.array([share if spots else 0 for spots, share in pools])
        # Evenly spaced draws give each pool its exact share.
        picks = np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(count) + 0.5) / count)
        picks = rng.permutation(picks)
        drawn = {p: self._some(rng, pools[p][0], (picks == p).sum()) for p in np.unique(picks)}
        return [(next(drawn[p]), 1) for p in picks]

    def _some(self, rng: Generator, spots: Sequence[Spot], count: int) -> Iterator[Spot]:
        if not self._recipe.training.even_recordings:
            return (spots[int(rng.integers(len(spots)))] for _ in range(count))
        names = [self.pieces[spot.piece].labelled.recording.name for spot in spots]
        held = Counter(names)
        odds = np.array([held[name] for name in names]) ** -0.5
        return (spots[index] for index in rng.choice(len(spots), count, p=odds / odds.sum()))

    def batch(self, rng: Generator, spots: Sequence[tuple[Spot, float]]) -> Batch:
        frames, marks = zip(*(self.cut(rng, spot) for spot, _ in spots), strict=True)
        network = self._recipe.network
        targets = [network.targets(m, self.labels, self._length, self._frame_s) for m in marks]
        return Batch(np.stack(frames), np.stack(targets), np.array([w for _, w in spots], "f4"))

    def cut(self, rng: Generator, spot: Spot) -> tuple[Floats, list[Mark]]:
        """One example with the spot somewhere in it, and its marks.

        A short clip mostly gets background on both sides. Otherwise, with calls in clips and
        background in long files, the network would learn to look for the ends of a file.
        """
        parts = [self._excerpt(rng, spot, self._length)]
        if self._quiet and rng.random() > _BARE_CLIP_SHARE:
            while missing := self._length - sum(len(frames) for frames, _ in parts):
                length = int(rng.integers(missing)) + 1 if len(parts) == 1 else missing
                filler = self._excerpt(rng, self._quiet[rng.integers(len(self._quiet))], length)
                parts.insert(0 if len(parts) == 1 else len(parts), filler)
        marks, start_s = [], 0.0
        for frames, own in parts:
            marks += [replace(m, start_s=m.start_s + start_s, end_s=m.end_s + start_s) for m in own]
            start_s += len(frames) * self._frame_s
        if self.length_s - start_s > self._frame_s / 2:
            marks.append(Mark(start_s, self.length_s, UNSURE))
        return self._padded(np.concatenate([frames for frames, _ in parts])), marks

    def _excerpt(self, rng: Generator, spot: Spot, length: int) -> tuple[Floats, list[Mark]]:
        piece = self.pieces[spot.piece]
        first = int(spot.time_s / self._frame_s) - int(rng.uniform(0.1, 0.9) * length)
        first = max(0, min(first, piece.length - length))
        frames = piece.frames(first, length)
        start_s, length_s = first * self._frame_s, len(frames) * self._frame_s
        marks = []
        for mark in piece.marks:
            if mark.end_s <= start_s or mark.start_s - start_s >= length_s:
                continue
            first_s, last_s = max(mark.start_s - start_s, 0), min(mark.end_s - start_s, length_s)
            if first_s >= last_s:
                continue
            if _is_on_file(mark, piece):  # only the example around its likeliest call has one
                holds = spot.loose and spot.label == mark.label
            elif mark.loose:  # a window, whose call may be in any part of it
                holds = last_s - first_s > mark.end_s - mark.start_s - self._frame_s
            else:
                holds = last_s - first_s >= 0.5 * min(mark.end_s - mark.start_s, self.length_s)
            label = mark.label if holds or mark.label == OTHER else UNSURE
            whole_s = mark.start_s - start_s, mark.end_s - start_s
            contour = contour_part(mark.contour, whole_s, (first_s, last_s))
            marks.append(Mark(first_s, last_s, label, mark.loose, contour))
        return frames, marks

    def search(self, forward: Forward, batch_size: int, rng: Generator) -> None:
        """Pass the network over the pieces, and bring `findings` up to date.

        A call is located by lot, so that a network that knows nothing yet does not settle on its
        first guess. Lots go by the square of its odds: by the odds themselves, the many faint
        guesses in a long file would outweigh one fair call, and noise would be learned as calls.
        """
        best: dict[object, tuple[float, Spot]] = {}
        hard, unmarked, agreed = [], [], 0
        for index, event in self._events(forward, batch_size):
            piece = self.pieces[index]
            under = [m for m in piece.marks if m.start_s < event.end_s and m.end_s > event.start_s]
            own = [mark for mark in under if mark.label == self.labels[event.label_index]]
            for mark in (mark for mark in own if _is_on_file(mark, piece)):
                spot = Spot(index, event.anchor_s, mark.label, True)
                lot = (event.score / (1 + 1e-9 - event.score)) ** 2 / rng.exponential()
                best[self._bag(spot)] = max(best.get(self._bag(spot), (0, spot)), (lot, spot))
            if event.score >= _HARD_SCORE and not piece.copy:
                agreed += bool(own) and event.score > 0.5
                if all(mark.label == OTHER for mark in under):
                    hard.append(Spot(index, event.anchor_s, BACKGROUND))
                if not under:
                    end_s = event.end_s + (self.span - 1) * self._frame_s
                    unmarked.append((index, event.start_s, end_s, event.score))
        located = [best.get(self._bag(spot), (0, spot))[1] for spot in self.findings.located]
        # Every pass counts, as the network soon learns a forgotten call as background; but not
        # one in which it fires at nothing or at everything.
        if 3 * agreed <= sum(score > 0.5 for *_, score in unmarked):
            unmarked = []
        self.findings = MinedErrors(located, hard, _strongest(self.findings.unmarked + unmarked))

    def rates(self, forward: Forward, batch_size: int) -> tuple[float | None, float | None]:
        """Sensitivity and false-positive rate at 0.5, over labelled files and judged examples."""

        def unit(spot: Spot) -> object:
            return self._bag(spot) if spot.loose else (spot.piece, spot.time_s // self.length_s)

        fired = {
            unit(Spot(index, event.anchor_s, self.labels[event.label_index], loose))
            for index, event in self._events(forward, batch_size)
            for loose in (False, True)
            if event.score >= 0.5
        }
        said: dict[bool, list[bool]] = {True: [], False: []}
        for spot in self._tiles + self.findings.located:
            said[spot.label != BACKGROUND].append(unit(spot) in fired)
        with_calls, without = (sum(own) / len(own) if own else None for own in said.values())
        return with_calls, without

    def _searched(self) -> list[int]:
        return [
            index
            for index, piece in enumerate(self.pieces)
            if not piece.copy
            or (piece.length > self._length and any(_is_on_file(m, piece) for m in piece.marks))
        ]

    def _events(self, forward: Forward, batch_size: int) -> Iterator[tuple[int, Event]]:
        """Batches are all of one shape, so that the network is compiled once."""
        tiles = [
            (index, first)
            for index in self._searched()
            for first in range(0, self.pieces[index].length, self._length)
        ]
        for offset in range(0, len(tiles), batch_size):
            part = tiles[offset : offset + batch_size]
            frames = [self._padded(self.pieces[i].frames(first, self._length)) for i, first in part]
            outputs = forward(np.stack(frames + frames[:1] * (batch_size - len(part))))
            for (index, first), output in zip(part, outputs, strict=False):
                end_s, shift_s = self.pieces[index].length * self._frame_s, first * self._frame_s
                for event in self._recipe.network.decode(output, self._frame_s, 1e-6):
                    anchor_s, start_s, stop_s = (time_s + shift_s for time_s in event[:3])
                    if anchor_s < end_s:
                        yield index, Event(anchor_s, max(start_s, 0), stop_s, *event[3:])

    def _tile(self, index: int) -> Iterator[Spot]:
        """Example-sized steps through a piece, less those about which nothing is known."""
        piece = self.pieces[index]
        for first in range(0, piece.length, self._length):
            start_s = first * self._frame_s
            end_s = min(first + self._length, piece.length) * self._frame_s
            marks = [m for m in piece.marks if m.start_s < end_s and m.end_s > start_s]
            unknown = [
                (max(m.start_s, start_s), min(m.end_s, end_s))
                for m in marks
                if m.loose or m.label == UNSURE
            ]
            on_file = any(_is_on_file(mark, piece) for mark in marks)  # which may end in this step
            if not on_file and covered(unknown) < 0.9 * (end_s - start_s):
                label = next((m.label for m in marks if m.label in self.labels), BACKGROUND)
                yield Spot(index, (start_s + end_s) / 2, label)

    def _bag(self, spot: Spot) -> object:
        """What the spots under one loose mark share. A file's mark runs through all its pieces."""
        piece = self.pieces[spot.piece]
        return piece.labelled.recording.name, piece.labelled.channel, piece.copy, spot.label

    def _padded(self, frames: Floats) -> Floats:
        missing = self._length - len(frames)
        return np.pad(frames, [(0, missing)] + [(0, 0)] * (frames.ndim - 1)) if missing else frames


def _is_on_file(mark: Mark, piece: Piece) -> bool:
    """Whether it is part of a label on the whole file. Other loose marks are windows."""
    if not mark.loose:
        return False
    whole = Mark(0, piece.labelled.recording.duration_s, mark.label, loose=True)
    return whole in takewhile(lambda m: not m.start_s, piece.labelled.marks)


def _strongest(
    found: list[tuple[int, float, float, float]], most: int = 100
) -> list[tuple[int, float, float, float]]:
    kept: list[tuple[int, float, float, float]] = []
    for piece, start_s, end_s, score in sorted(found, key=lambda row: -row[3]):
        if not any(piece == p and start_s < last and end_s > first for p, first, last, _ in kept):
            kept.append((piece, start_s, end_s, score))
            if len(kept) == most:
                break
    return kept
