import numpy as np
import pytest
from flax import nnx
from numpy.lib.stride_tricks import sliding_window_view

from seapam.models.inference import export_graph, load_graph
from seapam.tools.networks import MobileNet, imagenet_mobilenet

SHAPE = (45, 34, 3)  # odd and even sides, which a stride of 2 pads differently
# The width of each block in each of timm's stages, and the stages that halve the maps.
WIDTHS = [[16], [24] * 2, [32] * 3, [64] * 4, [96] * 3, [160] * 3, [320]]
HALVING = (1, 2, 3, 5)


@pytest.fixture(scope="module")
def reference():
    """An image, random tensors under timm's names, and the maps of a plain forward pass."""
    rng, tensors = np.random.default_rng(0), {}

    def layer(x, conv, norm, outputs, size=1, stride=1, depthwise=False, clip=True):
        kernel = rng.normal(size=(outputs, 1 if depthwise else len(x), size, size))
        kernel /= kernel[0].size ** 0.5
        scale, variance = rng.uniform(0.8, 1.6, (2, outputs, 1, 1))
        bias, mean = rng.normal(0, 0.5, (2, outputs, 1, 1)) * 4 ** (conv == "conv_head")
        tensors[f"{conv}.weight"] = kernel
        parts = {"weight": scale, "bias": bias, "running_mean": mean, "running_var": variance}
        tensors.update({f"{norm}.{name}": part.ravel() for name, part in parts.items()})
        padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
        patches = sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
        x = np.einsum("oiyx,ohwyx->ohw" if depthwise else "oiyx,ihwyx->ohw", kernel, patches)
        x = (x - mean) / np.sqrt(variance + 1e-5) * scale + bias
        return np.clip(x, 0, 6) if clip else x

    image = rng.random(SHAPE, np.float32)
    x = ((image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    x = layer(x, "conv_stem", "bn1", 32, 3, 2)
    x = layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 32, 3, depthwise=True)
    x = layer(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", 16, clip=False)
    for stage, widths in enumerate(WIDTHS[1:], start=1):
        for index, width in enumerate(widths):
            at, stride = f"blocks.{stage}.{index}", 1 + (stage in HALVING and not index)
            y = layer(x, f"{at}.conv_pw", f"{at}.bn1", 6 * len(x))
            y = layer(y, f"{at}.conv_dw", f"{at}.bn2", len(y), 3, stride, depthwise=True)
            y = layer(y, f"{at}.conv_pwl", f"{at}.bn3", width, clip=False)
            x = x + y if index else y
    return image, tensors, layer(x, "conv_head", "bn2", 1280).transpose(1, 2, 0)


@pytest.fixture(scope="module")
def module(reference):
    module = MobileNet().build(SHAPE, 1, 0)
    imagenet_mobilenet().assign(module, reference[1])
    module.head.logits.kernel[...] = np.random.default_rng(0).normal(0, 0.1, (64, 2))
    return module


@pytest.mark.parametrize("mode", ["train", "eval"])
def test_timms_weights_give_the_maps_of_a_plain_forward_pass(module, reference, mode):
    image, _, expected = reference
    getattr(module, mode)()
    maps = nnx.jit(lambda body, images: body(images))(module.body, np.stack([image, 1 - image]))
    np.testing.assert_allclose(maps[0], expected, atol=1e-4)
    assert np.abs(maps[1] - expected).max() > 0.01


def test_the_exported_graph_agrees(module, reference):
    image, _, maps = reference
    module.eval()
    outputs = load_graph(export_graph(module, SHAPE))(np.tile(image, (2, 3, 1, 1, 1)))
    expected = np.broadcast_to(module.head(maps[None].astype(np.float32)), (2, 3, 2))
    np.testing.assert_allclose(outputs, expected, atol=1e-4)
