"""What a model that a user has trained says about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from seapam.annotations.labelled import LabelledRecording
from seapam.base.intervals import covered
from seapam.base.phrases import counted, duration
from seapam.evaluation.bootstrap import HEADLINE
from seapam.evaluation.metrics import measure, noise_records
from seapam.models.folder import Model
from seapam.simulation.simulate import is_simulated
from seapam.spec.study import Study
from seapam.training.learning import TrainingJob, TrainingResult
from seapam.training.splits import calls_in

if TYPE_CHECKING:
    from seapam.training.epochs import Epoch

_FEW_CALLS = 10


def detector_card(
    lesson: TrainingJob, learned: TrainingResult, study: Study, notes: Sequence[str]
) -> dict[str, Any]:
    scores = measure(learned.validated, learned.detector, study, seed=lesson.options.seed)
    figures = {name: scores[name] for name in ("basis", *HEADLINE, "intervals")}
    return {
        **_card(lesson, learned.history, study, notes, figures, "epoch and threshold"),
        "threshold": learned.detector.threshold,
        "noise": list(noise_records(learned.validated, learned.detector)),
    }


def typing_card(
    lesson: TrainingJob,
    history: Sequence["Epoch"],
    study: Study,
    notes: Sequence[str],
    figures: Mapping[str, Any],
    finder: Model,
) -> dict[str, Any]:
    """The false alarms are the detector's, since relabelling neither adds nor removes any."""
    card = _card(lesson, history, study, notes, figures, "epoch")
    return {
        **card,
        "summary": (
            f"{card['summary']} It only gives types, to the calls that this detector finds:"
            f" {finder.card.get('summary', finder.recipe.name)}"
        ),
        "never_tested": list(
            dict.fromkeys([*card["never_tested"], *finder.card.get("never_tested", [])])
        ),
        "training_recordings": sorted({*card["training_recordings"], *finder.training_recordings}),
        "threshold": finder.threshold,
        "noise": finder.card.get("noise", []),
    }


def _card(
    lesson: TrainingJob,
    history: Sequence["Epoch"],
    study: Study,
    notes: Sequence[str],
    figures: Mapping[str, Any],
    chosen: str,
) -> dict[str, Any]:
    parent, own = lesson.start, _amounts(lesson.learning)
    inherited = parent.training_recordings if parent else set()
    if seen := sum(labelled.fingerprint in inherited for labelled in lesson.validation):
        notes = [*notes, f"The model to start from had met {seen} of the validation recordings."]
    if (few := sum(map(calls_in, lesson.validation))) < _FEW_CALLS:
        notes = [*notes, f"Only {counted(few, 'label')} chose the {chosen}. Label more files."]
    origin = "afresh"
    if parent:
        origin = f"from {parent.folder.absolute().name}"
    elif lesson.recipe.pretrained:
        origin = "from pre-trained weights"
    used = [*lesson.learning, *lesson.validation]
    return {
        "summary": (
            f"A {study.name} model trained {origin} on {counted(own['calls'], 'label')} in"
            f" {duration(60 * own['minutes'])} of its user's recordings."
            f"{_simulated(lesson.learning)}"
        ),
        "band_hz": study.band_hz,
        "learned_from": own,
        "started_from": parent
        and {
            "fingerprint": parent.fingerprint,
            **{k: parent.card.get(k) for k in ("summary", "learned_from", "started_from")},
        },
        "validation": {
            "method": f"These recordings chose the {chosen}, so this is optimistic.",
            **_amounts(lesson.validation),
            **figures,
        },
        "seed": lesson.options.seed,
        "epochs": list(map(asdict, history)),
        "notes": list(notes),
        "never_tested": ["recordings other than those that it was trained and validated on"],
        "training_recordings": sorted(inherited | {labelled.fingerprint for labelled in used}),
    }


def _simulated(recordings: Sequence[LabelledRecording]) -> str:
    names = {labelled.recording.name for labelled in recordings}
    count = sum(map(is_simulated, names))
    if count == len(names):
        return " All of that was simulated."
    return f" That includes {counted(count, 'simulated recording')}." if count else ""


def _amounts(recordings: Sequence[LabelledRecording]) -> dict[str, Any]:
    return {
        "recordings": len({labelled.recording.name for labelled in recordings}),
        "groups": len({labelled.group for labelled in recordings}),
        "calls": sum(map(calls_in, recordings)),
        "minutes": round(sum(covered(labelled.reviewed) for labelled in recordings) / 60, 2),
    }
