"""What the run's summary says of the levels."""

from collections.abc import Sequence
from typing import Any

from seapam.tools.pages import wording
from seapam_blacksea.levels.series import Series, Source

_SHOWN = 4


def remarks(
    levels: Sequence[tuple[Series, dict[str, Any]]], used: Sequence[Source]
) -> dict[str, str]:
    """`levels` are the rows of the statistics."""
    broad = [(series, row) for series, row in levels if row["measure"] == "broadband"]
    means = [
        f"{series.title}: mean {row['mean_db']:.1f}, background {row['background_db']:.1f}"
        f" {series.unit}, from {row['low_hz']:g} to {row['high_hz']:g} Hz"
        for series, row in broad
    ]
    more = [f"and {len(means) - _SHOWN:,} more"] * (len(means) > _SHOWN)
    lines = {"Levels": "\n".join(means[:_SHOWN] + more) or "nothing could be measured"}
    if bare := {source.series.site for source in used if not source.calibration}:
        lines["Uncalibrated"] = (
            f"Levels at {wording.some(sorted(bare))} are relative to full scale, not to 1 µPa."
            " Give --calibration, or calibration_db in --deployments."
        )
    curves = {
        f"{known.text} covers {known.curve.hz[0]:g} to {known.curve.hz[-1]:g} Hz"
        for known in {source.calibration for source in used}
        if known and known.curve
    }
    if curves:
        lines["Curve"] = (
            f"{wording.some(sorted(curves))}. Nothing is extrapolated: other frequencies have no"
            " level, and no part in the broadband one."
        )
    if clipped := sum(row["clipped_minutes"] for _, row in broad):
        lines["Clipped"] = (
            f"{wording.counted(clipped, 'minute')} reached full scale. Such levels are flagged:"
            " the broadband one is too low, and distortion raises others."
        )
    return lines
