"""Where a file's name overrules the time in its recorder's metadata."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from itertools import pairwise

from seapam.audio.recorders.names import NAME_SOURCE
from seapam.base.instants import Instant
from seapam.deployments.evidence import RecordingEvidence
from seapam.deployments.timing import AGREEMENT_S, agree, in_zone, offsets_near
from seapam.deployments.zones import zone_of_name

Zones = Callable[[RecordingEvidence], Sequence[tzinfo]]
"""A function that gives the zones that the user has stated for a file."""


def prefer_names(
    files: Sequence[RecordingEvidence], stated_zones: Zones
) -> list[RecordingEvidence]:
    """Time files by their names if the user's pattern fits, or they are pieces of a split file.

    Metadata that gives the same moment as the name stays, as it is the more exact.
    """
    by_recorder = defaultdict(list)
    for index, file in enumerate(files):
        if file.named and file.clock and file.clock.source != NAME_SOURCE:
            by_recorder[file.site, file.recorder].append(index)
    preferred = list(files)
    for indices in by_recorder.values():
        retimed = _prefer_names([files[index] for index in indices], stated_zones)
        for index, file in zip(indices, retimed, strict=True):
            preferred[index] = file
    return preferred


def _prefer_names(
    files: Sequence[RecordingEvidence], stated_zones: Zones
) -> Iterator[RecordingEvidence]:
    """`prefer_names` for one recorder's files that have a time in both name and metadata."""
    pieces = _split_starts(files)
    if not pieces and not any(file.fits_pattern for file in files):
        yield from files
        return
    agreeing = [_agreeing_zone(file, stated_zones(file)) for file in files]
    by_name = sorted(range(len(files)), key=lambda index: _named_s(files[index]))
    names_zone = next(filter(None, (agreeing[index] for index in by_name)), None)
    sharing = Counter(start for start, _ in {(file.start, file.named) for file in files})
    for file, zone in zip(files, agreeing, strict=True):
        assert file.clock
        assert file.named
        # A piece that starts an hour into its parent would agree with it in the next zone.
        is_alone = sharing[file.start] == 1
        if zone and (is_alone or zone == names_zone):
            yield file
        elif file.start in pieces or file.fits_pattern:
            may_be_local = not (names_zone or file.clock.offset_is_setting or file.named.tzinfo)
            if may_be_local and stated_zones(file):
                yield _timed_by_name(file, None)
            elif may_be_local and is_alone and zone_of_name(file.named, file.start):
                yield file  # as a SoundTrap's name is, in the zone of an unknown computer
            else:
                yield _timed_by_name(file, names_zone or file.clock.start.tzinfo)
        else:
            yield file


def _split_starts(files: Sequence[RecordingEvidence]) -> set[datetime | None]:
    """The start times of recordings that were split into pieces.

    The pieces' metadata all keep that start, while the times in their names follow on end to end.
    """
    by_start = defaultdict(set)
    for file in files:
        by_start[file.start].add((_named_s(file), file.recording.duration_s))
    return {
        start
        for start, pieces in by_start.items()
        if len(pieces) > 1
        and all(
            next_s > start_s and abs(start_s + duration_s - next_s) <= AGREEMENT_S
            for (start_s, duration_s), (next_s, _) in pairwise(sorted(pieces))
        )
    }


def _agreeing_zone(file: RecordingEvidence, stated: Sequence[tzinfo]) -> tzinfo | None:
    """The offset in which the name gives the metadata's moment, of those that it could be in."""
    assert file.start
    assert file.named
    if file.start.tzinfo is None:
        return UTC if agree(file.start, file.named.replace(tzinfo=None)) else None
    offsets = [file.start.tzinfo, UTC]
    offsets += [offset for zone in stated for offset in offsets_near(zone, file.named)]
    return next(
        (candidate for candidate in offsets if agree(file.start, in_zone(file.named, candidate))),
        None,
    )


def _timed_by_name(file: RecordingEvidence, zone: tzinfo | None) -> RecordingEvidence:
    """The file with its clock moved to the time in its name, keeping any breaks within it.

    `zone` is that of a name that states none.
    """
    assert file.clock
    assert file.named
    old = file.clock
    start = in_zone(file.named, zone if old.start.tzinfo else None)
    if start.tzinfo and old.start.tzinfo:
        start = start.astimezone(old.start.tzinfo)  # so that all the recorder's files read alike
    moved = old.with_times(lambda time: start + (time - old.start))
    note = (
        f"the time in its name is used, and not the {Instant.of(old.start).text()} in the"
        f" {old.source}"
    )
    return replace(file, clock=replace(moved, source=NAME_SOURCE), notes=(*file.notes, note))


def _named_s(file: RecordingEvidence) -> float:
    """The time in a file's name, in seconds since 1970."""
    assert file.named
    return Instant.of(file.named).epoch_s
