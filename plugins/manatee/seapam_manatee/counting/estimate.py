"""From a results folder to a count, with an account of every call."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seapam import Ints, Line, Outcome, PamError, Progress, Results, Step, UsageError, silent
from seapam.tools.pages import phrases
from seapam.tools.results import with_audio
from seapam.tools.tables import read_frame
from seapam_manatee.counting import voices
from seapam_manatee.counting.calls import (
    INDIVIDUALS_FILE,
    PAGE_FILE,
    STUDY,
    UNASSIGNED_FILE,
    Call,
    CallDescription,
    Grouping,
    Method,
    cut,
    distinct_calls,
)
from seapam_manatee.counting.paper_method import METHOD

if TYPE_CHECKING:
    import pandas as pd

METHODS = {method.name: method for method in (voices.METHOD, METHOD)}
MAX_CALLS = 5000
CAVEAT = (
    "Clusters of similar calls are a proxy for animals, not a census: silent animals are missed,"
    " two that sound alike count as one, and one with two kinds of call can count as two."
)
REASONS = {
    "not_sampled": f"outside the random sample of {MAX_CALLS:,}",
    "audio_missing": "the recording is missing or has changed",
    "no_clear_pitch": "no clear pitch",
    "no_cluster": "unlike any cluster",
}
_MAX_SEED = 2**32 - 1


@dataclass(frozen=True, repr=False)
class Count(Outcome):
    """The number of `animals`, the `range` that the calls allow, and who made each call."""

    folder: Path
    method: Method
    seed: int
    animals: int
    range: tuple[int, int] | None
    warnings: list[str]
    left_out: list[tuple[Call, str]]
    measured: list[Call]
    assigned: Ints  # each measured call's individual, or 0 for none
    grouping: Grouping  # its rows follow `measured`
    notes: list[str] = field(default_factory=list)  # on earlier files that were archived

    def individuals(self) -> "pd.DataFrame":
        """Each call that was used, with its individual and its descriptors."""
        return read_frame(self.folder / INDIVIDUALS_FILE)

    def unassigned(self) -> "pd.DataFrame":
        """Each call that was left out, with the reason."""
        return read_frame(self.folder / UNASSIGNED_FILE)

    def lines(self) -> Iterator[Line]:
        spread = " (range {} to {})".format(*self.range) if self.range else ""
        yield (
            f"{phrases.counted(self.animals, 'animal')}{spread} from"
            f" {phrases.counted(self.calls_used, 'call')}, by the {self.method.name} method."
        )
        if self.left_out:
            yield f"Left out {self.left_out_in_words}."
        yield from (
            *self.warnings,
            CAVEAT,
            *self.notes,
            f"Open {self.folder / PAGE_FILE} to check the clusters.",
        )

    @property
    def left_out_in_words(self) -> str:
        """The `reasons`, as a phrase."""
        reasons = self.reasons.items()
        return "; ".join(f"{phrases.counted(n, 'call')}: {REASONS[why]}" for why, n in reasons)

    @property
    def calls_used(self) -> int:
        """The calls that were given to an individual."""
        return int(np.count_nonzero(self.assigned))

    @property
    def reasons(self) -> Counter[str]:
        """The number of calls left out for each reason."""
        return Counter(reason for _, reason in self.left_out)

    def members(self) -> dict[int, Ints]:
        """Each individual's rows."""
        return {n: np.flatnonzero(self.assigned == n) for n in range(1, self.animals + 1)}


def estimate(results: Results, method: str, seed: int, progress: Progress = silent) -> Count:
    """Measure a run's calls and group them by voice. It writes nothing."""
    _check(results, method, seed)
    chosen, calls = METHODS[method], distinct_calls(results)
    sampled = set(np.random.default_rng(seed).permutation(len(calls))[:MAX_CALLS].tolist())
    outcomes = _measure(results, [calls[index] for index in sorted(sampled)], chosen, progress)
    measured = [(call, found) for call, found in outcomes if isinstance(found, CallDescription)]
    left_out = [(call, found) for call, found in outcomes if isinstance(found, str)]

    if measured:
        progress(Step("Grouping calls", 0, 1))
        grouping = chosen.group([description for _, description in measured], seed)
        progress(Step("Grouping calls", 1, 1))
    else:
        grouping = _nothing_to_group(results, chosen, left_out)
    individuals = _by_first_call(grouping.labels)
    left_out += [(measured[row][0], "no_cluster") for row in np.flatnonzero(individuals == 0)]
    left_out += [(call, "not_sampled") for index, call in enumerate(calls) if index not in sampled]
    return Count(
        folder=results.folder / STUDY,
        method=chosen,
        seed=seed,
        animals=int(individuals.max(initial=0)),
        range=grouping.range,
        warnings=grouping.warnings + _warnings(results, left_out, len(sampled)),
        left_out=sorted(left_out),
        measured=[call for call, _ in measured],
        assigned=individuals,
        grouping=grouping,
    )


def _check(results: Results, method: str, seed: int) -> None:
    if method not in METHODS:
        raise UsageError(f"There is no method {method!r}. Choose {' or '.join(METHODS)}.")
    if not 0 <= seed <= _MAX_SEED:
        raise UsageError(f"The seed must be from 0 to {_MAX_SEED}, not {seed}.")
    if STUDY not in results.studies:
        raise UsageError(f"{results.folder} has no manatee results. Run `pam run manatee` first.")


def _measure(
    results: Results, calls: list[Call], method: Method, progress: Progress
) -> list[tuple[Call, CallDescription | str]]:
    """Each call with its description, or with the reason why it has none."""
    outcomes: list[tuple[Call, CallDescription | str]] = []
    for call, audio in with_audio(results, calls):
        if audio is None:
            outcomes.append((call, "audio_missing"))
        else:
            outcomes.append((call, method.describe(cut(audio, call)) or "no_clear_pitch"))
        progress(Step("Measuring calls", len(outcomes), len(calls)))
    return outcomes


def _nothing_to_group(
    results: Results, method: Method, left_out: list[tuple[Call, str]]
) -> Grouping:
    """A count of zero if audio was analysed and had no calls. Otherwise it raises."""
    if missing := _missing(results, left_out):
        raise PamError(f"No call can be measured. {missing}")
    if left_out:
        raise PamError(
            f"No detection in {results.folder} has a clear pitch, so the animals cannot be counted."
            " Look at report.html to see whether they are calls."
        )
    if not results.totals(STUDY).effort_s:
        raise PamError(
            f"No audio in {results.folder} was analysed, so there is nothing to count."
            f" {STUDY}/effort.csv says why."
        )
    warning = "No calls were detected. That does not show that no manatee was there."
    return Grouping(np.empty((0, len(method.descriptors))), np.empty(0, int), (0, 0), [warning])


def _by_first_call(labels: Ints) -> Ints:
    """The clusters renumbered from 1 in order of first call, with 0 for none."""
    in_order = dict.fromkeys(labels[labels >= 0].tolist())
    numbers = {label: number for number, label in enumerate(in_order, start=1)}
    return np.array([numbers.get(label, 0) for label in labels.tolist()], int)


def _warnings(results: Results, left_out: list[tuple[Call, str]], sampled: int) -> list[str]:
    reasons, warnings = Counter(reason for _, reason in left_out), []
    if missing := _missing(results, left_out):
        warnings.append(f"The count covers only part of the calls. {missing}")
    if reasons["no_clear_pitch"] > sampled / 4:
        warnings.append("Many detections have no clear pitch, so faint animals may be missed.")
    if reasons["not_sampled"]:
        warnings.append(
            f"Only {sampled:,} calls, drawn at random, were measured, so an animal that was rarely"
            " heard may be missed. Count a shorter period or a single site to use every call."
        )
    return warnings


def _missing(results: Results, left_out: list[tuple[Call, str]]) -> str:
    """A sentence on the recordings that cannot be read, or an empty string."""
    files = sorted({call.file for call, reason in left_out if reason == "audio_missing"})
    if not files:
        return ""
    recordings = phrases.counted(len(files), "recording")
    return (
        f"The audio of {recordings} has moved or changed since the run, such as"
        f" {results.path_of(files[0])}. Put it back, or run `pam run manatee` on it again."
    )
