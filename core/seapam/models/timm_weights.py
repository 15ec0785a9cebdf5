"""timm's names for the layers of the ResNets and of Xception."""

from collections.abc import Mapping
from typing import Any

from seapam.arrays import Floats
from seapam.models.torch_layout import set_conv, set_conv_norm


def assign_resnet(module: Any, tensors: Mapping[str, Floats]) -> None:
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
