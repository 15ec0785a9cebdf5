"""Run in timm's environment: the convolutional features of `images.npy`, into `features.npy`.

A VGG can have random weights, which are then saved in the same folder.
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import save_file

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name")
parser.add_argument("folder", type=Path)
parser.add_argument("--random", action="store_true")
options = parser.parse_args()

torch.manual_seed(0)
model = timm.create_model(options.name, pretrained=not options.random).eval()
mean, deviation = (np.float32(model.pretrained_cfg[key]) for key in ("mean", "std"))
images = (np.load(options.folder / "images.npy") - mean) / deviation
with torch.no_grad():
    if options.random:
        weights = dict(model.features.named_parameters(prefix="features"))
        for name, tensor in weights.items():
            if name.endswith("bias"):
                tensor.normal_(std=0.1)  # timm's zeros would hide a bias that was never loaded
        save_file(weights, options.folder / "model.safetensors")
    features = model.forward_features(torch.from_numpy(images).permute(0, 3, 1, 2))
np.save(options.folder / "features.npy", features.permute(0, 2, 3, 1).numpy())
