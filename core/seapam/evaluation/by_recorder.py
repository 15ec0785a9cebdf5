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
from seapam.evaluation.cases import EvaluationCase, evaluation_cases
from seapam.evaluation.predictions import Predictions
from seapam.evaluation.scoring import best_detections
from seapam.evaluation.tallies import ratio
from seapam.spec.study import Study

if TYPE_CHECKING:
    import pandas as pd

_HOUR_S = 3600

RECORDER_FILE = "recorders.csv"

_COUNT_COLUMNS = ["with_calls", "found", "without_calls", "false_positives"]
_RATES = ["sensitivity", "false_positive_rate"]


class RecorderCounts(NamedTuple):
    """A row of `recorders.csv`: how many of a recorder's files or hours the model got right."""

    recorder: str
    unit: str  # "file" or "hour"
    with_calls: int
    found: int
    without_calls: int
    false_positives: int


def recorder_counts(
    predictions: Sequence[Predictions], threshold: float, study: Study
) -> list[RecorderCounts]:
    """Count each recorder's files and hours with and without calls, and those flagged.

    A file belongs to the hour in which it starts, if that is known and it lasts an hour at most.
    """
    cases = [
        case
        for case in evaluation_cases(predictions)
        if case.calls or case.weak_labels or case.scored_time
    ]
    recordings = [case.recording for case in cases]
    folders = [Input(folder, "") for folder in sorted({r.path.parent for r in recordings})]
    names, vocabulary = (
        {each.labelled.recording.name for each in predictions},
        Vocabulary(study, {}),
    )
    units: dict[tuple[str, str], dict[object, list[EvaluationCase]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for case, placed in zip(
        cases, place(recordings, folders, DeploymentInfo()).placed, strict=True
    ):
        parts = PurePosixPath(case.group).parts
        if case.group in names:  # nobody gave groups
            parts = (*PurePosixPath(case.recording.name).parent.parts, placed.recorder)
        recorder = (
            "/".join(part for part in parts if part and not vocabulary.known(part)) or "unnamed"
        )
        units[recorder, "file"][case.recording].append(case)
        if placed.timing and case.recording.duration_s < _HOUR_S + 1:
            units[recorder, "hour"][placed.timing.at(0).epoch_s // _HOUR_S].append(case)

    counts = []
    for key, cases_by_unit in sorted(units.items()):
        # For each file or hour, whether the model found a call in it.
        with_calls: list[bool] = []
        without_calls: list[bool] = []
        for members in cases_by_unit.values():
            scores = (d.score for case in members for _, d in best_detections(case).values())
            is_flagged = max(scores, default=0) >= threshold
            if any(case.calls or case.weak_labels for case in members):
                with_calls.append(is_flagged)
            else:
                without_calls.append(is_flagged)
        counts.append(
            RecorderCounts(
                *key, len(with_calls), sum(with_calls), len(without_calls), sum(without_calls)
            )
        )
    return counts


def write_recorder_counts(folder: Path, counts: Iterable[RecorderCounts]) -> None:
    """Write `recorders.csv`: the counts, with the sensitivity and the false-positive rate."""
    rows = (
        (*row, *_rates(row.with_calls, row.found, row.without_calls, row.false_positives))
        for row in counts
    )
    comparison.write_rows(folder / RECORDER_FILE, [*RecorderCounts._fields, *_RATES], rows)


def write_recorder_comparison(
    folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
) -> "pd.DataFrame":
    """Write an experiment's comparison, with rates by file in place of the metrics by window."""
    import pandas as pd

    each = [(row["recipe"], row["fold"], *counts) for row in rows for counts in row["recorders"]]
    recorders = pd.DataFrame(each, columns=["recipe", "fold", *RecorderCounts._fields])
    comparison.write_frame(folder / RECORDER_FILE, _with_rates(recorders))
    files = recorders[recorders["unit"] == "file"].groupby("recipe")[_COUNT_COLUMNS].sum()
    table = comparison.write_comparison(folder, rows, errors)
    table = table.loc[:, ~table.columns.str.startswith("window_")].join(
        _with_rates(files), on="recipe"
    )
    comparison.write_frame(folder / comparison.TABLE, table)
    return table


def _with_rates(counts: "pd.DataFrame") -> "pd.DataFrame":
    rates = _rates(*(counts[name].to_numpy(float) for name in _COUNT_COLUMNS))
    return counts.assign(**dict(zip(_RATES, rates, strict=True)))


def _rates(with_calls: Any, found: Any, without_calls: Any, false_positives: Any) -> Floats:
    """Sensitivity and false-positive rate.

    The counts may be numbers or columns, so that `pam evaluate` has no need of pandas.
    """
    return ratio(np.array([found, false_positives]), np.array([with_calls, without_calls]))
