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
"""Gives the zones that the user has stated for a file."""


def prefer_names(
    clues: Sequence[RecordingEvidence], stated_zones: Zones
) -> list[RecordingEvidence]:
    """Time files by their names where the user's pattern fits, or where they are pieces.

    Metadata that gives the same moment as the name stays, as it is the more exact.
    """
    by_recorder = defaultdict(list)
    for index, clue in enumerate(clues):
        if clue.named and clue.clock and clue.clock.source != NAME_SOURCE:
            by_recorder[clue.site, clue.recorder].append(index)
    preferred = list(clues)
    for indices in by_recorder.values():
        own = _prefer_names([clues[index] for index in indices], stated_zones)
        for index, clue in zip(indices, own, strict=True):
            preferred[index] = clue
    return preferred


def _prefer_names(
    clues: Sequence[RecordingEvidence], stated_zones: Zones
) -> Iterator[RecordingEvidence]:
    """For the files of one recorder that have a time in both their names and their metadata."""
    pieces = _pieces(clues)
    if not pieces and not any(clue.fits_pattern for clue in clues):
        yield from clues
        return
    agreeing = [_agreeing_zone(clue, stated_zones(clue)) for clue in clues]
    by_name = sorted(range(len(clues)), key=lambda index: _named_s(clues[index]))
    names_zone = next(filter(None, (agreeing[index] for index in by_name)), None)
    sharing = Counter(start for start, _ in {(clue.start, clue.named) for clue in clues})
    for clue, zone in zip(clues, agreeing, strict=True):
        assert clue.clock
        assert clue.named
        # A piece that starts an hour into its parent would agree with it in the next zone.
        is_alone = sharing[clue.start] == 1
        if zone and (is_alone or zone == names_zone):
            yield clue
        elif clue.start in pieces or clue.fits_pattern:
            may_be_local = not (names_zone or clue.clock.offset_is_setting or clue.named.tzinfo)
            if may_be_local and stated_zones(clue):
                yield _timed_by_name(clue, None)
            elif may_be_local and is_alone and zone_of_name(clue.named, clue.start):
                yield clue  # as a SoundTrap's name is, in the zone of an unknown computer
            else:
                yield _timed_by_name(clue, names_zone or clue.clock.start.tzinfo)
        else:
            yield clue


def _pieces(clues: Sequence[RecordingEvidence]) -> set[datetime | None]:
    """The starts that several files' metadata share, while their names follow on end to end."""
    by_start = defaultdict(set)
    for clue in clues:
        by_start[clue.start].add((_named_s(clue), clue.recording.duration_s))
    return {
        start
        for start, files in by_start.items()
        if len(files) > 1
        and all(
            next_s > start_s and abs(start_s + duration_s - next_s) <= AGREEMENT_S
            for (start_s, duration_s), (next_s, _) in pairwise(sorted(files))
        )
    }


def _agreeing_zone(clue: RecordingEvidence, stated: Sequence[tzinfo]) -> tzinfo | None:
    """The offset in which the name gives the metadata's moment, of those that it could be in."""
    assert clue.start
    assert clue.named
    if clue.start.tzinfo is None:
        return UTC if agree(clue.start, clue.named.replace(tzinfo=None)) else None
    offsets = [clue.start.tzinfo, UTC]
    offsets += [offset for zone in stated for offset in offsets_near(zone, clue.named)]
    return next((own for own in offsets if agree(clue.start, in_zone(clue.named, own))), None)


def _timed_by_name(clue: RecordingEvidence, zone: tzinfo | None) -> RecordingEvidence:
    """`zone` is that of a name that states none. The breaks within the file stay."""
    assert clue.clock
    assert clue.named
    old = clue.clock
    start = in_zone(clue.named, zone if old.start.tzinfo else None)
    if start.tzinfo and old.start.tzinfo:
        start = start.astimezone(old.start.tzinfo)  # so that all the recorder's files read alike
    moved = old.with_times(lambda time: start + (time - old.start))
    note = (
        f"the time in its name is used, and not the {Instant.of(old.start).text()} in the"
        f" {old.source}"
    )
    return replace(clue, clock=replace(moved, source=NAME_SOURCE), notes=(*clue.notes, note))


def _named_s(clue: RecordingEvidence) -> float:
    assert clue.named
    return Instant.of(clue.named).epoch_s
