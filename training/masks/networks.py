"""The improved Mask R-CNN's four networks. Images and RoI features come with their channels last."""

import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines.pyramid import BOX_CELLS, GAIN, MASK_CELLS, RPN_VALUES, STRIDES
from signloop.training.layers import convolution
from signloop.training.masks.backbones import SLIM, TUNED, ResNet, Slim, Tuned

RPN_DROPOUT, ROI_DROPOUT = 0.7, 0.5
# How much each level of the tuned backbone counts at first. The one at stride 8 tells most.
_LATERAL_GAINS = (0.7, 1.0, 0.5, 0.15)


class _BottomUp(nn.Module):
    """The paper's first change: a path back up the pyramid, whose maps are then fused from the top down."""

    def __init__(self, width: int) -> None:
        super().__init__()
        steps = range(len(STRIDES) - 1)
        self.halve = nn.ModuleList(convolution(width, width, 2) for _ in steps)
        self.lateral = nn.ModuleList(convolution(width, width, kernel=1) for _ in steps)
        self.smooth = nn.ModuleList(convolution(width, width) for _ in steps)
        self.fuse = nn.ModuleList(convolution(width, width) for _ in steps)

    def forward(self, levels: list[torch.Tensor]) -> list[torch.Tensor]:
        rising = levels[:1]
        for level, halve, lateral, smooth in zip(levels[1:], self.halve, self.lateral, self.smooth, strict=True):
            rising.append(smooth(halve(rising[-1]) + lateral(level)))
        fused = rising[-1:]
        for level, fuse in zip(rising[-2::-1], self.fuse, strict=True):
            fused.insert(0, fuse(level + functional.interpolate(fused[0], scale_factor=2.0)))
        return fused


class Backbone(nn.Module):
    """With the feature pyramid and the RPN."""

    def __init__(self, depth: int, width: int, bottom_up: int) -> None:
        super().__init__()
        self.body: Tuned | Slim | ResNet = Tuned() if depth == TUNED else Slim() if depth == SLIM else ResNet(depth)
        self.lateral = nn.ModuleList(convolution(inputs, width, kernel=1)[:2] for inputs in self.body.channels)
        self.smooth = nn.ModuleList(convolution(width, width) for _ in STRIDES)
        self.bottom_up = _BottomUp(width) if bottom_up else nn.Identity()
        self.dropout, last = nn.Dropout(0), nn.Conv2d(width, RPN_VALUES, 1)
        self.rpn = nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), self.dropout, last)
        assert last.bias is not None
        last.bias.data[::5] = -4
        if depth == TUNED:
            self._pass_features_on()

    def _pass_features_on(self) -> None:
        """Start the pyramid near the identity, so that the heads see the tuned features from the first update."""
        for part in (self.lateral[1:3], self.smooth, self.bottom_up):
            for layer in part.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.weight.data = 0.3 * layer.weight.data + nn.init.dirac_(torch.empty_like(layer.weight))
                elif isinstance(layer, nn.BatchNorm2d):
                    nn.init.constant_(layer.bias, 0.7)
        for level, gain in enumerate(_LATERAL_GAINS):
            nn.init.constant_(self.lateral.get_parameter(f"{level}.1.weight"), gain)

    def parts(self, images: torch.Tensor) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """Each level's features and the RPN's values, with their channels last."""
        merged: list[torch.Tensor] = []
        for maps, lateral in zip(self.body(images.permute(0, 3, 1, 2))[::-1], self.lateral[::-1], strict=True):
            linked = lateral(maps)
            merged.insert(0, linked + functional.interpolate(merged[0], scale_factor=2.0) if merged else linked)
        levels = self.bottom_up([smooth(maps) for smooth, maps in zip(self.smooth, merged, strict=True)])
        return [maps.permute(0, 2, 3, 1) for maps in levels], [self.rpn(maps).permute(0, 2, 3, 1) for maps in levels]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        levels, said = self.parts(images)
        return torch.cat([torch.cat(pair, dim=3).flatten(1, 2) for pair in zip(levels, said, strict=True)], dim=1)


class BoxHead(nn.Module):
    """Only the `light` one has batch norms, without which large steps leave its ReLUs dead."""

    def __init__(self, width: int, labels: int, light: int = 0) -> None:
        super().__init__()
        self.dropout, halved, hidden = nn.Dropout(0), width if light else 2 * width, 4 * width
        self.layers = nn.Sequential()
        for layer in (
            nn.Conv2d(width, 2 * width, 3, padding=1),
            nn.Conv2d(2 * width, halved, 3, 2, 1),
            nn.Conv2d(halved, hidden, BOX_CELLS // 2),
        ):
            nn.init.kaiming_normal_(layer.weight)
            self.layers.extend([layer, *[nn.BatchNorm2d(layer.out_channels)] * light, nn.ReLU()])
        self.layers.append(nn.Flatten())
        self.say, self.classify = nn.Linear(hidden, 5), nn.Linear(hidden, labels)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = self.layers(self.dropout(features).permute(0, 3, 1, 2))
        return torch.cat([self.say(hidden), self.classify(hidden)], dim=1)


class _PerClass(nn.Module):
    """An output for each label, as a change to a shared one. A new label then starts from what all have in common."""

    def __init__(self, inputs: int, labels: int) -> None:
        super().__init__()
        self.shared, self.classify = nn.Linear(inputs, 1), nn.Linear(inputs, labels)
        # Not zeros, which an optimiser that moves each weight by a share of its size would never leave.
        for values in self.classify.parameters():
            nn.init.normal_(values, std=0.005)

    def per_class(self, hidden: torch.Tensor) -> torch.Tensor:
        weight, bias = self.shared.weight + self.classify.weight, self.shared.bias + self.classify.bias
        return functional.linear(hidden, weight, bias)


class MaskHead(_PerClass):
    """Four scores for each cell and label. `deconvolve` is 2x2, and `unfolded` puts its output in order.

    With `pixels`, so many channels of the image follow the features. They place an edge more finely than a cell.
    """

    def __init__(self, width: int, labels: int, pixels: int = 0) -> None:
        super().__init__(width // 2, labels)
        self.layers = nn.Sequential(convolution(width + pixels, width), *(convolution(width, width) for _ in range(3)))
        self.deconvolve = nn.Conv2d(width, 4 * (width // 2), 1)
        self.shortcut = nn.Conv2d(width + pixels, 4 * (width // 2), 1) if pixels else None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        maps = features.permute(0, 3, 1, 2)
        fine = self.deconvolve(self.layers(maps))
        fine = (fine if self.shortcut is None else fine + self.shortcut(maps)).relu()
        return self.per_class(fine.permute(0, 2, 3, 1).reshape(len(features), 4 * MASK_CELLS**2, -1))


class MaskIouHead(_PerClass):
    """The paper's third change. It takes RoI features and the pooled mask. At width 256 its dense layers have 1024."""

    def __init__(self, width: int, labels: int, light: int = 0) -> None:
        half, halved, hidden = width // 2, width // (8 if light else 4), width * (1 if light else 4)
        super().__init__(hidden, labels)
        self.layers = nn.Sequential(
            *(convolution(width + 1, half), convolution(half, half), convolution(half, half)),
            *(convolution(half, halved, 2), nn.Conv2d(halved, hidden, MASK_CELLS // 2), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(hidden, hidden), nn.ReLU()),
        )
        nn.init.constant_(self.shared.bias, 0.7 * GAIN)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.per_class(self.layers(features.permute(0, 3, 1, 2)))
