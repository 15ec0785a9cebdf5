"""The study's part of the report."""

from collections.abc import Iterator

from seapam import Exhibit, Results
from seapam.tools.pages import phrases
from seapam_blacksea.anomalies.exhibit import anomaly_exhibits
from seapam_blacksea.labels import STUDY
from seapam_blacksea.levels import pictures
from seapam_blacksea.levels.series import Series
from seapam_blacksea.levels.writer import STATISTICS_FILE

_PICTURES = 12
_STATISTICS = {
    "Mean": "mean_db",
    "Background": "background_db",
    "Median": "median_db",
    "Loudest minute": "max_db",
}


def level_exhibits(results: Results) -> Iterator[Exhibit]:
    """The report's tables of levels and of sources, and its pictures."""
    remarks = results.settings["studies"][STUDY]["measured"]
    cautions = " ".join(
        text for heading, text in remarks.items() if heading in ("Uncalibrated", "Clipped")
    )
    yield Exhibit(
        "Sound levels",
        "Means are of power, weighted by effort. The background is the 10th percentile of the"
        " minutes. One hydrophone's 63 and 125 Hz bands are not a verdict on a sea's environmental"
        f" status. {cautions}",
        [
            ["Site", "Band", "Effort", *_STATISTICS, "Unit"],
            *(
                [
                    _series(row).title,
                    f"{row['measure']} ({row['low_hz']} to {row['high_hz']} Hz)".replace(
                        ".0 ", " "
                    ),
                    phrases.duration(float(row["effort_s"])),
                    *(_level(row[column]) for column in _STATISTICS.values()),
                    _series(row).unit,
                ]
                for row in results.rows(STUDY, STATISTICS_FILE)
            ),
        ],
    )
    levels = {"Broadband": "spl_db", "63 Hz": "band_63_db", "125 Hz": "band_125_db"}
    yield Exhibit(
        "Sources",
        "Several can be heard at once, so the shares can add up to more than 100%. Levels are of"
        " all the sound while the model heard that source, not of the source alone."
        " Rejected detections are left out.",
        [
            ["Site", "Source", "Share of time", *levels, "Unit"],
            *(
                [
                    *(_series(row).title, row["label"], f"{float(row['share_percent']):.1f}%"),
                    *(_level(row[column]) for column in levels.values()),
                    _series(row).unit,
                ]
                for row in results.rows(STUDY, "sources.csv")
            ),
        ],
    )
    drawn = sorted((results.folder / STUDY / pictures.FOLDER).glob("*.svg"))
    for path in drawn[:_PICTURES]:
        yield Exhibit(f"Levels and spectra: {path.stem}", picture=path)
    if more := len(drawn[_PICTURES:]):
        yield Exhibit("Other sites", f"{more} more pictures are in {STUDY}/{pictures.FOLDER}.")


def _series(row: dict[str, str]) -> Series:
    return Series(row["site"], int(row["channel"]), row["reference"], row["clock"], row["recorder"])


def _level(text: str) -> str:
    return f"{float(text):.1f}" if text else "–"


def exhibits(results: Results) -> list[Exhibit]:
    return [*level_exhibits(results), *anomaly_exhibits(results)]
