"""Building a study's starter model: training on scenes, and evaluating by site."""

import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, replace
from inspect import cleandoc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from seapam.base.errors import UsageError
from seapam.base.outputs import WORK_FOLDER, claim, locked, replacing_files
from seapam.base.progress import Progress, Step, silent
from seapam.base.storage import digest, write_bytes
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE
from seapam.models.folder import MODEL_FILES, SETTINGS_FILE, save_model, weights_file
from seapam.models.inference import export_graph, load_graph, share_gpu_memory
from seapam.plugins.registry import Registry, load_plugins
from seapam.spec.calls import OTHER
from seapam.spec.study import Study
from seapam.spec.task import EventDetection
from seapam.training.cards import with_unproven_caveat
from seapam.training.corpus import CorpusRecording, part_from_stand_ins
from seapam.training.scene_batches import SceneBatches
from seapam.training.splits import folds
from seapam.training.starter_card import SiteFold, StarterEvaluation
from seapam.training.starter_plan import StarterJob, StarterPlan

if TYPE_CHECKING:
    from flax import nnx

_WORK = "starter"  # within the output's work folder


def build_starter(
    plan: StarterPlan,
    study: Study,
    registry: Registry,
    data: Path,
    output: Path,
    steps: int,
    progress: Progress,
) -> float:
    """Train the default recipe on the corpus in `data`, and write a model folder.

    One model is trained for each fold of sites, without that fold. They give the card's metrics and
    the threshold, which is returned. The one that is saved learns from all sites. A build that was
    stopped resumes from its checkpoints.
    """
    stand_ins: list[CorpusRecording] = []
    if plan.stand_ins:
        corpus, stand_ins = part_from_stand_ins(data, study, plan.stand_ins)
    else:
        corpus = plan.load(data, study, "train")
    checks, fold_sites = plan.load(data, study, "check"), site_folds(corpus, plan.folds)
    with claim(output, SETTINGS_FILE, MODEL_FILES) as work:
        job = _job(plan, study, data, corpus, steps, work / _WORK, progress)
        simulated, tested = _first_round(plan, job), []
        for number, sites in enumerate(fold_sites, start=1):
            others = [each for each in corpus if each.group not in sites]
            module = _later_rounds(plan, job, simulated, others, f"without fold {number}")
            left_out = [each for each in corpus if each.group in sites]
            tested.append(SiteFold(left_out, _detector(study, _graph(study, module))))
        module = _later_rounds(plan, job, simulated, corpus, "on all sites")
        graph = _graph(study, module)
        measured = StarterEvaluation(plan, job, registry.readers, _detector(study, graph))
        card = measured.card(tested, checks, stand_ins)
        detector = Detector(study.recipe(), study.labels, load_graph(graph), card.threshold)
        detector, card = with_unproven_caveat(study, detector, card)
        with replacing_files(output, MODEL_FILES) as drafts:
            save_model(drafts, study.name, detector, module, graph, card)
            if plan.weights_name:
                write_bytes(drafts / plan.weights_name, weights_file(plan.adjusted(simulated)))
        shutil.rmtree(work / _WORK)
    return detector.threshold


def build_weights(
    plan: StarterPlan, study: Study, output: Path, steps: int, progress: Progress
) -> None:
    """Train the plan's first round alone, and write its weights. It resumes as a starter does."""
    if output.exists():
        raise UsageError(f"{output} exists and will not be overwritten. Give another name.")
    work = output.parent / WORK_FOLDER / output.name
    with locked(work / "lock", f"Another run is writing {output}. Wait for it."):
        job = _job(plan, study, work, [], steps, work / _WORK, progress)
        write_bytes(output, weights_file(plan.adjusted(_first_round(plan, job))))
    shutil.rmtree(work)


class _DetectionInScenes(EventDetection):
    """Event detection whose calls may all be simulated, so that a fold needs only background."""

    def essential_classes(self, groups: Counter[str]) -> list[str]:
        return [OTHER]


def site_folds(corpus: Sequence[CorpusRecording], most: int) -> list[set[str]]:
    """The sites in each of up to `most` folds."""
    if len({each.group for each in corpus}) < 2:
        raise UsageError("A starter model needs recordings for training from at least 2 sites.")
    task = _DetectionInScenes() if corpus[0].task.unit == "call" else None
    return [{each.group for each in part} for part in folds(corpus, most, 0, task=task)]


def _job(
    plan: StarterPlan,
    study: Study,
    data: Path,
    corpus: Sequence[CorpusRecording],
    steps: int,
    work: Path,
    progress: Progress,
) -> StarterJob:
    """The job. Its folder is named after its settings and corpus, so only the same job resumes."""
    if steps < 1:
        raise UsageError(f"Training needs at least 1 step, not {steps}.")
    recipe: Any = replace(study.recipe(), training=plan.training)
    signature = [
        [study.name, steps, plan.folds, plan.doubted],
        [asdict(part) for part in (recipe.featuriser, recipe.network, recipe.training)],
        [(each.steps_share, each.rate_scale) for each in plan.rounds],
        [
            (r.path, r.fingerprint, r.group, r.unknown, list(map(astuple, r.marks + r.others)))
            for r in corpus
        ],
    ]
    return StarterJob(study, recipe, data, corpus, steps, work / digest(signature), progress)


def _first_round(plan: StarterPlan, job: StarterJob) -> "nnx.Module":
    """A new network, trained on simulated audio alone."""
    share_gpu_memory()
    recipe = job.recipe
    module = recipe.network.build(recipe.featuriser.frame_shape, len(job.study.labels), 0)
    return _train_round(plan, job, 0, module, [], "on simulated audio")


def _later_rounds(
    plan: StarterPlan,
    job: StarterJob,
    simulated: "nnx.Module",
    recordings: Sequence[CorpusRecording],
    name: str,
) -> "nnx.Module":
    """A copy of the first round's network, trained further on scenes from these recordings."""
    trusted = [each for each in recordings if each.path not in plan.doubted]
    module = simulated
    for number in range(1, len(plan.rounds)):
        module = _train_round(plan, job, number, module, trusted, f"{name}, round {number + 1}")
    return plan.adjusted(_averaged(module, simulated, plan.first_round_share))


def _averaged(module: "nnx.Module", other: "nnx.Module", share: float) -> "nnx.Module":
    """A network whose weights lie this share of the way from the module's to the other's."""
    import jax
    from flax import nnx

    learned = nnx.Any(nnx.Param, nnx.BatchStat)
    own, others = nnx.state(module, learned), nnx.state(other, learned)
    averaged = nnx.clone(module)
    nnx.update(averaged, jax.tree.map(lambda a, b: a + share * (b - a), own, others))
    return averaged


def _train_round(
    plan: StarterPlan,
    job: StarterJob,
    number: int,
    module: "nnx.Module",
    recordings: Sequence[CorpusRecording],
    name: str,
) -> "nnx.Module":
    """A copy of the network after one round. `name` is that of its progress and its checkpoint."""
    from seapam.training.epochs import Checkpoint, run_epochs

    def progress(step: Step) -> None:
        job.progress(step._replace(stage=f"Training {name}"))

    make_scenes, steps_share, rate_scale = plan.rounds[number]
    scenes, steps = make_scenes(job, recordings), max(1, round(steps_share * job.steps))
    batches = SceneBatches(scenes.examples, steps, number, scenes, scenes.workers)
    training = replace(plan.training, learning_rate=rate_scale * plan.training.learning_rate)
    recipe = replace(job.recipe, network=scenes.network or job.recipe.network, training=training)
    checkpoint = Checkpoint(job.work / f"{digest(name)}.checkpoint")
    module = scenes.prepared(module)
    return scenes.finished(run_epochs(module, recipe, batches, None, checkpoint, number, progress))


def _graph(study: Study, module: "nnx.Module") -> bytes:
    return export_graph(module, study.recipe().featuriser.frame_shape)


def _detector(study: Study, graph: bytes) -> Detector:
    """A detector to evaluate. It keeps even low scores, so that a threshold can be chosen."""
    detector = Detector(study.recipe(), study.labels, load_graph(graph), LOWEST_SCORE)
    return detector.for_task(study.task).for_scoring()


def rebuild_command(name: str, plan: StarterPlan) -> Callable[..., str]:
    """The `rebuild-starter` command of the study with this name."""

    def rebuild_starter(
        *,
        data: Annotated[Path, "The training corpus: see the plugin's README."],
        output: Annotated[Path, "The model folder to write."],
        steps: Annotated[int, "Training steps, of which each round takes its share."] = plan.steps,
        progress: Progress = silent,
    ) -> str:
        """Train the starter model afresh, and measure it on sites left out.

        If it is stopped, the same command carries on.
        """
        registry = load_plugins()
        study = registry.study(name)
        threshold = build_starter(plan, study, registry, data, output, steps, progress)
        return f"Wrote {output}, with a threshold of {threshold}."

    return _with_example(rebuild_starter, f"{name} rebuild-starter --data corpus --output model")


def weights_command(name: str, plan: StarterPlan) -> Callable[..., str]:
    """The `rebuild-weights` command of the study with this name.

    Unlike a starter, these weights have met no real recording, so any may test what follows.
    """

    def rebuild_weights(
        *,
        output: Annotated[Path, "The .safetensors file to write."],
        steps: Annotated[int, "Training steps."] = plan.steps,
        progress: Progress = silent,
    ) -> str:
        """Train the weights that the default recipe starts from, on simulated audio alone.

        If it is stopped, the same command carries on.
        """
        build_weights(plan, load_plugins().study(name), output, steps, progress)
        return f"Wrote {output}."

    return _with_example(rebuild_weights, f"{name} rebuild-weights --output new.safetensors")


def _with_example(command: Callable[..., str], words: str) -> Callable[..., str]:
    """The command, with an example added to its help."""
    command.__doc__ = f"{cleandoc(command.__doc__ or '')}\n\nExample:\n  pam {words}"
    return command
