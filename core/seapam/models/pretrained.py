"""Published weights for a recipe's network. Only safetensors are read: a pickle can run code."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UsageError
from seapam.spec.hooks import deferred

if TYPE_CHECKING:
    from flax import nnx

_FILE = "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Misfit(Exception):
    """A tensor that the network needs is absent, or has another shape."""


def set_conv(layer: Any, tensors: Mapping[str, Floats], name: str) -> None:
    """Set a convolution, even a grouped or depthwise one, from PyTorch's tensors.

    The kernel goes from (outputs, inputs, *kernel) to (*kernel, inputs, outputs).
    """
    set_weight(layer.kernel, tensors, f"{name}.weight", (*range(2, layer.kernel.ndim), 1, 0))
    if layer.bias is not None:
        set_weight(layer.bias, tensors, f"{name}.bias")


set_linear = set_conv
"""Both libraries lay out a dense layer as a convolution whose kernel has no axes."""


def set_layer_norm(layer: Any, tensors: Mapping[str, Floats], name: str) -> None:
    """Set a layer normalisation's scale and bias from PyTorch's tensors."""
    set_weight(layer.scale, tensors, f"{name}.weight")
    set_weight(layer.bias, tensors, f"{name}.bias")


def set_batch_norm(layer: Any, tensors: Mapping[str, Floats], name: str) -> None:
    """Set a batch normalisation's scale, bias and statistics from PyTorch's tensors."""
    set_layer_norm(layer, tensors, name)
    set_weight(layer.mean, tensors, f"{name}.running_mean")
    set_weight(layer.var, tensors, f"{name}.running_var")


def set_conv_norm(layer: Any, tensors: Mapping[str, Floats], conv: str, norm: str) -> None:
    """Set a `ConvNorm` from PyTorch's tensors. A single channel is taken as grey, as in timm."""
    name = f"{conv}.weight"
    grey = layer.conv.in_features == 1 and name in tensors
    set_conv(layer.conv, {name: tensors[name].sum(1, keepdims=True)} if grey else tensors, conv)
    set_batch_norm(layer.norm, tensors, norm)


def set_weight(
    variable: Any, tensors: Mapping[str, Floats], name: str, axes: tuple[int, ...] | None = None
) -> None:
    """Set a Flax variable to a tensor, whose axes are first put in the order of `axes`."""
    import jax.numpy as jnp

    if name not in tensors:
        raise Misfit(f"there is no tensor {name}")
    tensor, axes = tensors[name], axes or tuple(range(variable.ndim))
    needed = tuple(variable.shape[axes.index(axis)] for axis in range(len(axes)))
    if tensor.shape != needed:
        raise Misfit(f"{name} has the shape {tensor.shape}, not {needed}")
    variable.set_value(jnp.asarray(tensor.transpose(axes), variable.dtype))


@dataclass(frozen=True)
class Pretrained:
    """Weights for a recipe to start from."""

    name: str  # on huggingface.co, or the path of a file that comes with a plugin
    assign: Callable[["nnx.Module", Mapping[str, Floats]], None]  # sets a module's weights

    def load_into(self, module: "nnx.Module", source: str | Path | None = None) -> None:
        """Set the module's weights from a folder, a .safetensors file or a name on huggingface.co.

        The default is `name`. A string is a name only if no such path exists.
        """
        from safetensors import SafetensorError, safe_open

        source = source or self.name
        paths = _locate(source)
        try:
            with ExitStack() as stack:
                files = [stack.enter_context(safe_open(path, "numpy")) for path in paths]
                self.assign(module, _Tensors(files))
        except Misfit as error:
            raise PamError(
                f"The weights in {source} do not fit the network: {error}. "
                f"It needs weights laid out like those of {self.name}."
            ) from error
        except (OSError, SafetensorError) as error:
            raise PamError(
                f"The weights in {source} cannot be read: {error}. Download them again."
            ) from error


def shipped_weights(path: Path) -> Pretrained:
    """A `weights_file` that comes with a plugin, for one of its recipes to start from."""
    return Pretrained(str(path), deferred("seapam.models.folder:assign_weights"))


class _Tensors(Mapping[str, Floats]):
    """The tensors of some safetensors files, each read only when it is asked for.

    Nine tenths of a VGG's file is a classifier that is dropped.
    """

    def __init__(self, files: list[Any]) -> None:
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> Floats:
        return self._files[name].get_tensor(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def _locate(source: str | Path) -> list[Path]:
    """The safetensors files of a folder, a file or a name on huggingface.co."""
    path = Path(source)
    if not path.exists():
        if isinstance(source, str) and _HUB_NAME.fullmatch(source) and ".safetensors" not in source:
            return [_download(source)]
        raise UsageError(
            f"{source} does not exist. Give a folder, a .safetensors file, "
            "or a name on huggingface.co such as timm/vgg16.tv_in1k."
        )
    if (path / _FILE).is_file():
        return [path / _FILE]
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    if found := [file for file in files if file.suffix == ".safetensors"]:
        return found
    raise UsageError(
        f"{source} has no weights in .safetensors form. Other forms (.bin, .pt, .pth) can run "
        f"code when they are loaded, so they are never read. Get the model's {_FILE}."
    )


def _download(name: str) -> Path:
    """The file in Hugging Face's cache, which also answers when the computer is offline."""
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, _FILE))
    except Exception as error:  # each version of the client has its own HTTP library's errors
        # The client reports a refusal as a missing local copy, with the refusal as its cause.
        response = getattr(error, "response", getattr(error.__cause__, "response", None))
        if (status := getattr(response, "status_code", None)) == 404:
            cause = f"huggingface.co has no such model, or it has no {_FILE}"
        elif status is not None:
            cause = f"huggingface.co refused with HTTP status {status}"
        elif isinstance(error, errors.LocalEntryNotFoundError):
            cause = "huggingface.co cannot be reached, and no copy is cached"
        else:
            cause = str(error).rstrip(".")
        raise PamError(
            f"The weights {name} cannot be downloaded: {cause}. Check the name, or fetch "
            f"https://huggingface.co/{name}/resolve/main/{_FILE} elsewhere and give its folder."
        ) from error


def assign_resnet(module: Any, tensors: Mapping[str, Floats]) -> None:
    """Set a ResNet, ResNeXt or SE-ResNeXt body's weights from timm's tensors."""
    set_conv_norm(module.body.first, tensors, "conv1", "bn1")
    for number, stage in enumerate(module.body.stages, start=1):
        for index, block in enumerate(stage):
            place = f"layer{number}.{index}"
            for order, layer in enumerate((block.narrow, block.filter, block.widen), start=1):
                set_conv_norm(layer, tensors, f"{place}.conv{order}", f"{place}.bn{order}")
            if block.shortcut:
                names = f"{place}.downsample.0", f"{place}.downsample.1"
                set_conv_norm(block.shortcut, tensors, *names)
            if block.excitation:
                set_conv(block.excitation.squeeze, tensors, f"{place}.se.fc1")
                set_conv(block.excitation.excite, tensors, f"{place}.se.fc2")


def assign_xception(module: Any, tensors: Mapping[str, Floats]) -> None:
    """Set an Xception body's weights from timm's tensors."""
    body = module.body
    set_conv_norm(body.first, tensors, "conv1", "bn1")
    set_conv_norm(body.second, tensors, "conv2", "bn2")
    separable = [(layer, f"conv{n}", f"bn{n}") for n, layer in enumerate(body.last, start=3)]
    for number, block in enumerate(body.blocks, start=1):
        place = f"block{number}"
        if block.shortcut:
            set_conv_norm(block.shortcut, tensors, f"{place}.skip", f"{place}.skipbn")
        for order, layer in enumerate(block.layers):
            index = 3 * order + (number > 1)  # PyTorch numbers the ReLUs, and omits the very first
            separable.append((layer, f"{place}.rep.{index}", f"{place}.rep.{index + 1}"))
    for layer, conv, norm in separable:
        set_conv(layer.depthwise, tensors, f"{conv}.conv1")
        set_conv_norm(layer.pointwise, tensors, f"{conv}.pointwise", norm)
