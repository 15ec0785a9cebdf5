"""A drive's recordings, each placed in time and space, and counted once by what it holds."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

from seapam.audio.comparing import samples_digest, share_samples, sound_alike
from seapam.audio.files import Input, open_recording
from seapam.audio.recording import Recording
from seapam.base.errors import UnreadableAudio
from seapam.base.parallel import in_order
from seapam.base.phrases import noted
from seapam.base.progress import Progress, Step
from seapam.deployments.copies import CopyGroup, copy_doubts, find_copies
from seapam.deployments.overlaps import mark_overlaps
from seapam.deployments.placing import DeploymentInfo, Drive, place
from seapam.deployments.timing import AGREEMENT_S
from seapam.pipeline.crashes import CrashWatch
from seapam.pipeline.scheduling import ResultCache
from seapam.spec.reader import Reader


@dataclass(frozen=True)
class AudioComparer:
    """Reads recordings in order to compare them. One that cannot be read matches nothing."""

    readers: Sequence[Reader]
    watch: CrashWatch
    workers: int
    progress: Progress
    cache: ResultCache | None = None  # so that a rerun need not read them again
    most_reads: float = inf  # of each file, for a quick look

    def digests(self, wanted: Sequence[tuple[Recording, int]]) -> list[str]:
        def take(job: tuple[Recording, int, str | None]) -> str | None:
            recording, count, known = job
            if known is not None:
                return known
            return self._read(
                partial(samples_digest, count=count, most_reads=self.most_reads), recording
            )

        keys = [("samples", recording.identity, count) for recording, count in wanted]
        jobs = [(*each, self._recall(key)) for each, key in zip(wanted, keys, strict=True)]
        found = []
        for key, digest in zip(keys, in_order(take, jobs, self.workers), strict=True):
            self._keep(key, digest)
            found.append(digest or "")
            self.progress(Step("Looking for copies", len(found), len(wanted)))
        return found

    def same_sound(self, first: Recording, second: Recording, shift_s: float) -> bool:
        key = "same sound", first.identity, second.identity, shift_s
        if (is_same := self._recall(key)) is None:
            compare: Callable[..., bool] = sound_alike
            if first.format == second.format:
                compare = partial(share_samples, most_reads=self.most_reads)
            is_same = self._read(
                partial(compare, shift_s=shift_s, slack_s=AGREEMENT_S), first, second
            )
            self._keep(key, is_same)
        return bool(is_same)

    def _read(self, function: Callable[..., Any], *recordings: Recording) -> Any:
        """The function of the open files, or None."""
        last = recordings[-1]
        try:
            with self.watch.reading(last.path, 0, last.duration_s), ExitStack() as stack:
                opened = (closing(open_recording(r.path, self.readers)) for r in recordings)
                return function(*map(stack.enter_context, opened))
        except (UnreadableAudio, OSError):
            return None

    def _recall(self, key: object) -> Any:
        return self.cache.get(key) if self.cache else None

    def _keep(self, key: object, value: object) -> None:
        if self.cache and value is not None:
            self.cache.put(key, value)


def arrange(
    recordings: Sequence[Recording],
    inputs: Sequence[Input],
    known: DeploymentInfo,
    comparer: AudioComparer,
) -> Drive:
    """Place the recordings, with copies under their originals and clock faults marked."""
    drive = place(recordings, inputs, known)
    groups = find_copies(drive.placed, comparer.digests)
    if groups:
        drive = _without_copies(drive, groups, inputs, known)
    drive = mark_overlaps(drive, comparer.same_sound)
    doubts = [*drive.doubts, *copy_doubts(groups, drive.placed, comparer.same_sound)]
    placed, pairs = {each.recording.name: each for each in drive.placed}, []
    for _, original, files in groups:
        for copy in (each.recording for each in files if each.recording is not original):
            facts = placed[original.name]
            placed[copy.name] = replace(facts, recording=copy, copy_of=original.name, notes=())
            pairs.append(f"{copy.name} (of {original.name})")
    notes = [*drive.notes, *noted("Copies, which count once, as their originals", sorted(pairs))]
    return Drive([placed[each.name] for each in recordings], notes, doubts)


def _without_copies(
    drive: Drive, groups: Sequence[CopyGroup], inputs: Sequence[Input], known: DeploymentInfo
) -> Drive:
    """Place the recordings again, so that no copy's name or folder shapes the sites."""
    copies = {each.recording.name for group in groups for each in group.files[1:]}
    originals = {group.home.recording.name: group.original for group in groups}

    def at_full_length(home: Recording) -> Recording:
        whole = originals.get(home.name, home)
        if whole is home or not (home.header and whole.header):
            return home
        return replace(home, header=replace(home.header, samples=whole.header.samples))

    homes = (each.recording for each in drive.placed if each.recording.name not in copies)
    sites = {each.site for each in drive.placed}
    drive = place(list(map(at_full_length, homes)), inputs, known, sites)
    placed = [
        replace(each, recording=originals.get(each.recording.name, each.recording))
        for each in drive.placed
    ]
    return replace(drive, placed=placed)
