"""`pam blacksea rebuild-starter`."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from seapam import Floats, Mask, Progress, Recipe, Step, Training, UsageError, load_plugins, silent
from seapam.tools import starters as parts
from seapam.tools.recordings import in_order, usable_cores
from seapam.tools.starters import Detector
from seapam.tools.tables import storage
from seapam_blacksea.labels import SOURCES
from seapam_blacksea.recipe import SIMULATED_WEIGHTS
from seapam_blacksea.teaching import card
from seapam_blacksea.teaching.corpus import Clip, load_clips
from seapam_blacksea.teaching.scenes import SCENES_PER_ROUND, Lessons, Studio

if TYPE_CHECKING:
    from flax import nnx

THRESHOLD = 0.7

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
_JITTER = 0.45  # of each trait's deviation, so that no fine detail of one is relied on
# Taken off each source's logit, so that one threshold suits all: much else knocks and crackles.
_CAUTION = np.array([0.3, 0, 0, 0.9], np.float32)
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


def rebuild_starter(
    *,
    data: Annotated[Path, "The training corpus: see the plugin's README."],
    output: Annotated[Path, "The model folder to write."],
    scenes: Annotated[int, "Training windows to make."] = 51_000,
    progress: Progress = silent,
) -> str:
    """Train the starter model afresh, and measure it on sites left out."""
    if scenes < 1:
        raise UsageError(f"Training needs at least 1 scene, not {scenes}.")
    clips = load_clips(data, "train")
    write_starter(
        clips, load_clips(data, "check"), rehearse(clips, scenes, progress), output, progress
    )
    return f"Wrote {output}."


def rehearse(clips: Sequence[Clip], scenes: int, progress: Progress) -> Lessons:
    count = ceil(scenes / SCENES_PER_ROUND)
    rounds: list[Lessons] = []
    first_close = count - round(_CLOSE_SHARE * count)
    studios = (Studio(clips, [0, number], number >= first_close) for number in range(count))
    for made in in_order(Studio.lessons, studios, usable_cores()):
        rounds.append(made)
        progress(Step("Making scenes", len(rounds), count))
    return Lessons(*map(np.concatenate, zip(*rounds, strict=True)))


def write_starter(
    clips: Sequence[Clip],
    checks: Sequence[Clip],
    lessons: Lessons,
    output: Path,
    progress: Progress,
) -> None:
    study = load_plugins().study("blacksea")
    recipe, folds, left_out = study.recipes[0], site_folds(clips), []
    for done, sites in enumerate(folds, start=1):
        unseen = np.array([clip.site in sites for clip in clips])
        module = fit(recipe, lessons, unseen)
        left_out += tried(recipe, module, [clip for clip in clips if clip.site in sites])
        progress(Step("Training without each fold of sites", done, len(folds)))
    module = fit(recipe, lessons, np.zeros(len(clips), bool))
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
            "scenes": len(lessons.holds),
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
            "by_source": card.figures(left_out, THRESHOLD),
        },
        "check_recordings": {
            "method": (
                "This model, on recordings that played no part in training or tuning. Only their"
                " whistles are labelled, so a source that is given as absent may be there."
            ),
            "by_source": card.figures(tried(recipe, module, checks), THRESHOLD),
        },
        "never_tested": _NEVER_TESTED,
        "noise": card.noise(left_out),
        "training_recordings": sorted(clip.fingerprint for clip in clips),
    }
    graph = parts.export_graph(module, recipe.featuriser.frame_shape)
    detector = Detector(recipe, SOURCES, parts.load_graph(graph), THRESHOLD)
    parts.save_model(output, study.name, detector, module, graph, facts)
    simulated = fit(recipe, lessons, np.ones(len(clips), bool))
    storage.write_bytes(output / SIMULATED_WEIGHTS.name, parts.weights_file(simulated))


def fit(recipe: Recipe, lessons: Lessons, unseen: Mask) -> "nnx.Module":
    """A network that has met no scene with any of the `unseen` clips in it."""
    chosen = ~lessons.clips[:, unseen].any(axis=1)
    traits, holds = lessons.traits[chosen, None], lessons.holds[chosen, None]
    rng, size = np.random.default_rng(0), _TRAINING.batch_size
    steps = ceil(_TRAINING.epochs * len(holds) / size)
    blank: Any = recipe.network.build(recipe.featuriser.frame_shape, len(SOURCES), 0)
    deviation = np.maximum(traits.std(axis=(0, 1)), 0.1)
    blank.mean[...], blank.deviation[...] = traits.mean(axis=(0, 1)), deviation
    jitter = _JITTER * deviation * rng.standard_normal((16 * size, *traits.shape[1:]), np.float32)

    def batch() -> tuple[Floats, Floats]:
        rows = rng.integers(len(holds), size=size)
        return traits[rows] + jitter[rng.integers(15 * size) :][:size], holds[rows]

    module: Any = parts.fit_batches(replace(recipe, training=_TRAINING), blank, batch, steps)
    module.logits.bias[...] -= _CAUTION
    return module


def tried(recipe: Recipe, module: "nnx.Module", clips: Sequence[Clip]) -> list[card.Trial]:
    if not clips:
        return []
    frames = [recipe.featuriser(clip.block) for clip in clips]
    logits = np.asarray(module(np.concatenate(frames)))
    scores = np.split(1 / (1 + np.exp(-logits)), np.cumsum(list(map(len, frames)))[:-1])
    return list(map(card.Trial, clips, scores))


def site_folds(clips: Sequence[Clip]) -> list[set[str]]:
    """Sites are dealt out in turn, those with most vessels first."""
    vessels = dict.fromkeys(sorted(clip.site for clip in clips), 0)
    for clip in clips:
        vessels[clip.site] += clip.holds[0] == 1
    if len(vessels) < 2:
        raise UsageError("A starter model needs clips from at least 2 sites.")
    ranked = sorted(vessels, key=lambda site: -vessels[site])
    return [set(ranked[first::_FOLDS]) for first in range(min(_FOLDS, len(ranked)))]
