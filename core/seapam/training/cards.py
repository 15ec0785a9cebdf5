"""The model card of a model that a user has trained."""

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
    job: TrainingJob, result: TrainingResult, study: Study, notes: Sequence[str]
) -> dict[str, Any]:
    """A detector's card, with its validation metrics, threshold and false alarms."""
    scores = measure(result.validation_predictions, result.detector, study, seed=job.options.seed)
    metrics = {name: scores[name] for name in ("basis", *HEADLINE, "intervals")}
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
    detector_model: Model,
) -> dict[str, Any]:
    """A call-type classifier's card.

    The false alarms are the detector's, since relabelling neither adds nor removes any.
    """
    card = _card(job, history, study, notes, metrics, "epoch")
    return {
        **card,
        "summary": (
            f"{card['summary']} It only gives types, to the calls that this detector finds:"
            f" {detector_model.card.get('summary', detector_model.recipe.name)}"
        ),
        "never_tested": list(
            dict.fromkeys([*card["never_tested"], *detector_model.card.get("never_tested", [])])
        ),
        "training_recordings": sorted(
            {*card["training_recordings"], *detector_model.training_recordings}
        ),
        "threshold": detector_model.threshold,
        "noise": detector_model.card.get("noise", []),
    }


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
    if (validation_calls := sum(map(calls_in, job.validation_set))) < _FEW_CALLS:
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
        "calls": sum(map(calls_in, recordings)),
        "minutes": round(sum(covered(labelled.reviewed) for labelled in recordings) / 60, 2),
    }
