import numpy as np
import pytest
from flax import nnx
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file

from seapam.models.inference import export_graph, load_graph
from seapam.tools.networks import Vgg, imagenet_vgg

# The convolutions' places in torchvision's `features`, block by block.
PLACES = {
    16: [(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)],
    19: [(0, 2), (5, 7), (10, 12, 14, 16), (19, 21, 23, 25), (28, 30, 32, 34)],
}
SHAPE = (32, 32, 3)


def torch_weights(depth, rng):
    weights, inputs = {}, 3
    for places, outputs in zip(PLACES[depth], [64, 128, 256, 512, 512], strict=True):
        for place in places:
            kernel = rng.random((outputs, inputs, 3, 3), np.float32) - 0.5
            weights[f"features.{place}.weight"] = kernel * (24 / (9 * inputs)) ** 0.5
            weights[f"features.{place}.bias"] = 0.1 * rng.standard_normal(outputs, np.float32)
            inputs = outputs
    return weights


def torch_features(depth, weights, image):
    x = ((image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    for places in PLACES[depth]:
        for place in places:
            patches = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
            x = np.tensordot(weights[f"features.{place}.weight"], patches, [(1, 2, 3), (0, 3, 4)])
            x = np.maximum(x + weights[f"features.{place}.bias"][:, None, None], 0)
        x = sliding_window_view(x, (2, 2), (1, 2))[:, ::2, ::2].max(axis=(3, 4))
    return x.transpose(1, 2, 0)


@pytest.mark.parametrize("depth", [16, 19])
def test_pytorch_weights_give_the_features_of_a_plain_forward_pass(depth, tmp_path):
    rng = np.random.default_rng(depth)
    weights, image = torch_weights(depth, rng), rng.random(SHAPE, np.float32)
    save_file(weights, tmp_path / "model.safetensors")
    module = nnx.eval_shape(lambda: Vgg(depth).build(SHAPE, 1, 0))
    imagenet_vgg(depth).load_into(module, tmp_path)
    features = nnx.jit(lambda body, images: body(images))(module.body, image[None])[0]
    assert features.max() > 0.5
    np.testing.assert_allclose(features, torch_features(depth, weights, image), atol=1e-4)


def test_the_exported_graph_agrees_with_jax_for_any_batch_and_frames():
    rng = np.random.default_rng(0)
    module = nnx.eval_shape(lambda: Vgg().build(SHAPE, 2, 0))
    module.head = Vgg.with_head(None, (512, 128), 2, 0.7, nnx.Rngs(0)).head
    module.head.logits.kernel[...] = rng.normal(0, 0.1, (128, 3))
    imagenet_vgg(16).assign(module, torch_weights(16, rng))
    module.eval()
    forward, frames = load_graph(export_graph(module, SHAPE)), rng.random((2, 3, *SHAPE), "f")
    expected = nnx.jit(lambda module, frames: module(frames))(module, frames)
    assert expected.shape == (2, 3, 3)
    np.testing.assert_allclose(forward(frames), expected, atol=1e-4)
    np.testing.assert_allclose(forward(frames[1:, 2:]), expected[1:, 2:], atol=1e-4)


def test_other_depths_are_refused():
    with pytest.raises(ValueError, match="16 or 19"):
        Vgg(11)
