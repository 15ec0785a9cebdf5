"""`songs.html`: spectrograms of each song type, to decide from."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from seapam import Results
from seapam.tools.matching import RunRecordings
from seapam.tools.pages import clips, drawing, write_page
from seapam.tools.results import with_audio
from seapam.tools.tables import storage
from seapam_bowhead.songs.decisions import NO_SONG, UNCLEAR
from seapam_bowhead.songs.naming import NamedSample, Song
from seapam_bowhead.songs.patterns import densest
from seapam_bowhead.songs.sampling import Sample

_EXAMPLES, _MOST_IN_ALL = 6, 360
_SHOWN_S, _RATE_HZ = 20, 5000  # up to 2,500 Hz, as in the paper's figure 5


def write_songs_page(
    path: Path,
    results: Results,
    recordings: RunRecordings,
    named: Sequence[NamedSample],
    songs: Sequence[Song],
    figures: Sequence[tuple[str, Path]],
    **values: object,
) -> None:
    """Write the page, with a few examples of each song."""
    sections = {song.title: song.samples for song in songs}
    for name in (UNCLEAR, NO_SONG):
        sections[name.capitalize()] = [each for each in named if each.names == (name,)]
    most = int(np.clip(_MOST_IN_ALL // len(sections), 2, _EXAMPLES))
    examples = {title: _examples(samples, most) for title, samples in sections.items()}
    write_page(
        path,
        Path(__file__).with_name("songs.html"),
        named=named,
        songs=songs,
        sections=sections,
        examples=examples,
        clips=_clips(
            results, recordings, [e.sample for samples in examples.values() for e in samples]
        ),
        figures=[(title, drawing.data_url(png.read_bytes())) for title, png in figures],
        **values,
    )


def _examples(named: Sequence[NamedSample], most: int) -> list[NamedSample]:
    """Samples from the most typical to the least, which shows up a group that mixes two songs."""
    ranked = sorted(named, key=lambda each: (-each.similarity, -len(each.sample.units_s)))
    return [ranked[round(i)] for i in np.linspace(0, len(ranked) - 1, min(most, len(ranked)))]


def _clips(
    results: Results, recordings: RunRecordings, samples: list[Sample]
) -> dict[Sample, clips.Clip]:
    """Each sample's spectrogram. They are cached, so the page can be remade without the drive."""
    drawn, wanted = {}, {}
    for sample in samples:
        first_s = densest(sample.units_s, _SHOWN_S)[0, 0] if len(sample.units_s) else sample.start_s
        recording = recordings.files[sample.file]
        start_s = max(0.25 * _SHOWN_S, min(first_s + 3, recording.duration_s - 1.3 * _SHOWN_S))
        key = storage.digest([recording.checksum, sample.channel, start_s])
        path = results.folder / ".cache" / "bowhead-songs" / f"clip-{key}"
        if kept := storage.load(path):
            drawn[sample] = clips.Clip(*kept)
        else:
            wanted[sample] = min(start_s, recording.duration_s / 2), path
    for sample, audio in with_audio(results, list(wanted)):
        start_s, path = wanted[sample]
        if audio:
            clip = clips.draw_clip(audio, sample.channel, start_s, start_s + _SHOWN_S, _RATE_HZ)
            storage.save(path, astuple(clip))
            drawn[sample] = clip
    return drawn
