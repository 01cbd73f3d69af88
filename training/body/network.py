"""The body network: a small U-shaped CNN from a folded view to a map for each joint."""

import torch
from torch import nn

from signloop.edge.core.clip import JOINT_NAMES
from signloop.edge.perception.body.view import INPUT_SHAPE, MAP_CELLS, OUTPUT_SHAPE
from signloop.training.layers import convolution

# In cells, and as shares of a joint's loss.
_TARGET_SD = 0.55
_JOINT_WEIGHTS = {"palm": 3.0, "wrist": 1.0, "elbow": 0.7}
_PRESENCE_WEIGHT = 1.0


class BodyNetwork(nn.Module):
    """Takes and gives the channels last, as TFLite keeps them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        fine, middle, coarse = 2 * width, 4 * width, 6 * width
        self.to_fine = nn.Sequential(
            convolution(INPUT_SHAPE[-1], width), convolution(width, fine, 2), convolution(fine, fine)
        )
        self.to_middle = nn.Sequential(convolution(fine, middle, 2), convolution(middle, middle))
        self.coarse = nn.Sequential(
            convolution(middle, coarse, 2),
            convolution(coarse, coarse),
            convolution(coarse, coarse),
            convolution(coarse, middle, kernel=1),
        )
        self.middle = nn.Sequential(convolution(middle, middle), convolution(middle, fine, kernel=1))
        self.maps = nn.Sequential(convolution(fine, 3 * width), nn.Conv2d(3 * width, OUTPUT_SHAPE[-1], 1))

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        fine = self.to_fine(views.permute(0, 3, 1, 2))
        middle = self.to_middle(fine)
        middle = self.middle(middle + nn.functional.interpolate(self.coarse(middle), scale_factor=2.0))
        return self.maps(fine + nn.functional.interpolate(middle, scale_factor=2.0)).permute(0, 2, 3, 1)


def body_loss(maps: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
    """`cells` (batch, joints, 3) are the true places, and NaN where nobody is in the view."""
    present = ~cells[:, 0, 0].isnan()
    presence = nn.functional.binary_cross_entropy_with_logits(maps[..., -1].mean((1, 2)), 0.01 + 0.98 * present.float())
    cells, middle = cells.nan_to_num(), (MAP_CELLS - 1) / 2
    by_joint = maps[..., :-1].reshape(len(maps), MAP_CELLS**2, len(JOINT_NAMES), 4)
    # Only the 3x3 cells around a joint are asked where it is.
    steps = torch.arange(-1, 2, device=maps.device)
    around = (cells[:, None, :, :2] + middle).round().clamp(1, MAP_CELLS - 2) + torch.cartesian_prod(steps, steps)[
        :, None
    ]
    offsets = cells[:, None, :, :2] + middle - around
    shares = (-offsets.square().sum(-1) / (2 * _TARGET_SD**2)).softmax(1)
    index = (around[..., 1] * MAP_CELLS + around[..., 0]).long()
    said = by_joint.gather(1, index[..., None].expand(-1, -1, -1, 4))
    log_total = by_joint[..., 0].logsumexp(1)
    missed = (said[..., 1:3] - offsets).abs().sum(-1) + (said[..., 3] - cells[:, None, :, 2]).abs()
    # The last term keeps the scores near 0, since INT8 gives all outputs one range.
    losses = log_total + (shares * (missed - said[..., 0])).sum(1) + 0.01 * (log_total - 4).square()
    weights = cells.new_tensor([_JOINT_WEIGHTS.get(name.partition("_")[0], 0.5) for name in JOINT_NAMES])
    weights = weights * (present[:, None] & (cells[..., :2].abs().amax(-1) < middle + 1))
    return (losses * weights).sum() / weights.sum().clamp(1) + _PRESENCE_WEIGHT * presence
