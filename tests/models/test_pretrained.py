import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import huggingface_hub
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from safetensors.numpy import save, save_file

from seapam import PamError
from seapam.models.pretrained import set_batch_norm, set_conv, set_linear
from seapam.tools.networks import Pretrained

WEIGHTS = {"fc.weight": np.float32([[1, 2, 3], [4, 5, 6]]), "fc.bias": np.float32([10, 20])}
PRETRAINED = Pretrained("lab/tiny", partial(set_linear, name="fc"))


def loads(source=None):
    layer = nnx.Linear(3, 2, kernel_init=nnx.initializers.zeros, rngs=nnx.Rngs(0))
    PRETRAINED.load_into(layer, source)
    return layer(np.float32([1, 0, -2])).tolist() == [5, 12]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The real client, with an empty cache, before a local server that has one model."""
    state, content = SimpleNamespace(status=200), save(WEIGHTS)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            known = self.path == "/lab/tiny/resolve/main/model.safetensors"
            self.send_response(state.status if known else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", "1")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        download = partial(
            huggingface_hub.hf_hub_download, endpoint=endpoint, cache_dir=tmp_path, token=False
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        state.offline = partial(monkeypatch.setattr, huggingface_hub.constants, "HF_HUB_OFFLINE")
        state.offline(False)
        yield state
        server.shutdown()


def test_weights_load_by_name_and_then_offline(hub):
    assert loads()
    hub.offline(True)
    assert loads("lab/tiny")


def test_a_failed_download_names_its_cause_and_the_way_round(hub):
    hub.status = 403
    with pytest.raises(PamError, match=r"refused with HTTP status 403.*give its folder"):
        loads()
    with pytest.raises(PamError, match="no such model"):
        loads("lab/typo")
    hub.offline(True)
    with pytest.raises(PamError, match="cannot be reached"):
        loads()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, jnp.bfloat16])
def test_weights_load_from_a_file_or_its_folder_in_any_precision(tmp_path, dtype):
    save_file({k: v.astype(dtype) for k, v in WEIGHTS.items()}, tmp_path / "model.safetensors")
    assert loads(tmp_path / "model.safetensors")
    assert loads(str(tmp_path))


def test_weights_may_be_split_over_files(tmp_path):
    for name, tensor in WEIGHTS.items():
        save_file({name: tensor}, tmp_path / f"{name}.safetensors")
    assert loads(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("pytorch_model.bin", b"a pickle", "never read"),
        ("model.safetensors", save(WEIGHTS)[:-4], "cannot be read"),
        ("model.safetensors", save({"fc.weight": WEIGHTS["fc.weight"]}), "no tensor fc.bias"),
        ("model.safetensors", save({"fc.weight": np.ones((3, 2))}), r"\(3, 2\), not \(2, 3\)"),
    ],
    ids=["pickle", "cut", "missing tensor", "wrong shape"],
)
def test_unusable_weights_are_refused_with_their_cause(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    for source in (tmp_path, tmp_path / name):
        with pytest.raises(PamError, match=words):
            loads(source)


def test_a_missing_path_is_not_taken_for_a_name(hub, tmp_path):
    for source in (tmp_path / "absent", "absent", "weights/absent.safetensors"):
        with pytest.raises(PamError, match="does not exist"):
            loads(source)


def test_a_depthwise_convolution_and_batch_norm_compute_what_pytorch_defines():
    rng = np.random.default_rng(0)
    kernel, image = rng.random((4, 1, 2, 3), "f"), rng.random((4, 2, 3), "f")
    parts = ["weight", "bias", "running_mean", "running_var"]
    scale, shift, mean, variance = values = 0.5 + rng.random((4, 4), "f")
    tensors = {"conv.weight": kernel} | {f"bn.{k}": v for k, v in zip(parts, values, strict=True)}
    options = {"use_bias": False, "kernel_init": nnx.initializers.zeros, "rngs": nnx.Rngs(0)}
    conv = nnx.Conv(4, 4, (2, 3), padding="VALID", feature_group_count=4, **options)
    norm = nnx.BatchNorm(4, use_running_average=True, rngs=nnx.Rngs(0))
    set_conv(conv, tensors, "conv")
    set_batch_norm(norm, tensors, "bn")
    expected = ((kernel[:, 0] * image).sum((1, 2)) - mean) / (
        variance + 1e-5
    ) ** 0.5 * scale + shift
    np.testing.assert_allclose(norm(conv(image.transpose(1, 2, 0)))[0, 0], expected, rtol=1e-5)
