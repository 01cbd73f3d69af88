"""The tuned hand networks, pruned, as the first weights of the locator and the cascade."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn

from signloop.edge.perception.engines.tuned_format import CELL_VALUES
from signloop.training.hands.networks import Detector, Landmarker
from signloop.training.pose.tuned_networks import TunedCascade, TunedLocator

Weights = dict[str, torch.Tensor]
# The tuned landmarker's heat maps have their peaks this much higher than the cascade's.
_HEAT_LEVEL = 3.6
# New layers that add to inherited ones start at this share of their usual size.
_QUIET = 0.3


@torch.no_grad()
def inherited_locator(detector: Detector, views: Iterable[np.ndarray]) -> Weights:
    locator = TunedLocator()
    locator.get_parameter("pyramid.out.bias")[CELL_VALUES:] = -3
    _fill(locator, _pruned(detector, locator, views, ["pyramid.sides.2.0"]))
    return locator.state_dict()


@torch.no_grad()
def inherited_cascade(landmarker: Landmarker, crops: Iterable[np.ndarray]) -> Weights:
    """Its first stage gives about the landmarker's heat maps, and its scores are the landmarker's."""
    cascade = TunedCascade()
    for layer in (cascade.first_stage, cascade.to_lifter, *(stage.get_submodule("1") for stage in cascade.stages)):
        layer.get_parameter("weight").mul_(_QUIET)
    weights = _pruned(landmarker, cascade, crops, ["pyramid.sides.2.0", "values"])
    weights["pyramid.out.bias"] = weights["pyramid.out.bias"] - _HEAT_LEVEL
    _fill(cascade.features, _under("pyramid", weights))
    _fill(cascade.first_stage, _under("pyramid.out", weights))
    _fill(cascade.scores, {name: rows[-2:] for name, rows in _under("values", weights).items()})
    return cascade.state_dict()


def _pruned(
    wide: Detector | Landmarker, slim: TunedLocator | TunedCascade, images: Iterable[np.ndarray], readers: list[str]
) -> Weights:
    """The weights of `wide` for a trunk like that of `slim`, which gets them. `readers` read the trunk's last maps."""
    weights = wide.eval().state_dict()
    slim.eval().trunk.stem.load_state_dict(wide.trunk.stem.state_dict())
    maps = [slim.trunk.stem(torch.from_numpy(batch).permute(0, 3, 1, 2)) for batch in images]
    for number, stage in enumerate(slim.trunk.stages):
        for index, block in stage.named_children():
            name = f"trunk.stages.{number}.{index}"
            _prune(wide, slim, f"{name}.expansion", [f"{name}.narrow"], maps, weights)
            block.load_state_dict(_under(name, weights))
            maps = [block(one) for one in maps]
    _prune(wide, slim, "trunk.top", readers, maps, weights)
    slim.trunk.top.load_state_dict(_under("trunk.top", weights))
    return weights


def _prune(
    wide: nn.Module, slim: nn.Module, name: str, readers: list[str], maps: list[torch.Tensor], weights: Weights
) -> None:
    """Keep the channels of one layer that best predict its readers' outputs, and fit the readers by least squares."""
    count = len(slim.get_parameter(f"{name}.widen.bias"))
    if count == len(weights[f"{name}.widen.bias"]):
        return
    rows = torch.cat([wide.get_submodule(name)(one).permute(0, 2, 3, 1).flatten(0, 2) for one in maps])
    covariance, mean = torch.cov(rows.T).double(), rows.mean(0)
    covariance += 1e-3 * covariance.diagonal().mean() * torch.eye(len(covariance))
    reading = [weights[f"{reader}.weight"].flatten(1) for reader in readers]
    kept = _best_channels(covariance, torch.cat([one / one.norm() for one in reading]).double(), count)
    from_kept = torch.linalg.solve(covariance[kept][:, kept], covariance[kept]).T.float()
    weights |= {f"{name}.{key}": one[kept] for key, one in _under(name, weights).items()}
    for reader, old in zip(readers, reading, strict=True):
        new = old @ from_kept
        weights[f"{reader}.weight"] = new.reshape(len(new), count, *weights[f"{reader}.weight"].shape[2:])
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
