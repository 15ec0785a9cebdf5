"""`pam blacksea rebuild-starter`."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from seapam import Floats, Mask, Progress, Step, Study, Training, UsageError
from seapam.tools.recordings import in_order, usable_cores
from seapam.tools.starters import CHECK_METHOD, StarterTrainer, rebuild_command
from seapam_blacksea.recipe import SIMULATED_WEIGHTS
from seapam_blacksea.starter_training.corpus import (
    CorpusClip,
    ScoredClip,
    load_clips,
    noise_records,
    source_metrics,
)
from seapam_blacksea.starter_training.scenes import SCENES_PER_ROUND, TrainingWindows, WindowMixer

THRESHOLD = 0.7

_STEPS = 4000  # of the model that learns from all sites
_FOLDS = 6
_CLOSE_SHARE = 0.065
_TRAINING = Training(
    example_s=5,
    batch_size=256,
    learning_rate=3e-3,
    optimiser="adamw",
    weight_decay=0.5,
    epochs=20,
    warm_up_epochs=1,
)
_JITTER = 0.45  # of each feature's deviation, so that no fine detail of one is relied on

# Taken off each source's logit, so that one threshold suits all: much else knocks and crackles.
_LOGIT_OFFSETS = np.array([0.3, 0, 0, 0.9], np.float32)
_CREDITS = {
    "Vessels, animals and weather: SanctSound, NOAA and US Navy": "repository MIT",
    "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
    "Humpbacks and sea noise, Samaná Bay: acodet (GitHub vskode/acodet)": "repository MIT",
    "Right whales and sea noise: DCLDE 2013": "no terms stated",
    "Humpback song, Glacier Bay: US National Park Service": "public domain",
    "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
}
_NEVER_TESTED = (
    "the Black Sea, or any recording from Europe but one of dolphins",
    "harbour porpoises, whose clicks lie far above the band that it hears",
    "long recordings, and so the share of time that it gives a faint or distant vessel",
    "sea ice, pile driving, airguns, turbines, surf and rivers",
    "towed, drifting and dipped hydrophones",
)


def make_training_set(
    clips: Sequence[CorpusClip], scenes: int, progress: Progress
) -> TrainingWindows:
    """The features and labels of at least this many scenes, made on all cores."""
    count = ceil(scenes / SCENES_PER_ROUND)
    rounds: list[TrainingWindows] = []
    first_close = count - round(_CLOSE_SHARE * count)
    mixers = (WindowMixer(clips, [0, number], number >= first_close) for number in range(count))
    for made in in_order(WindowMixer.windows, mixers, usable_cores()):
        rounds.append(made)
        progress(Step("Making scenes", len(rounds), count))
    return TrainingWindows(*map(np.concatenate, zip(*rounds, strict=True)))


def _build(study: Study, data: Path, output: Path, steps: int, progress: Progress) -> float:
    """Cross-validate by site, then train on all and save the starter. Returns its threshold."""
    clips, checks = load_clips(data, "train"), load_clips(data, "check")
    folds, left_out = site_folds(clips), []
    training_set = make_training_set(
        clips, ceil(steps * _TRAINING.batch_size / _TRAINING.epochs), progress
    )
    for done, sites in enumerate(folds, start=1):
        fold_model = fit(study, training_set, np.array([clip.site in sites for clip in clips]))
        left_out += score_clips(fold_model, [clip for clip in clips if clip.site in sites])
        progress(Step("Training without each fold of sites", done, len(folds)))
    final = fit(study, training_set, np.zeros(len(clips), bool))
    facts = {
        "summary": (
            "The Black Sea starter model. It learned from simulated sources and from real clips,"
            " none of them from the Black Sea, whose lesser sounds are model-labelled."
        ),
        "learned_from": {
            "sources": _CREDITS,
            "clips": len(clips),
            "sites": len({clip.site for clip in clips}),
            "minutes": round(sum(clip.block.duration_s for clip in clips) / 60, 1),
            "scenes": len(training_set.holds),
        },
        "threshold": THRESHOLD,
        "sites_left_out": {
            "method": (
                f"{len(folds)} models of this recipe, each trained without one fold of sites and"
                " tried on it. A source is found in a clip if any window has it. The features, the"
                " simulations and the thresholds were chosen with these clips in view, so the"
                " figures are optimistic. Intervals are 95%."
            ),
            "folds": [sorted(sites) for sites in folds],
            "by_source": source_metrics(left_out, THRESHOLD),
        },
        "check_recordings": {
            "method": (
                f"{CHECK_METHOD} They are not quite blind, as an earlier model was scored on them"
                " once. Only their whistles are labelled, so a source that is given as absent may"
                " be there."
            ),
            "by_source": source_metrics(score_clips(final, checks), THRESHOLD),
        },
        "never_tested": _NEVER_TESTED,
        "noise": noise_records(left_out),
        "training_recordings": sorted(clip.fingerprint for clip in clips),
    }
    final.save(output, facts)
    fit(study, training_set, np.ones(len(clips), bool)).save_weights(
        output / SIMULATED_WEIGHTS.name
    )
    return THRESHOLD


def fit(study: Study, training_set: TrainingWindows, unseen: Mask) -> StarterTrainer:
    """A network that has met no scene with any of the `unseen` clips in it."""
    chosen = ~training_set.clips[:, unseen].any(axis=1)
    features, holds = training_set.features[chosen, None], training_set.holds[chosen, None]
    rng, size = np.random.default_rng(0), _TRAINING.batch_size
    steps = ceil(_TRAINING.epochs * len(holds) / size)
    module: Any = (blank := StarterTrainer.blank(study)).module
    deviation = np.maximum(features.std(axis=(0, 1)), 0.1)
    module.mean[...], module.deviation[...] = features.mean(axis=(0, 1)), deviation
    jitter = _JITTER * deviation * rng.standard_normal((16 * size, *features.shape[1:]), np.float32)

    def batch() -> tuple[Floats, Floats]:
        rows = rng.integers(len(holds), size=size)
        return features[rows] + jitter[rng.integers(15 * size) :][:size], holds[rows]

    module = (fitted := blank.after_batches(batch, _TRAINING, steps)).module
    module.logits.bias[...] -= _LOGIT_OFFSETS
    return fitted


def score_clips(trainer: StarterTrainer, clips: Sequence[CorpusClip]) -> list[ScoredClip]:
    """Each clip with the model's scores for its windows."""
    if not clips:
        return []
    frames = [trainer.study.recipe().featuriser(clip.block) for clip in clips]
    logits = np.asarray(trainer.module(np.concatenate(frames)))
    scores = np.split(1 / (1 + np.exp(-logits)), np.cumsum(list(map(len, frames)))[:-1])
    return list(map(ScoredClip, clips, scores))


def site_folds(clips: Sequence[CorpusClip]) -> list[set[str]]:
    """Sites are dealt out in turn, those with most vessels first."""
    vessels = dict.fromkeys(sorted(clip.site for clip in clips), 0)
    for clip in clips:
        vessels[clip.site] += clip.holds[0] == 1
    if len(vessels) < 2:
        raise UsageError("A starter model needs clips from at least 2 sites.")
    ranked = sorted(vessels, key=lambda site: -vessels[site])
    return [set(ranked[first::_FOLDS]) for first in range(min(_FOLDS, len(ranked)))]


rebuild_starter = rebuild_command("blacksea", _build, _STEPS)
