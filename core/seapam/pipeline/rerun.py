"""How the recordings of a run compare with those of the earlier run in its folder."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from seapam.audio.files import Input
from seapam.audio.recording import Recording, file_checksum_and_mtime, is_constant
from seapam.base.errors import PamError
from seapam.base.instants import Instant
from seapam.base.intervals import inside_s, spans
from seapam.base.phrases import some
from seapam.base.storage import as_text, read_rows
from seapam.deployments.exclusions import EXCLUDED, OUT_OF_WATER
from seapam.deployments.placing import PlacedRecording
from seapam.pipeline.writers import AudioFaults, recording_row
from seapam.results import tables
from seapam.results.identities import Identity, RecordingIndex
from seapam.results.store import RunTables
from seapam.results.tables import Row

_ROUNDING_S = 1e-3

# The columns of the recordings that a study's tables rest on, with what version 1 implies.
_FACTS = {
    **dict.fromkeys(("site", "start_time", "duration_s", "time_uncertainty_s", "checksum"), ""),
    **{"copy_of": "", "overlap": "0"},
}

# Tables that were made without these say so, and stay true when they are given.
_OPTIONAL_FACTS = ("latitude", "longitude", "calibration_db")


class EarlierRecordings:
    """The recordings of the run that a folder holds, each paired with those now on the drive."""

    def __init__(self, run: RunTables, recordings: Sequence[Recording]) -> None:
        self.run, self._recordings = run, recordings
        table = run.find(tables.RECORDINGS_FILE) or run.folder / tables.RECORDINGS_FILE
        rows = read_rows(table) if table.is_file() else ()
        self._rows = {row["file"]: row for row in rows if row.get("file")}
        self._now = RecordingIndex(
            Identity(each.name, each.checksum, each.audio_checksum) for each in recordings
        )
        self._pairs = {
            name: [recordings[place] for place in self._now.find(Identity.of(row))]
            for name, row in self._rows.items()
            if row.get("checksum")
        }

    @property
    def has_any(self) -> bool:
        """Whether that run could open any recording."""
        return bool(self._pairs)

    def is_same_drive(self, inputs: Sequence[Input]) -> bool:
        """Whether they share half of the smaller one's recordings, or any and an input's path."""
        if self.run.settings.get("is_lost"):
            return False
        earlier_inputs = {given["path"] for given in self.run.settings["inputs"]}
        is_same_place = any(str(given.path) in earlier_inputs for given in inputs)
        if not self._pairs:
            return is_same_place
        sounding = [each for each in self._recordings if not is_constant(each.audio_checksum)]
        shared = sum(
            any(not (sounding and is_constant(each.audio_checksum)) for each in now)
            or self._seems_converted(name)
            for name, now in self._pairs.items()
        )
        fewest = min(len(self._pairs), sum(bool(each.header) for each in self._recordings))
        return shared > 0 and (is_same_place or shared >= fewest / 2)

    def with_first_identities(self) -> list[Recording]:
        """The recordings, under the checksums that this folder's verdicts and sheets know them by.

        A new tag or a lossless conversion changes a file's bytes, and not its recording.
        """
        rows: dict[str, Row] = {}
        for name, pairs in self._pairs.items():
            for each in pairs:
                if each.name not in rows or each.name == name:
                    rows[each.name] = self._rows[name]
        return [
            _known_as(each, rows[each.name]) if each.name in rows else each
            for each in self._recordings
        ]

    def lost(self, damaged: Collection[str]) -> list[str]:
        """The recordings that it has, and that this run lacks or could not read in full."""
        lost = []
        for name, pairs in self._pairs.items():
            whole = [each for each in pairs if each.name not in damaged]
            was_whole = self._rows[name].get("status") == tables.OK
            is_there = (whole if was_whole else pairs) or self._seems_converted(name)
            if not is_there and not self._rows[name].get("copy_of"):
                lost.append(name)
        return lost

    def check_drive_is_there(self, unread: Sequence[Recording]) -> None:
        """Refuse to replace results with fewer, because files that they cover are out of reach."""
        read = [PurePosixPath(name) for name in self._pairs]
        names = {str(path) for name in read for path in (name, *name.parents)}
        gone = [each.name for each in unread if each.name in names and not _opens(each.path)]
        if gone:
            raise PamError(
                f"{some(gone)} cannot be reached, but could before. Is the drive unplugged? The"
                f" results in {self.run.folder} are as they were. Plug it in and run the command"
                " again, or take what is gone for good out of the input."
            )

    def still_holds(self, study: str, placed: Sequence[PlacedRecording]) -> bool:
        """Whether a study's tables are true of its recordings as they are placed now."""
        settings, effort = self.run.settings, self.run.find(f"{study}/{tables.EFFORT_FILE}")
        if not effort or (not settings["complete"] and self.run.edited(study)):
            return False
        if not set(settings["studies"][study].get("curves", ())) <= set(curve_digests(placed)):
            return False
        by_name, checked = {each.recording.name: each for each in placed}, set()
        for row in read_rows(effort):
            each = by_name.get(row["file"])
            if not each or not _effort_holds(row, each):
                return False
            if row["file"] not in checked and not _facts_hold(self._rows.get(row["file"]), each):
                return False
            checked.add(row["file"])
        return True

    def _seems_converted(self, name: str) -> bool:
        """Whether a file was converted, judged by name and length: all that version 1 has."""
        row = self._rows[name]
        namesakes = (self._recordings[place] for place in self._now.named_like(Identity.of(row)))
        return not row.get("audio_checksum") and any(
            each.path.suffix != PurePosixPath(name).suffix
            and str(round(each.duration_s, 6)) == row.get("duration_s")
            for each in namesakes
        )


def curve_digests(placed: Sequence[PlacedRecording]) -> list[str]:
    """The calibration curves in use, as text. Their files can be edited while their names stay."""
    calibrations = (known for each in placed for _, known in each.calibration.by_channel)
    return sorted({repr(known.curve) for known in calibrations if known.curve})


def _known_as(recording: Recording, row: Row) -> Recording:
    first_name = row.get("former_name") or row["file"].rpartition("/")[2]
    former_name = "" if first_name == recording.path.name else first_name
    return replace(recording, checksum=row["checksum"], former_name=former_name)


def _opens(path: Path) -> bool:
    try:
        return path.is_file() and bool(file_checksum_and_mtime(path))
    except OSError:
        return False


def _facts_hold(old: Row | None, placed: PlacedRecording) -> bool:
    cells = (
        "" if cell is None else str(cell) for cell in as_text(recording_row(placed, AudioFaults()))
    )
    new = dict(zip(tables.RECORDING_COLUMNS, cells, strict=True))
    return (
        old is not None
        and all(old.get(column, implied) == new[column] for column, implied in _FACTS.items())
        and all(old.get(column) in ("", new[column]) for column in _OPTIONAL_FACTS)
    )


def _effort_holds(row: Row, placed: PlacedRecording) -> bool:
    start_s, end_s = float(row["start_s"]), float(row["end_s"])
    if bool(row["start_time"]) != bool(placed.timing):
        return False
    if placed.timing:
        then, now = Instant.parse(row["start_time"]), placed.timing.at(start_s + 1e-6)
        if then.is_utc != now.is_utc or abs(then.epoch_s - now.epoch_s) > _ROUNDING_S:
            return False
    ruled_out_s = inside_s([(start_s, end_s)], spans(placed.ruled_out))[0]
    if row["status"] in (EXCLUDED, OUT_OF_WATER):
        return bool(ruled_out_s > end_s - start_s - _ROUNDING_S)
    return row["status"] != tables.ANALYSED or bool(ruled_out_s < _ROUNDING_S)
