"""RoIAlign with gradients. Bilinear sampling is separable, so it is a product with one matrix for each axis."""

import torch

from signloop.edge.perception.engines.pyramid import STRIDES, levels_for
from signloop.kernels.rois import SAMPLES


def axis_weights(starts: torch.Tensor, ends: torch.Tensor, cells: int, count: int) -> torch.Tensor:
    """What each of `cells` between a start and an end takes from each of `count` entries: (..., cells, count)."""
    shares = (torch.arange(cells * SAMPLES, device=starts.device) + 0.5) / (cells * SAMPLES)
    places = (starts[..., None] + shares * (ends - starts)[..., None] - 0.5)[..., None]
    weights = (1 - (places.clamp(0, count - 1) - torch.arange(count, device=starts.device)).abs()).clamp(0)
    return torch.unflatten(weights * ((places >= -1) & (places <= count)), -2, (cells, SAMPLES)).mean(-2)


def roi_align(maps: torch.Tensor, boxes: torch.Tensor, cells: int) -> torch.Tensor:
    """From maps (N, H, W, C) and boxes (N, R, 4) in their cells, to (N, R, cells, cells, C)."""
    _, height, width, channels = maps.shape
    across = axis_weights(boxes[..., 0], boxes[..., 2], cells, width)
    down = axis_weights(boxes[..., 1], boxes[..., 3], cells, height)
    rows = (down.flatten(1, 2) @ maps.flatten(2)).view(*boxes.shape[:2], cells, width, channels)
    return torch.einsum("nruw,nrvwc->nrvuc", across, rows)


def pyramid_align(levels: list[torch.Tensor], boxes: torch.Tensor, cells: int) -> torch.Tensor:
    """Each of the boxes (N, R, 4) from its own level, as (N * R, cells, cells, C)."""
    own = torch.from_numpy(levels_for(boxes.cpu().numpy(), cells)).to(boxes.device)
    # A box that lies outside a level takes nothing from it.
    parts = [
        roi_align(levels[level], torch.where(own[..., None] == level, boxes / STRIDES[level], -9.0), cells)
        for level in torch.unique(own).tolist()
    ]
    return sum(parts[1:], parts[0]).flatten(0, 1)
