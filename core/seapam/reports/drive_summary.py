"""A drive of recordings in a few lines, for the terminal and for notebooks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from seapam.instants import Instant
from seapam.outcome import Line
from seapam.reports import wording

if TYPE_CHECKING:
    from seapam.field.coverage import Coverage

_REMARKS_SHOWN = 3
_SITES_SHOWN = 20


def site_lines(sites: Sequence["Coverage"]) -> Iterator[Line]:
    for site in sites[:_SITES_SHOWN]:
        yield from _site(site)
    if len(sites) > _SITES_SHOWN:
        yield "", f"sites.csv has {len(sites) - _SITES_SHOWN:,} more."
    files = wording.counted(sum(len(site.placed) for site in sites), "file")
    yield "In all", f"{files}, {wording.duration(sum(site.recorded_s for site in sites))}"


def drive_notes(
    passed_over: Mapping[str, int], notes: Iterable[str], remarks: Sequence[tuple[str, str]]
) -> Iterator[Line]:
    """What the user should know of a drive. `remarks` are on files that could be read in full."""
    yield from (("Passed over", phrase) for phrase in wording.passed_over(passed_over))
    yield from (("Note", note) for note in notes)
    files = defaultdict(list)
    for file, remark in remarks:
        files[remark].append(file)
    for remark in list(files)[:_REMARKS_SHOWN]:
        yield "Note", f"{wording.some(files[remark])}: {remark}"
    if len(files) > _REMARKS_SHOWN:
        yield "", "recordings.csv has more notes."


def _site(site: "Coverage") -> Iterator[Line]:
    yield "Site", site.name
    facts = [wording.counted(len(site.placed), "file"), wording.duration(site.recorded_s)]
    if site.rates_hz:
        facts.append(" and ".join(f"{rate_hz / 1000:g}" for rate_hz in site.rates_hz) + " kHz")
        facts.append(" and ".join(wording.counted(count, "channel") for count in site.channels))
    yield "", ", ".join(facts)
    if site.spans:
        edges_s = site.spans[0][0], site.spans[-1][1]
        first, last = (Instant(round(s), bool(site.is_utc)).text() for s in edges_s)
        breaks = []
        for kind in ("gap", "overlap"):
            if spans := site.of_kind(kind):
                length = wording.duration(sum(end_s - start_s for start_s, end_s in spans))
                breaks.append(f"{wording.counted(len(spans), kind)} ({length})")
        pattern = ", ".join(filter(None, (wording.schedule(site.cycle_s), *breaks)))
        yield "", f"{first} to {last}, {pattern or 'continuous'}"
