"""Which calibration serves each recording. One figure never serves two gains, or two makes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import log10
from typing import NamedTuple

from seapam.audio.recorders.names import GAIN_WORDS, gain_in_name
from seapam.base.phrases import some
from seapam.deployments.calibrations import ALL, CalibrationEntry, Calibrations
from seapam.deployments.evidence import DriveProblem, RecordingEvidence
from seapam.spec.calibration import Calibration, shifted

_UNCALIBRATED = "so its levels are relative to full scale"


class Scale(NamedTuple):
    """What a recording's samples stand for."""

    gain: str  # its recorder's setting, where that is known; files at two gains never compare
    calibration: Calibrations


class _Use(NamedTuple):
    """One figure, and the line of the deployments table that gives it. The option's is 0."""

    line: int
    figure: CalibrationEntry


def scales(
    clues: Sequence[RecordingEvidence], option: Calibration | None
) -> tuple[list[Scale], list[DriveProblem]]:
    """Each recording's scale, and what stood in the way of calibrating any."""
    gains = _gains(clues)
    uses = [_uses(clue, gain, option) for clue, gain in zip(clues, gains, strict=True)]
    troubles = [*_unlisted(clues, gains, uses), *_shared(clues, gains, uses)]
    refused = {clue.recording.name for trouble in troubles for clue in trouble.files}
    found = []
    for clue, gain, own in zip(clues, gains, uses, strict=True):
        header = clue.recording.header
        factor = header.amplification if header else 1
        usable = own if own and clue.recording.name not in refused else []
        by_channel = {
            use.figure.channel: shifted(use.figure.calibration, -20 * log10(factor))
            for use in usable
        }
        amplified = f"{factor:g}x" if factor != 1 else ""
        found.append(Scale(gain or amplified, Calibrations.of(by_channel)))
    return found, [*troubles, *_kept_apart(clues, found, refused)]


def _gains(clues: Sequence[RecordingEvidence]) -> list[str]:
    """A file that states no gain has its recorder's, if that states only one."""
    stated, by_recorder = [], defaultdict(set)
    for clue in clues:
        header = clue.recording.header
        named = gain_in_name(clue.recording.path.stem, is_timed=bool(clue.named))
        stated.append((header.gain or named) if header else "")
        if stated[-1] and clue.recorder:
            by_recorder[clue.site, clue.recorder].add(stated[-1])
    only = {key: min(own) for key, own in by_recorder.items() if len(own) == 1}
    return [
        gain or only.get((clue.site, clue.recorder), "")
        for clue, gain in zip(clues, stated, strict=True)
    ]


def _uses(clue: RecordingEvidence, gain: str, option: Calibration | None) -> list[_Use] | None:
    """The figure for each channel. None if its deployment has figures only for other gains."""
    uses = {ALL: _Use(0, CalibrationEntry(ALL, "", option))} if option else {}
    if not clue.row:
        return list(uses.values())
    by_channel: dict[int, dict[str, CalibrationEntry]] = defaultdict(dict)
    for listed in clue.row.figures:
        by_channel[listed.channel][listed.gain] = listed
    for channel, by_gain in by_channel.items():
        figure = by_gain.get(gain) or by_gain.get("")
        if not figure and len(by_gain) == 1:
            # The cell may hold the gain in other terms than the file's, such as "20" for "high".
            [only] = by_gain.values()
            figure = None if gain in GAIN_WORDS and only.gain in GAIN_WORDS else only
        if not figure:
            return None
        uses[channel] = _Use(clue.row.line, figure)
    return list(uses.values())


def _unlisted(
    clues: Sequence[RecordingEvidence], gains: Sequence[str], uses: Sequence[list[_Use] | None]
) -> Iterator[DriveProblem]:
    lacking = defaultdict(list)
    for clue, gain, own in zip(clues, gains, uses, strict=True):
        if own is None and clue.row and clue.recording.header:
            lacking[clue.row.line, gain or "an unknown"].append(clue)
    for (line, gain), files in lacking.items():
        yield DriveProblem(
            f"its deployment has no calibration for {gain} gain, {_UNCALIBRATED}",
            f"The deployment on line {line} has no calibration for {gain} gain, so the levels of"
            " {files} are relative to full scale. Repeat its row with that gain and its figure, or"
            " with a blank gain for all the rest.",
            files,
        )


def _shared(
    clues: Sequence[RecordingEvidence], gains: Sequence[str], uses: Sequence[list[_Use] | None]
) -> Iterator[DriveProblem]:
    """Figures that several gains or makes would share. Nothing says which of them is meant."""
    users = defaultdict(list)
    for clue, gain, own in zip(clues, gains, uses, strict=True):
        if clue.recording.header:
            for use in _in_effect(own or [], clue.recording.header.channels):
                users[use].append((clue, gain))
    told: set[str] = set()
    for use, files in users.items():
        makes = sorted({_make(clue) for clue, _ in files} - {""})
        settings = sorted({gain for _, gain in files} - {""})
        if len(makes) > 1:
            what = f"recorders of {len(makes)} makes ({some(makes)})"
            advice = "Give each recorder its own row and calibration_db in --deployments."
            refused = [clue for clue, _ in files if _make(clue)]
        elif len(settings) > 1:
            what = f"{len(settings)} gains ({some(settings)})"
            advice = "Give each gain its own row, with gain and calibration_db, in --deployments."
            changed = {(clue.site, clue.recorder) for clue, gain in files if gain and clue.recorder}
            refused = [
                clue
                for clue, gain in files
                if (gain != use.figure.gain if gain else (clue.site, clue.recorder) in changed)
            ]
        else:
            continue
        source = f"on line {use.line} of the deployments table" if use.line else "that was given"
        sentence = (
            f"The calibration {source} cannot serve {what}, so the levels of {{files}} are relative"
            f" to full scale, and kept apart. {advice}"
        )
        if sentence not in told:  # each channel may have its own figure
            told.add(sentence)
            yield DriveProblem(
                f"one calibration cannot serve {what}, {_UNCALIBRATED}", sentence, refused
            )


def _in_effect(uses: Sequence[_Use], channels: int) -> list[_Use]:
    """Less the figure for all channels, if each of the file's channels has its own."""
    by_channel = {use.figure.channel: use for use in uses}
    chosen = (by_channel.get(n) or by_channel.get(ALL) for n in range(1, channels + 1))
    return list(dict.fromkeys(filter(None, chosen)))


def _kept_apart(
    clues: Sequence[RecordingEvidence], found: Sequence[Scale], refused: set[str]
) -> Iterator[DriveProblem]:
    """Recorders without a calibration whose gain changed."""
    by_recorder: dict[tuple[str, str], dict[str, list[RecordingEvidence]]]
    by_recorder = defaultdict(lambda: defaultdict(list))
    for clue, scale in zip(clues, found, strict=True):
        is_bare = not scale.calibration.by_channel and clue.recording.name not in refused
        if clue.recording.header and is_bare:
            by_recorder[clue.site, clue.recorder][scale.gain].append(clue)
    for (site, _), by_gain in by_recorder.items():
        if len(by_gain) > 1:
            listed = some(sorted(gain or "not stated" for gain in by_gain))
            yield DriveProblem(
                f"its recorder's gain varies ({listed}), so levels at each gain are kept apart",
                f"The gain varies at {site} ({listed}), so the levels of {{files}} are kept apart"
                " by gain. To compare them, give each gain a calibration in --deployments.",
                [clue for own in by_gain.values() for clue in own],
                is_doubt=False,
            )


def _make(clue: RecordingEvidence) -> str:
    """The letters that its metadata's name for the recorder starts with, such as SoundTrap."""
    header = clue.recording.header
    letters = re.match("[A-Za-z]+", header.recorder if header else "")
    return letters[0] if letters else ""
