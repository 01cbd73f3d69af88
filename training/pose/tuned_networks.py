"""The locator and the cascade on the trunks of the tuned hand networks. Images come with their channels last."""

from collections.abc import Sequence

import torch
from torch import nn

from signloop.edge.perception.engines.cascade import GAIN
from signloop.edge.perception.engines.tuned_cascade import LOCATOR_VALUES, TunedCascadeEngine
from signloop.training.hands.networks import Block, Conv, Expansion, Pyramid, Trunk
from signloop.training.layers import convolution
from signloop.training.pose.networks import STAGES, Outputs

# The tuned trunks have 144 to 384 inner channels at stride 16, and 384 to 672 at stride 32.
_LOCATOR_CHANNELS, _LOCATOR_TOP = ((144, 192, 192, 192, 256, 256), (256, 144, 144, 144)), 160
_CASCADE_CHANNELS, _CASCADE_TOP = ((144, 288, 288, 288, 384, 384), (384, 320, 320, 320)), 448
_FEATURES, _STAGE_CHANNELS, _HIDDEN, _LOOKS = 128, 40, 192, 64
# The landmarks that the 3-D stage reads run from minus this to this across the crop.
REACH = 3.0


def _slim_trunk(channels: Sequence[Sequence[int]], top: int) -> Trunk:
    """With so many inner channels in each block at strides 16 and 32, and in the last layer."""
    trunk = Trunk()
    for stage, counts in zip(trunk.stages[1:], channels, strict=True):
        for block, count in zip(stage.children(), counts, strict=True):
            assert isinstance(block, Block)
            inputs, depthwise = block.expansion.widen.in_channels, block.expansion.depthwise
            block.expansion = Expansion(Conv(inputs, count, 1), depthwise.kernel_size[0], depthwise.stride[0])
            block.narrow = Conv(count, block.narrow.out_channels, 1)
    trunk.top = Expansion(Conv(trunk.top.widen.in_channels, top, 1), 3)
    return trunk


class _SlimPyramid(Pyramid):
    def __init__(self, values: int, top: int) -> None:
        super().__init__(values)
        self.get_submodule("sides.2").add_module("0", Conv(top, self.middle.expansion.widen.in_channels, 1))


class TunedLocator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = _slim_trunk(_LOCATOR_CHANNELS, _LOCATOR_TOP)
        self.pyramid = _SlimPyramid(LOCATOR_VALUES, _LOCATOR_TOP)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.pyramid(self.trunk(images))


class _Features(_SlimPyramid):
    """The pyramid without its last layer, and with the paper's number of channels."""

    def __init__(self) -> None:
        super().__init__(1, _CASCADE_TOP)
        self.fine = Expansion(Conv(self.fine.widen.in_channels, _FEATURES, 1), 5)
        self.add_module("out", nn.Identity())


def _later_stage(inputs: int) -> nn.Sequential:
    """Without its batch norms, all its units die while the first stage settles, and INT8 has no range for them."""
    depthwise = nn.Conv2d(_STAGE_CHANNELS, _STAGE_CHANNELS, 5, padding=2, groups=_STAGE_CHANNELS, bias=False)
    around = nn.Sequential(*convolution(inputs, _STAGE_CHANNELS, kernel=1), depthwise)
    return nn.Sequential(around.extend([nn.BatchNorm2d(_STAGE_CHANNELS), nn.ReLU()]), Conv(_STAGE_CHANNELS, 21, 1))


class Lifter(nn.Module):
    """The 3-D stage: from landmarks in the crop to the rotation's first two columns and the canonical coordinates."""

    def __init__(self) -> None:
        super().__init__()
        self.points = nn.Linear(42, _HIDDEN)
        self.layers = nn.ModuleList(nn.Linear(_HIDDEN, _HIDDEN) for _ in range(2))
        self.rotation, self.canonical = (
            nn.Sequential(nn.Linear(_HIDDEN, hidden), nn.ReLU(), nn.Linear(hidden, values))
            for hidden, values in ((48, 6), (96, 63))
        )

    def forward(self, points: torch.Tensor, seen: torch.Tensor | None = None) -> torch.Tensor:
        """`seen` is what the image adds, such as the shading that shows which finger is nearer."""
        hidden = self.points(points).relu()
        hidden = hidden if seen is None else hidden + seen
        for layer in self.layers:
            hidden = hidden + layer(hidden).relu()
        return GAIN * torch.cat([self.rotation(hidden), self.canonical(hidden)], dim=1)


class TunedCascade(nn.Module):
    """128 features, a mask, five stages of heat maps, and two branches for the 3-D pose."""

    places: torch.Tensor

    def __init__(self, mask: int = 1) -> None:
        super().__init__()
        self.trunk, self.features = _slim_trunk(_CASCADE_CHANNELS, _CASCADE_TOP), _Features()
        self.mask = Conv(_FEATURES, 2, 1) if mask else None
        inputs = _FEATURES + 2 * mask
        self.first_stage = Conv(inputs, 21, 1)
        self.stages = nn.ModuleList(_later_stage(inputs + 21) for _ in range(STAGES - 1))
        self.scores, self.looks = nn.Linear(_CASCADE_TOP, 2), nn.Linear(_CASCADE_TOP, _LOOKS)
        self.to_lifter, self.lifter = nn.Linear(2 * _LOOKS, _HIDDEN), Lifter()
        cells = TunedCascadeEngine.map_cells
        steps = REACH * ((2 * torch.arange(cells) + 1) / cells - 1)
        self.register_buffer("places", torch.stack([steps.repeat(cells), steps.repeat_interleave(cells)]), False)

    def parts(self, crops: torch.Tensor, lift_apart: bool = False) -> Outputs:
        return self.after_trunk(self.trunk(crops), lift_apart)

    def after_trunk(self, maps: list[torch.Tensor], lift_apart: bool = False) -> Outputs:
        """With `lift_apart`, the 3-D stage teaches the layers before it nothing."""
        seen, pooled = self.features(maps).permute(0, 3, 1, 2), maps[-1].mean((2, 3))
        mask = None if self.mask is None else self.mask(seen)
        seen = seen if mask is None else torch.cat([seen, mask.sigmoid()], dim=1)
        heat = [self.first_stage(seen)]
        for stage in self.stages:
            heat.append(heat[-1] + stage(torch.cat([seen, heat[-1].sigmoid()], dim=1)))
        scores = self.scores(pooled)
        last, pooled = (heat[-1].detach(), pooled.detach()) if lift_apart else (heat[-1], pooled)
        points = nn.functional.linear(last.flatten(2).softmax(-1), self.places).flatten(1)
        # The pose is always a right hand's, so a sign of depth means the opposite on a left one.
        looks, side = self.looks(pooled), scores[:, 1:].detach().tanh()
        pose = self.lifter(points, self.to_lifter(torch.cat([looks, looks * side], dim=1)))
        return Outputs(mask, heat, torch.cat([scores, pose], dim=1))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        _, heat, said = self.parts(crops)
        return torch.cat([said, heat[-1].permute(0, 2, 3, 1).flatten(1)], dim=1)
