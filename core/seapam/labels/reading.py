"""`read_labels`: the recordings under some paths, each with what people say is in it."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

from seapam.analysis.planning import survey
from seapam.analysis.workers import usable_cores
from seapam.audio.files import find_recordings, open_recording
from seapam.audio.fingerprint import fingerprint
from seapam.calls import Mark
from seapam.errors import UsageError
from seapam.labels.labelled import Labelled, LabelledSet, LabelOptions
from seapam.plugins.registry import load_plugins
from seapam.progress import Progress, silent
from seapam.storage import Location, as_paths, read_rows
from seapam.study import Study


def read_labels(
    study: str | Study,
    inputs: Location | Iterable[Location],
    labels: Location | Iterable[Location] | None = None,
    options: LabelOptions = LabelOptions(),  # noqa: B008
    progress: Progress = silent,
) -> LabelledSet:
    """The labelled channels of the recordings under `inputs`, by name and channel."""
    registry = load_plugins()
    chosen = registry.study(study) if isinstance(study, str) else study
    readers = list(registry.parts("readers").values())
    paths = as_paths(inputs)
    found = find_recordings(paths, readers)
    beside = [folder / "labels.csv" for path in paths for folder in (path, path.parent)]
    marks = defaultdict(list)
    for table in as_paths(labels) if labels else filter(lambda path: path.exists(), beside):
        for row in read_rows(table):
            mark = Mark(float(row["start_s"]), float(row["end_s"]), row["label"])
            marks[row["file"]].append(mark)
    labelled = []
    for recording in survey(found.files, readers, usable_cores(), progress):
        if recording.header is None:
            continue
        whole, folder = (0.0, recording.header.duration_s), recording.path.parent.name
        own = marks.get(recording.name) or marks.get(recording.path.name)
        if own is None and folder in (*chosen.labels, "noise"):
            own = [] if folder == "noise" else [Mark(*whole, folder, loose=True)]
        if own is not None:
            with closing(open_recording(recording.path, readers)) as audio:
                print_ = fingerprint(audio)
            labelled.append(Labelled(recording, 1, recording.name, tuple(own), (whole,), print_))
    if not labelled:
        raise UsageError("No recording has labels.")
    return LabelledSet(tuple(labelled), ())
