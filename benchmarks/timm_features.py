"""Run in timm's environment: the convolutional features of `images.npy`, into `features.npy`.

Random weights are saved in the same folder.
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
parser.add_argument("--raw", action="store_true", help="the images need no scaling")
options = parser.parse_args()

torch.manual_seed(0)
images = np.load(options.folder / "images.npy")
model = timm.create_model(options.name, not options.random, in_chans=images.shape[-1]).eval()
mean, deviation = (np.float32(model.pretrained_cfg[key]) for key in ("mean", "std"))
if not options.raw:
    images = (images - mean) / deviation
inputs = torch.from_numpy(images).permute(0, 3, 1, 2)
with torch.no_grad():
    if options.random:
        # timm's zeros and ones would hide a tensor that was never loaded.
        weights = {k: v for k, v in model.state_dict().items() if not k.startswith("pre_logits")}
        for name, tensor in weights.items():
            if name.endswith("bias"):
                tensor.normal_(std=0.1)
            elif name.endswith("weight") and tensor.ndim == 1:
                tensor.uniform_(0.2, 0.8)
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.train().momentum = 1  # its statistics become those of the next batch
        model.forward_features(torch.cat([inputs, torch.randn(12, *inputs.shape[1:])]))
        model.eval()
        save_file(weights, options.folder / "model.safetensors")
    features = model.forward_features(inputs)
np.save(options.folder / "features.npy", features.permute(0, 2, 3, 1).numpy())
