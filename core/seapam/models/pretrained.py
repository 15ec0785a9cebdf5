"""Published weights for a recipe's network. Only safetensors are read: a pickle can run code."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.arrays import Floats
from seapam.errors import PamError, UsageError
from seapam.models.torch_layout import Misfit
from seapam.plugins.deferring import deferred

if TYPE_CHECKING:
    from flax import nnx

_FILE = "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Pretrained:
    """Weights for a recipe to start from."""

    name: str  # on huggingface.co, or the path of a file that comes with a plugin
    assign: Callable[["nnx.Module", Mapping[str, Floats]], None]  # with `torch_layout`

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
    """Reads only what is asked for: nine tenths of a VGG's file is a classifier that is dropped."""

    def __init__(self, files: list[Any]) -> None:
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> Floats:
        return self._files[name].get_tensor(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def _locate(source: str | Path) -> list[Path]:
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
