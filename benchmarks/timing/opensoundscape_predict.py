"""OpenSoundscape's side of the benchmark. It runs in that peer's environment.

Without a batch size, it tries several settings and prints the fastest.
"""

import argparse
import json
import time
from pathlib import Path

import torch
from opensoundscape import CNN
from opensoundscape.ml.cnn_architectures import resnet18

_SETTINGS = [(8, 0), (2, 0), (32, 0), (16, 1), (32, 2)]  # batch size, loader processes


class SameLayers(torch.nn.Module):
    """The convolutions of one of pam's networks, as `peers.py` lists them."""

    def __init__(self, layers: list[dict[str, list[int]]]) -> None:
        super().__init__()
        convolutions = [torch.nn.Conv2d(*spec.pop("channels"), **spec) for spec in layers]
        self.layers, self.head = torch.nn.ModuleList(convolutions[:-1]), convolutions[-1]
        self.classifier_layer = "head"

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = images.transpose(2, 3)  # time first, as in pam
        for layer in self.layers:
            y = layer(x).relu()
            x = x + y if y.shape[1:] == x.shape[1:] and y.shape[3] == 1 else y
        return self.head(x)[:, :1].amax((2, 3))


def build(window_s: float, like: Path | None) -> CNN:
    """Untrained weights take as long as trained ones, and need no download."""
    if not like:
        network = resnet18(num_classes=1, weights=None, num_channels=1)
        return CNN(network, ["call"], sample_duration=window_s, sample_rate=32_000)
    ours = json.loads(like.read_text())
    model = CNN(
        SameLayers(ours["layers"]), ["call"], sample_duration=window_s, sample_rate=ours["rate_hz"]
    )
    pipeline = model.preprocessor.pipeline
    pipeline.to_spec.set(window_samples=ours["window"], hop_samples=ours["hop"])
    top_hz = ours["low_hz"] + (ours["bins"] - 1) * ours["rate_hz"] / ours["window"]
    pipeline.bandpass.set(min_f=ours["low_hz"], max_f=top_hz)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio")
    parser.add_argument("--window-s", type=float, required=True)
    parser.add_argument("--like", type=Path, help="default: ResNet-18")
    parser.add_argument("--setting", type=int, nargs=2, metavar=("BATCH", "LOADERS"))
    parser.add_argument("--scores", type=Path)
    options = parser.parse_args()
    model = build(options.window_s, options.like)

    def predict(setting: tuple[int, int]) -> float:
        start_s = time.perf_counter()
        scores = model.predict([options.audio], batch_size=setting[0], num_workers=setting[1])
        if options.scores:
            scores.dropna().to_csv(options.scores)
        return time.perf_counter() - start_s

    if options.setting:
        predict(options.setting)
    else:
        predict(_SETTINGS[0])  # its first call fills caches
        print("fastest:", *min(_SETTINGS, key=predict))


if __name__ == "__main__":
    main()
