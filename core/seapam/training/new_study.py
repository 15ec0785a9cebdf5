"""Defining a custom study from its labels: its classes, its band and the length of its calls."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.annotations.new_classes import UndefinedStudy
from seapam.annotations.reading import FoundLabels
from seapam.annotations.windows import is_window, window_lengths_s
from seapam.base.errors import UsageError
from seapam.base.phrases import noted
from seapam.plugins.custom import custom_study
from seapam.plugins.installing import official_studies
from seapam.plugins.registry import Registry
from seapam.plugins.validation import name_faults
from seapam.spec.calls import OTHER, UNSURE
from seapam.spec.reader import Reader
from seapam.spec.study import Study, StudyDefinition
from seapam.training.estimating import AudioSample

Band = tuple[float, float]

_SHORTEST_S, _LONGEST_S = 0.12, 15  # the typical lengths that the base model can be scaled to
_LONGEST_CALLS = 3.5  # how many times the typical length a call can be, for the base model
_LOWEST_TOP_HZ = 10
_LEAST_WIDTH = 1.2  # the top of a band over its bottom
_ROOM = 1.25  # around the calls' own frequencies
_STRAY_SHARE = 0.1  # of a class's boxes, at each edge of its band
_MOST_OF_A_CLASS, _HALF_OF_A_CLASS = 0.9, 0.5
_LITTLE_LOST = 0.8  # of a band's top


def check_new_study(
    name: str, registry: Registry, band_hz: Band | None, call_s: float | None, start: object
) -> None:
    """Refuse the options of `train --new` that are wrong whatever the labels are."""
    for fault in name_faults(name):
        raise UsageError(f"{name!r} cannot name a study: {fault}.")
    plugins = (plugin.name for plugin in registry.broken)
    if name.lower() in map(str.lower, (*registry.known_studies, *official_studies(), *plugins)):
        raise UsageError(
            f"A plugin has a study named {name.lower()}. To train a model for it, leave out --new."
            f" To make your own study, give another name, such as my-{name}."
        )
    if start:
        raise UsageError(
            "--new starts from the base model, with its recipe, so it takes neither --from nor"
            " --recipe. To go on from a model that --new made, leave out --new."
        )
    if call_s is not None and not 0 < call_s <= _LONGEST_S:
        raise UsageError(
            f"--call-length is in seconds, above 0 and at most {_LONGEST_S}, not {call_s:g}. For a"
            " song or a bout, give the length of one unit."
        )
    if band_hz is None:
        return
    low_hz, high_hz = band_hz
    if not 0 <= low_hz < high_hz < inf:
        raise UsageError(
            "--band takes the lowest frequency and then the highest, in Hz, such as --band 40 450,"
            f" not {low_hz:g} {high_hz:g}."
        )
    if high_hz < _LEAST_WIDTH * low_hz:
        raise UsageError(
            "A call is known by its surroundings too, so widen the band, as in --band"
            f" {low_hz / _ROOM:.0f} {high_hz * _ROOM:.0f}."
        )


def define_study(
    found: FoundLabels, band_hz: Band | None, call_s: float | None, readers: Sequence[Reader]
) -> tuple[Study, list[str]]:
    """The study of these labels, and notes on how it was made. A band or length may be given."""
    name, labels = found.vocabulary.study.name, found.vocabulary.study.labels
    recordings = found.for_study(replace(UndefinedStudy.named(name), labels=labels)).recordings
    counts = Counter(call.label for each in recordings for call in each.calls)
    notes = _class_notes(found, counts, recordings)
    sample = AudioSample(recordings, readers)
    if band_hz:
        band_hz = _given_band(band_hz, call_s, recordings, notes)
    else:
        band_hz = _found_band(found, recordings, sample, notes)
    marked_s = _marked_lengths_s(found, recordings)
    if call_s is None:
        call_s = _found_length_s(marked_s, sample, band_hz, notes)
    call_s = float(max(call_s, _SHORTEST_S))
    longest_s = _LONGEST_CALLS * max([call_s, *marked_s.values()])
    longest_s = max([longest_s, *(length_s + 0.1 for length_s in window_lengths_s(recordings))])
    return custom_study(name, StudyDefinition(labels, band_hz, call_s, round(longest_s, 2))), notes


def _class_notes(
    found: FoundLabels, counts: Counter[str], recordings: Sequence[LabelledRecording]
) -> list[str]:
    """Notes on the classes. Raises UsageError if there is nothing to learn."""
    labels = found.vocabulary.study.labels
    notes = noted("Classes found", [f"{label} ({counts[label]:,})" for label in labels], 40)
    for meaning, words in ((OTHER, "background"), (UNSURE, "unsure, and not learned")):
        given = [word for word, each in found.meanings.items() if each == meaning != word]
        notes += noted(f"Labels taken as {words}", given, 20)
    classes = Counter(name for each in recordings for name in _classes_in(each))
    try:
        found.vocabulary.study.task.essential_classes(classes)
    except UsageError as error:
        raise UsageError(" ".join([str(error), *notes, *found.notes])) from error
    if not classes[OTHER]:
        notes.append(
            "No audio is labelled as background, so the model has not learned what has no call,"
            " and presence is never more than possibly_detected. Add a folder named noise."
        )
    return notes


def _classes_in(labelled: LabelledRecording) -> list[str]:
    """The classes that a recording holds, with OTHER for background."""
    amounts = labelled.task.class_amounts(labelled.marks, labelled.reviewed)
    return [name for name, amount in amounts.items() if amount]


def _given_band(
    band_hz: Band, call_s: float | None, recordings: Sequence[LabelledRecording], notes: list[str]
) -> Band:
    """The user's band, as far as the recordings hold it. One that looks like kHz is refused."""
    low_hz, high_hz = map(float, band_hz)
    held_hz = _highest_held_hz(recordings, _HALF_OF_A_CLASS)
    could_be_khz = 1000 * low_hz < held_hz and 1000 * high_hz <= 2 * held_hz
    if high_hz < _LOWEST_TOP_HZ or (could_be_khz and low_hz < _LOWEST_TOP_HZ and not call_s):
        if_hz = " If you do mean Hz, give --call-length too." if high_hz >= _LOWEST_TOP_HZ else ""
        raise UsageError(
            f"--band is in Hz, and {low_hz:g} to {high_hz:g} looks like kHz. Give --band"
            f" {1000 * low_hz:g} {1000 * high_hz:g}.{if_hz}"
        )
    if could_be_khz:
        notes.append(f"--band is in Hz, not kHz: the model hears nothing above {high_hz:g} Hz.")
    return _held_part((low_hz, high_hz), held_hz, notes)


def _found_band(
    found: FoundLabels,
    recordings: Sequence[LabelledRecording],
    sample: AudioSample,
    notes: list[str],
) -> Band:
    """The band of the boxes or else of the audio, with some room around it."""
    held_hz = _highest_held_hz(recordings, _MOST_OF_A_CLASS)
    boxes = _box_bands_hz(found)
    bands_hz, source = list(boxes.values()), "taken from the boxes"
    if unboxed := [label for label in found.vocabulary.study.labels if label not in boxes]:
        bands_hz += sample.bands_hz(unboxed, held_hz)
        source = "estimated from the boxes and the audio" if boxes else "estimated from the audio"
    if not bands_hz:
        raise UsageError(
            "The calls do not stand out enough to estimate their band. Give it in Hz, as in"
            " --band 40 450."
        )
    low_hz = _rounded(min(low_hz for low_hz, _ in bands_hz) / _ROOM)
    high_hz = _rounded(max(_LOWEST_TOP_HZ, *(high_hz for _, high_hz in bands_hz)) * _ROOM)
    slowest_hz = _highest_held_hz(recordings, 1)
    if slowest_hz >= _LITTLE_LOST * min(high_hz, held_hz):  # so that no recording is left out
        held_hz = slowest_hz
    cuts: list[str] = []
    band_hz = _held_part((low_hz, high_hz), held_hz, cuts)
    notes.append(f"The band, {band_hz[0]:g} to {band_hz[1]:g} Hz, was {source}. --band sets it.")
    if held_hz < _LITTLE_LOST * high_hz:
        notes += cuts
    return band_hz


def _box_bands_hz(found: FoundLabels) -> dict[str, Band]:
    """The band of each class that has boxes, without a few stray ones."""
    boxes = defaultdict(list)
    for recording, rows in found.rows.items():
        assert recording.header
        for row in rows:
            # A selection in Raven's waveform spans every frequency, and so tells nothing.
            is_box = row.band_hz and np.ptp(row.band_hz) < 0.99 * recording.header.rate_hz / 2
            if is_box and row.is_label:
                boxes[found.meanings[row.label]].append(row.band_hz)
    bands_hz = {}
    for label in boxes.keys() & found.vocabulary.study.labels:
        lows_hz, highs_hz = np.sort(np.array(boxes[label]), axis=0).T
        strays = round(_STRAY_SHARE * len(lows_hz))
        bands_hz[label] = float(lows_hz[strays]), float(highs_hz[-1 - strays])
    return bands_hz


def _highest_held_hz(recordings: Sequence[LabelledRecording], share: float) -> float:
    """The highest frequency that this share of the recordings of every class can hold.

    Above it, a model could tell a class by its sample rate alone.
    """
    rates_hz = defaultdict(list)
    for each in recordings:
        assert each.recording.header
        for name in _classes_in(each):
            rates_hz[name].append(each.recording.header.rate_hz)
    return float(min(np.quantile(r, 1 - share, method="lower") for r in rates_hz.values()) / 2)


def _held_part(band_hz: Band, held_hz: float, notes: list[str]) -> Band:
    low_hz, high_hz = band_hz
    limit = f"recordings at a sample rate of {2 * held_hz:g} Hz hold nothing above {held_hz:g} Hz"
    if held_hz < _LEAST_WIDTH * low_hz:
        raise UsageError(
            f"The band is {low_hz:g} to {high_hz:g} Hz, but {limit}. Give another --band, or"
            " faster recordings of every class and of the background."
        )
    if held_hz < high_hz:
        notes.append(f"The band was cut short of {high_hz:g} Hz, as {limit}.")
    return low_hz, min(high_hz, held_hz)


def _marked_lengths_s(
    found: FoundLabels, recordings: Sequence[LabelledRecording]
) -> dict[str, float]:
    """The median length of each class whose marks are mostly of single calls, edge to edge."""
    windows_s, lengths_s = window_lengths_s(recordings), defaultdict(list)
    for each in recordings:
        spans = (row.span for row in found.rows[each.recording] if row.span)
        points_s = [start_s for start_s, end_s in spans if start_s == end_s]
        for call in each.calls:
            has_point = any(call.start_s <= point_s <= call.end_s for point_s in points_s)
            if not (call.loose or has_point or is_window(call, windows_s)):
                lengths_s[call.label].append(call.end_s - call.start_s)
    counts = Counter(call.label for each in recordings for call in each.calls)
    medians_s = {
        label: float(np.median(each))
        for label, each in lengths_s.items()
        if len(each) >= counts[label] / 2  # or they are the odd ends of windows
    }
    return {label: length_s for label, length_s in medians_s.items() if length_s <= _LONGEST_S}


def _found_length_s(
    marked_s: Mapping[str, float], sample: AudioSample, band_hz: Band, notes: list[str]
) -> float:
    """A length that suits every class: from their marks, or else from the audio."""
    lengths_s, source = dict(marked_s), "taken from the marks"
    if estimated_s := sample.lengths_s([c for c in sample.labels if c not in marked_s], band_hz):
        lengths_s |= estimated_s
        source = f"estimated from {'the marks and ' if marked_s else ''}the audio"
    if not lengths_s:
        raise UsageError(
            "The calls do not stand out enough to estimate their length. Give a typical one's in"
            " seconds with --call-length, and check the band."
        )
    call_s = _rounded(_suiting_all(lengths_s.values()))
    notes.append(f"A typical call's length, {call_s:g} s, was {source}. --call-length sets it.")
    shortest_s = call_s / 8 if call_s > 2 * _SHORTEST_S else 0  # no study has a much finer scale
    notes += noted(
        "Classes whose calls are too short beside the others, and need a study of their own",
        [label for label, length_s in lengths_s.items() if length_s < shortest_s],
    )
    return call_s


def _suiting_all(lengths_s: Iterable[float]) -> float:
    """The geometric mean of the lengths, or more if the longest would not fit."""
    each_s = np.array(list(lengths_s))
    mean_s = np.exp(np.log(each_s).mean())
    return float(np.clip(max(mean_s, each_s.max() / 2.5), _SHORTEST_S, _LONGEST_S))


def _rounded(value: float) -> float:
    """The value to two significant figures."""
    return float(f"{value:.2g}")
