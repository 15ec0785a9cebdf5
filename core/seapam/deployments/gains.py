"""Which calibration serves each recording. One never serves two gains, or two makes of recorder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import log10
from typing import NamedTuple

from seapam.audio.recorders.names import GAIN_WORDS, gain_in_name
from seapam.base.phrases import some
from seapam.deployments.calibrations import ALL_CHANNELS, CalibrationEntry, Calibrations
from seapam.deployments.evidence import DriveProblem, RecordingEvidence
from seapam.spec.calibration import Calibration, shifted

_UNCALIBRATED = "so its levels are relative to full scale"


class LevelScale(NamedTuple):
    """What is needed to turn a recording's samples into levels: its gain and its calibration."""

    gain: str  # its recorder's setting, where that is known; files at two gains never compare
    calibration: Calibrations


class _Assigned(NamedTuple):
    """A calibration, and the line of the deployments table that gives it: 0 for the option."""

    line: int
    entry: CalibrationEntry


def level_scales(
    evidence: Sequence[RecordingEvidence], option: Calibration | None
) -> tuple[list[LevelScale], list[DriveProblem]]:
    """Each recording's level scale, and the problems that kept any from being calibrated."""
    gains = _gains(evidence)
    assignments = [_assign(file, gain, option) for file, gain in zip(evidence, gains, strict=True)]
    problems = [
        *_unlisted_gain_problems(evidence, gains, assignments),
        *_sharing_problems(evidence, gains, assignments),
    ]
    refused = {file.recording.name for problem in problems for file in problem.files}
    found = []
    for file, gain, of_file in zip(evidence, gains, assignments, strict=True):
        header = file.recording.header
        factor = header.amplification if header else 1
        usable = of_file if of_file and file.recording.name not in refused else []
        by_channel = {
            assigned.entry.channel: shifted(assigned.entry.calibration, -20 * log10(factor))
            for assigned in usable
        }
        amplified = f"{factor:g}x" if factor != 1 else ""
        found.append(LevelScale(gain or amplified, Calibrations.of(by_channel)))
    return found, [*problems, *_varying_gain_problems(evidence, found, refused)]


def _gains(evidence: Sequence[RecordingEvidence]) -> list[str]:
    """Each file's gain setting. One that states none has its recorder's, if that has only one."""
    stated, by_recorder = [], defaultdict(set)
    for file in evidence:
        header = file.recording.header
        named = gain_in_name(file.recording.path.stem, is_timed=bool(file.named))
        stated.append((header.gain or named) if header else "")
        if stated[-1] and file.recorder:
            by_recorder[file.site, file.recorder].add(stated[-1])
    only = {key: min(settings) for key, settings in by_recorder.items() if len(settings) == 1}
    return [
        gain or only.get((file.site, file.recorder), "")
        for file, gain in zip(evidence, stated, strict=True)
    ]


def _assign(
    file: RecordingEvidence, gain: str, option: Calibration | None
) -> list[_Assigned] | None:
    """A file's calibration for each channel. None if its row has them only for other gains."""
    assignments = (
        {ALL_CHANNELS: _Assigned(0, CalibrationEntry(ALL_CHANNELS, "", option))} if option else {}
    )
    if not file.row:
        return list(assignments.values())
    by_channel: dict[int, dict[str, CalibrationEntry]] = defaultdict(dict)
    for listed in file.row.calibration_entries:
        by_channel[listed.channel][listed.gain] = listed
    for channel, by_gain in by_channel.items():
        entry = by_gain.get(gain) or by_gain.get("")
        if not entry and len(by_gain) == 1:
            # The cell may hold the gain in other terms than the file's, such as "20" for "high".
            [only] = by_gain.values()
            entry = None if gain in GAIN_WORDS and only.gain in GAIN_WORDS else only
        if not entry:
            return None
        assignments[channel] = _Assigned(file.row.line, entry)
    return list(assignments.values())


def _unlisted_gain_problems(
    evidence: Sequence[RecordingEvidence],
    gains: Sequence[str],
    assignments: Sequence[list[_Assigned] | None],
) -> Iterator[DriveProblem]:
    """Problems of files whose deployment has calibrations, but none for their gain."""
    lacking = defaultdict(list)
    for file, gain, of_file in zip(evidence, gains, assignments, strict=True):
        if of_file is None and file.row and file.recording.header:
            lacking[file.row.line, gain or "an unknown"].append(file)
    for (line, gain), files in lacking.items():
        yield DriveProblem(
            f"its deployment has no calibration for {gain} gain, {_UNCALIBRATED}",
            f"The deployment on line {line} has no calibration for {gain} gain, so the levels of"
            " {files} are relative to full scale. Repeat its row with that gain and its figure, or"
            " with a blank gain for all the rest.",
            files,
        )


def _sharing_problems(
    evidence: Sequence[RecordingEvidence],
    gains: Sequence[str],
    assignments: Sequence[list[_Assigned] | None],
) -> Iterator[DriveProblem]:
    """Problems of calibrations that several gains or makes would share. Only one can be meant."""
    users = defaultdict(list)
    for file, gain, of_file in zip(evidence, gains, assignments, strict=True):
        if file.recording.header:
            for assigned in _in_effect(of_file or [], file.recording.header.channels):
                users[assigned].append((file, gain))
    reported: set[str] = set()
    for assigned, files in users.items():
        makes = sorted({_make(file) for file, _ in files} - {""})
        settings = sorted({gain for _, gain in files} - {""})
        if len(makes) > 1:
            what = f"recorders of {len(makes)} makes ({some(makes)})"
            advice = "Give each recorder its own row and calibration_db in --deployments."
            refused = [file for file, _ in files if _make(file)]
        elif len(settings) > 1:
            what = f"{len(settings)} gains ({some(settings)})"
            advice = "Give each gain its own row, with gain and calibration_db, in --deployments."
            changed = {(file.site, file.recorder) for file, gain in files if gain and file.recorder}
            refused = [
                file
                for file, gain in files
                if (gain != assigned.entry.gain if gain else (file.site, file.recorder) in changed)
            ]
        else:
            continue
        source = (
            f"on line {assigned.line} of the deployments table"
            if assigned.line
            else "that was given"
        )
        sentence = (
            f"The calibration {source} cannot serve {what}, so the levels of {{files}} are relative"
            f" to full scale, and kept apart. {advice}"
        )
        if sentence not in reported:  # each channel may have its own calibration
            reported.add(sentence)
            yield DriveProblem(
                f"one calibration cannot serve {what}, {_UNCALIBRATED}", sentence, refused
            )


def _in_effect(assignments: Sequence[_Assigned], channels: int) -> list[_Assigned]:
    """The calibrations that a file's channels use. That for all is unused if each has its own."""
    by_channel = {assigned.entry.channel: assigned for assigned in assignments}
    chosen = (by_channel.get(n) or by_channel.get(ALL_CHANNELS) for n in range(1, channels + 1))
    return list(dict.fromkeys(filter(None, chosen)))


def _varying_gain_problems(
    evidence: Sequence[RecordingEvidence], found: Sequence[LevelScale], refused: set[str]
) -> Iterator[DriveProblem]:
    """Problems of uncalibrated recorders whose gain changed, so that levels are kept apart."""
    by_recorder: dict[tuple[str, str], dict[str, list[RecordingEvidence]]]
    by_recorder = defaultdict(lambda: defaultdict(list))
    for file, scale in zip(evidence, found, strict=True):
        is_uncalibrated = not scale.calibration.by_channel and file.recording.name not in refused
        if file.recording.header and is_uncalibrated:
            by_recorder[file.site, file.recorder][scale.gain].append(file)
    for (site, _), by_gain in by_recorder.items():
        if len(by_gain) > 1:
            listed = some(sorted(gain or "not stated" for gain in by_gain))
            yield DriveProblem(
                f"its recorder's gain varies ({listed}), so levels at each gain are kept apart",
                f"The gain varies at {site} ({listed}), so the levels of {{files}} are kept apart"
                " by gain. To compare them, give each gain a calibration in --deployments.",
                [file for at_gain in by_gain.values() for file in at_gain],
                is_doubt=False,
            )


def _make(file: RecordingEvidence) -> str:
    """The make of a file's recorder, such as SoundTrap: the first letters of its stated name."""
    header = file.recording.header
    letters = re.match("[A-Za-z]+", header.recorder if header else "")
    return letters[0] if letters else ""
