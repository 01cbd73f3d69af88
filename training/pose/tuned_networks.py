"""The locator and the cascade on the trunks of the detector and the refiner. Images come with their channels last."""

import torch
from torch import nn

from signloop.edge.perception.engines.cascade import GAIN
from signloop.edge.perception.engines.tuned_cascade import LOCATOR_VALUES, TunedCascadeEngine
from signloop.training.hands.networks import TOP, Block, Conv, Expansion, FoldedTrunk, Pyramid, Trunk
from signloop.training.pose.networks import STAGES, Outputs

# The detector has 144 to 384 inner channels at stride 16, and 384 to 672 at stride 32.
_LOCATOR_CHANNELS, _LOCATOR_TOP = ((144, 192, 192, 192, 256, 256), (256, 144, 144, 144)), 160
_FEATURES, _STAGE_CHANNELS, _HIDDEN, _LOOKS = 128, 24, 192, 63
# The landmarks that the 3-D stage reads run from minus this to this across the crop.
REACH = 3.0


class TunedLocator(nn.Module):
    """The detector with fewer inner channels, and with a mask."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.pyramid = Trunk(), Pyramid(LOCATOR_VALUES, _LOCATOR_TOP)
        for stage, counts in zip(self.trunk.stages[1:], _LOCATOR_CHANNELS, strict=True):
            for block, count in zip(stage.children(), counts, strict=True):
                assert isinstance(block, Block)
                inputs, depthwise = block.expansion.widen.in_channels, block.expansion.depthwise
                block.expansion = Expansion(Conv(inputs, count, 1), depthwise.kernel_size[0], depthwise.stride[0])
                block.narrow = Conv(count, block.narrow.out_channels, 1)
        self.trunk.top = Expansion(Conv(self.trunk.top.widen.in_channels, _LOCATOR_TOP, 1), 3)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.pyramid(self.trunk(images))


class _Features(Pyramid):
    """The pyramid without its last layer, and with the paper's number of channels."""

    def __init__(self) -> None:
        super().__init__(1)
        self.fine = Expansion(Conv(self.fine.widen.in_channels, _FEATURES, 1), 5)
        self.add_module("out", nn.Identity())


class _LaterStage(nn.Module):
    """It reads the features and the mask, and the heat maps before it."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        # Two layers are one over all those channels, without the time that it takes to join them.
        self.of_features, self.of_heat = Conv(inputs, _STAGE_CHANNELS, 1), Conv(21, _STAGE_CHANNELS, 1)
        # Without the batch norm, all units die while the first stage settles.
        self.norm, self.out = nn.BatchNorm2d(_STAGE_CHANNELS), Conv(2 * _STAGE_CHANNELS, 21, 1)
        self.around = Expansion(Conv(_STAGE_CHANNELS, 2 * _STAGE_CHANNELS, 1), 5)

    def forward(self, seen: torch.Tensor, heat: torch.Tensor) -> torch.Tensor:
        return heat + self.out(self.around(self.norm(self.of_features(seen) + self.of_heat(heat.sigmoid()))))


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
        self.trunk, self.features = FoldedTrunk(), _Features()
        self.mask = Conv(_FEATURES, 2, 1) if mask else None
        inputs = _FEATURES + 2 * mask
        self.first_stage, self.depth_maps = Conv(inputs, 21, 1), Conv(inputs, 21, 1)
        self.stages = nn.ModuleList(_LaterStage(inputs) for _ in range(STAGES - 1))
        self.scores, self.looks = nn.Linear(TOP, 2), nn.Linear(TOP, _LOOKS)
        self.depths = nn.Linear(21 + _LOOKS, 21)
        self.to_lifter, self.lifter = nn.Linear(2 * _LOOKS + 21, _HIDDEN), Lifter()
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
            heat.append(stage(seen, heat[-1]))
        scores = self.scores(pooled)
        last, seen, pooled = (one.detach() if lift_apart else one for one in (heat[-1], seen, pooled))
        shares, looks = last.flatten(2).softmax(-1), self.looks(pooled)
        points = nn.functional.linear(shares, self.places).flatten(1)
        depths = self.depths(torch.cat([(shares * self.depth_maps(seen).flatten(2)).sum(-1), looks], dim=1))
        # The pose is always a right hand's, so a sign of depth means the opposite on a left one.
        of_right = torch.cat([looks, 2 * depths], dim=1) * scores[:, 1:].detach().tanh()
        pose = self.lifter(points, self.to_lifter(torch.cat([looks, of_right], dim=1)))
        return Outputs(mask, heat, torch.cat([scores, pose], dim=1), depths)

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        _, heat, said, _ = self.parts(crops)
        return torch.cat([said, heat[-1].permute(0, 2, 3, 1).flatten(1)], dim=1)
