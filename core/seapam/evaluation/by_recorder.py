"""Scoring each recorder's files and clock hours: is there any call in it?"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from seapam.annotations.vocabulary import Vocabulary
from seapam.audio.files import Input
from seapam.base.arrays import Floats
from seapam.deployments.placing import DeploymentInfo, place
from seapam.evaluation import comparison
from seapam.evaluation.cases import Case, as_cases
from seapam.evaluation.predictions import Predictions
from seapam.evaluation.scoring import best_detections
from seapam.evaluation.tallies import ratio
from seapam.spec.study import Study

if TYPE_CHECKING:
    import pandas as pd

_HOUR_S = 3600

RECORDER_FILE = "recorders.csv"

_RATES = ["sensitivity", "false_positive_rate"]


class Counts(NamedTuple):
    recorder: str
    unit: str  # "file" or "hour"
    with_calls: int
    found: int
    without_calls: int
    false_positives: int


def recorder_counts(heard: Sequence[Predictions], threshold: float, study: Study) -> list[Counts]:
    """A file belongs to the hour in which it starts, if that is known and it is no longer."""
    cases = [case for case in as_cases(heard) if case.calls or case.loose or case.judged]
    recordings = [case.recording for case in cases]
    folders = [Input(folder, "") for folder in sorted({r.path.parent for r in recordings})]
    names, words = {each.labelled.recording.name for each in heard}, Vocabulary(study, {})
    units: dict[tuple[str, str], dict[object, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case, placed in zip(
        cases, place(recordings, folders, DeploymentInfo()).placed, strict=True
    ):
        parts = PurePosixPath(case.group).parts
        if case.group in names:  # nobody gave groups
            parts = (*PurePosixPath(case.recording.name).parent.parts, placed.recorder)
        recorder = "/".join(part for part in parts if part and not words.known(part)) or "unnamed"
        units[recorder, "file"][case.recording].append(case)
        if placed.timing and case.recording.duration_s < _HOUR_S + 1:
            units[recorder, "hour"][placed.timing.at(0).epoch_s // _HOUR_S].append(case)

    counts = []
    for key, own in sorted(units.items()):
        said: dict[bool, list[bool]] = {True: [], False: []}
        for members in own.values():
            scores = (d.score for case in members for _, d in best_detections(case).values())
            has_calls = any(case.calls or case.loose for case in members)
            said[has_calls].append(max(scores, default=0) >= threshold)
        counts.append(
            Counts(*key, len(said[True]), sum(said[True]), len(said[False]), sum(said[False]))
        )
    return counts


def write(folder: Path, counts: Iterable[Counts]) -> None:
    rows = ((*each, *_rates(*each[2:])) for each in counts)
    comparison.write_rows(folder / RECORDER_FILE, [*Counts._fields, *_RATES], rows)


def write_recorder_comparison(
    folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
) -> "pd.DataFrame":
    """An experiment's files, with the rates over all test files in place of those by window."""
    import pandas as pd

    each = [(row["recipe"], row["fold"], *counts) for row in rows for counts in row["recorders"]]
    recorders = pd.DataFrame(each, columns=["recipe", "fold", *Counts._fields])
    comparison.write_frame(folder / RECORDER_FILE, _rated(recorders))
    files = recorders[recorders["unit"] == "file"].groupby("recipe")[list(Counts._fields[2:])].sum()
    table = comparison.write_comparison(folder, rows, errors)
    table = table.loc[:, ~table.columns.str.startswith("window_")].join(_rated(files), on="recipe")
    comparison.write_frame(folder / comparison.TABLE, table)
    return table


def _rated(counts: "pd.DataFrame") -> "pd.DataFrame":
    rates = _rates(*(counts[name].to_numpy(float) for name in Counts._fields[2:]))
    return counts.assign(**dict(zip(_RATES, rates, strict=True)))


def _rates(with_calls: Any, found: Any, without_calls: Any, false_positives: Any) -> Floats:
    """Of numbers or of columns. `pam evaluate` thus has no need of pandas."""
    return ratio(np.array([found, false_positives]), np.array([with_calls, without_calls]))
