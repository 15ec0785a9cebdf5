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


def write_clips(subject: StudyResults, delivery: Delivery, progress: Progress) -> None:
    """A call that several channels or files hold is cut once, from the one that scored highest."""
    results, tracks = subject.results, subject.timelines
    calls = tracks.all_calls()
    wanted = [s for own in by_recording(subject, calls) for s in own if s.label != subject.ambient]
    index = delivery.place(subject.name, "clips", suffix=".csv")
    _check_room(subject, wanted, delivery)
    lost: dict[str, int] = {}
    with table_writer(index, CLIP_COLUMNS) as add:
        for done, (call, audio) in enumerate(with_audio(results, wanted), start=1):
            progress(Step(f"Cutting {subject.name} clips", done, len(wanted)))
            if audio is None:
                lost[call.file] = lost.get(call.file, 0) + 1
                continue
            rate_hz, (start_s, end_s) = audio.header.rate_hz, _span_s(call)
            first, stop = int(start_s * rate_hz), min(ceil(end_s * rate_hz), audio.header.samples)
            samples = playable(audio.read(first, stop)[:, call.channel - 1])
            folder = verdicts.UNSURE if call.verdict == verdicts.UNSURE else call.label
            name = "_".join(PurePosixPath(call.file).with_suffix("").parts)
            suffix = clip_suffix(call.channel, call.start_s)
            path = delivery.place(subject.name, folder, name, suffix=suffix)
            path.write_bytes(_wav(samples, rate_hz))
            clip = path.relative_to(index.parent).as_posix()
            cut_s = round(first / rate_hz, 6), round(stop / rate_hz, 6)
            time = tracks.time_text(call.file, call.start_s)
            add((clip, call.file, call.channel, *cut_s, *call[1:5], *call[6:], time))
    if wanted and sum(lost.values()) == len(wanted):
        raise PamError(
            "No clip can be cut: the recordings have moved or changed since the run, such as"
            f" {results.path_of(wanted[0].file)}. Put them back, or run pam on them again."
        )
    delivery.problems += [f"{file} is missing or has changed, so it has no clips" for file in lost]


def _span_s(call: Selection) -> tuple[float, float]:
    return max(0, call.start_s - _MARGIN_S), min(call.end_s, call.start_s + _LONGEST_S) + _MARGIN_S


def _check_room(subject: StudyResults, wanted: Sequence[Selection], delivery: Delivery) -> None:
    rates_hz = {r["file"]: r["sample_rate"] for r in subject.results.rows(tables.RECORDINGS_FILE)}
    needed = 2 * sum(int(rates_hz[c.file]) * (_span_s(c)[1] - _span_s(c)[0]) for c in wanted)
    if needed > (free := shutil.disk_usage(delivery.draft).free):
        raise PamError(
            f"The {len(wanted):,} {subject.name} clips need at least {ceil(needed / 1e6):,} MB, and"
            f" the disk has {free // 10**6:,} MB free. Give an output folder on another disk."
        )


def _wav(samples: Floats, rate_hz: int) -> bytes:
    """In memory: given a path, soundfile would wait for the disk after every clip."""
    kind, content = _lossless(samples), io.BytesIO()
    data = (samples * 2**15).astype(np.int16) if kind == "PCM_16" else samples  # quicker to write
    soundfile.write(content, data, rate_hz, kind, format="WAV")
    return content.getvalue()


def _lossless(samples: Floats) -> str:
    """The smallest kind of sample that holds these exactly."""
    for bits in (16, 24):
        scaled = samples * 2 ** (bits - 1)
        if ((scaled == np.round(scaled)) & (samples >= -1) & (samples < 1)).all():
            return f"PCM_{bits}"
    return "FLOAT"
