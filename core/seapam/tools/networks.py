"""For recipes: networks that studies share, their layers, and weights to start from."""

from seapam.models.call_finder import conv_layer
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.imagenet_networks import MobileNet, Vgg, imagenet_mobilenet, imagenet_vgg
from seapam.models.pretrained import Pretrained, shipped_weights
from seapam.models.window_classifier import Estimator, WindowClassifier, max_pooled

__all__ = [
    "ClipClassifier",
    "Estimator",
    "MobileNet",
    "Pretrained",
    "Vgg",
    "WindowClassifier",
    "conv_layer",
    "imagenet_mobilenet",
    "imagenet_vgg",
    "max_pooled",
    "shipped_weights",
]
