import jax
import numpy as np
import pytest
from flax import nnx
from scipy.ndimage import maximum_filter

from seapam import Training
from seapam.models.inference import export_graph, load_graph
from seapam.models.layers import Conv, ConvNorm, halved
from seapam.models.pretrained import set_conv_norm
from seapam.training.fitting import Fitter
from seapam_dolphin.paper.stem_layers import WaveStem
from seapam_dolphin.study import DOLPHIN


@pytest.mark.parametrize(
    ("body", "count"),
    [  # timm's, with its head for 1,000 classes
        ("mobilenet", 3_504_872),
        ("xception", 22_855_952),
        ("resnet", 25_557_032),
        ("resnext", 25_028_904),
        ("se-resnext", 27_559_896),
    ],
)
def test_each_network_has_the_published_size(body, count):
    module = DOLPHIN.recipe(f"paper-{body}").network.build((64, 76, 3), 1000, 0)
    assert sum(leaf.size for leaf in jax.tree.leaves(nnx.state(module, nnx.Param))) == count


@pytest.mark.parametrize(("kernel", "groups"), [(1, 1), (3, 1), (3, 2), (3, 6)])
@pytest.mark.parametrize("stride", [1, 2])
def test_the_convolutions_that_train_are_the_ones_that_run(kernel, groups, stride):
    conv = Conv(6, 6, nnx.Rngs(0), kernel, stride, groups)
    images = np.random.default_rng(0).normal(size=(2, 5, 8, 6)).astype(np.float32)
    in_training = jax.jit(lambda x: conv(x))(images)
    conv.eval()
    assert np.asarray(in_training) == pytest.approx(np.asarray(conv(images)), abs=1e-5)


def test_the_stem_makes_the_image_of_table_2_in_onnx_as_in_jax():
    class Frames(nnx.Module):
        def __init__(self):
            self.stem = WaveStem(nnx.Rngs(0))

        def __call__(self, frames):
            return self.stem(frames.reshape(-1, frames.shape[2]))

    module, clips = Frames(), np.random.default_rng(0).normal(size=(1, 2, 33_075)).astype("f4")
    module.eval()
    images = load_graph(export_graph(module, (33_075,)))(clips)
    assert images.shape == (2, 96, 33_075 // 75, 1)
    assert np.abs(images - nnx.jit(module)(clips)).max() < 1e-4


def test_the_exported_pooling_keeps_the_edges_as_pytorchs_does():
    images = -np.random.default_rng(0).random((1, 5, 8, 2), np.float32)
    expected = maximum_filter(images, (1, 3, 3, 1), mode="nearest")[:, ::2, ::2]
    pooling = nnx.Sequential(lambda frames: halved(frames.reshape(-1, 5, 8, 2)))
    assert load_graph(export_graph(pooling, (5, 8, 2)))(images[None]).tolist() == expected.tolist()


def test_a_waveform_network_starts_from_colour_weights_as_if_its_image_were_grey():
    rng, colour, grey = np.random.default_rng(0), *(ConvNorm(n, 4, nnx.Rngs(0), 3) for n in (3, 1))
    tensors = {f"bn.{n}": rng.random(4) for n in ("weight", "bias", "running_mean", "running_var")}
    tensors["conv.weight"] = rng.normal(size=(4, 3, 3, 3))
    for layer in (colour, grey):
        set_conv_norm(layer, tensors, "conv", "bn")
        layer.eval()
    image = rng.random((1, 5, 5, 1), np.float32)
    assert np.abs(grey(image) - colour(image.repeat(3, axis=-1))).max() < 1e-4


def test_sgd_starts_at_the_rate_with_momentum_and_anneals_it_along_a_cosine():
    module = nnx.Linear(1, 1, use_bias=False, kernel_init=nnx.initializers.zeros, rngs=nnx.Rngs(0))
    training = Training(1, 1, 0.01, "sgd", weight_decay=0)
    fitter, ones = Fitter(module, lambda outputs, _: outputs.sum(), training, 10), np.ones((1, 1))
    for _ in range(10):
        fitter.step(ones, ones)
    steps = np.arange(10)
    rates, speeds = 0.005 * (1 + np.cos(np.pi * steps / 10)), np.cumsum(0.9**steps)
    assert fitter.forward(ones) == pytest.approx(-rates @ speeds, rel=1e-5)
