"""The starter model's card: what it learned from, and how it does on what it did not."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seapam import Block, Scene, Study
from seapam.tools.starters import Detector, Trials
from seapam_dolphin.calls import UNTYPED, whistle
from seapam_dolphin.starter_training.corpus import NoiseRecording, TracedContour, load_noise

_FALSE_ALARMS_PER_HOUR = 10
_LEAST_THRESHOLD = 0.8  # the left-out noise is short, and has few of the sounds that fool it
_PASTED, _LEVELS_DB, _SCENE_S = 300, (10, 15, 25), 5
_SUMMARY = (
    "The dolphin starter model. It learned from synthesised whistles, along real contours and"
    " simulated ones, mixed into real sea noise. Types are given to its traces by rule."
)
_CREDITS = {
    "Whistle contours: DOLPHINFREE (GitHub Loic-lhf/SIGWI)": "MIT",
    "Sea noise and humpback song: SanctSound, NOAA and US Navy": "repository MIT",
    "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
    "Humpback song: US National Park Service": "public domain",
    "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
    "Manatee calls: GitHub liuzexi256, AlexWills37 and ra-mss": "no terms stated, or MIT",
}
_NEVER_TESTED = (
    "types and traces of real whistles against a person's",
    "the share of single real whistles that is found, as no recording has complete labels",
    "long recordings from places without dolphins",
    "belugas, narwhals, river dolphins, birds and tape recordings",
    "fundamentals below 2 kHz or above 22 kHz",
)


def make_card(
    study: Study,
    trial: Detector,
    final: Detector,
    contours: Sequence[TracedContour],
    noise: Sequence[NoiseRecording],
    data: Path,
) -> dict[str, Any]:
    """The model card. `trial` was trained only on the training sites, and `final` on all."""
    unseen = [recording for recording in noise if recording.split != "train"]
    tested = [traced for traced in contours if traced.split == "test"]
    left_out, checked = _pasted(study, trial, tested, unseen), Trials()
    for recording in unseen:
        block = Block.of(recording.samples, trial.rate_hz)
        left_out.add_noise(recording.kind, recording.site, block.duration_s, trial.detect(block))
    threshold = max(_LEAST_THRESHOLD, left_out.threshold_for(_FALSE_ALARMS_PER_HOUR))
    for clip in load_noise(data, final.rate_hz, "check"):
        found = final.detect(block := Block.of(clip.samples, final.rate_hz))
        if clip.kind.startswith(study.name):
            best = max((call.score for call in found), default=0)
            checked.add_call(clip.site, "whole recordings", clip.path, best)
        else:
            checked.add_noise(clip.kind, clip.site, block.duration_s, found)
    return {
        "summary": _SUMMARY,
        "learned_from": {
            "sources": _CREDITS,
            "real_calls": 0,
            "real_contours": sum(traced.split == "train" for traced in contours),
            "background_minutes": round(sum(len(b.samples) for b in noise) / final.rate_hz / 60, 1),
            "background_sites": len({recording.site for recording in noise}),
        },
        "threshold": threshold,
        "sites_left_out": {
            "method": (
                "The model as it was before its last steps, which added these sites. The threshold"
                f" is the lowest from {_LEAST_THRESHOLD} at which it gives at most"
                f" {_FALSE_ALARMS_PER_HOUR} false alarms an hour there, so that rate is optimistic."
                " The whistles are synthesised from contours of days left out. Intervals are 95%."
                " The weights of the score were chosen with some of these recordings in view."
            ),
            "sites": sorted({recording.site for recording in unseen}),
            **left_out.figures(threshold),
        },
        "check_recordings": checked.as_checks(threshold),
        "never_tested": _NEVER_TESTED,
        "noise": left_out.as_noise(),
        "training_recordings": sorted(recording.fingerprint for recording in noise),
    }


def _pasted(
    study: Study,
    detector: Detector,
    contours: Sequence[TracedContour],
    noise: Sequence[NoiseRecording],
) -> Trials:
    """The detector's scores for whistles along these contours, pasted into real noise."""
    rng, rate_hz, trials = np.random.default_rng(0), detector.rate_hz, Trials()
    backgrounds = [b for b in noise if b.top_hz > 20_000 and len(b.samples) >= _SCENE_S * rate_hz]
    for index in rng.permutation(len(contours))[: _PASTED if backgrounds else 0].tolist():
        traced, samples = contours[index], backgrounds[rng.integers(len(backgrounds))].samples
        sound = whistle(rng, traced.contour_hz, traced.duration_s, rate_hz)
        start = rng.integers(len(samples) - _SCENE_S * rate_hz + 1)
        for level_db in _LEVELS_DB:
            scene = Scene(samples[start:][: _SCENE_S * rate_hz], rate_hz, study.band_hz)
            end_s = scene.add_call(rng, sound, UNTYPED, 1, level_db)
            found = detector.detect(Block.of(scene.samples, rate_hz))
            best = max((d.score for d in found if d.start_s < end_s and d.end_s > 1), default=0)
            condition = f"pasted into real noise at {level_db} dB"
            trials.add_call("synthesised whistles", condition, index, best)
    return trials
