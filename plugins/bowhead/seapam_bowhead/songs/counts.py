"""Days per song, and songs per day and per month. Suggestions are always counted apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from seapam.tools.tables import storage
from seapam_bowhead.seasons.hours import Season, date_of
from seapam_bowhead.songs.naming import Named, Song

_COUNTS = ("samples", "samples_decided", "songs_decided", "songs_with_suggestions")


def songs_by_day(songs: Sequence[Song], site: str, decided_only: bool) -> dict[int, set[int]]:
    by_day = defaultdict(set)
    for song in songs:
        for day in song.days(site, decided_only):
            by_day[day].add(song.number)
    return by_day


def write_counts(
    folder: Path, named: Sequence[Named], songs: Sequence[Song], years: Sequence[Season]
) -> None:
    numbers = {song.name: song.number for song in songs}
    storage.write_table(
        folder / "samples.csv",
        ("site", "time", "file", "channel", "start_s", "number", "name", "status", "sheet"),
        (
            (
                *(sample.site, sample.time and sample.time.text("seconds"), sample.file),
                *(sample.channel, sample.start_s, numbers.get(name), name),
                *(("decided", each.decision.sheet.name) if each.decision else ("suggested", "")),
            )
            for each in named
            for sample in [each.sample]
            for name in each.names
        ),
    )
    storage.write_table(
        folder / "songs.csv",
        (
            *("site", "number", "name", "first_date", "last_date", "samples", "samples_decided"),
            *("days_decided", "days_with_suggestions"),
        ),
        (row for song in songs for row in _song_rows(song)),
    )
    for name, unit, digits in (("days.csv", "date", 10), ("months.csv", "month", 7)):
        storage.write_table(
            folder / name,
            ("site", unit, "days_listened", *_COUNTS, "numbers"),
            _period_rows(named, songs, years, digits),
        )


def _song_rows(song: Song) -> Iterator[tuple[object, ...]]:
    for site in sorted({each.sample.site for each in song.samples}):
        days, own = song.days(site), [each for each in song.samples if each.sample.site == site]
        span = (date_of(pick(days)) if days else None for pick in (min, max))
        counts = len(own), sum(bool(each.decision) for each in own)
        yield site, song.number, song.name, *span, *counts, len(song.days(site, True)), len(days)


def _period_rows(
    named: Sequence[Named], songs: Sequence[Song], years: Sequence[Season], digits: int
) -> Iterator[tuple[object, ...]]:
    """A period is the first `digits` of a date. One in which nobody listened has no counts."""
    numbers = {song.name: song.number for song in songs}
    days: dict[tuple[str, str], set[int]] = defaultdict(set)
    for season in years:
        for day, listened in zip(season.days, season.listened, strict=True):
            days[season.site, str(date_of(day))[:digits]].update([day] * int(listened.any()))
    samples = defaultdict(list)
    for each in named:
        if (day := each.sample.day) is not None:
            samples[each.sample.site, str(date_of(day))[:digits]].append(each)
    for key, listened in sorted(days.items()):
        decided = [each for each in samples[key] if each.decision]
        sure, every = (
            sorted({numbers[name] for each in own for name in each.names if name in numbers})
            for own in (decided, samples[key])
        )
        counts = len(samples[key]), len(decided), len(sure), len(every)
        listed = " ".join(f"{number}{'' if number in sure else '?'}" for number in every)
        yield *key, len(listened), *(counts if listened else [None] * len(counts)), listed
