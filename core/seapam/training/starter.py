"""Building a study's starter model, and measuring it by leaving whole sites out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from seapam.base.errors import UsageError
from seapam.base.parallel import in_order, usable_cores
from seapam.base.progress import Progress, silent, ticker
from seapam.plugins.registry import load_plugins
from seapam.spec.recipe import Training
from seapam.spec.study import Simulator, Study
from seapam.training.corpus import Corpus, load_corpus
from seapam.training.mixing import Mixer, Mixing
from seapam.training.starter_training import StarterTrainer
from seapam.training.trials import (
    REAL,
    Trials,
    part_from_stand_ins,
    try_as_recorded,
    try_in_noise,
    try_stand_ins,
)

_FOLDS = 3


@dataclass(frozen=True)
class StarterPlan:
    """What a study says about its starter. The host measures the rest of the card."""

    steps: int  # on simulated audio alone
    false_alarms_per_hour: float  # the rate at which the threshold is set
    summary: str
    credits: dict[str, str]  # each source of data, with its terms
    never_tested: tuple[str, ...]
    # How the author's choices were guided by the recordings that the card's metrics come from.
    left_out_caveat: str = ""
    check_caveat: str = ""
    real_steps_share: float = 1 / 3  # how many steps follow in a round with the real recordings
    loose_events: bool = False  # the corpus's events are weak labels: windows that hold a call
    # Recordings that are listed as free of calls but seem not to be. They are neither learned
    # from nor allowed to set the threshold, but their false alarms are counted.
    doubted: tuple[str, ...] = ()
    # The corpus's labels for other animals that pass for this one. They are only tested on.
    stand_ins: tuple[str, ...] = ()
    mixing: Mixing = Mixing()
    further_rounds: tuple[Mixing, ...] = ()
    later_simulator: Simulator | None = None  # for the rounds with real recordings, if harder
    training: Training | None = None  # if not the recipe's, which is for users' own labels

    def build(
        self, study: Study, data: Path, output: Path, steps: int, progress: Progress
    ) -> float:
        """Train the default recipe on the corpus in `data`, and write a model folder.

        One model is trained for each fold of sites, without that fold. They give the card's
        metrics and the threshold, which is returned. The one that is saved learns from all sites.
        """
        corpus = load_corpus(data, study, "train", self.loose_events)
        if self.stand_ins:
            corpus, stand_in_corpus = part_from_stand_ins(data, study, self.stand_ins)
        folds = _folds(corpus)
        training_corpora, held_out = zip(*map(corpus.split, folds), strict=True)
        *fold_models, final = self._train(study, [*training_corpora, corpus], steps, progress)
        by_fold = [
            try_as_recorded(fold_model.detector, corpus_part)
            + try_in_noise(fold_model.detector, corpus_part, study, seed)
            for seed, (fold_model, corpus_part) in enumerate(
                zip(fold_models, held_out, strict=True)
            )
        ]
        left_out = sum(by_fold, Trials())
        threshold = self._threshold(by_fold)
        checks = load_corpus(data, study, "check", self.loose_events)
        checked = try_as_recorded(final.detector, checks)
        card = {
            "summary": self.summary,
            "learned_from": {
                "sources": self.credits,
                "real_calls": len(corpus.calls),
                "labelled_clips_and_windows": sum(m.loose for s in corpus.sources for m in s.marks),
                "background_minutes": left_out.false_alarms(threshold)[0]["minutes"],
                "background_sites": len({source.group for source in corpus.backgrounds}),
                "steps": steps,
            },
            "threshold": threshold,
            "sites_left_out": self._left_out(folds, by_fold, threshold),
            "check_recordings": checked.as_checks(threshold, self.check_caveat),
            "never_tested": self.never_tested,
            "noise": left_out.as_noise(),
            "training_recordings": sorted(source.fingerprint for source in corpus.sources),
        }
        if self.stand_ins:
            card["stand_ins"] = try_stand_ins(final.detector, stand_in_corpus, threshold)
        final.save(output, card)
        return threshold

    def first_round(self, study: Study, steps: int, tick: Callable[[], None]) -> StarterTrainer:
        """Train from scratch on simulated audio, which is most of the training.

        It needs no real audio, so folds can share it without a leak.
        """
        recipe = replace(study.recipe(), training=self.training or study.recipe().training)
        mixer = Mixer(study, recipe, Corpus(recipe.featuriser.rate_hz, ()), self.mixing)
        return StarterTrainer.blank(study).after_scenes(mixer, recipe.training, steps, 0, tick)

    def _train(
        self, study: Study, corpora: Sequence[Corpus], steps: int, progress: Progress
    ) -> list[StarterTrainer]:
        """A network for each corpus, all fine-tuned from one first round."""
        recipe = replace(study.recipe(), training=self.training or study.recipe().training)
        real_steps = max(1, round(steps * self.real_steps_share))
        cores, rounds = usable_cores(), (self.mixing, *self.further_rounds)
        tick = ticker(progress, "Training", steps + len(corpora) * len(rounds) * real_steps)
        base, workers = self.first_round(study, steps, tick), max(1, cores // len(corpora))
        fine_tuning = replace(recipe.training, learning_rate=recipe.training.learning_rate / 2)
        later = replace(study, simulator=self.later_simulator or study.simulator)

        def fine_tune(training_corpus: Corpus) -> StarterTrainer:
            trainer = base
            for seed, mixing in enumerate(rounds, start=1):
                mixer = Mixer(later, recipe, training_corpus.without(self.doubted), mixing)
                trainer = trainer.after_scenes(mixer, fine_tuning, real_steps, seed, tick, workers)
            return trainer

        return list(in_order(fine_tune, corpora, cores))

    def _threshold(self, by_fold: Sequence[Trials]) -> float:
        """The lowest threshold that keeps to the false-alarm rate, outside doubted recordings."""
        trusted = sum(by_fold, Trials()).without(self.doubted)
        return trusted.threshold_for(self.false_alarms_per_hour)

    def _left_out(
        self, folds: Sequence[set[str]], by_fold: Sequence[Trials], threshold: float
    ) -> dict[str, Any]:
        """A card's `sites_left_out`: the metrics of each fold's model on the sites it never saw."""
        trials = sum(by_fold, Trials())
        return {
            "method": (
                f"{_FOLDS} models of this recipe, each trained without one fold of sites and"
                " tried on it. The threshold is the lowest at which they give at most"
                f" {self.false_alarms_per_hour} false alarms an hour outside any doubted"
                " recordings, so that rate is optimistic."
                f" Intervals are 95%. {self.left_out_caveat}"
            ).strip(),
            "folds": [sorted(groups) for groups in folds],
            **trials.figures(threshold),
            "doubted_recordings": self.doubted,
            "false_alarms_without_them": trials.without(self.doubted).false_alarms(threshold)[0],
            "other_sounds_that_fire": trials.others_fired(threshold),
            "false_alarms_at_thresholds_set_on_the_other_folds": sum(
                fold_trials.false_alarms(
                    self._threshold([t for t in by_fold if t is not fold_trials])
                )[0]["count"]
                for fold_trials in by_fold
            ),
            "by_threshold": {
                str(level): {
                    "false_alarms": trials.false_alarms(level)[0]["count"],
                    "real_recall": {
                        row["condition"]: row["recall"]
                        for row in trials.recall(level)
                        if row["source"] == REAL
                    },
                    "other_sounds_that_fire": {
                        row["label"]: row["share"] for row in trials.others_fired(level)
                    },
                }
                for level in (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
            },
        }


def _folds(corpus: Corpus) -> list[set[str]]:
    """The sites in each fold.

    Sites with calls are dealt out in turn, and the others so as to even out the minutes.
    """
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


Build = Callable[[Study, Path, Path, int, Progress], float]
"""Given the study, the corpus, the folder to write and the steps. Returns the model's threshold."""


def rebuild_command(name: str, build: Build, usual_steps: int) -> Callable[..., str]:
    """A study's `rebuild-starter` command. `build` is a `StarterPlan`'s, or the study's own."""

    def rebuild_starter(
        *,
        data: Annotated[Path, "The training corpus: see the plugin's README."],
        output: Annotated[Path, "The model folder to write."],
        steps: Annotated[int, "Steps in the first round of training."] = usual_steps,
        progress: Progress = silent,
    ) -> str:
        """Train the starter model afresh, and measure it on sites left out."""
        _check_steps(steps)
        threshold = build(load_plugins().study(name), data, output, steps, progress)
        return f"Wrote {output}, with a threshold of {threshold}."

    return _with_example(rebuild_starter, f"{name} rebuild-starter --data corpus --output model")


def weights_command(name: str, plan: StarterPlan) -> Callable[..., str]:
    """A study's `rebuild-weights` command.

    Unlike a starter, these weights have met no real recording, so any may test what follows.
    """

    def rebuild_weights(
        *,
        output: Annotated[Path, "The .safetensors file to write."],
        steps: Annotated[int, "Training steps."] = plan.steps,
        progress: Progress = silent,
    ) -> str:
        """Train the weights that the default recipe starts from, on simulated audio alone."""
        _check_steps(steps)
        if output.exists():
            raise UsageError(f"{output} exists and will not be overwritten. Give another name.")
        study, tick = load_plugins().study(name), ticker(progress, "Training", steps)
        plan.first_round(study, steps, tick).save_weights(output)
        return f"Wrote {output}."

    return _with_example(rebuild_weights, f"{name} rebuild-weights --output new.safetensors")


def _with_example(command: Callable[..., str], words: str) -> Callable[..., str]:
    """The command, with an example added to its help."""
    command.__doc__ = f"{command.__doc__}\n\nExample:\n  pam {words}"
    return command


def _check_steps(steps: int) -> None:
    if steps < 1:
        raise UsageError(f"Training needs at least 1 step, not {steps}.")
