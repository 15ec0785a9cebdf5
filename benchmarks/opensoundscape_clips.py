"""The peer's side of `real_labels.py`. Runs in an environment that has OpenSoundscape.

It fine-tunes an ImageNet ResNet-18 on folders of 2 s clips, with the library's own augmentation
and optimiser. The clock covers imports and training, but neither fetching weights nor scoring.
"""

import argparse
import json
import tempfile
import time
from math import ceil
from pathlib import Path

BATCH_SIZE, RATE_HZ, CLIP_S = 16, 2000, 2


def clip_table(folder: Path):
    import pandas as pd

    paths = sorted(folder.glob("*/*.wav"))
    rows = [(str(path), 0.0, float(CLIP_S), int(path.parent.name == "upcall")) for path in paths]
    columns = ["file", "start_time", "end_time", "upcall"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("learned", "tested", "record"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--epochs", type=int, required=True)
    options = parser.parse_args()

    from huggingface_hub import hf_hub_download

    weights = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    started = time.perf_counter()
    import torch
    from opensoundscape import CNN
    from opensoundscape.ml.cnn_architectures import change_conv2d_channels, resnet18
    from safetensors.torch import load_file
    from sklearn.metrics import roc_auc_score

    torch.manual_seed(0)
    network = resnet18(num_classes=1, weights=None)
    body = {name: each for name, each in load_file(weights).items() if not name.startswith("fc.")}
    network.load_state_dict(body, strict=False)
    network.conv1 = change_conv2d_channels(network.conv1, num_channels=1)
    model = CNN(network, ["upcall"], sample_duration=CLIP_S, sample_rate=RATE_HZ)
    model.preprocessor.pipeline.to_spec.set(window_samples=256, overlap_samples=192)
    model.preprocessor.pipeline.bandpass.set(min_f=40, max_f=450)
    learned, tested = clip_table(options.learned), clip_table(options.tested)
    steps = options.epochs * ceil(len(learned) / BATCH_SIZE)
    model.lr_scheduler_params["kwargs"]["max_steps"] = steps
    with tempfile.TemporaryDirectory() as folder:
        settings = {"batch_size": BATCH_SIZE, "progress_bar": False}
        model.train(
            learned,
            learned[:2],
            steps=steps,
            save_path=folder,
            validation_interval=steps + 1,
            reload_best_at_end=False,
            **settings,
        )
    seconds = time.perf_counter() - started
    auc = roc_auc_score(tested["upcall"], model.predict(tested, **settings)["upcall"])
    options.record.write_text(json.dumps({"auc": auc, "seconds": seconds}))


if __name__ == "__main__":
    main()
