"""A model on disk: `model.json`, `weights.safetensors` and `model.onnx`. None of it is code.

A call-type classifier also holds a copy of the detector that it follows, in `detector/`.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UsageError
from seapam.base.storage import Location, as_path, write_bytes, write_json
from seapam.models.call_types import CallTypeDetector
from seapam.models.card import ModelCard
from seapam.models.detector import Detector
from seapam.models.inference import load_graph, on_any_gpu, takes_gpu
from seapam.models.pretrained import set_weight
from seapam.spec.hooks import InstalledParts
from seapam.spec.recipe import Recipe, Stage, Training
from seapam.spec.study import Study, StudyDefinition
from seapam.spec.task import EventDetection, Task

if TYPE_CHECKING:
    from flax import nnx

FORMAT_VERSION = 3  # 2 added call-type classifiers, and 3 custom studies and training settings
SETTINGS_FILE, WEIGHTS_FILE, GRAPH_FILE = "model.json", "weights.safetensors", "model.onnx"

MODEL_FILES = (WEIGHTS_FILE, GRAPH_FILE, SETTINGS_FILE)
_DETECTOR_FOLDER = "detector"
DETECTOR_FILES = tuple(f"{_DETECTOR_FOLDER}/{name}" for name in MODEL_FILES)


@dataclass(frozen=True)
class Model:
    """A model folder, loaded."""

    folder: Path
    study: str
    recipe: Recipe
    labels: tuple[str, ...]
    threshold: float
    model_card: ModelCard
    fingerprint: str  # of all that decides its detections, but for the threshold
    files: dict[str, bytes] = field(repr=False)  # as they were read
    detector_model: "Model | None" = None  # the detector that a classifier follows
    task: Task = field(default_factory=EventDetection)  # its study's

    @property
    def training_recordings(self) -> set[str]:
        """The fingerprints of all audio that shaped it, through any model that it started from."""
        return set(self.model_card.training_recordings)

    @property
    def takes_gpu(self) -> bool:
        """Whether this model, or the detector that it follows, will run on a GPU."""
        return takes_gpu(self.recipe) or bool(self.detector_model and self.detector_model.takes_gpu)

    def detector(self, threshold: float | None = None) -> Detector:
        """The model ready to run, at its saved threshold unless another is given."""
        if threshold is not None and not 0 < threshold <= 1:
            raise UsageError(f"The threshold must be above 0 and at most 1, not {threshold}.")
        try:
            forward = load_graph(self.files[GRAPH_FILE])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise PamError(f"{self.folder / GRAPH_FILE} cannot be loaded: {error}") from error
        chosen = self.threshold if threshold is None else float(threshold)
        detector = Detector(
            self.recipe, self.labels, on_any_gpu(self.recipe, forward, self.module), chosen
        )
        if self.detector_model:
            return CallTypeDetector.of(self.detector_model.detector(chosen), detector)
        return detector.for_task(self.task)

    def module(self) -> "nnx.Module":
        """The Flax network with its weights, ready for inference."""
        from flax import nnx
        from safetensors.numpy import load

        recipe = self.recipe

        @nnx.jit  # so that the random first weights, which take seconds, are never drawn
        def build(tensors: Mapping[str, Floats]) -> "nnx.Module":
            module = recipe.network.build(recipe.featuriser.frame_shape, len(self.labels), 0)
            assign_weights(module, tensors)
            module.eval()
            return module

        return build(load(self.files[WEIGHTS_FILE]))


def save_model(
    folder: Path,
    study: str,
    detector: Detector,
    module: "nnx.Module",
    graph: bytes,
    card: ModelCard,
    detector_model: Model | None = None,
    definition: StudyDefinition | None = None,
) -> None:
    """Write a model folder. `model.json` comes last, with the checksums of the other files.

    With a `definition`, the folder carries its study, and needs no plugin.
    """
    recipe, files = detector.recipe, {WEIGHTS_FILE: weights_file(module), GRAPH_FILE: graph}
    for name, content in files.items():
        write_bytes(folder / name, content)
    if detector_model:
        for name, content in detector_model.files.items():
            write_bytes(folder / _DETECTOR_FOLDER / name, content)
    write_json(
        folder / SETTINGS_FILE,
        {
            "format_version": FORMAT_VERSION,
            "study": study,
            **({"definition": asdict(definition)} if definition else {}),
            "recipe": recipe.name,
            "labels": detector.labels,
            "threshold": detector.threshold,
            "trainable_parameters": trainable_parameters(module, recipe.training),
            "featuriser": _describe(recipe.featuriser),
            "network": _describe(recipe.network),
            "training": asdict(recipe.training),
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
            **({"detector": detector_model.fingerprint} if detector_model else {}),
            "card": card.as_json(),
        },
    )


def weights_file(module: "nnx.Module") -> bytes:
    """A module's weights, as the content of a safetensors file."""
    from safetensors.numpy import save

    return save({name: np.asarray(variable[...]) for name, variable in _variables(module).items()})


def assign_weights(module: "nnx.Module", tensors: Mapping[str, Floats]) -> None:
    """Set every weight of a module from the tensors of a `weights_file`."""
    for name, variable in _variables(module).items():
        set_weight(variable, tensors, name)


def trainable_parameters(module: "nnx.Module", training: Training) -> int:
    """How many numbers any stage of training changes."""
    from flax import nnx

    prefixes = tuple(start for stage in training.stages for start in stage.trainable)
    return sum(
        variable.size
        for name, variable in _variables(module).items()
        if isinstance(variable, nnx.Param) and name.startswith(prefixes)
    )


def load_model(location: Location | None, study: Study, registry: InstalledParts) -> Model:
    """The model in a folder or, without one, the study's starter."""
    folder = _starter_folder(study) if location is None else as_path(location)
    with _blaming_model(folder):
        settings, saved = _read_settings(folder)
        if saved["study"] != study.name:
            raise UsageError(f"The model in {folder} is for {saved['study']}, not {study.name}.")
        if StudyDefinition.saved_in(saved) != study.definition:
            raise UsageError(f"The model in {folder} is for another study named {study.name}.")
        card = ModelCard.from_json(saved["card"])
        _check_band(folder, card, study)
        files = {name: (folder / name).read_bytes() for name in (WEIGHTS_FILE, GRAPH_FILE)}
        for name, content in files.items():
            if hashlib.sha256(content).hexdigest() != saved["sha256"][name]:
                raise ValueError(f"{name} is not the file that was saved with {SETTINGS_FILE}")
        recipe = Recipe(
            saved["recipe"],
            _rebuild(saved["featuriser"], "featurisers", registry),
            _rebuild(saved["network"], "models", registry),
            _training(saved["training"]),
        )
        fingerprinted = [saved[key] for key in ("labels", "featuriser", "network", "sha256")]
        detector_model = None
        if recipe.types_only:
            detector_model = _load_detector_model(folder, saved["detector"], study, registry)
            fingerprinted.append(detector_model.fingerprint)
        if study.definition:
            fingerprinted.append(asdict(study.definition))
        fingerprint = hashlib.sha256(json.dumps(fingerprinted).encode()).hexdigest()
        return Model(
            folder,
            study.name,
            recipe,
            tuple(saved["labels"]),
            float(saved["threshold"]),
            card,
            fingerprint,
            {**files, SETTINGS_FILE: settings},
            detector_model,
            study.task,
        )


def study_of_model(folder: Path) -> tuple[str, StudyDefinition | None]:
    """The name of the study that a model is for, and its definition if it is a custom one."""
    with _blaming_model(folder):
        _, saved = _read_settings(folder)
        return str(saved["study"]), StudyDefinition.saved_in(saved)


def _starter_folder(study: Study) -> Path:
    if study.starter and study.has_starter:
        return study.starter
    if study.definition:
        raise UsageError(
            f"The {study.name} study was made from labels, so it has no starter model. Name the"
            " folder that pam train wrote, with --model or --from."
        )
    advice = f" For audio to try that on, run `pam simulate {study.name} --output FOLDER`."
    raise UsageError(
        f"The {study.name} study comes with no starter model. Train one afresh with `pam train"
        f" {study.name} --input FOLDER --output MODEL`, and then name it with --model or"
        f" --from.{advice if study.simulator else ''}"
    )


def _read_settings(folder: Path) -> tuple[bytes, dict[str, Any]]:
    """A model's `model.json`, as it is on disk and parsed."""
    if not (path := folder / SETTINGS_FILE).is_file():
        raise UsageError(f"{folder} is not a model folder: it has no {SETTINGS_FILE}.")
    saved = json.loads(settings := path.read_bytes())
    if saved["format_version"] > FORMAT_VERSION:
        raise PamError(f"The model in {folder} was made by a newer pam. Upgrade to use it.")
    return settings, saved


@contextmanager
def _blaming_model(folder: Path) -> Iterator[None]:
    """Turn the errors of reading a damaged model folder into one that says so."""
    try:
        yield
    except (KeyError, OSError, TypeError, ValueError) as error:
        cause = f"{SETTINGS_FILE} lacks {error}" if isinstance(error, KeyError) else error
        raise PamError(f"The model in {folder} is damaged: {cause}. Copy it again.") from error


def _check_band(folder: Path, card: ModelCard, study: Study) -> None:
    """Refuse a model that was trained for another band than the study's.

    Effort and the methods text go by the study's band, so they would be false for that model.
    """
    low_hz, high_hz = card.band_hz or study.band_hz
    if (low_hz, high_hz) != study.band_hz:
        raise UsageError(
            f"The model in {folder} was trained for {low_hz:g} to {high_hz:g} Hz, but the"
            f" {study.name} study's band is now {study.band_hz[0]:g} to {study.band_hz[1]:g} Hz."
            " Train a model afresh, or put band_hz back."
        )


def _load_detector_model(
    folder: Path, fingerprint: str, study: Study, registry: InstalledParts
) -> Model:
    """The detector in a call-type classifier's folder, checked against its saved fingerprint."""
    if not (folder / _DETECTOR_FOLDER / SETTINGS_FILE).is_file():
        raise ValueError(f"{_DETECTOR_FOLDER}/{SETTINGS_FILE} is missing")
    detector_model = load_model(folder / _DETECTOR_FOLDER, study, registry)
    if detector_model.fingerprint != fingerprint:
        raise ValueError(
            f"{_DETECTOR_FOLDER}/ is not the detector that was saved with {SETTINGS_FILE}"
        )
    return detector_model


def _training(saved: dict[str, Any]) -> Training:
    """The training settings, from their form in `model.json`."""
    stages = tuple(Stage(tuple(s["trainable"]), s["rate_scale"]) for s in saved["stages"])
    return Training(**{**saved, "stages": stages})


def _describe(part: Any) -> dict[str, Any]:
    """A featuriser or a network, in the form that `model.json` holds."""
    return {"name": part.name, "settings": asdict(part)}


def _rebuild(described: dict[str, Any], kind: str, registry: InstalledParts) -> Any:
    """The featuriser or network that `_describe` described, from the installed plugins."""
    name, known = described["name"], registry.parts(kind)
    if name not in known:
        raise PamError(f"The model needs {name!r}, which no working plugin has among its {kind}.")
    return from_settings(known[name], dict(described["settings"]))


def from_settings(kind: type, settings: Mapping[str, Any]) -> Any:
    """A featuriser or a network, from its fields as JSON holds them."""
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()})


def _variables(module: "nnx.Module") -> dict[str, Any]:
    """A module's parameters and batch statistics, by dotted path."""
    from flax import nnx

    return {
        ".".join(map(str, path)): node
        for path, node in nnx.iter_graph(module)
        if isinstance(node, nnx.Param | nnx.BatchStat)
    }


def models_for(
    studies: Sequence[Study], folders: Sequence[Path], registry: InstalledParts
) -> dict[str, Model]:
    """The models in these folders, by study. Each folder says which it is for."""
    by_name = {study.name: study for study in studies}
    given: dict[str, Model] = {}
    for folder in folders:
        # If the model is for none of these, loading it for the first says so.
        study = by_name.get(study_of_model(folder)[0], studies[0])
        given[study.name] = load_model(folder, study, registry)
    return given
