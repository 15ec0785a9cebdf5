"""`pam dolphin rebuild-starter`."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seapam import Progress, Study, Training
from seapam.tools.starters import StarterTrainer, rebuild_command, ticker
from seapam_dolphin.starter_training.card import make_card
from seapam_dolphin.starter_training.corpus import load_contours, load_noise
from seapam_dolphin.starter_training.mixing import WhistleMixer


class _Phase(NamedTuple):
    """One phase of the starter's training, which goes on from the phase before."""

    steps_share: float
    learning_rate: float
    mining_at: tuple[float, ...]  # when to look for its false alarms, in shares of the phase
    borderline: bool
    all_sites: bool


_STEPS = 3600
_TRAINING = Training(example_s=4, batch_size=12, learning_rate=7e-3)
_PHASES = (
    _Phase(1, _TRAINING.learning_rate, (0, 0.3), borderline=False, all_sites=False),
    _Phase(1 / 4, 3e-3, (0,), borderline=True, all_sites=False),
    _Phase(1 / 8, 1.2e-3, (0,), borderline=True, all_sites=True),
)
TRIAL = "sites-left-out"
"""The folder, beside the model's files, of the model that the card's metrics come from."""


def _build(study: Study, data: Path, output: Path, steps: int, progress: Progress) -> float:
    """Train the starter phase by phase, and save it with its card. Returns its threshold."""
    contours, noise = load_contours(data), load_noise(data, study.recipe().featuriser.rate_hz)
    train_contours = [traced for traced in contours if traced.split == "train"]
    counts = [max(1, round(phase.steps_share * steps)) for phase in _PHASES]
    trainers, tick = [StarterTrainer.blank(study)], ticker(progress, "Training", sum(counts))
    for seed, phase in enumerate(_PHASES):
        training = replace(_TRAINING, learning_rate=phase.learning_rate)
        recipe = replace(study.recipe(), training=training)
        backgrounds = [
            recording for recording in noise if phase.all_sites or recording.split == "train"
        ]
        mixer = WhistleMixer(
            study, recipe, backgrounds, train_contours, phase.mining_at, phase.borderline
        )
        trainers.append(trainers[-1].after_scenes(mixer, training, counts[seed], seed, tick))
    *_, trial, final = trainers
    card = make_card(study, trial.detector, final.detector, contours, noise, data)
    trial.save(output / TRIAL, card)
    final.save(output, card)
    return float(card["threshold"])


rebuild_starter = rebuild_command("dolphin", _build, _STEPS)
