"""What the detector and the cascade are taught by. Each hand counts in the terms that it has labels for."""

import math

import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines import cascade
from signloop.edge.perception.engines.cascade import GAIN, PRESENCE, RIGHT, SAID
from signloop.edge.perception.engines.tuned_format import CELL_VALUES
from signloop.training.hands import losses as tuned
from signloop.training.pose.batches import CANONICAL, LANDMARKS, MASK, ROTATION
from signloop.training.pose.networks import STAGES, Cascade, Outputs
from signloop.training.pose.tuned_networks import TunedCascade

_SPREAD_CELLS, _PEAK = 0.8, 0.8
# The paper's 0.05 is for a mask whose loss is summed over its cells.
_MASK_WEIGHT = 0.05 * 16


def detector_loss(cells: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    count, height, width, _ = cells.shape
    scores = cells.reshape(count, height, width, 2, 2).transpose(2, 3).reshape(target.shape[:3])
    share, weight = target.unbind(-1)
    missed = functional.binary_cross_entropy_with_logits(scores, share, reduction="none")
    return 20 * (missed * (1 + weight)).mean() + 0.01 * (scores + 9).clamp(max=0).square().mean()


def locator_loss(cells: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The tuned locator's: the mask, and each hand's middle, size and angle. See `locator_target`."""
    count, height, width, _ = cells.shape
    mask = target[..., -8:].reshape(count, height, width, 2, 2, 2).transpose(2, 3).reshape(count, 2 * height, -1, 2)
    return tuned.detector_loss(cells[..., :CELL_VALUES], target[..., :-8]) + detector_loss(
        cells[..., CELL_VALUES:], mask
    )


class TrainingModel(nn.Module):
    """The cascade with every stage's output, in one row for each crop."""

    def __init__(self, network: Cascade | TunedCascade, lift_apart: bool = False) -> None:
        super().__init__()
        self.network, self._lift_apart = network, lift_apart

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return in_rows(self.network.parts(crops, self._lift_apart))


def in_rows(outputs: Outputs) -> torch.Tensor:
    mask, heat, said, depths = outputs
    masks = [] if mask is None else [mask[:, 1:] - mask[:, :1]]
    maps = [one.permute(0, 2, 3, 1).flatten(1).float() for one in (*heat, *masks)]
    return torch.cat([said, *maps, *([] if depths is None else [depths])], dim=1)


def cascade_loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    cells = math.isqrt(wanted.shape[1] - MASK.start)
    masks, depths = divmod(outputs.shape[1] - SAID - STAGES * 21 * cells**2, cells**2)
    said, heat, mask, depth = torch.split(outputs, [SAID, STAGES * 21 * cells**2, masks * cells**2, depths], dim=1)
    loss = 2.5 * _judged(said[:, PRESENCE], wanted[:, PRESENCE]) + 2.5 * _judged(said[:, RIGHT], wanted[:, RIGHT])
    if masks:
        loss = loss + _MASK_WEIGHT * _judged(mask, wanted[:, MASK])
    if depths:
        loss = loss + _depth_loss(depth, wanted)
    flat = _heat_loss(heat.view(-1, STAGES, cells**2, 21), wanted[:, LANDMARKS].view(-1, 21, 2) * cells - 0.5)
    return loss + flat + pose_loss(said[:, cascade.ROTATION.start :], wanted[:, CANONICAL.start : ROTATION.stop])


def _depth_loss(depths: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    of_right = (wanted[:, CANONICAL].view(-1, 21, 3) * wanted[:, None, ROTATION][..., 6:]).sum(-1)
    true = of_right * (2 * wanted[:, RIGHT, None] - 1)
    return 4 * ((depths - true.nan_to_num()).abs() * ~true.isnan()).mean()


def _heat_loss(heat: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """Every stage's squared error. The last also answers for where its heat lies, which is far quicker to learn."""
    cells = math.isqrt(heat.shape[2])
    is_known, places = ~places.isnan().any(-1), places.nan_to_num().clamp(-0.3, cells - 0.7)
    steps = torch.arange(cells, device=heat.device)
    # Without the floor, the bells' tails would be denormal numbers, which are very slow.
    across, down = (-((steps - places[..., None]) / _SPREAD_CELLS).square() / 2).clamp(-15).exp().unbind(-2)
    bells = (down[..., None] * across[..., None, :]).flatten(-2)
    squared = (heat.sigmoid() - (_PEAK * bells).mT.contiguous()[:, None]).square().sum((1, 2)) / STAGES
    last = heat[:, -1].mT.contiguous()
    logs = last.log_softmax(-1)
    shares = logs.exp().view(-1, 21, cells, cells)
    centres = torch.stack([(shares.sum(axis) * steps).sum(-1) for axis in (-2, -1)], dim=-1)
    misplaced = -(logs * bells).sum(-1) / bells.sum(-1) + 0.5 * (centres - places).abs().sum(-1)
    # INT8 has no steps to spare for heat that is colder than cold.
    too_cold = 0.003 * (last + 12).clamp(max=0).square().mean()
    return ((squared + misplaced) * is_known).mean() + too_cold


def pose_loss(said: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """`said` has the rotation's two columns and then the coordinates, and `wanted` the coordinates and the rotation."""
    across, along = (said[:, :6] / GAIN).view(-1, 2, 3).unbind(1)
    y = functional.normalize(along)
    x = functional.normalize(across - y * (across * y).sum(1, keepdim=True))
    rotation = torch.stack([x, y, torch.linalg.cross(x, y)], dim=2)
    canonical = (said[:, 6:] / GAIN).view(-1, 21, 3)
    true_canonical = wanted[:, :-9].nan_to_num().view(-1, 21, 3)
    true_rotation = wanted[:, -9:].nan_to_num().view(-1, 3, 3)
    apart = 3 * (canonical - true_canonical).square().sum(-1).mean(-1)
    turned = (torch.stack([across, along], dim=2) - true_rotation[..., :2]).square().sum((1, 2))
    together = (canonical @ rotation.mT - true_canonical @ true_rotation.mT).norm(dim=-1).mean(-1)
    return ((apart + 0.5 * turned + 3 * together) * ~wanted[:, -1].isnan()).mean()


def _judged(scores: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    softened = 0.002 + 0.996 * wanted.nan_to_num()
    return (functional.binary_cross_entropy_with_logits(scores, softened, reduction="none") * ~wanted.isnan()).mean()
