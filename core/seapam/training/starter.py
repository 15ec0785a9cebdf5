"""Building a study's starter model, and measuring it by leaving whole sites out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from seapam.analysis.workers import in_order, usable_cores
from seapam.errors import UsageError
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE, noise_record
from seapam.models.folder import save_model
from seapam.models.graph import export_graph, load_graph
from seapam.plugins.registry import load_plugins
from seapam.progress import Progress, Step, silent
from seapam.study import Simulator, Study, Training
from seapam.training.corpus import Corpus, load_corpus
from seapam.training.mixing import Mixer, Mixing
from seapam.training.unproven import hedged, part_from_stand_ins, try_stand_ins

if TYPE_CHECKING:
    from flax import nnx

_FOLDS = 3


@dataclass(frozen=True)
class StarterPlan:
    """What a study says about its starter. The host measures the rest of the card."""

    steps: int  # on simulated audio alone
    false_alarms_per_hour: float  # the rate at which the threshold is set
    summary: str
    credits: dict[str, str]  # each source of data, with its terms
    never_tested: tuple[str, ...]
    real_steps_share: float = 1 / 3  # how many steps follow in a round with the real recordings
    loose_events: bool = False  # the corpus's events are stretches that hold a call
    # Recordings that are listed as free of calls but seem not to be. They are neither learned
    # from nor allowed to set the threshold, but their false alarms are counted.
    doubted: tuple[str, ...] = ()
    # The corpus's labels for other animals that pass for this one. They are only tried on.
    stand_ins: tuple[str, ...] = ()
    mixing: Mixing = Mixing()
    further_rounds: tuple[Mixing, ...] = ()
    later_simulator: Simulator | None = None  # for the rounds with real recordings, if harder
    training: Training | None = None  # if not the recipe's, which is for users' own labels


def rebuild_command(
    name: str, plan: StarterPlan, prepare: Callable[[Study, Path], Study] | None = None
) -> Callable[..., str]:
    """The function of a `Command`. `prepare` may give the study more from the corpus's folder."""

    def rebuild_starter(
        *,
        data: Annotated[Path, "The training corpus: see the plugin's README."],
        output: Annotated[Path, "The model folder to write."],
        steps: Annotated[int, "Training steps on simulated audio."] = plan.steps,
        progress: Progress = silent,
    ) -> str:
        """Train the starter model afresh, and measure it on sites left out."""
        if steps < 1:
            raise UsageError(f"Training needs at least 1 step, not {steps}.")
        study = load_plugins().study(name)
        study = prepare(study, data) if prepare else study
        card = build_starter(study, replace(plan, steps=steps), data, output, progress)
        return f"Wrote {output}, with a threshold of {card['threshold']}."

    return rebuild_starter


def build_starter(
    study: Study, plan: StarterPlan, data: Path, output: Path, progress: Progress = silent
) -> dict[str, Any]:
    """Train the default recipe on the corpus in `data`, write a model folder, return its card.

    One model is trained for each fold of sites, without that fold. They set the threshold and
    give the card's figures. The model that is saved learns from all sites.
    """
    from seapam.training.trials import REAL, Trials, try_as_recorded, try_in_noise

    recipe = study.recipes[0]
    corpus = load_corpus(data, study, "train", plan.loose_events)
    if plan.stand_ins:
        corpus, kin = part_from_stand_ins(data, study, plan.stand_ins)
    folds = _folds(corpus)
    splits = [corpus.split(groups) for groups in folds]
    modules = _train(study, plan, [known for known, _ in splits] + [corpus], progress)
    graphs = [export_graph(module, recipe.featuriser.frame_shape) for module in modules]
    *judges, final = [Detector(recipe, study.labels, load_graph(g), LOWEST_SCORE) for g in graphs]
    by_fold = [
        try_as_recorded(judge, unseen) + try_in_noise(judge, unseen, study, seed)
        for seed, (judge, (_, unseen)) in enumerate(zip(judges, splits, strict=True))
    ]
    left_out = sum(by_fold, Trials())
    threshold = left_out.without(plan.doubted).threshold_for(plan.false_alarms_per_hour)
    checked = try_as_recorded(final, load_corpus(data, study, "check", plan.loose_events))
    card = {
        "summary": plan.summary,
        "learned_from": {
            "sources": plan.credits,
            "real_calls": len(corpus.calls),
            "labelled_clips_and_windows": sum(m.loose for s in corpus.sources for m in s.marks),
            "background_minutes": left_out.false_alarms(threshold)[0]["minutes"],
            "background_sites": len({source.group for source in corpus.backgrounds}),
            "steps": plan.steps,
        },
        "threshold": threshold,
        "sites_left_out": {
            "method": (
                f"{_FOLDS} models of this recipe, each trained without one fold of sites and"
                " tried on it. The threshold is the lowest at which they give at most"
                f" {plan.false_alarms_per_hour} false alarms an hour outside any doubted"
                " recordings, so that rate is optimistic."
                " Intervals are 95%."
            ),
            "folds": [sorted(groups) for groups in folds],
            "recall": left_out.recall(threshold),
            "false_alarms": left_out.false_alarms(threshold),
            "doubted_recordings": plan.doubted,
            "false_alarms_without_them": left_out.without(plan.doubted).false_alarms(threshold)[0],
            "other_sounds_that_fire": left_out.others_fired(threshold),
            "false_alarms_at_thresholds_set_on_the_other_folds": sum(
                own.false_alarms(
                    sum((t for t in by_fold if t is not own), Trials())
                    .without(plan.doubted)
                    .threshold_for(plan.false_alarms_per_hour)
                )[0]["count"]
                for own in by_fold
            ),
            "by_threshold": {
                str(level): {
                    "false_alarms": left_out.false_alarms(level)[0]["count"],
                    "real_recall": {
                        row["condition"]: row["recall"]
                        for row in left_out.recall(level)
                        if row["source"] == REAL
                    },
                    "other_sounds_that_fire": {
                        row["label"]: row["share"] for row in left_out.others_fired(level)
                    },
                }
                for level in (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
            },
        },
        "check_recordings": {
            "method": "This model, on recordings that played no part in training or tuning.",
            "recall": checked.recall(threshold),
            "false_alarms": checked.false_alarms(threshold),
        },
        "never_tested": plan.never_tested,
        "noise": [
            noise_record(t.site, t.duration_s, t.alarms)
            for t in left_out.noise + left_out.marked_noise
        ],
        "training_recordings": sorted(source.fingerprint for source in corpus.sources),
    }
    if plan.stand_ins:
        card["stand_ins"] = try_stand_ins(final, kin, threshold)
    final = replace(final, threshold=threshold)
    if study.unproven:
        final, card = hedged(study.unproven, final, card)
    save_model(output, study.name, final, modules[-1], graphs[-1], card)
    return card


def _train(
    study: Study, plan: StarterPlan, corpora: Sequence[Corpus], progress: Progress
) -> list["nnx.Module"]:
    """A network for each corpus."""
    from seapam.training.pretraining import pretrain

    recipe = replace(study.recipes[0], training=plan.training or study.recipes[0].training)
    ticks, real_steps = count(1), max(1, round(plan.steps * plan.real_steps_share))
    cores, rounds = usable_cores(), (plan.mixing, *plan.further_rounds)

    def tick() -> None:
        progress(
            Step("Training", next(ticks), plan.steps + len(corpora) * len(rounds) * real_steps)
        )

    # Most of the learning needs no real audio, so the folds can share it without a leak.
    blank = recipe.network.build(recipe.featuriser.frame_shape, len(study.labels), 0)
    simulated = Mixer(study, recipe, Corpus(recipe.featuriser.rate_hz, ()), plan.mixing)
    base = pretrain(recipe, blank, simulated, plan.steps, 0, max(1, cores - 1), tick)
    training = replace(recipe.training, learning_rate=recipe.training.learning_rate / 2)
    gentle, workers = replace(recipe, training=training), max(1, cores // len(corpora))

    later = replace(study, simulator=plan.later_simulator or study.simulator)

    def go_on(known: Corpus) -> "nnx.Module":
        module = base
        for seed, mixing in enumerate(rounds, start=1):
            mixer = Mixer(later, recipe, known.without(plan.doubted), mixing)
            module = pretrain(gentle, module, mixer, real_steps, seed, workers, tick)
        return module

    return list(in_order(go_on, corpora, cores))


def _folds(corpus: Corpus) -> list[set[str]]:
    """Sites with calls are dealt out in turn, and the others so as to even out the minutes."""
    samples: Counter[str] = Counter()
    for source in corpus.backgrounds:
        samples[source.group] += len(source.samples)
    if len(samples) < _FOLDS:
        raise UsageError(f"A starter model needs backgrounds from at least {_FOLDS} sites.")
    samples.update({source.group: 0 for source in corpus.sources if source.others})
    folds: list[set[str]] = [set() for _ in range(_FOLDS)]
    with_calls = sorted({source.group for source in corpus.sources if source.marks})
    for index, group in enumerate(with_calls):
        folds[index % _FOLDS].add(group)
    for group, _ in samples.most_common():
        if group not in with_calls:
            min(folds, key=lambda fold: sum(samples[member] for member in fold)).add(group)
    return folds
