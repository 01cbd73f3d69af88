"""The pruned detector as the locator's first weights, and the refiner as the cascade's."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn

from signloop.edge.perception.engines.tuned_format import CELL_VALUES, FINE_VALUES
from signloop.training.hands.networks import Detector, Refiner
from signloop.training.pose.tuned_networks import TunedCascade, TunedLocator

Weights = dict[str, torch.Tensor]
# New layers that add to inherited ones start at this share of their usual size.
_QUIET = 0.3
# The refiner's features are pooled over a wider crop, and so are smaller than the cascade's.
_POOLED_SHARE, _LOOKS_SHARE, _COLD = 0.6, 0.3, -5.0


@torch.no_grad()
def inherited_locator(detector: Detector, views: Iterable[np.ndarray]) -> Weights:
    locator = TunedLocator()
    locator.get_parameter("pyramid.out.bias")[CELL_VALUES:] = -3
    _fill(locator, _pruned(detector, locator, views))
    return locator.state_dict()


@torch.no_grad()
def inherited_cascade(refiner: Refiner) -> Weights:
    """Its scores are the refiner's, and its 3-D stage sees the refiner's 3-D landmarks."""
    cascade = TunedCascade()
    cascade.trunk.load_state_dict(refiner.trunk.state_dict())
    for layer in (cascade.to_lifter, *(stage.get_submodule("out") for stage in cascade.stages)):
        layer.get_parameter("weight").mul_(_QUIET)
    cascade.get_parameter("first_stage.bias").fill_(_COLD)
    for name, share in (("weight", _POOLED_SHARE), ("bias", 1.0)):
        _, shape, *scores = torch.split(share * refiner.values.get_parameter(name), list(FINE_VALUES))
        cascade.scores.get_parameter(name).copy_(torch.cat(scores))
        # The wrist's rows are zeros, which would never learn.
        cascade.looks.get_parameter(name)[3:] = _LOOKS_SHARE * shape[3:]
    return cascade.state_dict()


def _pruned(wide: Detector, slim: TunedLocator, images: Iterable[np.ndarray]) -> Weights:
    """The weights of `wide` for a trunk like that of `slim`, which gets them."""
    weights = wide.eval().state_dict()
    slim.eval().trunk.stem.load_state_dict(wide.trunk.stem.state_dict())
    maps = [slim.trunk.stem(torch.from_numpy(batch).permute(0, 3, 1, 2)) for batch in images]
    for number, stage in enumerate(slim.trunk.stages):
        for index, block in stage.named_children():
            name = f"trunk.stages.{number}.{index}"
            _prune(wide, slim, f"{name}.expansion", f"{name}.narrow", maps, weights)
            block.load_state_dict(_under(name, weights))
            maps = [block(one) for one in maps]
    _prune(wide, slim, "trunk.top", "pyramid.sides.2.0", maps, weights)
    slim.trunk.top.load_state_dict(_under("trunk.top", weights))
    return weights


def _prune(
    wide: nn.Module, slim: nn.Module, name: str, reader: str, maps: list[torch.Tensor], weights: Weights
) -> None:
    """Keep the channels of one layer that best predict its reader's outputs, and fit the reader by least squares."""
    count = len(slim.get_parameter(f"{name}.widen.bias"))
    if count == len(weights[f"{name}.widen.bias"]):
        return
    rows = torch.cat([wide.get_submodule(name)(one).permute(0, 2, 3, 1).flatten(0, 2) for one in maps])
    covariance, mean = torch.cov(rows.T).double(), rows.mean(0)
    covariance += 1e-3 * covariance.diagonal().mean() * torch.eye(len(covariance))
    old = weights[f"{reader}.weight"].flatten(1)
    kept = _best_channels(covariance, old.double(), count)
    new = old @ torch.linalg.solve(covariance[kept][:, kept], covariance[kept]).T.float()
    weights |= {f"{name}.{key}": one[kept] for key, one in _under(name, weights).items()}
    weights[f"{reader}.weight"] = new[..., None, None]
    weights[f"{reader}.bias"] = weights[f"{reader}.bias"] + old @ mean - new @ mean[kept]


def _best_channels(covariance: torch.Tensor, reading: torch.Tensor, count: int) -> list[int]:
    """Each next one explains the most of what the others leave unexplained."""
    left, kept = covariance.clone(), list[int]()
    unexplained = reading @ left
    for _ in range(count):
        gains = unexplained.square().sum(0) / left.diagonal().clamp(1e-9)
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        shares = left[best] / left[best, best]
        unexplained -= torch.outer(unexplained[:, best], shares)
        left -= torch.outer(left[best], shares)
    return kept


def _under(prefix: str, weights: Weights) -> Weights:
    return {name.removeprefix(f"{prefix}."): one for name, one in weights.items() if name.startswith(f"{prefix}.")}


def _fill(network: nn.Module, weights: Weights) -> None:
    """Copy as much of each tensor as both have."""
    for name, own in network.state_dict().items():
        part = tuple(slice(min(sizes)) for sizes in zip(own.shape, weights[name].shape, strict=True))
        own[part] = weights[name][part]
