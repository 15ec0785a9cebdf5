"""The model card of a model that a user has trained."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from seapam.annotations.labelled import LabelledRecording
from seapam.base.intervals import covered
from seapam.base.phrases import counted, duration, noted
from seapam.evaluation.bootstrap import HEADLINE
from seapam.evaluation.metrics import measure, noise_records
from seapam.models.detector import Detector
from seapam.models.folder import Model
from seapam.simulation.simulate import is_simulated
from seapam.spec.study import Study
from seapam.training.job import TrainingJob
from seapam.training.learning import TrainingResult

if TYPE_CHECKING:
    from seapam.training.epochs import Epoch

_FEW_CALLS = 10


def detector_card(
    job: TrainingJob, result: TrainingResult, study: Study, notes: Sequence[str]
) -> dict[str, Any]:
    """A detector's card, with its validation metrics, threshold and false alarms."""
    scores = measure(result.validation_predictions, result.detector, study, seed=job.options.seed)
    metrics = {name: scores[name] for name in ("basis", *HEADLINE, "intervals")}
    unlearned = sorted(_labels(job.validation_set) - _labels(job.training_set))
    notes = [
        *notes,
        *noted("Labels not learned, as only validation recordings have them", unlearned),
    ]
    return {
        **_card(job, result.history, study, notes, metrics, "epoch and threshold"),
        "threshold": result.detector.threshold,
        "noise": list(noise_records(result.validation_predictions, result.detector)),
    }


def classifier_card(
    job: TrainingJob,
    history: Sequence["Epoch"],
    study: Study,
    notes: Sequence[str],
    metrics: Mapping[str, Any],
    follows: Model,
) -> dict[str, Any]:
    """A call-type classifier's card.

    The false alarms are the detector's, since relabelling neither adds nor removes any.
    """
    card = _card(job, history, study, notes, {"basis": "clip", **metrics}, "epoch")
    return {
        **card,
        "summary": (
            f"{card['summary']} It only gives types, to the calls that this detector finds:"
            f" {follows.card.get('summary', follows.recipe.name)}"
        ),
        "never_tested": list(
            dict.fromkeys([*card["never_tested"], *follows.card.get("never_tested", [])])
        ),
        "training_recordings": sorted({*card["training_recordings"], *follows.training_recordings}),
        "threshold": follows.threshold,
        "noise": follows.card.get("noise", []),
    }


def with_unproven_caveat(
    study: Study, detector: Detector, card: dict[str, Any]
) -> tuple[Detector, dict[str, Any]]:
    """The detector and card of a model that has met no real call, if its study cautions on those.

    Without a card's `noise`, no number of detections is more than `possibly_detected`.
    """
    if not study.unproven:
        return detector, card
    kept = {key: value for key, value in card.items() if key != "noise"}
    labels = (study.unproven.label,)
    return replace(detector, labels=labels), {**kept, "caveat": study.unproven.caveat}


def _labels(recordings: Sequence[LabelledRecording]) -> set[str]:
    return {call.label for labelled in recordings for call in labelled.calls}


def _card(
    job: TrainingJob,
    history: Sequence["Epoch"],
    study: Study,
    notes: Sequence[str],
    metrics: Mapping[str, Any],
    tuned: str,
) -> dict[str, Any]:
    """The entries common to all cards. `tuned` names what the validation set chose."""
    parent = job.start
    trained_on = _amounts(job.training_set)
    inherited = parent.training_recordings if parent else set()
    if seen := sum(labelled.fingerprint in inherited for labelled in job.validation_set):
        notes = [*notes, f"The model to start from had met {seen} of the validation recordings."]
    if (validation_calls := sum(len(each.calls) for each in job.validation_set)) < _FEW_CALLS:
        notes = [
            *notes,
            f"Only {counted(validation_calls, 'label')} chose the {tuned}. Label more files.",
        ]
    origin = "afresh"
    if parent:
        origin = f"from {parent.folder.absolute().name}"
    elif job.recipe.pretrained:
        origin = "from pre-trained weights"
    used = [*job.training_set, *job.validation_set]
    return {
        "summary": (
            f"A {study.name} model trained {origin} on {counted(trained_on['calls'], 'label')} in"
            f" {duration(60 * trained_on['minutes'])} of its user's recordings."
            f"{_simulated_sentence(job.training_set)}"
        ),
        "band_hz": study.band_hz,
        "learned_from": trained_on,
        "started_from": parent
        and {
            "fingerprint": parent.fingerprint,
            **{k: parent.card.get(k) for k in ("summary", "learned_from", "started_from")},
        },
        "validation": {
            "method": f"These recordings chose the {tuned}, so this is optimistic.",
            **_amounts(job.validation_set),
            **metrics,
        },
        "seed": job.options.seed,
        "epochs": list(map(asdict, history)),
        "notes": list(notes),
        "never_tested": ["recordings other than those that it was trained and validated on"],
        "training_recordings": sorted(inherited | {labelled.fingerprint for labelled in used}),
    }


def _simulated_sentence(recordings: Sequence[LabelledRecording]) -> str:
    """A sentence on how many of the recordings are simulated, if any are."""
    names = {labelled.recording.name for labelled in recordings}
    count = sum(map(is_simulated, names))
    if count == len(names):
        return " All of that was simulated."
    return f" That includes {counted(count, 'simulated recording')}." if count else ""


def _amounts(recordings: Sequence[LabelledRecording]) -> dict[str, Any]:
    """The numbers of recordings, groups, calls and reviewed minutes."""
    return {
        "recordings": len({labelled.recording.name for labelled in recordings}),
        "groups": len({labelled.group for labelled in recordings}),
        "calls": sum(len(labelled.calls) for labelled in recordings),
        "minutes": round(sum(covered(labelled.reviewed) for labelled in recordings) / 60, 2),
    }
