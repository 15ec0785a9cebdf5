"""Each call as a WAV file, sample for sample as it was recorded, and a table of them."""

import io
import shutil
from collections.abc import Sequence
from math import ceil
from pathlib import PurePosixPath

import numpy as np
import soundfile

from seapam.audio.own_outputs import CLIP_COLUMNS, clip_suffix
from seapam.base.arrays import Floats
from seapam.base.errors import PamError
from seapam.base.progress import Progress, Step
from seapam.base.storage import table_writer
from seapam.exports.delivery import Delivery
from seapam.exports.selections import Selection, by_recording
from seapam.results import tables, verdicts
from seapam.results.derived import with_audio
from seapam.results.study_results import StudyResults
from seapam.spec.reader import playable

_MARGIN_S, _LONGEST_S = 0.5, 60


def write_clips(study: StudyResults, delivery: Delivery, progress: Progress) -> None:
    """Write a WAV file for each of a study's calls, and a table of them.

    A call that several channels or files hold is cut once, from the one that scored highest.
    """
    results, timelines = study.results, study.timelines
    calls = timelines.all_calls()
    selections = [
        selection
        for in_recording in by_recording(study, calls)
        for selection in in_recording
        if selection.label != study.ambient
    ]
    index = delivery.place(study.name, "clips", suffix=".csv")
    _check_disk_space(study, selections, delivery)
    lost: dict[str, int] = {}
    with table_writer(index, CLIP_COLUMNS) as add:
        for done, (call, audio) in enumerate(with_audio(results, selections), start=1):
            progress(Step(f"Cutting {study.name} clips", done, len(selections)))
            if audio is None:
                lost[call.file] = lost.get(call.file, 0) + 1
                continue
            rate_hz, (start_s, end_s) = audio.header.rate_hz, _clip_span_s(call)
            first, stop = int(start_s * rate_hz), min(ceil(end_s * rate_hz), audio.header.samples)
            samples = playable(audio.read(first, stop)[:, call.channel - 1])
            folder = verdicts.UNSURE if call.verdict == verdicts.UNSURE else call.label
            name = "_".join(PurePosixPath(call.file).with_suffix("").parts)
            suffix = clip_suffix(call.channel, call.start_s)
            path = delivery.place(study.name, folder, name, suffix=suffix)
            path.write_bytes(_wav_bytes(samples, rate_hz))
            clip = path.relative_to(index.parent).as_posix()
            cut_s = round(first / rate_hz, 6), round(stop / rate_hz, 6)
            time = timelines.time_text(call.file, call.start_s)
            box = call.start_s, call.end_s, call.low_hz, call.high_hz
            outcome = call.label, call.score, call.verdict
            add((clip, call.file, call.channel, *cut_s, *box, *outcome, time))
    if selections and sum(lost.values()) == len(selections):
        raise PamError(
            "No clip can be cut: the recordings have moved or changed since the run, such as"
            f" {results.path_of(selections[0].file)}. Put them back, or run pam on them again."
        )
    delivery.problems += [f"{file} is missing or has changed, so it has no clips" for file in lost]


def _clip_span_s(call: Selection) -> tuple[float, float]:
    """The start and end of a call's clip, which has a margin and a greatest length."""
    return max(0, call.start_s - _MARGIN_S), min(call.end_s, call.start_s + _LONGEST_S) + _MARGIN_S


def _check_disk_space(
    study: StudyResults, selections: Sequence[Selection], delivery: Delivery
) -> None:
    """Refuse at once if the clips would not fit on the disk, even at 16 bits."""
    rates_hz = {r["file"]: r["sample_rate"] for r in study.results.rows(tables.RECORDINGS_FILE)}
    needed = 2 * sum(
        int(rates_hz[c.file]) * (_clip_span_s(c)[1] - _clip_span_s(c)[0]) for c in selections
    )
    if needed > (free := shutil.disk_usage(delivery.draft).free):
        raise PamError(
            f"The {len(selections):,} {study.name} clips need at least {ceil(needed / 1e6):,} MB,"
            f" and the disk has {free // 10**6:,} MB free. Give an output folder on another disk."
        )


def _wav_bytes(samples: Floats, rate_hz: int) -> bytes:
    """The content of a WAV file. Given a path, soundfile would wait for the disk each time."""
    subtype, content = _lossless_subtype(samples), io.BytesIO()
    if subtype == "PCM_16":
        samples = (samples * 2**15).astype(np.int16)  # quicker to write
    soundfile.write(content, samples, rate_hz, subtype, format="WAV")
    return content.getvalue()


def _lossless_subtype(samples: Floats) -> str:
    """The smallest WAV sample format that holds these samples exactly."""
    for bits in (16, 24):
        scaled = samples * 2 ** (bits - 1)
        if ((scaled == np.round(scaled)) & (samples >= -1) & (samples < 1)).all():
            return f"PCM_{bits}"
    return "FLOAT"
