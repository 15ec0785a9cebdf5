"""A model's false alarms in its site's own audio, for labels that hold too little background.

Presence needs to know how often the model fires when no animal calls. Verdicts and sparse marks
cover seconds that were picked for their sound, which gives no rate. So the model is run on a random
sample of the audio that it did not learn from. Nobody has reviewed most of that, and it holds real
calls. A detection there is a false alarm unless there is evidence that it is not:

1. Where the old model fired too, the review's random sample says what share is false at each of
   the new model's scores. Other verdicts were picked, and vouch for nothing but themselves.
2. Without such a sample, the old model's detections are calls only where they are more than its own
   false alarms explain, and not in a recording whose verdicts are all rejections.
3. Beside calls there are more calls, too faint for the old model. There, false alarms are taken
   to come as often as they do far from any call.

After cross-validation, a labelled recording goes to the model of the fold that left it out, not to
the final model. That one would look better, as it has learned the recording's sounds. But the next
recordings hold sounds that nobody has rejected, and only the folds show how a model meets those.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from seapam.annotations.labelled import LabelledRecording
from seapam.annotations.reviews import random_sample, reviewed_threshold
from seapam.audio.files import find_recordings, open_recording
from seapam.audio.recording import Recording, fingerprint, survey
from seapam.base.arrays import Floats, Ints, Mask
from seapam.base.errors import UnreadableAudio
from seapam.base.intervals import (
    Interval,
    covered,
    intersection,
    mostly_in,
    spans,
    touching,
    union,
    without,
)
from seapam.base.parallel import usable_cores
from seapam.evaluation.metrics import choose_threshold, noise_records
from seapam.evaluation.predictions import Predictions
from seapam.models.detector import Detector
from seapam.models.false_alarms import BOUT_S, LOWEST_SCORE, noise_s
from seapam.results import tables
from seapam.results.identities import Identity, RecordingIndex
from seapam.results.presence_rule import PresenceRule
from seapam.spec.calls import OTHER, UNSURE, Detection, Mark
from seapam.spec.study import Study
from seapam.training.learning import TrainingResult
from seapam.training.task_pipeline import TrainingSources, Workspace

_SAMPLE_S = 2 * 3600
_MOST_FILES = 1000  # whose headers are read to draw the sample
_ENOUGH_LABELLED_S = 60  # of background, to need no sample
_SEARCHED_S = 10  # a reviewed stretch this long was searched, and not picked for one sound
_ENOUGH_FRESH_S = 600  # of audio that is new to the old model too, to use no other
FEWEST_SAMPLED = 20  # verdicts, for the random sample to vouch for other detections
_LIKELY_SCORE = 0.5
_SCORE_EDGES = (LOWEST_SCORE, 0.2, _LIKELY_SCORE, 0.9, 0.99, inf)


@dataclass(frozen=True)
class SiteSample:
    """Audio that a model did not learn from, with its detections sorted into calls and alarms."""

    found: "_SiteDetections"
    is_alarm: Mask
    weight: float  # the calls among the validation labels, for each call in the sample
    is_vouched: bool  # by a review's random sample

    @property
    def new_alarms(self) -> Floats:
        """The scores of the false alarms where the old model was silent, and so nobody looked."""
        return self.found.score[self.is_alarm & ~self.found.was_found & ~self.found.is_known_false]

    @property
    def new_calls(self) -> Floats:
        """The scores of the likely calls where the old model was silent."""
        return self.found.score[~self.is_alarm & ~self.found.was_found]

    def has_guesses(self, threshold: float) -> bool:
        """Whether a detection counts as a false alarm only because nothing vouches for it."""
        guessed = self.found.score[self.is_alarm & ~self.found.is_known_false]
        return not self.is_vouched and bool((guessed >= threshold).any())

    def noise(self, detector: Detector) -> list[dict[str, Any]]:
        """A card's `noise`."""
        labelled = self.found.as_labelled(self.is_alarm, detector.threshold)
        return list(noise_records(list(labelled), detector))


def sample_site(
    result: TrainingResult, sources: TrainingSources, work: Workspace
) -> SiteSample | None:
    """The sample, or None if the validation labels hold enough background to give a fair rate."""
    searched = noise_records(list(map(_searched, result.validation_predictions)), result.detector)
    if not sources.reviewed and noise_s(searched) >= _ENOUGH_LABELLED_S:
        return None
    rng = np.random.default_rng(result.job.options.seed)
    found = _SiteDetections.of(_Sampler(result, sources, work).excerpts(rng))
    if judged := _judged_sample(result, sources):
        is_alarm, is_call = _by_random_sample(found, judged, rng)
    else:
        is_alarm, is_call = found.is_known_false, found.is_in_bout & ~found.is_known_false
    is_alarm = is_alarm | _among_the_rest(found, is_alarm, is_call, rng)
    marked = sum(touching(spans(e.labelled.calls), e.analysed).sum() for e in found.excerpts)
    calls = marked + (is_call & (found.score >= _LIKELY_SCORE)).sum()
    labelled = sum(len(each.labelled.calls) for each in result.validation_predictions)
    return SiteSample(found, is_alarm, labelled / (int(calls) + 1), bool(judged))


def with_site_threshold(result: TrainingResult, sample: SiteSample, study: Study) -> TrainingResult:
    """The result of training on verdicts, with a threshold that allows for new false alarms.

    Verdicts hold none of the weak sounds that a low threshold lets in, so alone they favour one.
    The sample's are added, in proportion to the calls in each.
    """
    if result.detector.recipe.training.goal:  # which is stated at a fixed threshold
        return result
    threshold = choose_threshold(
        result.validation_predictions, result.detector, study, sample.new_alarms, sample.weight
    )
    return replace(result, detector=replace(result.detector, threshold=round(threshold, 3)))


def _searched(predictions: Predictions) -> Predictions:
    """The predictions, with only the reviewed time that somebody searched for calls."""
    labelled = predictions.labelled
    least_s = min(_SEARCHED_S, labelled.recording.duration_s)
    reviewed = tuple(span for span in labelled.reviewed if span[1] - span[0] >= least_s)
    return replace(predictions, labelled=replace(labelled, reviewed=reviewed))


class _Excerpt(NamedTuple):
    """The sampled time of one channel, with both models' detections in it."""

    labelled: LabelledRecording  # with the user's own marks and reviewed time, if any
    analysed: list[Interval]
    new: list[Detection]
    old: list[Detection]  # those that reach the threshold of the reviewed run
    is_bout: bool  # whether the old ones are more than that model's false alarms explain


@dataclass(frozen=True)
class _Sampler:
    """Draws audio that a model did not learn from, and runs the old and the new model on it."""

    result: TrainingResult
    sources: TrainingSources
    work: Workspace

    def excerpts(self, rng: Generator) -> list[_Excerpt]:
        """Up to `_SAMPLE_S` of audio, in which every part of the inputs is as likely to be."""
        detectors = [fold.detector for fold in self.result.folds] + [self.result.detector]
        parts = [[each.labelled for each in fold.predictions] for fold in self.result.folds]
        candidates = self._candidates([*parts, []], rng)
        chunks = [
            (index, (float(start_s), min(stop_s, labelled.recording.duration_s)))
            for index, (_, labelled) in enumerate(candidates)
            for start_s, stop_s in labelled.recording.chunk_spans_s()
        ]
        drawn: dict[int, list[Interval]] = defaultdict(list)
        left_s = float(_SAMPLE_S)
        for index, span in (chunks[place] for place in rng.permutation(len(chunks))):
            if left_s > 0:
                drawn[index].append(span)
                left_s -= span[1] - span[0]
        excerpts: list[_Excerpt] = []
        for number, detector in enumerate(detectors):
            chosen = [index for index in sorted(drawn) if candidates[index][0] == number]
            recordings = [candidates[index][1] for index in chosen]
            excerpts += self._run(detector, recordings, [drawn[index] for index in chosen])
        return excerpts

    def _candidates(
        self, parts: Sequence[Sequence[LabelledRecording]], rng: Generator
    ) -> list[tuple[int, LabelledRecording]]:
        """Recordings to draw from, each with the number of its part. The last is the unlabelled.

        Labelled recordings are the busy ones. So if only a share of those was held out, only that
        share of the others is taken.
        """
        job, readers = self.result.job, self.work.cache.registry.readers
        files = list(find_recordings(self.sources.inputs, readers).files.items())
        files = [files[place] for place in rng.permutation(len(files))[:_MOST_FILES]]
        paths = {path for _, path in files}
        held = [
            (number, labelled)
            for number, part in enumerate(parts)
            for labelled in part
            if labelled.recording.path in paths
        ]
        used = {each.recording.path for each in (*job.training_set, *job.validation_set)}
        held_share = len({each.recording.path for each in job.validation_set}) / len(used)
        others = [(name, path) for name, path in files if path not in used]
        others = others[: ceil(held_share * len(others))]
        recordings = survey(dict(others), readers, usable_cores(), self.work.progress)
        candidates = held + [(len(parts) - 1, each) for each in self._unlabelled(recordings)]

        # A model knows what the one that it started from learned. That is a last resort.
        inherited = self.sources.old_model.training_recordings if self.sources.old_model else set()
        fresh = [each for each in candidates if each[1].fingerprint not in inherited]
        is_enough = sum(labelled.recording.duration_s for _, labelled in fresh) >= _ENOUGH_FRESH_S
        return fresh if is_enough else candidates

    def _unlabelled(self, recordings: Sequence[Recording]) -> Iterator[LabelledRecording]:
        """Each readable recording that is not a copy, on a channel that the labels use."""
        job, cache = self.result.job, self.work.cache
        labelled = [*job.training_set, *job.validation_set]
        seen = {each.fingerprint for each in labelled}
        for number, recording in enumerate(recordings):
            if not recording.header or not recording.header.samples:
                continue
            with suppress(UnreadableAudio, OSError):
                with closing(open_recording(recording.path, cache.registry.readers)) as audio:
                    mark = fingerprint(audio)
                channel = min(labelled[number % len(labelled)].channel, recording.header.channels)
                if mark not in seen:
                    seen.add(mark)
                    task = cache.study.task
                    yield LabelledRecording(recording, channel, recording.name, (), (), mark, task)

    def _run(
        self,
        detector: Detector,
        recordings: Sequence[LabelledRecording],
        drawn: Sequence[Sequence[Interval]],
    ) -> Iterator[_Excerpt]:
        wanted = [
            replace(labelled, reviewed=tuple(union(chunks)))
            for labelled, chunks in zip(recordings, drawn, strict=True)
        ]
        new = self.work.predict(detector, wanted)
        old = self._old_detections(wanted)
        for labelled, predictions, (found, is_bout) in zip(recordings, new, old, strict=True):
            analysed = intersection(predictions.analysed, predictions.labelled.reviewed)
            calls = spans(mark for mark in labelled.marks if mark.label != OTHER)
            kept = [each for each in predictions.detections if each.score >= LOWEST_SCORE]
            is_open = touching(spans(kept), analysed) & ~touching(spans(kept), calls)
            yield _Excerpt(labelled, analysed, list(compress(kept, is_open)), found, is_bout)

    def _old_detections(
        self, recordings: Sequence[LabelledRecording]
    ) -> Iterator[tuple[list[Detection], bool]]:
        """What the old model reports in each, and whether its false alarms cannot explain that."""
        if not (model := self.sources.old_model):
            yield from (([], False) for _ in recordings)
            return
        threshold = reviewed_threshold(self.sources.reviewed, model)
        detector, task = model.detector().for_scoring(), self.work.cache.study.task
        rule = PresenceRule.fit(model.model_card.noise, threshold, detector.labels, task)
        for each in self.work.predict(detector, recordings):
            found = sorted(d for d in each.detections if d.score >= threshold)
            yield found, _is_presence(found, covered(each.analysed), rule)


def _is_presence(found: Sequence[Detection], effort_s: float, rule: PresenceRule) -> bool:
    """Whether one channel's detections, judged as a period of their own, show any label."""
    for label, false_alarms in rule.false_alarms.items():
        moments = [(d.start_s, d.score) for d in found if label in (d.label, tables.ANY)]
        times_s, scores = np.reshape(moments, (-1, 2)).T
        if false_alarms and false_alarms.cannot_explain(
            times_s, scores, effort_s, 1, rule.day_risk
        ):
            return True
    return False


@dataclass(frozen=True)
class _SiteDetections:
    """The new model's detections in all the excerpts, but for those on marked calls."""

    excerpts: Sequence[_Excerpt]
    owner: Ints  # an index into `excerpts`
    score: Floats
    is_known_false: Mask  # in reviewed time
    was_found: Mask  # by the old model too
    is_in_bout: Mask  # found in a bout of the old model's, which no verdict contradicts
    doubt: Floats  # its recording's marks, from -1 if all are calls to 1 if all are rejections

    @classmethod
    def of(cls, excerpts: Sequence[_Excerpt]) -> "_SiteDetections":
        owners, scores, is_known_false, was_found, is_in_bout, doubts = [], [], [], [], [], []
        for owner, excerpt in enumerate(excerpts):
            labelled, new = excerpt.labelled, spans(excerpt.new)
            others = spans(mark for mark in labelled.marks if mark.label == OTHER)
            calls = len(labelled.calls)
            doubt = (len(others) - calls) / max(len(others) + calls, 1)
            is_old = touching(new, spans(excerpt.old))
            owners += [owner] * len(new)
            scores += [each.score for each in excerpt.new]
            is_known_false += list(mostly_in(new, labelled.reviewed) | touching(new, others))
            was_found += list(is_old)
            is_in_bout += list(is_old & (excerpt.is_bout and doubt < 1))
            doubts += [doubt] * len(new)
        return cls(
            excerpts,
            np.array(owners, int),
            np.array(scores, float),
            np.array(is_known_false, bool),
            np.array(was_found, bool),
            np.array(is_in_bout, bool),
            np.array(doubts, float),
        )

    def choose(self, among: Mask, count: int, rng: Generator) -> Mask:
        """So many of some detections at random, but first those in the most doubted recordings.

        That keeps false alarms bunched, as they are.
        """
        places = rng.permutation(np.flatnonzero(among))
        chosen = places[np.argsort(-self.doubt[places], kind="stable")[:count]]
        return np.isin(np.arange(len(among)), chosen)

    def beside(self, is_call: Mask) -> tuple[Mask, float, float]:
        """Which are within a bout of these or of a marked call. Also the seconds in and out."""
        is_beside, beside_s, all_s = np.zeros(len(is_call), bool), 0.0, 0.0
        for owner, (labelled, analysed, new, *_) in enumerate(self.excerpts):
            own = self.owner == owner
            calls = [*spans(labelled.calls), *spans(compress(new, is_call[own]))]
            around = [(start_s - BOUT_S, end_s + BOUT_S) for start_s, end_s in calls]
            is_beside[own] = touching(spans(new), around)
            beside_s += covered(intersection(analysed, around))
            all_s += covered(analysed)
        return is_beside, beside_s, all_s - beside_s

    def as_labelled(self, is_alarm: Mask, threshold: float) -> Iterator[Predictions]:
        """The excerpts as if reviewed throughout, with only these alarms. Calls become unsure."""
        for owner, (labelled, analysed, new, *_) in enumerate(self.excerpts):
            own = is_alarm[self.owner == owner]
            alarms = tuple(compress(new, own))
            calls = [each for each in compress(new, ~own) if each.score >= threshold]
            marked = [mark for mark in labelled.marks if mark.label != OTHER]
            unsure = without([*spans(calls), *spans(marked)], spans(alarms))
            marks = tuple(Mark(start_s, end_s, UNSURE) for start_s, end_s in unsure)
            reviewed = replace(labelled, marks=marks, reviewed=tuple(analysed))
            yield Predictions(reviewed, alarms, tuple(analysed))


def _judged_sample(result: TrainingResult, sources: TrainingSources) -> list[tuple[float, bool]]:
    """For each held-out verdict of the random sample: the new score, and whether it is no call.

    It is empty if there are too few. An unsure verdict counts as no call.
    """
    if not sources.old_model:
        return []
    predictions = result.validation_predictions
    recordings = (each.labelled.recording for each in predictions)
    index = RecordingIndex(Identity(r.name, r.checksum, r.audio_checksum) for r in recordings)
    judged = []
    for verdict in random_sample(sources.reviewed, sources.old_model):
        for each in (predictions[place] for place in index.find(verdict.recording)):
            if each.labelled.channel == verdict.channel:
                under = touching(spans(each.detections), spans([verdict]))
                score = max((d.score for d in compress(each.detections, under)), default=0)
                judged.append((score, not verdict.is_call))
    return judged if len(judged) >= FEWEST_SAMPLED else []


def _bands(scores: Floats) -> list[Mask]:
    """A mask for each band of scores, from the lowest."""
    return [(scores >= low) & (scores < high) for low, high in pairwise(_SCORE_EDGES)]


def _by_random_sample(
    found: _SiteDetections, judged: Sequence[tuple[float, bool]], rng: Generator
) -> tuple[Mask, Mask]:
    """Which detections are false alarms and which calls, of those that the old model also made.

    Half a false one is added to each band's sample, and the count is rounded up. As the false share
    falls with the score, a band may also take the share of it and the lower ones together.
    """
    scores, is_false = (np.array(column) for column in zip(*judged, strict=True))
    sampled = _bands(scores)
    is_open, is_alarm = found.was_found & ~found.is_known_false, found.is_known_false.copy()
    for number, band in enumerate(_bands(found.score)):
        pools = (np.any(sampled[first : number + 1], axis=0) for first in range(number + 1))
        share = min((is_false[pool].sum() + 0.5) / (pool.sum() + 0.5) for pool in pools)
        is_alarm |= found.choose(is_open & band, ceil(share * (is_open & band).sum()), rng)
    return is_alarm, is_open & ~is_alarm


def _among_the_rest(found: _SiteDetections, is_alarm: Mask, is_call: Mask, rng: Generator) -> Mask:
    """The false alarms among the undecided: all far from calls, and at their rate beside calls."""
    is_beside, beside_s, far_s = found.beside(is_call & (found.score >= _LIKELY_SCORE))
    is_open = ~is_alarm & ~is_call
    chosen = is_open & ~is_beside
    for band in _bands(found.score):
        per_s = ((is_open & ~is_beside & band).sum() + 0.5) / max(far_s, 1)
        chosen |= found.choose(is_open & is_beside & band, round(per_s * beside_s), rng)
    return chosen
