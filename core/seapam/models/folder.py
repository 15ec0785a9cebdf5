"""A model on disk: `model.json`, `weights.safetensors` and `model.onnx`. None of it is code.

A call-type classifier also holds a copy of the detector that it follows, in `detector/`.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UsageError
from seapam.base.storage import Location, as_path, write_bytes, write_json
from seapam.models.call_types import CallTypeDetector
from seapam.models.detector import Detector
from seapam.models.inference import load_graph, on_any_gpu, takes_gpu
from seapam.models.pretrained import set_weight
from seapam.spec.hooks import InstalledParts
from seapam.spec.recipe import Recipe, Stage, Training
from seapam.spec.study import Study
from seapam.spec.task import EventDetection, Task

if TYPE_CHECKING:
    from flax import nnx

FORMAT_VERSION = 2  # a model without a call-type classifier is still written as version 1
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
    card: dict[str, Any]
    fingerprint: str  # of all that decides its detections, but for the threshold
    files: dict[str, bytes] = field(repr=False)  # as they were read
    detector_model: "Model | None" = None  # the detector that a classifier follows
    task: Task = field(default_factory=EventDetection)  # its study's

    @property
    def training_recordings(self) -> set[str]:
        """The fingerprints of all audio that shaped it, through any model that it started from."""
        return set(self.card.get("training_recordings", []))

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
    card: dict[str, Any],
    detector_model: Model | None = None,
) -> None:
    """Write a model folder. `model.json` comes last, with the checksums of the other files."""
    recipe, files = detector.recipe, {WEIGHTS_FILE: weights_file(module), GRAPH_FILE: graph}
    for name, content in files.items():
        write_bytes(folder / name, content)
    if detector_model:
        for name, content in detector_model.files.items():
            write_bytes(folder / _DETECTOR_FOLDER / name, content)
    write_json(
        folder / SETTINGS_FILE,
        {
            "format_version": FORMAT_VERSION if detector_model else 1,
            "study": study,
            "recipe": recipe.name,
            "labels": detector.labels,
            "threshold": detector.threshold,
            "trainable_parameters": trainable_parameters(module, recipe.training),
            "featuriser": _describe(recipe.featuriser),
            "network": _describe(recipe.network),
            "training": asdict(recipe.training),
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
            **({"detector": detector_model.fingerprint} if detector_model else {}),
            "card": card,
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
    folder = study.starter if location is None else as_path(location)
    path = folder / SETTINGS_FILE
    if location is None and not study.has_starter:
        raise UsageError(
            f"The {study.name} study comes with no starter model. Train one afresh with `pam train"
            f" {study.name} --input FOLDER --output MODEL`, and then name it with --model or"
            f" --from. For audio to try that on, run `pam simulate {study.name} --output FOLDER`."
        )
    if not path.is_file():
        raise UsageError(f"{folder} is not a model folder: it has no {SETTINGS_FILE}.")
    try:
        saved = json.loads(settings := path.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise PamError(f"The model in {folder} was made by a newer pam. Upgrade to use it.")
        if saved["study"] != study.name:
            raise UsageError(f"The model in {folder} is for {saved['study']}, not {study.name}.")
        _check_band(folder, dict(saved["card"]), study)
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
        fingerprint = hashlib.sha256(json.dumps(fingerprinted).encode()).hexdigest()
        return Model(
            folder,
            study.name,
            recipe,
            tuple(saved["labels"]),
            float(saved["threshold"]),
            dict(saved["card"]),
            fingerprint,
            {**files, SETTINGS_FILE: settings},
            detector_model,
            study.task,
        )
    except (KeyError, OSError, TypeError, ValueError) as error:
        cause = f"{SETTINGS_FILE} lacks {error}" if isinstance(error, KeyError) else error
        raise PamError(f"The model in {folder} is damaged: {cause}. Copy it again.") from error


def _check_band(folder: Path, card: Mapping[str, Any], study: Study) -> None:
    """Refuse a model that was trained for another band than the study's.

    Effort and the methods text go by the study's band, so they would be false for that model.
    """
    low_hz, high_hz = card.get("band_hz", study.band_hz)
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
        study = studies[0]  # if the folder does not say, loading it tells what is wrong
        with suppress(LookupError, OSError, TypeError, ValueError):
            study = by_name[json.loads((folder / SETTINGS_FILE).read_bytes())["study"]]
        model = load_model(folder, study, registry)
        if given.setdefault(study.name, model) is not model:
            raise UsageError(
                f"{given[study.name].folder} and {folder} are both for {study.name}. Give one"
                " model for each study."
            )
    return given
