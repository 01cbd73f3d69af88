"""The two published methods' networks. Both take one grey channel, last."""

import torch
from torch import nn

from signloop.edge.perception.engines.ss_roi import CROP_PX
from signloop.training.layers import convolution

# The paper gives the channels and the number of layers, but not how many stand between two poolings.
_BLOCKS = ((1, 2), (2, 2), (4, 4), (8, 4))
PUBLISHED_WIDTHS = {"skin-cnn": 64, "ss-roi": 6}


class _Classifier(nn.Module):
    body: nn.Module
    classify: nn.Linear

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.classify(self.body(images.permute(0, 3, 1, 2)))


class SkinCnn(_Classifier):
    """Twelve 3x3 convolutions, four poolings, and a dense layer of 256."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 1
        for multiple, count in _BLOCKS:
            for _ in range(count):
                layers.append(convolution(channels, channels := multiple * width))
            layers.append(nn.MaxPool2d(2))
        self.body = nn.Sequential(*layers, *_dense(channels, 4, 256), nn.Dropout(0.3))
        self.classify = nn.Linear(256, classes)


class LeNet(_Classifier):
    """LeNet-5, with poolings of stride 1. Its batch norms only speed up training: export folds them away."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in ((1, width), (width, wider := 8 * width // 3)):
            layers += [
                nn.Conv2d(inputs, outputs, 5, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
                nn.MaxPool2d(2, 1),
            ]
        self.body = nn.Sequential(
            *layers, *_dense(wider, CROP_PX - 10, 120), nn.Dropout(0.1), nn.Linear(120, 84), nn.ReLU()
        )
        self.classify = nn.Linear(84, classes)


def _dense(channels: int, side: int, outputs: int) -> list[nn.Module]:
    return [nn.Flatten(), nn.Linear(channels * side**2, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU()]


NETWORKS = {"skin-cnn": SkinCnn, "ss-roi": LeNet}
