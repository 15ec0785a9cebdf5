"""The verdicts in a results folder as labels. Time that nobody reviewed stays unknown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from seapam.annotations.tables import LabelRow
from seapam.annotations.vocabulary import REVIEWED
from seapam.audio.recording import survey
from seapam.base.errors import PamError, UsageError
from seapam.base.intervals import Interval, without
from seapam.base.outputs import is_from
from seapam.base.parallel import usable_cores
from seapam.base.phrases import noted
from seapam.base.progress import silent
from seapam.base.storage import Location, as_paths
from seapam.models.folder import Model, load_model
from seapam.plugins.registry import Registry, load_plugins
from seapam.results import tables
from seapam.results.identities import Identity, RecordingIndex
from seapam.results.precision import SAMPLE
from seapam.results.snapshot import Snapshot
from seapam.results.store import finished_run
from seapam.results.verdict_matching import MatchedVerdicts, is_rejected
from seapam.results.verdicts import UNSURE, Journal, Verdict
from seapam.spec.calls import OTHER
from seapam.spec.study import Study

_LONGEST_S = 120  # of a long sound, only the middle is learned


def results_among(labels: Location | Iterable[Location] | None) -> list[Path]:
    """The results folders among the paths that were given as labels."""
    return [path for path in as_paths(labels or ()) if is_from(path, tables.RUN_FILE)]


def inputs_of(folders: Sequence[Path]) -> list[Path]:
    """The inputs of the runs that made these results folders."""
    if not folders:
        raise UsageError("Give the recordings with --input, or a results folder with --labels.")
    paths = [Path(each["path"]) for folder in folders for each in finished_run(folder)["inputs"]]
    if missing := next((path for path in paths if not path.exists()), None):
        raise UsageError(
            f"The recordings that were reviewed are not at {missing}. Plug in the drive, or give"
            " their new place with --input."
        )
    return paths


def model_of(folder: Path, study: Study, registry: Registry) -> Location:
    """The model that made a results folder's detections: its folder, or "starter"."""
    model = _settings(folder, study)["studies"][study.name]["model"]
    for place in (None, model["folder"]):
        with suppress(PamError):
            if load_model(place, study, registry).fingerprint == model["fingerprint"]:
                return place or "starter"
    or_starter = " or --from starter" if study.has_starter else ""
    raise UsageError(
        f"The model that made the detections is no longer at {model['folder']}. Say which to go"
        f" on from with --from MODEL{or_starter}."
    )


def reviewed_threshold(folders: Sequence[Path], model: Model) -> float:
    """The threshold at which a model made these folders' detections, or else its own."""
    runs = [finished_run(folder)["studies"][model.study] for folder in folders]
    own = (run["threshold"] for run in runs if run["model"]["fingerprint"] == model.fingerprint)
    return float(max(own, default=model.threshold))


def random_sample(folders: Sequence[Path], model: Model) -> list[Verdict]:
    """The verdicts that were given in the random sample of a model's detections."""
    return [
        verdict
        for folder in folders
        for verdict in Journal(folder, model.study).active()
        if (verdict.queue, verdict.model) == (SAMPLE, model.fingerprint)
        and verdict.detected not in ("", model.task.background)
    ]


def verdict_rows(
    folders: Sequence[Path], study: Study, files: Mapping[str, Path], notes: list[str]
) -> dict[str, list[LabelRow]]:
    """The folders' verdicts as label rows, by the names that their recordings have now."""
    rows: dict[str, list[LabelRow]] = defaultdict(list)
    for folder in folders:
        snapshot = Snapshot(folder, study.name, _settings(folder, study))
        journal = Journal(folder, study.name)
        if not (verdicts := journal.active()):
            raise UsageError(
                f"{folder} has no verdicts on {study.name}. Give some with pam review."
            )
        judged, long = snapshot.matcher(verdicts), []
        located = list(_located(verdicts, files, judged, snapshot))
        lost = {verdict.file for verdict, names in located if not names}
        by_channel: dict[tuple[str, int], list[Verdict]] = defaultdict(list)
        for verdict, names in located:
            for name in names:
                by_channel[name, verdict.channel].append(verdict)
        for (name, channel), channel_verdicts in by_channel.items():
            unknown = snapshot.unreviewed_beside(channel_verdicts[0], judged)
            for span, label in _spans(channel_verdicts, unknown, study):
                if _is_too_long(span, label, study):
                    long.append(f"{name} at {span[0]:g} s")
                    label = UNSURE
                rows[name].append(LabelRow(journal.path, 0, span, label, channel, may_run_on=True))
        notes += noted("Recordings with verdicts that are not among the inputs", sorted(lost))
        notes += noted("Verdicts not used, as they are too long to be one call", long)
        notes.append(
            "Only reviewed detections were labelled, so the validation figures are shares of"
            " those: the recall leaves out calls that nobody saw."
        )
    return rows


def _settings(folder: Path, study: Study) -> dict[str, Any]:
    """The settings of a folder's finished run, which must include the study."""
    settings = finished_run(folder)
    if study.name not in settings["studies"]:
        raise UsageError(f"{folder} has no {study.name} results to learn from.")
    return settings


def _located(
    verdicts: Sequence[Verdict],
    files: Mapping[str, Path],
    judged: MatchedVerdicts,
    snapshot: Snapshot,
) -> Iterator[tuple[Verdict, list[str]]]:
    """Each verdict with the names of the files that hold its recording.

    Only files with the right stem are opened, unless some verdict then finds none.
    """
    # The run may know a recording better than a verdict from before it was converted does.
    placed = {verdict.id: snapshot.timelines.identities[file] for file, verdict in judged.placed}
    wanted = [placed.get(verdict.id, verdict.recording) for verdict in verdicts]
    stems, readers = {each.stem for each in wanted}, load_plugins().readers
    for candidates in (
        {name: path for name, path in files.items() if path.stem in stems},
        dict(files),
    ):
        recordings = survey(candidates, readers, usable_cores(), silent)
        index = RecordingIndex(Identity(r.name, r.checksum, r.audio_checksum) for r in recordings)
        found = [[recordings[place].name for place in index.find(each)] for each in wanted]
        if all(found):
            break
    return zip(verdicts, found, strict=True)


def _spans(
    verdicts: Sequence[Verdict], unknown: list[Interval], study: Study
) -> Iterator[tuple[Interval, str]]:
    """One channel's calls, other sounds and reviewed time. `unknown` has unreviewed detections."""
    calls, rejected, margin_s = [], [], study.task.verdict_margin_s
    for verdict in verdicts:
        is_background = verdict.label == study.task.background
        spare_s = max(0, verdict.end_s - verdict.start_s - _LONGEST_S) / 2
        span = verdict.start_s + spare_s, verdict.end_s - spare_s
        if verdict.is_call and not is_background:
            calls.append((span, verdict.label))
        elif verdict.is_call or (is_rejected(verdict) and not is_background):
            rejected.append(span)
        else:
            unknown = [*unknown, (verdict.start_s, verdict.end_s)]
    spans = [span for span, _ in calls]
    examined = [
        (max(0, start_s - margin_s), end_s + margin_s) for start_s, end_s in (*spans, *rejected)
    ]
    yield from ((span, REVIEWED) for span in without(examined, unknown) or [(0.0, 0.0)])
    yield from ((span, OTHER) for span in without(rejected, [*spans, *unknown]))
    for span, label in calls:
        for part in study.task.learnable_parts(span, unknown):
            yield part, study.confirmed_label(label)


def _is_too_long(span: Interval, label: str, study: Study) -> bool:
    """Whether a span is labelled as a call, but is longer than the study's calls can be."""
    return label not in (OTHER, REVIEWED) and span[1] - span[0] > study.task.longest_mark_s
