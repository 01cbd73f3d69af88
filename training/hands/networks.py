"""The detector, the landmarker and the refiner. Each has the trunk of MediaPipe's lite landmark model."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines.tuned_format import CELL_VALUES, FEATURES, FINE_VALUES, HAND_VALUES
from signloop.kernels.depthwise import depthwise, depthwise_gradients

# Each block's inner and outer channels, kernel and stride, in the stages that end at strides 8, 16 and 32.
_STAGES = (
    ((64, 16, 3, 2), (96, 16, 3, 1), (96, 24, 5, 2), (144, 24, 5, 1)),
    ((144, 48, 3, 2), (288, 48, 3, 1), (288, 48, 3, 1), (288, 64, 5, 1), (384, 64, 5, 1), (384, 64, 5, 1)),
    ((384, 112, 5, 2), (672, 112, 5, 1), (672, 112, 5, 1), (672, 112, 5, 1)),
)
TOP = 672


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: torch.Tensor, kernels: torch.Tensor, bias: torch.Tensor, stride: int) -> Any:
        arrays = [one.detach().contiguous().numpy() for one in (maps, kernels, bias)]
        context.steps = (stride, (len(kernels) - stride) // 2)
        out = depthwise(*arrays, *context.steps)
        context.arrays = (*arrays[:2], out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(context: Any, of_out: torch.Tensor) -> Any:  # type: ignore[override, unused-ignore]
        gradients = depthwise_gradients(*context.arrays, of_out.contiguous().numpy(), *context.steps)
        del context.arrays
        return *map(torch.from_numpy, gradients), None


class Conv(nn.Conv2d):
    """With TFLite's padding, which puts an odd row below and to the right."""

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        more = self.kernel_size[0] - self.stride[0]
        if self.training and self.kernel_size == (1, 1):
            return functional.linear(maps.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)
        if more % 2:
            maps, more = functional.pad(maps, (more // 2, more - more // 2) * 2), 0
        return functional.conv2d(maps, self.weight, self.bias, self.stride, more // 2, groups=self.groups)


class Expansion(nn.Module):
    """The wide half of an inverted residual block."""

    def __init__(self, widen: Conv, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.widen, inner = widen, widen.out_channels
        self.depthwise = Conv(inner, inner, kernel, stride, groups=inner)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        wide, conv = self.widen(maps), self.depthwise
        if not (self.training and maps.is_cpu):
            return functional.relu6(conv(functional.relu6(wide)))
        kernels = conv.weight[:, 0].permute(1, 2, 0)
        out = _Depthwise.apply(wide.permute(0, 2, 3, 1), kernels, conv.bias, conv.stride[0])  # type: ignore[no-untyped-call, unused-ignore]
        return out.permute(0, 3, 1, 2)


class Block(nn.Module):
    """Only its narrow output has a batch norm, where that costs little."""

    def __init__(self, widen: Conv, outer: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.expansion, self.narrow = Expansion(widen, kernel, stride), Conv(widen.out_channels, outer, 1)
        self.norm = nn.BatchNorm2d(outer, momentum=0.03)
        self._has_shortcut, self._stride = widen.in_channels == outer, stride

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        out = self.norm(self.narrow(self.expansion(maps)))
        if not self._has_shortcut:
            return out
        return out + (maps if self._stride == 1 else functional.max_pool2d(maps, self._stride))


class Trunk(nn.Module):
    """From images (N, H, W, 3) to maps at strides 8, 16 and 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.stages, channels = Block(Conv(3, 24, 3, 2), 16, 3), nn.ModuleList(), 16
        for stage in _STAGES:
            self.stages.append(blocks := nn.Sequential())
            for inner, outer, kernel, stride in stage:
                blocks.append(Block(Conv(channels, inner, 1), outer, kernel, stride))
                channels = outer
        self.top = Expansion(Conv(channels, TOP, 1), 3)

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        maps = [self.stem(images.permute(0, 3, 1, 2))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return [*maps[1:3], self.top(maps[3])]

    def freeze_first_layers(self) -> None:
        """Those at stride 2 take a fifth of the training time, and have little left to learn after one stage."""
        self.stem.requires_grad_(False)
        self.get_submodule("stages.0.0").requires_grad_(False)

    def freeze_fine_layers(self) -> None:
        """All up to stride 8, which would take half of the training time."""
        self.stem.requires_grad_(False)
        self.stages[0].requires_grad_(False)


class FoldedTrunk(Trunk):
    """For MediaPipe's weights, whose batch norms are folded into them. Ours must then not follow the batches."""

    def train(self, mode: bool = True) -> "FoldedTrunk":
        for module in self.modules():
            module.training = mode and not isinstance(module, nn.BatchNorm2d)
        return self


class Pyramid(nn.Module):
    """From the trunk's maps to so many values for each cell at stride 8, with the channels last."""

    def __init__(self, values: int, top: int = TOP) -> None:
        super().__init__()
        self.sides = nn.ModuleList(
            nn.Sequential(Conv(channels, width, 1), nn.BatchNorm2d(width, momentum=0.03))
            for channels, width in ((24, 40), (64, 64), (top, 64))
        )
        self.middle = Block(Conv(64, 192, 1), 40, 5)
        self.fine, self.out = Expansion(Conv(40, 96, 1), 5), Conv(96, values, 1)

    def features(self, maps: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """At strides 32, 16 and 8."""
        fine, middle, coarse = (side(one) for side, one in zip(self.sides, maps, strict=True))
        middle = self.middle(middle + functional.interpolate(coarse, scale_factor=2.0, mode="bilinear"))
        return coarse, middle, self.fine(fine + functional.interpolate(middle, scale_factor=2.0, mode="bilinear"))

    def forward(self, maps: list[torch.Tensor]) -> torch.Tensor:
        return self.out(self.features(maps)[-1]).permute(0, 2, 3, 1)


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.pyramid = Trunk(), Pyramid(CELL_VALUES)
        assert self.pyramid.out.bias is not None
        # Few cells hold a hand, and most hands are about four cells wide.
        self.pyramid.out.bias.data[:5] = torch.tensor([-4.0, 0, 0, 1.4, 1.4])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.pyramid(self.trunk(images))


class Landmarker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.pyramid = Trunk(), Pyramid(21)
        self.values = nn.Linear(TOP, sum(HAND_VALUES[1:-1]))
        self.features = nn.Sequential(nn.Linear(TOP, FEATURES), nn.BatchNorm1d(FEATURES, momentum=0.03, affine=False))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        maps = self.trunk(crops)
        pooled = maps[-1].mean((2, 3))
        return torch.cat([self.pyramid(maps).flatten(1), self.values(pooled), self.features(pooled)], 1)


class Refiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.values = FoldedTrunk(), nn.Linear(TOP, sum(FINE_VALUES))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return self.values(self.trunk(crops)[-1].mean((2, 3)))
