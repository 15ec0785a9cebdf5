"""A study's timelines as they stand after a person's verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seapam.arrays import Floats
from seapam.calls import Mark
from seapam.results.judging import Judge, Judged, is_rejected
from seapam.results.tracks import (
    CHANNEL,
    END_S,
    FILE,
    LABEL,
    ROW,
    SCORE,
    START,
    START_S,
    Track,
    Tracks,
)
from seapam.results.verdicts import RELABELLED, Verdict
from seapam.timeline import touching


@dataclass(frozen=True)
class Reviewed:
    tracks: Tracks  # their calls lack the rejected, and have the labels that the person gave
    judged: Judged
    missed: list[Verdict]  # calls in analysed time that no detection stands for
    unanalysed: list[Verdict]  # calls in time that this run did not analyse
    changed: list[Verdict]  # of the lapsed, those whose file's name now has other audio

    def standing(self) -> Floats:
        """Every channel's detections, less the rejected, with the labels that a person gave."""
        verdicts, labels = self.judged.by_row, self.tracks.detections[:, LABEL].copy()
        for row, verdict in verdicts.items():
            labels[row] = self.tracks.labels.index(verdict.label)
        rejected = [row for row in verdicts if is_rejected(verdicts[row])]
        rows = np.delete(self.tracks.detections, rejected, axis=0)
        rows[:, LABEL] = np.delete(labels, rejected)
        return rows

    def by_channel(self) -> dict[tuple[str, int], list[Mark]]:
        """The same, by file and channel."""
        calls, tracks = defaultdict(list), self.tracks
        columns = [FILE, CHANNEL, LABEL, START_S, END_S]
        for file, channel, label, start_s, end_s in self.standing()[:, columns].tolist():
            call = Mark(start_s, end_s, tracks.labels[int(label)])
            calls[tracks.files[int(file)], int(channel)].append(call)
        return dict(calls)


def apply_verdicts(tracks: Tracks, verdicts: Sequence[Verdict]) -> Reviewed:
    judge = Judge(tracks)
    judged = judge(verdicts)
    changed = list(filter(judge.has_namesake, judged.lapsed))
    if not judged.placed:
        return Reviewed(tracks, judged, [], [], changed)
    labels = list(dict.fromkeys([*tracks.labels, *(v.label for _, v in judged.placed)]))
    tracks = replace(tracks, tracks=list(tracks.tracks), labels=labels)
    rows, heard = defaultdict(set), defaultdict(list)
    for row in judged.by_row:
        rows[tracks.track_of[int(tracks.detections[row, FILE])]].add(int(tracks.best[row]))
    for file, verdict in judged.placed:
        if verdict.is_call:
            heard[tracks.track_of[file]].append((file, verdict))
    found, missed, unanalysed = {verdict.id for verdict in judged.by_row.values()}, [], []
    for number in sorted(rows.keys() | heard.keys()):
        track = tracks.tracks[number] = _amended(tracks, number, rows[number], judge, judged)
        confirmed = _confirm(tracks, track, heard[number])
        missed += [verdict for verdict in confirmed if verdict.id not in found]
        counted = {verdict.id for verdict in confirmed}
        unanalysed += [verdict for _, verdict in heard[number] if verdict.id not in counted]
    return Reviewed(tracks, judged, missed, unanalysed, changed)


def on_timelines(tracks: Tracks, placed: Sequence[tuple[int, Verdict]]) -> Floats:
    """As calls, with the columns up to FILE. A label that the tracks lack is -1."""
    numbers = {label: number for number, label in enumerate(tracks.labels)}
    facts = [(v.start_s, v.end_s, 1, numbers.get(v.label, -1), file) for file, v in placed]
    calls = np.array(facts, float).reshape(-1, FILE + 1)
    calls[:, :SCORE] += tracks.shift_s(calls[:, FILE], calls[:, START])[:, None]
    return calls


def _amended(tracks: Tracks, number: int, bests: set[int], judge: Judge, judged: Judged) -> Track:
    track, rows = tracks.tracks[number], tracks.detections
    kept, dismissed = list[int](), [track.dismissed]
    relabelled: dict[int, int] = {}
    for best in sorted(bests):
        verdicts = {twin: judged.by_row.get(twin) for twin in judge.twins_of(best).tolist()}
        left = [twin for twin, verdict in verdicts.items() if not is_rejected(verdict)]
        if left:
            row = best if best in left else max(left, key=lambda twin: rows[twin, SCORE])
            kept.append(row)
            if (verdict := verdicts[row]) and verdict.verdict == RELABELLED:
                relabelled[row] = tracks.labels.index(verdict.label)
        if not left or relabelled.get(row, rows[row, LABEL]) != rows[best, LABEL]:
            dismissed.append(rows[[best], : LABEL + 1])
    places = track.calls[:, ROW].astype(int)
    places = np.r_[places[~np.isin(places, list(bests))], np.array(kept, int)]
    places = places[np.argsort(rows[places, START], kind="stable")]
    calls = rows[places]  # the only copy, of what may be millions
    changed = np.flatnonzero(np.isin(places, list(relabelled)))
    calls[changed, LABEL] = [relabelled[row] for row in places[changed].tolist()]
    return replace(track, calls=calls, dismissed=np.concatenate(dismissed))


def _confirm(tracks: Tracks, track: Track, heard: Sequence[tuple[int, Verdict]]) -> list[Verdict]:
    """Put on the track those of the calls that lie in analysed time, and return them."""
    calls = on_timelines(tracks, heard)
    counted = touching(calls[:, :SCORE], track.analysed)
    track.confirmed = calls[counted, : LABEL + 1]
    return [verdict for (_, verdict), counts in zip(heard, counted, strict=True) if counts]
