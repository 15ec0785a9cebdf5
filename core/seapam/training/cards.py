"""The model card of a model that a user has trained."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from seapam.annotations.labelled import LabelledRecording
from seapam.base.intervals import covered
from seapam.base.phrases import counted, duration, noted
from seapam.evaluation.bootstrap import HEADLINE
from seapam.evaluation.metrics import measure, noise_records
from seapam.models.card import ModelCard
from seapam.models.detector import Detector
from seapam.models.false_alarms import noise_s
from seapam.models.folder import Model
from seapam.simulation.simulate import is_simulated
from seapam.spec.study import Study
from seapam.training.job import TrainingJob
from seapam.training.learning import TrainingResult
from seapam.training.model_choice import compare_with_old, threshold_tradeoff
from seapam.training.site_noise import FEWEST_SAMPLED, SiteSample
from seapam.training.task_pipeline import TrainingSources, Workspace

if TYPE_CHECKING:
    from seapam.training.epochs import Epoch

_FEW_CALLS = 10
_LITTLE_NOISE_S = 120
# Scripts look these up in any trained model's `card`, so they are written even when empty.
_KEY_ORDER = (
    *("summary", "band_hz", "learned_from", "started_from", "validation", "seed", "epochs"),
    *("notes", "never_tested", "training_recordings", "threshold", "noise", "unreadable"),
    *("doubts", "ocean", "comparison"),
)


def detector_card(
    result: TrainingResult,
    sample: SiteSample | None,
    sources: TrainingSources,
    work: Workspace,
    notes: Sequence[str],
) -> ModelCard:
    """A detector's card: its metrics, threshold and false alarms, and any comparison."""
    job, study, detector = result.job, work.cache.study, result.detector
    if sample:
        noise, source = sample.noise(detector), "a sample of the audio"
    else:
        noise = list(noise_records(result.validation_predictions, detector))
        source = "labelled background"
    scores = measure(result.validation_predictions, detector, study, seed=job.options.seed)
    metrics = {name: scores[name] for name in ("basis", *HEADLINE, "intervals")}
    unlearned = sorted(_labels(job.validation_set) - _labels(job.training_set))
    notes = [
        *notes,
        *noted("Labels not learned, as only validation recordings have them", unlearned),
        *_noise_notes(
            noise_s(noise), bool(sample and sample.has_guesses(detector.threshold)), sources
        ),
    ]
    keeps_last_epoch = len(result.folds) > 1 or result.detector.recipe.training.patience is None
    tuned = "threshold" if keeps_last_epoch else "epoch and threshold"
    if len(result.folds) > 1:
        metrics["folds"] = len(result.folds)
        metrics["method"] = (
            "Cross-validation. The model learned from all these recordings. Each was scored by"
            " another model, trained in the same way without it. Those scores chose the"
            " threshold, so this is optimistic."
        )
    return replace(
        _card(job, result.history, study, notes, metrics, tuned),
        threshold=detector.threshold,
        thresholds=threshold_tradeoff(result, noise, study),
        comparison=compare_with_old(result, sample, sources, work),
        noise_method=f"{source} that was not trained on",
        noise=noise,
    )


def _noise_notes(seconds: float, has_guesses: bool, sources: TrainingSources) -> Iterator[str]:
    """Notes on what makes a false-alarm record overstate, and how to mend it."""
    if has_guesses:
        remedy = "Label some recordings throughout"
        if sources.reviewed:
            remedy = f"Give {FEWEST_SAMPLED} or more verdicts in the sample queue"
        yield (
            "Detections that no label vouches for were counted as false alarms. If many are calls,"
            f" too few periods will be `detected`. {remedy}, and train again."
        )
    if seconds < _LITTLE_NOISE_S:
        yield (
            f"Its false alarms are known from only {duration(seconds)}, so few periods will be"
            " `detected` without a verdict. Add recordings of the site that have no calls."
        )


def classifier_card(
    job: TrainingJob,
    history: Sequence["Epoch"],
    study: Study,
    notes: Sequence[str],
    metrics: Mapping[str, Any],
    follows: Model,
) -> ModelCard:
    """A call-type classifier's card.

    The false alarms are the detector's, since relabelling neither adds nor removes any.
    """
    card = _card(job, history, study, notes, {"basis": "clip", **metrics}, "epoch")
    followed = follows.model_card
    return replace(
        card,
        summary=(
            f"{card.summary} It only gives types, to the calls that this detector finds:"
            f" {followed.summary or follows.recipe.name}"
        ),
        never_tested=list(dict.fromkeys([*card.never_tested, *followed.never_tested])),
        training_recordings=sorted({*card.training_recordings, *followed.training_recordings}),
        threshold=follows.threshold,
        noise=followed.noise,
    )


def with_unproven_caveat(
    study: Study, detector: Detector, card: ModelCard
) -> tuple[Detector, ModelCard]:
    """The detector and card of a model that has met no real call, if its study cautions on those.

    Without a card's `noise`, no number of detections is more than `possibly_detected`.
    """
    if not study.unproven:
        return detector, card
    return (
        replace(detector, labels=(study.unproven.label,)),
        replace(card, noise=[], noise_method="", caveat=study.unproven.caveat),
    )


def _labels(recordings: Sequence[LabelledRecording]) -> set[str]:
    return {call.label for labelled in recordings for call in labelled.calls}


def _card(
    job: TrainingJob,
    history: Sequence["Epoch"],
    study: Study,
    notes: Sequence[str],
    metrics: Mapping[str, Any],
    tuned: str,
) -> ModelCard:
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
    used = [*job.training_set, *job.validation_set]
    return ModelCard(
        summary=(
            f"A {study.name} model trained {_origin(job)} on"
            f" {counted(trained_on['calls'], 'label')} in {duration(60 * trained_on['minutes'])}"
            f" of its user's recordings.{_simulated_sentence(job.training_set)}"
        ),
        band_hz=list(study.band_hz),
        learned_from=trained_on,
        started_from=_as_parent(parent) if parent else None,
        validation={
            "method": f"These recordings chose the {tuned}, so this is optimistic.",
            **_amounts(job.validation_set),
            **metrics,
        },
        seed=job.options.seed,
        epochs=list(map(asdict, history)),
        notes=list(notes),
        never_tested=["recordings other than those that it was trained and validated on"],
        training_recordings=sorted(inherited | {labelled.fingerprint for labelled in used}),
        key_order=_KEY_ORDER,
    )


def _origin(job: TrainingJob) -> str:
    """What the training started from, in a summary's words."""
    if job.start:
        return f"from {job.start.folder.absolute().name}"
    if job.recipe.pretrained:
        return "from pre-trained weights"
    if job.starts_from_base_model:
        return "from the base model"
    return "afresh"


def _as_parent(model: Model) -> ModelCard:
    """The part of a model's card that the cards of its fine-tuned models keep."""
    card = model.model_card
    return ModelCard(
        fingerprint=model.fingerprint,
        summary=card.summary,
        learned_from=card.learned_from,
        started_from=card.started_from,
        key_order=("fingerprint", "summary", "learned_from", "started_from"),
    )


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
