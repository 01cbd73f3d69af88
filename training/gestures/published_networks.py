"""The two published methods' networks. Images come with their channels last. A `stride` of 1 is the papers'."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from signloop.training.layers import convolution

# The paper gives the channels and the number of layers, but not how many stand between two poolings.
_BLOCKS = ((1, 2), (2, 2), (4, 4), (8, 4))
WIDTHS, PUBLISHED_WIDTHS = {"skin-cnn": 8, "ss-roi": 16}, {"skin-cnn": 64, "ss-roi": 6}


class _Classifier(nn.Module):
    body: nn.Module
    classify: nn.Linear
    # The pretrained weights, which are for the default width.
    first_weights: Path

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.classify(self.body(images.permute(0, 3, 1, 2)))


class SkinCnn(_Classifier):
    """Twelve 3x3 convolutions, four poolings, and a dense layer of 256. `stride` is the first convolution's."""

    first_weights = Path(__file__).with_name("first_skin_cnn.npz")

    def __init__(self, classes: int, width: int, channels: int = 1, stride: int = 1) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for multiple, count in _BLOCKS:
            for _ in range(count):
                layers.append(convolution(channels, channels := multiple * width, 1 if layers else stride))
            layers.append(nn.MaxPool2d(2))
        self.body = nn.Sequential(*layers, *_dense(channels, 4 // stride, 256), nn.Dropout(0.3))
        self.classify = nn.Linear(256, classes)


class LeNet(_Classifier):
    """LeNet-5, with batch norms that speed up training. `stride` is the poolings': 1 takes 28x28, and 2 takes 40x40."""

    first_weights = Path(__file__).with_name("first_lenet.npz")

    def __init__(self, classes: int, width: int, stride: int = 1) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        wider = 8 * width // 3 if stride == 1 else 3 * width
        for inputs, outputs in ((1, width), (width, wider)):
            normed, pool = (nn.BatchNorm2d(outputs), nn.ReLU()), nn.MaxPool2d(2, stride)
            # Pooling first leaves the norm a quarter of the work.
            layers += [
                nn.Conv2d(inputs, outputs, 5, bias=False),
                *((*normed, pool) if stride == 1 else (pool, *normed)),
            ]
        if stride == 1:
            layers += _dense(wider, 18, 120)
        else:
            # The third layer is tried at nine places, so the hand need not lie in the very middle.
            layers += [nn.Conv2d(wider, 120, 5, bias=False), nn.MaxPool2d(3), nn.BatchNorm2d(120)]
            layers += [nn.ReLU(), nn.Flatten()]
        self.body = nn.Sequential(*layers, nn.Dropout(0.1), nn.Linear(120, 84), nn.ReLU())
        self.classify = nn.Linear(84, classes)


def save_first_weights(network: LeNet | SkinCnn) -> None:
    """All but its last layer. Each row of a matrix is stored in 8 bits, with its own step."""
    arrays = {}
    for name, tensor in network.body.state_dict().items():
        values = tensor.numpy()
        step = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True) / 127 if values.ndim > 1 else None
        arrays[name] = values if step is None else (values / step).round().astype(np.int8)
        arrays[f"{name}.step"] = np.ones((), values.dtype) if step is None else step
    np.savez_compressed(network.first_weights, **arrays)


def load_first_weights(network: LeNet | SkinCnn) -> None:
    with np.load(network.first_weights) as stored:
        names = network.body.state_dict()
        network.body.load_state_dict({name: torch.tensor(stored[name] * stored[f"{name}.step"]) for name in names})


def _dense(channels: int, side: int, outputs: int) -> list[nn.Module]:
    return [nn.Flatten(), nn.Linear(channels * side**2, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU()]


NETWORKS = {"skin-cnn": SkinCnn, "ss-roi": LeNet}
