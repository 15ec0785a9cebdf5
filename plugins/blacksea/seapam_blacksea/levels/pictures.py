"""A series in four panels: long-term spectrogram, levels, probability density, and sources."""

from pathlib import Path
from typing import Any

import numpy as np

from seapam import DAY_S, Floats, plots
from seapam_blacksea.levels.bands import Bands, decidecades
from seapam_blacksea.levels.summary import PSD_PERCENTILES, STEP_DB, Summary

FOLDER = "figures"

_LOWEST_HZ = 10
_PITCHES = 500  # along a picture's frequency axis
_STEPS_PER_CELL = 10
# Left, bottom, width and height. A layout engine would take longer than all the drawing.
_PLACES = {
    "spectrogram": (0.075, 0.70, 0.835, 0.24),
    "scale": (0.92, 0.70, 0.013, 0.24),
    "levels": (0.075, 0.475, 0.835, 0.18),
    "density": (0.075, 0.06, 0.47, 0.31),
    "sources": (0.62, 0.06, 0.36, 0.31),
}
_SHADES = {1: "0.55", 5: "0.3", 50: "black", 95: "0.3", 99: "0.55"}


def draw(folder: Path, stem: str, summary: Summary, by_source: dict[str, Floats]) -> None:
    """`by_source` has each source's broadband level, and then its decidecades'."""
    from matplotlib.figure import Figure

    if not (shown := _shown_hz(summary)):
        return
    figure = Figure(figsize=(10, 9))
    axes = {name: figure.add_axes(place) for name, place in _PLACES.items()}
    figure.text(0.075, 0.975, summary.series.title, weight="bold", size=12)
    _over_time(axes, summary, shown)
    _density(axes["density"], summary, shown)
    _sources(axes["sources"], summary, by_source, shown)
    (folder / FOLDER).mkdir(exist_ok=True)
    (folder / FOLDER / f"{stem}.png").write_bytes(plots.as_png(figure))


def _shown_hz(summary: Summary) -> tuple[float, float] | None:
    known = np.flatnonzero(np.isfinite(summary.over_time()[1]).any(axis=0))
    edges_hz = summary.bands.edges_hz
    if not len(known) or edges_hz[known[-1] + 1] <= 2 * _LOWEST_HZ:
        return None
    return max(_LOWEST_HZ, edges_hz[known[0]]), edges_hz[known[-1] + 1]


def _by_pitch(values: Floats, bands: Bands, shown_hz: tuple[float, float]) -> Floats:
    """The mean over the last axis' bands in even steps of pitch, so that no narrow tone is lost."""
    edges_hz = np.geomspace(*shown_hz, _PITCHES + 1)
    firsts = np.searchsorted(bands.edges_hz, edges_hz * (1 + 1e-9)).clip(1, len(bands)) - 1
    sums = np.add.reduceat(values, firsts, axis=-1)[..., :-1]
    return sums / np.maximum(1, np.diff(firsts))


def _pitch_axis(axis: Any, shown_hz: tuple[float, float]) -> None:
    """Positions on it are logarithms of hertz."""
    steps = (1,) if shown_hz[1] > 100 * shown_hz[0] else (1, 2, 5)
    ticks_hz = [
        hz for n in range(7) for m in steps if shown_hz[0] <= (hz := m * 10**n) <= shown_hz[1]
    ]
    axis.set_ticks(np.log10(ticks_hz), [f"{hz:,}" for hz in ticks_hz])
    axis.set_label_text("Frequency (Hz)")


def _over_time(axes: dict[str, Any], summary: Summary, shown_hz: tuple[float, float]) -> None:
    from matplotlib import dates

    series, (levels_db, psd_db) = summary.series, summary.over_time()
    per_unit_s = 60 if series.clock == "none" else DAY_S
    edges = (summary.start_s + summary.column_s * np.arange(len(psd_db) + 1)) / per_unit_s
    image_db = 10 * np.log10(_by_pitch(10 ** (psd_db / 10), summary.bands, shown_hz)).T
    low_db, high_db = np.nanpercentile(image_db, [1, 99.8])
    top, below = axes["spectrogram"], axes["levels"]
    image = _show(
        top, image_db, (edges[0], edges[-1], *np.log10(shown_hz)), vmin=low_db, vmax=high_db
    )
    top.figure.colorbar(image, cax=axes["scale"], label=series.density_unit)
    top.set(xticks=[], facecolor="0.9")
    _title(top, f"Long-term spectrogram: means of {summary.column_s // 60:,} min; grey is no data")
    _pitch_axis(top.yaxis, shown_hz)
    for own_db, name in zip(levels_db.T, ("Broadband", "63 Hz band", "125 Hz band"), strict=True):
        below.plot(np.repeat(edges, 2)[1:-1], np.repeat(own_db, 2), label=name, linewidth=1.1)
    below.set(xlim=edges[[0, -1]], ylabel=series.unit)
    below.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=3, frameon=False, fontsize=9)
    _title(below, "Levels over time")
    if series.clock == "none":
        below.set_xlabel("Minutes, with the recordings end to end")
    else:
        below.xaxis.set_major_locator(locator := dates.AutoDateLocator(tz="UTC", minticks=3))
        below.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz="UTC"))
        below.set_xlabel("UTC" if series.clock == "UTC" else "The recorder's clock")


def _density(axes: Any, summary: Summary, shown_hz: tuple[float, float]) -> None:
    lowest_db, seconds = summary.density()
    table, centres_hz = summary.psd_table, summary.bands.centres_hz
    cells = np.add.reduceat(seconds, np.arange(0, len(seconds), _STEPS_PER_CELL))
    shares = _by_pitch(cells / np.maximum(table[:, 1], 1e-12), summary.bands, shown_hz)
    span_db = lowest_db - STEP_DB / 2 + np.array([0, len(cells) * _STEPS_PER_CELL * STEP_DB])
    shares[shares == 0] = np.nan
    extent = (*np.log10(shown_hz), *span_db)
    _show(axes, shares, extent, cmap="YlGnBu", vmin=0, vmax=np.nanpercentile(shares, 99.5))
    own = (centres_hz >= shown_hz[0]) & (table[:, 1] > 0)
    pitches, levels_db = np.log10(centres_hz[own]), table[own, 2:].T
    for percentile, own_db in zip(PSD_PERCENTILES, levels_db[1:], strict=True):
        name = {50: "Median", 5: "5% and 95%", 1: "1% and 99%"}.get(percentile)
        axes.plot(pitches, own_db, color=_SHADES[percentile], linewidth=0.6, label=name)
    axes.plot(pitches, levels_db[0], color="#d81b60", linewidth=0.9, label="Mean power")
    axes.set(xlim=extent[:2], ylim=(levels_db.min() - 3, levels_db.max() + 6))
    axes.set_ylabel(summary.series.density_unit)
    axes.legend(loc="upper right", ncols=2, fontsize=8, frameon=False)
    _title(axes, "Spectral probability density: darker is more often")
    _pitch_axis(axes.xaxis, shown_hz)


def _sources(
    axes: Any, summary: Summary, by_source: dict[str, Floats], shown_hz: tuple[float, float]
) -> None:
    bands = decidecades(int(2 * summary.bands.edges_hz[-1]) + 1)
    for label, levels_db in by_source.items():
        density_db = levels_db[1 : 1 + len(bands)] - 10 * np.log10(bands.widths_hz)
        axes.plot(np.log10(bands.centres_hz), density_db, linewidth=1.2, label=label.lstrip("_"))
    if by_source:
        axes.legend(loc="upper right", fontsize=8, frameon=False)
    axes.set(xlim=np.log10(shown_hz), ylabel=summary.series.density_unit)
    _title(axes, "Mean spectrum while each source was heard")
    _pitch_axis(axes.xaxis, shown_hz)


def _show(axes: Any, values: Floats, extent: tuple[float, ...], **style: Any) -> Any:
    return axes.imshow(
        values, extent=extent, origin="lower", aspect="auto", interpolation="nearest", **style
    )


def _title(axes: Any, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10, y=1)
