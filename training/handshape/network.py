"""The cut-down MobileNetV2 that names a hand shape, and describes it in 160 values."""

from dataclasses import dataclass

import torch
from torch import nn

from signloop.edge.recognisers.handshape.crops import CROP_PX

FEATURES = 160
# MobileNetV2's own input, first layer and expansion, which the paper keeps.
PUBLISHED = {"size": 224, "width": 32, "expansion": 6}
# Each bottleneck's channels as a multiple of the width, and its stride. The paper's table was not available.
_BOTTLENECKS = ((1, 2), (1, 1), (2, 2), (2, 1), (2, 1), (3, 2), (3, 1), (3, 1), (4, 1))


@dataclass(frozen=True)
class ShapeNetworkShape:
    classes: int
    size: int = CROP_PX
    width: int = 16
    expansion: int = 3


def _convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        hidden = inputs * expansion
        expand = [*_convolution(inputs, hidden), nn.ReLU(inplace=True)] if expansion > 1 else []
        self.layers = nn.Sequential(
            *expand,
            *_convolution(hidden, hidden, 3, stride, groups=hidden),
            nn.ReLU(inplace=True),
            *_convolution(hidden, outputs),
        )
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + self.layers(maps) if self.is_residual else self.layers(maps)


class ShapeNetwork(nn.Module):
    """From (batch, 1, size, size), as `crop_input` gives it, to class scores."""

    def __init__(self, shape: ShapeNetworkShape) -> None:
        super().__init__()
        channels = shape.width
        layers = [*_convolution(1, channels, 3, 2), nn.ReLU(inplace=True)]
        for number, (multiple, stride) in enumerate(_BOTTLENECKS):
            # As in MobileNetV2, the first does not expand: its maps are the largest.
            layers.append(_Bottleneck(channels, multiple * shape.width, stride, shape.expansion if number else 1))
            channels = multiple * shape.width
        self.body = nn.Sequential(*layers, *_convolution(channels, FEATURES), nn.ReLU(inplace=True))
        self.dropout = nn.Dropout(0.1)
        # On pooled maps, the paper's last convolution is a dense layer.
        self.classify = nn.Linear(FEATURES, shape.classes)

    def features(self, crops: torch.Tensor) -> torch.Tensor:
        return self.body(crops).mean((2, 3))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return self.classify(self.dropout(self.features(crops)))
