"""Drawing examples from cached features, balanced between the classes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.intervals import covered
from seapam.features.excess import ExcessSpectrogram
from seapam.models.detector import Forward
from seapam.models.window_classifier import WindowClassifier
from seapam.simulation.augmentation import mix_backgrounds, shift_frequencies
from seapam.simulation.synthesis import log_uniform
from seapam.spec.calls import OTHER, UNSURE, Mark, contour_part
from seapam.spec.recipe import Event, Recipe, Training
from seapam.training.batches import (
    Batch,
    Schedule,
    ValidationMetrics,
    drawn_batches,
    schedule_for_size,
)
from seapam.training.feature_cache import FeatureChunk

if TYPE_CHECKING:
    from seapam.training.fitting import Fitter

BACKGROUND = "background"

_HARD_SCORE = 0.1  # a false alarm with this score or more is a hard negative
_BARE_CLIP_SHARE = 0.25  # of short clips, which get no background around them
_FEWEST_MININGS = 3
MOST_STRETCH = 1.2
_MINED_PER_TRAINED = 3  # examples that can be mined for the cost of training on one
_MOST_VALIDATION_EXAMPLES = 2000


class SamplingPoint(NamedTuple):
    """A time in a chunk, around which a training example can be cut."""

    chunk: int  # an index into `Examples.chunks`
    time_s: float
    label: str  # one of the study's, or BACKGROUND
    weak: bool = False  # it stands for a weak label on a whole file


@dataclass
class MinedErrors:
    """What mining has found so far. The fields' names are keys in a checkpoint."""

    located: list[SamplingPoint]  # the likeliest call under each label on a whole file
    hard: list[SamplingPoint]  # hard negatives: the false alarms of the latest pass
    unmarked: list[tuple[int, float, float, float]]  # chunk, start, end, best score in any pass


class Examples:
    """The training or validation examples that can be cut from some chunks of features."""

    def __init__(
        self, chunks: Sequence[FeatureChunk], recipe: Recipe, labels: Sequence[str]
    ) -> None:
        self.span = recipe.span
        if isinstance(recipe.network, WindowClassifier):  # its frames have their windows' marks
            recipe = replace(recipe, network=replace(recipe.network, span=1))
        self.chunks, self._recipe, self.labels = chunks, recipe, labels
        self._frame_s, stride = recipe.featuriser.frame_s, recipe.network.stride
        self._call_lengths = [c.length for c in chunks if any(m.label in labels for m in c.marks)]
        longest = max(self._call_lengths)
        # Short clips of calls are set in background, but need not fill a whole example.
        frames = np.clip(2 * longest, 0, recipe.training.example_s / self._frame_s)
        self._length = stride * ceil(frames / stride - 1e-6)
        self.length_s = self._length * self._frame_s
        self._calls: list[SamplingPoint] = []
        self._others: list[SamplingPoint] = []  # marked sounds that are not calls
        self._windows: list[SamplingPoint] = []
        bags: dict[object, SamplingPoint] = {}
        for index, chunk in enumerate(chunks):
            for mark in chunk.marks:
                point = SamplingPoint(index, (mark.start_s + mark.end_s) / 2, mark.label)
                if mark.label == OTHER:
                    self._others.append(point._replace(label=BACKGROUND))
                elif _is_on_file(mark, chunk):
                    point = point._replace(weak=True)
                    bags.setdefault(self._bag(point), point)
                elif mark.label != UNSURE:
                    self._calls.append(point)
            self._windows += self._windows_of(index)
        # Clips of background are each drawn often enough, so there are no hard ones to search for.
        self._is_all_clips = all(chunk.length <= self._length for chunk in chunks)
        self._background = [
            window for window in self._windows if window.label == BACKGROUND
        ] or self._windows
        self.mined = MinedErrors(list(bags.values()), [], [])

    @property
    def per_epoch(self) -> int:
        """The examples in an epoch: enough to meet each call once or, unbalanced, each window."""
        is_counted = [bool(self._recipe.training.copies) or not chunk.copy for chunk in self.chunks]
        if self._recipe.training.balance == "bootstrap":
            calls = sum(is_counted[s.chunk] for s in self._calls + self.mined.located)
            if not self.needs_locating:
                return 2 * calls
            # Weakly labelled calls are located afresh for each epoch, which must be worth that.
            return max(2 * calls, self.per_pass // _MINED_PER_TRAINED)
        return sum(is_counted[point.chunk] for point in self._windows + self.mined.located)

    @property
    def per_pass(self) -> int:
        """The number of examples in one pass of `mine`."""
        return sum(ceil(self.chunks[index].length / self._length) for index in self._mined_chunks())

    @property
    def needs_locating(self) -> bool:
        """Whether any weakly labelled file is longer than an example, so its call must be found."""
        return any(self.chunks[point.chunk].length > self._length for point in self.mined.located)

    def schedule(self, training: Training) -> Schedule:
        """The settings that suit this many examples, and the steps in an epoch."""
        return schedule_for_size(training, self.per_epoch)

    def batches(
        self, schedule: Schedule, epoch: int, forward: Forward, rng: Generator
    ) -> Iterator[Batch]:
        """One epoch's batches, after any mining that is due.

        Mining for hard negatives alone costs about a third as much as training. With much audio
        it costs more, as it is still done three times.
        """
        training, steps = schedule
        every = ceil(self.per_pass / (steps * training.batch_size))
        every = min(every, ceil(training.epochs / _FEWEST_MININGS))
        is_due = epoch % every == 0 and training.hard_share and not self._is_all_clips
        if self.needs_locating or is_due:
            self.mine(forward, training.batch_size, rng)
        return drawn_batches(self, schedule, rng)

    def validate(self, fitter: "Fitter", training: Training) -> ValidationMetrics:
        """The loss on the same examples each time, and the rates if the recipe has a goal."""
        size = training.batch_size
        if self.needs_locating:
            self.mine(fitter.forward, size, np.random.default_rng(0))
        count = size * ceil(min(max(self.per_epoch, 4 * size), _MOST_VALIDATION_EXAMPLES) / size)
        rng = np.random.default_rng(0)
        points = self.draw(rng, count)
        batches = (self.batch(rng, points[first : first + size]) for first in range(0, count, size))
        loss = float(np.mean([fitter.loss(*batch) for batch in batches]))
        if not training.goal:
            return ValidationMetrics(loss)
        return ValidationMetrics(loss, None, *self.rates(fitter.forward, size))

    def state(self) -> Any:
        """What has been mined, for a checkpoint."""
        return asdict(self.mined)

    def restore(self, state: Any) -> None:
        """Take up what had been mined when a checkpoint was saved."""
        self.mined = MinedErrors(
            located=[SamplingPoint(*row) for row in state["located"]],
            hard=[SamplingPoint(*row) for row in state["hard"]],
            unmarked=list(map(tuple, state["unmarked"])),
        )

    def draw(self, rng: Generator, count: int) -> list[tuple[SamplingPoint, float]]:
        """Points with their loss weights, sampled with replacement and balanced between classes."""
        training, located = self._recipe.training, self.mined.located
        if training.balance != "bootstrap":
            classes: dict[str, list[SamplingPoint]] = defaultdict(list)
            points = self._windows + located
            for point in points:
                classes[point.label].append(point)
            weights = {label: len(points) / len(classes) / len(c) for label, c in classes.items()}
            chosen = [points[i] for i in rng.integers(len(points), size=count)]
            return [(s, weights[s.label] if training.balance == "weights" else 1) for s in chosen]

        # A file's one call stands for all that it holds, so marked calls must not outnumber it.
        kinds: dict[tuple[str, bool], list[SamplingPoint]] = defaultdict(list)
        for point in self._calls + located:
            kinds[point.label, point.weak].append(point)
        pools = [(points, 0.5 / len(kinds)) for points in kinds.values()]
        for special in (self._others, self.mined.hard):
            pools.append((special, training.hard_share * min(1, len(special) / 20)))
        pools.append((self._background, 0.5 - pools[-1][1] - pools[-2][1]))
        shares = np.array([share if points else 0 for points, share in pools])
        # Evenly spaced draws give each pool its exact share.
        picks = np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(count) + 0.5) / count)
        picks = rng.permutation(picks)
        drawn = {p: self._sample(rng, pools[p][0], (picks == p).sum()) for p in np.unique(picks)}
        return [(next(drawn[p]), 1) for p in picks]

    def _sample(
        self, rng: Generator, points: Sequence[SamplingPoint], count: int
    ) -> Iterator[SamplingPoint]:
        """Points from one pool. With `even_recordings`, a recording weighs as its count's root."""
        if not self._recipe.training.even_recordings:
            return (points[int(rng.integers(len(points)))] for _ in range(count))
        names = [self.chunks[point.chunk].labelled.recording.name for point in points]
        per_recording = Counter(names)
        weights = np.array([per_recording[name] for name in names]) ** -0.5
        return (
            points[index] for index in rng.choice(len(points), count, p=weights / weights.sum())
        )

    def batch(self, rng: Generator, points: Sequence[tuple[SamplingPoint, float]]) -> Batch:
        """Cut an example around each of the drawn points, and turn its marks into targets."""
        recipe = self._recipe
        augment = recipe.training.augment_frames and isinstance(
            recipe.featuriser, ExcessSpectrogram
        )
        cut = self._stretched_cut if augment else self.cut
        frames, marks = zip(*(cut(rng, point) for point, _ in points), strict=True)
        targets = [
            recipe.network.targets(m, self.labels, self._length, self._frame_s) for m in marks
        ]
        stacked = np.stack(frames)
        if augment:
            is_clear = np.array([all(m.label == OTHER for m in each) for each in marks])
            stacked = shift_frequencies(rng, mix_backgrounds(rng, stacked, stacked[is_clear]))
        return Batch(stacked, np.stack(targets), np.array([w for _, w in points], "f4"))

    def _stretched_cut(self, rng: Generator, point: SamplingPoint) -> tuple[Floats, list[Mark]]:
        """An example whose time is stretched or squeezed, with no change of pitch."""
        length = round(self._length * log_uniform(rng, 1 / MOST_STRETCH, MOST_STRETCH))
        frames, marks = self.cut(rng, point, length)
        factor = self._length / length
        nearest = ((np.arange(self._length) + 0.5) / factor).astype(int)
        return frames[nearest], [
            Mark(m.start_s * factor, m.end_s * factor, m.label, m.loose, m.contour) for m in marks
        ]

    def cut(
        self, rng: Generator, point: SamplingPoint, total: int | None = None
    ) -> tuple[Floats, list[Mark]]:
        """One example, or `total` frames, with the point somewhere in it, and its marks.

        A short clip mostly gets background on both sides. Otherwise, with calls in clips and
        background in long files, the network would learn to look for the ends of a file.
        """
        total = total or self._length
        length = total
        if point.label == BACKGROUND and self._recipe.training.shortest_example_s:
            # As short as a clip of a call, or the joins around such clips would give them away.
            length = min(total, self._call_lengths[rng.integers(len(self._call_lengths))])
        parts = [self._excerpt(rng, point, length)]
        if self._background and rng.random() > _BARE_CLIP_SHARE:
            while missing := total - sum(len(frames) for frames, _ in parts):
                length = int(rng.integers(missing)) + 1 if len(parts) == 1 else missing
                filler = self._excerpt(
                    rng, self._background[rng.integers(len(self._background))], length
                )
                parts.insert(0 if len(parts) == 1 else len(parts), filler)
        marks, start_s = [], 0.0
        for frames, part_marks in parts:
            marks += [
                replace(m, start_s=m.start_s + start_s, end_s=m.end_s + start_s) for m in part_marks
            ]
            start_s += len(frames) * self._frame_s
        if (end_s := total * self._frame_s) - start_s > self._frame_s / 2:
            marks.append(Mark(start_s, end_s, UNSURE))
        return _padded([frames for frames, _ in parts], total), marks

    def _excerpt(
        self, rng: Generator, point: SamplingPoint, length: int
    ) -> tuple[Floats, list[Mark]]:
        """Up to `length` frames around a point, with their marks. Calls cut short are unsure."""
        chunk = self.chunks[point.chunk]
        first = int(point.time_s / self._frame_s) - int(rng.uniform(0.1, 0.9) * length)
        for mark in chunk.marks if point.label != BACKGROUND and not point.weak else ():
            if mark.loose and mark.start_s < point.time_s < mark.end_s:
                # A window teaches only if the example holds all of it.
                latest = int(mark.start_s / self._frame_s)
                earliest = ceil(mark.end_s / self._frame_s) - length
                first = int(rng.integers(min(earliest, latest), latest + 1))
        first = max(0, min(first, chunk.length - length))
        frames = chunk.frames(first, length)
        start_s, length_s = first * self._frame_s, len(frames) * self._frame_s
        marks = []
        for mark in chunk.marks:
            if mark.end_s <= start_s or mark.start_s - start_s >= length_s:
                continue
            first_s, last_s = max(mark.start_s - start_s, 0), min(mark.end_s - start_s, length_s)
            if first_s >= last_s:
                continue
            if _is_on_file(mark, chunk):  # only the example around its likeliest call has one
                holds = point.weak and point.label == mark.label
            elif mark.loose:  # a window, whose call may be in any part of it
                holds = last_s - first_s > mark.end_s - mark.start_s - self._frame_s
            else:
                holds = last_s - first_s >= 0.5 * min(mark.end_s - mark.start_s, self.length_s)
            label = mark.label if holds or mark.label == OTHER else UNSURE
            whole_s = mark.start_s - start_s, mark.end_s - start_s
            contour = contour_part(mark.contour, whole_s, (first_s, last_s))
            marks.append(Mark(first_s, last_s, label, mark.loose, contour))
        return frames, marks

    def mine(self, forward: Forward, batch_size: int, rng: Generator) -> None:
        """Run the network over the chunks to locate weakly labelled calls and hard negatives.

        The results go in `mined`. A call is located by a random draw, so that an untrained network
        does not settle on its first guess. Draws are weighted by the square of the odds: by the
        odds themselves, the many faint guesses in a long file would outweigh one fair call, and
        noise would be learned as calls.
        """
        best: dict[object, tuple[float, SamplingPoint]] = {}
        hard, unmarked, agreed = [], [], 0
        for index, event in self._events(forward, batch_size):
            chunk = self.chunks[index]
            overlapping = [
                m for m in chunk.marks if m.start_s < event.end_s and m.end_s > event.start_s
            ]
            same_label = [
                mark for mark in overlapping if mark.label == self.labels[event.label_index]
            ]
            for mark in (mark for mark in same_label if _is_on_file(mark, chunk)):
                point = SamplingPoint(index, event.anchor_s, mark.label, True)
                priority = (event.score / (1 + 1e-9 - event.score)) ** 2 / rng.exponential()
                best[self._bag(point)] = max(
                    best.get(self._bag(point), (0, point)), (priority, point)
                )
            if event.score >= _HARD_SCORE and not chunk.copy:
                agreed += bool(same_label) and event.score > 0.5
                if all(mark.label == OTHER for mark in overlapping):
                    hard.append(SamplingPoint(index, event.anchor_s, BACKGROUND))
                if not overlapping:
                    end_s = event.end_s + (self.span - 1) * self._frame_s
                    unmarked.append((index, event.start_s, end_s, event.score))
        located = [best.get(self._bag(point), (0, point))[1] for point in self.mined.located]
        # Every pass counts, as the network soon learns a forgotten call as background; but not
        # one in which it fires at nothing or at everything.
        if 3 * agreed <= sum(score > 0.5 for *_, score in unmarked):
            unmarked = []
        self.mined = MinedErrors(located, hard, _strongest(self.mined.unmarked + unmarked))

    def rates(self, forward: Forward, batch_size: int) -> tuple[float | None, float | None]:
        """Sensitivity and false-positive rate at 0.5, over labelled files and example windows."""

        def unit(point: SamplingPoint) -> object:
            return self._bag(point) if point.weak else (point.chunk, point.time_s // self.length_s)

        fired = {
            unit(SamplingPoint(index, event.anchor_s, self.labels[event.label_index], weak))
            for index, event in self._events(forward, batch_size)
            for weak in (False, True)
            if event.score >= 0.5
        }
        on_calls, on_background = [], []
        for point in self._windows + self.mined.located:
            if point.label == BACKGROUND:
                on_background.append(unit(point) in fired)
            else:
                on_calls.append(unit(point) in fired)
        sensitivity = sum(on_calls) / len(on_calls) if on_calls else None
        false_positive_rate = sum(on_background) / len(on_background) if on_background else None
        return sensitivity, false_positive_rate

    def _mined_chunks(self) -> list[int]:
        """The indices of the original chunks, and of augmented copies with a call to locate."""
        return [
            index
            for index, chunk in enumerate(self.chunks)
            if not chunk.copy
            or (chunk.length > self._length and any(_is_on_file(m, chunk) for m in chunk.marks))
        ]

    def _events(self, forward: Forward, batch_size: int) -> Iterator[tuple[int, Event]]:
        """The network's events in the mined chunks, each with its chunk's index.

        Batches are all of one shape, so that the network is compiled once.
        """
        windows = [
            (index, first)
            for index in self._mined_chunks()
            for first in range(0, self.chunks[index].length, self._length)
        ]
        for offset in range(0, len(windows), batch_size):
            part = windows[offset : offset + batch_size]
            frames = [
                _padded([self.chunks[i].frames(first, self._length)], self._length)
                for i, first in part
            ]
            outputs = forward(np.stack(frames + frames[:1] * (batch_size - len(part))))
            for (index, first), output in zip(part, outputs, strict=False):
                end_s, shift_s = self.chunks[index].length * self._frame_s, first * self._frame_s
                for event in self._recipe.network.decode(output, self._frame_s, 1e-6):
                    anchor_s, start_s, stop_s = (time_s + shift_s for time_s in event[:3])
                    if anchor_s < end_s:
                        yield index, Event(anchor_s, max(start_s, 0), stop_s, *event[3:])

    def _windows_of(self, index: int) -> Iterator[SamplingPoint]:
        """A point for each example-sized window of a chunk, unless its label is unknown."""
        chunk = self.chunks[index]
        for first in range(0, chunk.length, self._length):
            start_s = first * self._frame_s
            end_s = min(first + self._length, chunk.length) * self._frame_s
            marks = [m for m in chunk.marks if m.start_s < end_s and m.end_s > start_s]
            unknown = [
                (max(m.start_s, start_s), min(m.end_s, end_s))
                for m in marks
                if m.loose or m.label == UNSURE
            ]
            on_file = any(_is_on_file(mark, chunk) for mark in marks)  # which may end in this step
            if not on_file and covered(unknown) < 0.9 * (end_s - start_s):
                label = next((m.label for m in marks if m.label in self.labels), BACKGROUND)
                yield SamplingPoint(index, (start_s + end_s) / 2, label)

    def _bag(self, point: SamplingPoint) -> object:
        """The multiple-instance bag of a point: its file's weak label spans all the chunks."""
        chunk = self.chunks[point.chunk]
        return chunk.labelled.recording.name, chunk.labelled.channel, chunk.copy, point.label


def _padded(parts: Sequence[Floats], length: int) -> Floats:
    """Runs of frames one after another, and then silence up to this length."""
    silence = np.zeros((length - sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    return np.concatenate([*parts, silence])


def _is_on_file(mark: Mark, chunk: FeatureChunk) -> bool:
    """Whether a mark is part of a label on the whole file. Other weak labels are on windows."""
    if not mark.loose:
        return False
    whole = Mark(0, chunk.labelled.recording.duration_s, mark.label, loose=True)
    return whole in takewhile(lambda m: not m.start_s, chunk.labelled.marks)


def _strongest(
    found: list[tuple[int, float, float, float]], most: int = 100
) -> list[tuple[int, float, float, float]]:
    """The highest-scoring rows of (chunk, start, end, score) that do not overlap."""
    kept: list[tuple[int, float, float, float]] = []
    for chunk, start_s, end_s, score in sorted(found, key=lambda row: -row[3]):
        if not any(chunk == p and start_s < last and end_s > first for p, first, last, _ in kept):
            kept.append((chunk, start_s, end_s, score))
            if len(kept) == most:
                break
    return kept
