"""Labelled audio as features on disk, so that a data set need not fit in memory.

Where a network's windows overlap, frame `i` is the image of window `i`, and its mark, from `i` to
`i + 1` frames, is that of the whole window. So frames can be drawn as if they did not overlap.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, astuple, dataclass, replace
from functools import cached_property, partial
from math import ceil, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.audio.blocks import read_blocks
from seapam.audio.files import open_recording
from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UnreadableAudio
from seapam.base.intervals import gaps, union
from seapam.base.parallel import in_order, usable_cores
from seapam.base.progress import Progress, Step
from seapam.base.storage import digest, file_hash, load, save, write_bytes, writing_to
from seapam.plugins.registry import Registry
from seapam.simulation.scenes import Scene
from seapam.simulation.synthesis import low_pass
from seapam.spec.block import CELLS_PER_S, SOUND, Block
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.recipe import Recipe
from seapam.spec.study import Study

NUMPY, ZARR = ".npy", ".zarr"

_MOST_COPIES = 8
_PASSBAND = 0.45  # of a sample rate
_NEGLIGIBLE = 0.03  # of a frame
_AUGMENT_PROBABILITY = 0.6  # of each augmentation, in each copy

Read = Callable[[int, int], Floats]
"""From the first frame and a count, to those frames."""


def write(path: Path, frames: Floats, origin: dict[str, Any]) -> None:
    """Save frames in float16, as a NumPy file or as a Zarr array with `origin` in its metadata.

    A Zarr array is a folder, so it cannot be put in place atomically.
    """
    halves = frames.astype(np.float16)
    if path.suffix == ZARR:
        import zarr

        chunks = (1, *frames.shape[1:])
        with writing_to(path.parent):
            zarr.create_array(path, data=halves, chunks=chunks, attributes=origin, overwrite=True)
        return
    content = io.BytesIO()  # NumPy's own error for a full disk does not give the cause
    np.save(content, halves)
    write_bytes(path, content.getvalue())


def checksum(path: Path) -> str:
    """A hash of a file, or of all the files of a Zarr array."""
    return digest([file_hash(part) for part in (path, *sorted(path.rglob("*"))) if part.is_file()])


def reader(path: Path) -> Read:
    """A function that reads saved frames.

    It holds no file open, as a data set has more of them than a process may.
    """
    if path.suffix == ZARR:
        import zarr

        array = zarr.open_array(path, mode="r")
        return lambda first, count: np.asarray(array[first : first + count])
    mapped = np.load(path, mmap_mode="r")
    start, shape, size = mapped.offset, mapped.shape[1:], prod(mapped.shape[1:])

    def read(first: int, count: int) -> Floats:
        values = np.fromfile(path, np.float16, count * size, offset=start + 2 * first * size)
        return values.reshape(count, *shape)

    return read


def window_marks(
    block: Block, marks: Sequence[Mark], recipe: Recipe, labels: Sequence[str]
) -> list[Mark]:
    """A mark for each frame that is not background."""
    frame_s, found = recipe.featuriser.frame_s, []
    starts_s = _starts_s(block, recipe)
    for index, start_s in enumerate(starts_s):
        shifted = [replace(m, start_s=m.start_s - start_s, end_s=m.end_s - start_s) for m in marks]
        [[background, *shares]] = recipe.network.targets(shifted, labels, 1, frame_s)
        span_s = index * frame_s, (index + 1) * frame_s
        kinds = [(label, weak) for weak in (False, True) for label in labels]
        frame_marks = [
            Mark(*span_s, *kind) for kind, share in zip(kinds, shares, strict=True) if share
        ]
        if start_s in starts_s[:index] or not (background or frame_marks):
            frame_marks = [Mark(*span_s, UNSURE)]
        found += frame_marks
    return found


def augmented_frames(
    block: Block, marks: Sequence[Mark], recipe: Recipe, alter: Callable[[Floats], Floats]
) -> Floats:
    """The frames after `alter` has changed each window alone. `marks` are `window_marks`."""
    featuriser, starts_s = recipe.featuriser, _starts_s(block, recipe)
    length = round(recipe.span * featuriser.frame_s * block.rate_hz)
    unsure = {round(mark.start_s / featuriser.frame_s) for mark in marks if mark.label == UNSURE}
    frames = np.zeros((len(starts_s), *featuriser.frame_shape), np.float32)
    for index, start_s in enumerate(starts_s):
        if index not in unsure:
            window = block.samples[round(start_s * block.rate_hz) :][:length]
            frames[index] = featuriser(Block.of(alter(window), block.rate_hz))[0]
    return frames


def _starts_s(block: Block, recipe: Recipe) -> list[float]:
    """Each window's start. Those that would run past the end are moved back, so they repeat."""
    frame_s = recipe.featuriser.frame_s
    last_s = max(0.0, block.duration_s - recipe.span * frame_s)
    return [min(index * frame_s, last_s) for index in range(ceil(block.duration_s / frame_s))]


@dataclass(frozen=True)
class FeatureChunk:
    """The cached features of one chunk of one channel, with its marks."""

    labelled: LabelledRecording
    start_s: int
    copy: int  # 0 is the audio as recorded, and the others are augmented
    path: Path
    length: int  # in frames
    marks: tuple[Mark, ...]  # from the chunk's start; unreviewed or unusable time is UNSURE

    def frames(self, first: int, count: int) -> Floats:
        """Up to `count` frames, in float16: converting them would be most of a batch's cost."""
        return self._read(first, max(0, min(count, self.length - first)))

    @cached_property
    def _read(self) -> Read:
        return reader(self.path)


class _FeatureJob(NamedTuple):
    """A chunk to featurise, and how many augmented copies of it to make."""

    labelled: LabelledRecording
    start_s: int
    stop_s: int
    marks: list[Mark]
    copies: int


@dataclass(frozen=True)
class FeatureCache:
    """A folder of features, each file named by a hash of all that it depends on."""

    folder: Path
    study: Study
    registry: Registry

    @cached_property
    def version(self) -> str:
        """A hash of the installed software, so that an upgrade invalidates the cache."""
        return digest(self.registry.software())

    def chunks(
        self,
        recordings: Sequence[LabelledRecording],
        recipe: Recipe,
        seed: int | None,
        progress: Progress,
        stage: str = "Features",
    ) -> list[FeatureChunk]:
        """The features of every chunk with reviewed time. With a seed, augmented copies too."""
        grid_s = ceil(recipe.featuriser.frame_s)
        jobs = [job for labelled in recordings for job in _jobs(labelled, grid_s)]
        if seed is not None and recipe.augmentations:
            wanted = recipe.training.augmented_s / sum(map(_duration_s, jobs))
            copies = recipe.training.copies or int(np.clip(wanted, 1, _MOST_COPIES))
            jobs = [job._replace(copies=copies) for job in jobs]
        chunks: list[FeatureChunk] = []
        made = in_order(
            lambda job: self._load_or_compute(job, recipe, seed or 0), jobs, usable_cores()
        )
        for done, batch in enumerate(made, start=1):
            chunks += batch
            progress(Step(stage, done, len(jobs)))
        return chunks

    def _load_or_compute(self, job: _FeatureJob, recipe: Recipe, seed: int) -> list[FeatureChunk]:
        """A job's chunk and its copies. Any that is missing or damaged is computed and saved."""
        labelled, featuriser = job.labelled, recipe.featuriser
        audio_key = [
            labelled.fingerprint,
            labelled.channel,
            job.start_s,
            list(map(astuple, job.marks)),
        ]
        settings = asdict(featuriser)  # type: ignore[call-overload]
        feature_key = [labelled.recording.identity, featuriser.name, settings, recipe.span]
        augment_key = [
            seed,
            recipe.training.slowest_share,
            [a.__name__ for a in recipe.augmentations],
        ]
        chunks, block = [], None
        for copy in range(job.copies + 1):
            stem = self.folder / digest(
                [self.version, audio_key, feature_key, copy and [copy, augment_key]]
            )
            path = stem.with_suffix(ZARR if recipe.training.zarr else NUMPY)
            record = stem.with_suffix(f"{path.suffix}.record")
            entry = load(record)
            if not entry or entry["checksum"] != checksum(path):
                block = block or self._read(job, featuriser.rate_hz)
                rng = (
                    np.random.default_rng([seed, copy, int(digest(audio_key), 16)])
                    if copy
                    else None
                )
                frames, marks = self._featurise(rng, job, block, recipe)
                write(path, frames, _origin(job, marks))
                entry = {
                    "length": len(frames),
                    "marks": list(map(astuple, marks)),
                    "checksum": checksum(path),
                }
                save(record, entry)
            saved = tuple(Mark(*row) for row in entry["marks"])
            chunks.append(FeatureChunk(labelled, job.start_s, copy, path, entry["length"], saved))
        return chunks

    def _featurise(
        self, rng: np.random.Generator | None, job: _FeatureJob, block: Block, recipe: Recipe
    ) -> tuple[Floats, list[Mark]]:
        """The frames and their marks: as recorded, or with `rng` augmented."""
        marks = [*job.marks, *_unusable_marks(block, recipe.featuriser.frame_s)]
        if recipe.span > 1:
            marks = window_marks(block, marks, recipe, self.study.labels)
            if rng:
                alter = partial(self._augmented_window, rng, recipe)
                return augmented_frames(block, marks, recipe, alter), marks
        elif rng:
            assert job.labelled.recording.header
            rate_hz = job.labelled.recording.header.rate_hz
            if recipe.training.slowest_share and rng.random() < recipe.training.slowest_share:
                rate_hz = self.study.min_rate_hz
            block, marks = self._augmented(rng, block, marks, recipe, _PASSBAND * rate_hz)
        return recipe.featuriser(block), marks

    def _augmented_window(
        self, rng: np.random.Generator, recipe: Recipe, samples: Floats
    ) -> Floats:
        """One window's samples after every augmentation. The window keeps its label."""
        scene = Scene(samples, recipe.featuriser.rate_hz, self.study.band_hz)
        for augment in recipe.augmentations:
            augment(rng, scene)
        return scene.samples

    def _read(self, job: _FeatureJob, rate_hz: int) -> Block:
        path, channels = job.labelled.recording.path, [job.labelled.channel]
        try:
            with closing(open_recording(path, self.registry.readers)) as audio:
                return read_blocks(audio, channels, job.start_s, job.stop_s, rate_hz)[0]
        except UnreadableAudio as error:
            raise PamError(f"{path} can no longer be read: {error}.") from error

    def _augmented(
        self,
        rng: np.random.Generator,
        block: Block,
        marks: list[Mark],
        recipe: Recipe,
        top_hz: float,
    ) -> tuple[Block, list[Mark]]:
        """A block and its marks after a random choice of the recipe's augmentations.

        Nothing is left above `top_hz`, where an added sound would stand against no noise.
        """
        low_hz, high_hz = self.study.band_hz
        band_hz = low_hz, min(high_hz, top_hz)
        scene = Scene(block.samples - block.samples.mean(), block.rate_hz, band_hz)
        scene.marks = marks
        for augment in recipe.augmentations:
            if rng.random() < _AUGMENT_PROBABILITY and block.duration_s > 0.1:
                augment(rng, scene)
        if top_hz < high_hz:
            scene.samples = low_pass(scene.samples, 2 * top_hz / scene.rate_hz)
        return Block.of(scene.samples, scene.rate_hz), scene.marks


def _duration_s(job: _FeatureJob) -> float:
    assert job.labelled.recording.header
    return min(job.stop_s, job.labelled.recording.header.duration_s) - job.start_s


def _origin(job: _FeatureJob, marks: Sequence[Mark]) -> dict[str, Any]:
    """Where a chunk comes from, for a Zarr array's metadata."""
    source = job.labelled
    where = {"file": source.recording.name, "channel": source.channel, "group": source.group}
    return {**where, "start_s": job.start_s, "labels": sorted({mark.label for mark in marks})}


def _jobs(labelled: LabelledRecording, grid_s: int) -> Iterator[_FeatureJob]:
    """A job for each chunk with reviewed time. Calls that its edges cut short become unsure."""
    assert labelled.recording.header
    whole = (0, labelled.recording.header.duration_s)
    unknown = gaps(labelled.reviewed, whole)
    marks = [*labelled.marks, *(Mark(start_s, end_s, UNSURE) for start_s, end_s in unknown)]
    starts_s, ends_s = np.array([(m.start_s, m.end_s) for m in marks]).reshape(-1, 2).T
    for start_s, stop_s in labelled.recording.chunk_spans_s(grid_s):
        if not any(first < stop_s and last > start_s for first, last in labelled.reviewed):
            continue
        inside = []
        for index in np.flatnonzero((starts_s < stop_s) & (ends_s > start_s)):
            mark = marks[index]
            first_s, last_s = max(mark.start_s, start_s), min(mark.end_s, stop_s)
            cut = last_s - first_s < 0.7 * (mark.end_s - mark.start_s)
            label = UNSURE if cut and not mark.loose and mark.label != OTHER else mark.label
            inside.append(
                replace(mark, start_s=first_s - start_s, end_s=last_s - start_s, label=label)
            )
        yield _FeatureJob(labelled, start_s, stop_s, inside, 0)


def _unusable_marks(block: Block, frame_s: float) -> list[Mark]:
    """Unsure marks over the parts of a block that are not usable sound.

    Parts that are negligible in a frame, as a recorder's tones are in ten minutes, get none.
    """
    cells = np.flatnonzero(block.cells != SOUND).tolist()
    spans = union((cell, cell + 1) for cell in cells)
    marks = (Mark(first / CELLS_PER_S, last / CELLS_PER_S, UNSURE) for first, last in spans)
    return [mark for mark in marks if mark.end_s - mark.start_s > _NEGLIGIBLE * frame_s]
