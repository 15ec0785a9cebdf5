"""A series in four panels: long-term spectrogram, levels, probability density, and sources."""

from collections.abc import Mapping
from itertools import cycle
from math import ceil, floor
from pathlib import Path

import numpy as np

from seapam import Floats
from seapam.tools.pages import Panels, drawing, heights, round_ticks
from seapam_blacksea.levels.bands import Bands, decibels, decidecades
from seapam_blacksea.levels.summary import STEP_DB, Summary

FOLDER = "figures"

_LOWEST_HZ = 10
_PITCHES = 400  # along a frequency axis; half as many up the spectrogram
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_PERCENTILES = {
    "1% and 99%": ("#9aa8b2", [1, 5]),
    "5% and 95%": ("#566572", [2, 4]),
    "Median": ("#000000", [3]),
}
_MEAN, _NO_DATA = "#d81b60", "#e6e6e6"
_OFTEN = np.array([[255, 255, 255], [214, 236, 200], [110, 190, 190], [40, 110, 180]])


def draw(folder: Path, stem: str, summary: Summary, by_source: dict[str, Floats]) -> None:
    """Draw one series as an SVG file.

    `by_source` has each source's broadband level, and then its decidecades'.
    """
    levels_db, psd_db = summary.over_time()
    known, edges_hz = np.flatnonzero(np.isfinite(psd_db).any(axis=0)), summary.bands.edges_hz
    if not len(known) or edges_hz[known[-1] + 1] <= 2 * _LOWEST_HZ:
        return
    shown_hz = max(_LOWEST_HZ, edges_hz[known[0]]), edges_hz[known[-1] + 1]
    panels = Panels(summary.start_s + summary.column_s * np.arange(len(psd_db) + 1.0))
    panels.open(summary.series.title, 0)
    _spectrogram(panels, summary, psd_db, shown_hz)
    _levels(panels, summary, levels_db)
    _density(panels, summary, shown_hz)
    if by_source:
        _sources(panels, summary, by_source, shown_hz)
    (folder / FOLDER).mkdir(exist_ok=True)
    (folder / FOLDER / f"{stem}.svg").write_bytes(panels.drawing.svg_file())


def _spectrogram(
    panels: Panels, summary: Summary, psd_db: Floats, shown_hz: tuple[float, float]
) -> None:
    """Draw the long-term spectral average (LTSA)."""
    powers = (10 ** (part.astype(float) / 10) for part in np.array_split(psd_db, 10))
    parts = [_by_pitch(power, summary.bands, shown_hz, _PITCHES // 2) for power in powers]
    image_db = decibels(np.concatenate(parts))
    low_db, high_db = _range_db(np.nanpercentile(image_db, [1, 99.8]))
    minutes, unit = summary.column_s // 60, summary.series.density_unit
    box = panels.open(f"Long-term spectrogram: means of {minutes:,} min, in {unit}", 200)
    pixels = drawing.shaded(np.nan_to_num(image_db - low_db) / (high_db - low_db))
    pixels[np.isnan(image_db)] = drawing.rgb([_NO_DATA])
    panels.drawing.add(drawing.Picture(box, pixels.transpose(1, 0, 2)[::-1]))
    for hz, share in _pitch_ticks(shown_hz).items():
        panels.drawing.add(drawing.Text(box.x - 4, box.y + box.height * (1 - share) + 4, hz, "end"))
    panels.frame(box)
    bar = drawing.Box(box.x + box.width - 170, box.y - 15, 130, 10)
    panels.drawing.add(
        drawing.Picture(bar, drawing.shaded(np.linspace(0, 1, 64)[None])),
        drawing.Text(bar.x - 4, bar.y + 9, str(low_db), "end"),
        drawing.Text(bar.x + bar.width + 4, bar.y + 9, str(high_db)),
    )


def _levels(panels: Panels, summary: Summary, levels_db: Floats) -> None:
    """Draw the broadband, 63 Hz and 125 Hz levels over time."""
    box = panels.open(f"Levels over time, {summary.series.unit}", 130)
    colours = dict(zip(("Broadband", "63 Hz band", "125 Hz band"), _COLOURS, strict=False))
    steps = dict(zip(colours.values(), np.repeat(levels_db, 2, axis=0).T, strict=True))
    ticks = round_ticks(*_range_db(levels_db), 4)
    panels.scale(box, ticks)
    _lines(panels, box, np.repeat(panels.edges, 2)[1:-1], steps, ticks)
    panels.frame(box)
    if summary.series.clock == "none":
        length = f"{(panels.edges_s[-1] - panels.edges_s[0]) / 60:,.0f} min"
        words = f"The recordings have no known time, and lie end to end: {length} in all"
        panels.drawing.add(drawing.Text(box.x, panels.drawing.height + 4, words))
        panels.drawing.height += 12
    else:
        panels.dates("UTC" if summary.series.clock == "UTC" else "Recorder's clock")
    panels.key(colours | {"No data": _NO_DATA}, reserved=120)


def _density(panels: Panels, summary: Summary, shown_hz: tuple[float, float]) -> None:
    """Draw the spectral probability density, with its mean and percentiles."""
    table, unit = summary.psd_table, summary.series.density_unit
    box = panels.open(f"Spectral probability density, {unit}: darker is more often", 230)
    lines_db = decibels(_by_pitch(10 ** (table[:, 2:].T / 10), summary.bands, shown_hz, _PITCHES))
    ticks = round_ticks(*_range_db(lines_db), 6)
    lowest_db, so_far = summary.distribution
    levels_db = lowest_db + STEP_DB * np.arange(so_far.shape[1])
    firsts = np.searchsorted(levels_db, np.arange(ticks[0], ticks[-1] + 1))
    below = so_far.T[firsts - 1] * (firsts > 0)[:, None]
    shares: Floats = np.diff(below, axis=0) / np.maximum(table[:, 1], 1e-12)
    shares = _by_pitch(shares, summary.bands, shown_hz, _PITCHES)
    pixels = drawing.shaded(np.sqrt(shares / max(shares.max(), 1e-12)), _OFTEN)
    panels.drawing.add(drawing.Picture(box, pixels[::-1]))
    xs = box.x + box.width * (np.arange(_PITCHES) + 0.5) / _PITCHES
    for colour, rows in _PERCENTILES.values():
        for row in rows:
            _lines(panels, box, xs, {colour: lines_db[row]}, ticks, 0.7)
    _lines(panels, box, xs, {_MEAN: lines_db[0]}, ticks)
    _pitch_frame(panels, box, ticks, shown_hz)
    panels.key({"Mean power": _MEAN} | {name: style[0] for name, style in _PERCENTILES.items()})


def _sources(
    panels: Panels,
    summary: Summary,
    by_source: dict[str, Floats],
    shown_hz: tuple[float, float],
) -> None:
    """Draw the mean spectrum while each source was present."""
    bands = decidecades(int(2 * summary.bands.edges_hz[-1]) + 1)
    spectra_db = np.array(list(by_source.values()))[:, 1 : 1 + len(bands)] - decibels(
        bands.widths_hz
    )
    if not np.isfinite(spectra_db).any():
        return
    title = f"Mean spectrum while the model heard each source, {summary.series.density_unit}"
    box, ticks = panels.open(title, 170), round_ticks(*_range_db(spectra_db), 5)
    xs = box.x + box.width * np.interp(np.log(bands.centres_hz), np.log(shown_hz), [0, 1])
    colours = dict(zip(by_source, cycle(_COLOURS)))
    for colour, spectrum_db in zip(colours.values(), spectra_db, strict=True):
        _lines(panels, box, xs, {colour: spectrum_db}, ticks)
    _pitch_frame(panels, box, ticks, shown_hz)
    panels.key(colours)


def _by_pitch(values: Floats, bands: Bands, shown_hz: tuple[float, float], steps: int) -> Floats:
    """The mean over the last axis' bands in even steps of pitch, so that no narrow tone is lost."""
    edges_hz = np.geomspace(*shown_hz, steps + 1)
    firsts = np.searchsorted(bands.edges_hz, edges_hz * (1 + 1e-9)).clip(1, len(bands)) - 1
    return np.add.reduceat(values, firsts, axis=-1)[..., :-1] / np.maximum(1, np.diff(firsts))


def _range_db(levels_db: Floats) -> tuple[int, int]:
    return floor(np.nanmin(levels_db) - 0.5), ceil(np.nanmax(levels_db) + 0.5)


def _lines(
    panels: Panels,
    box: drawing.Box,
    xs: Floats,
    by_colour: Mapping[str, Floats],
    ticks: list[float],
    width: float = 1.3,
) -> None:
    """Draw a line for each colour, broken where its level is not known."""
    for colour, levels_db in by_colour.items():
        points = np.column_stack([xs, heights(box, levels_db, ticks)])
        parts = np.split(points, np.flatnonzero(np.diff(np.isnan(levels_db))) + 1)
        panels.drawing.add(drawing.Shape([p for p in parts if np.isfinite(p).all()], colour, width))


def _pitch_ticks(shown_hz: tuple[float, float]) -> dict[str, float]:
    """Round frequencies, each with how far along a logarithmic axis it lies."""
    steps = (1,) if shown_hz[1] > 100 * shown_hz[0] else (1, 2, 5)
    return {
        f"{hz} Hz" if hz < 1000 else f"{hz // 1000} kHz": np.interp(
            np.log(hz), np.log(shown_hz), [0, 1]
        )
        for hz in (step * 10**decade for decade in range(7) for step in steps)
        if shown_hz[0] <= hz <= shown_hz[1]
    }


def _pitch_frame(
    panels: Panels, box: drawing.Box, ticks: list[float], shown_hz: tuple[float, float]
) -> None:
    panels.scale(box, ticks, is_ruled=False)
    xs = {hz: box.x + box.width * share for hz, share in _pitch_ticks(shown_hz).items()}
    panels.frame(box, list(xs.values()))
    panels.drawing.add(
        *(drawing.Text(x, box.y + box.height + 16, hz, "middle") for hz, x in xs.items())
    )
    panels.drawing.height += 14
