"""MediaPipe's lite landmark model as the first weights of the landmarker and the refiner."""

import numpy as np
import torch
from torch import nn

from signloop.edge.perception.engines.tuned_format import FINE_CROP_PX, FINE_UNIT, SHAPE_UNIT_M
from signloop.training.hands.networks import Block, Conv, Landmarker, Refiner, Trunk
from signloop.training.pose.tflite_graph import TfliteGraph

# The mean and the deviation of a usual crop, where white is 1. They undo `standardise`.
_MEAN, _DEVIATION = 0.5, 0.2


def load_trunk(network: Landmarker | Refiner, model: bytes) -> None:
    """The trunk then computes just what MediaPipe's does, and `values` gives its landmarks, presence and side."""
    graph = TfliteGraph(model)
    convs = [one for one in network.trunk.modules() if isinstance(one, Conv)]
    for conv, (weight, bias) in zip(convs, graph.weights_of("CONV_2D", "DEPTHWISE_CONV_2D"), strict=True):
        conv.load_state_dict({"weight": weight, "bias": bias})
    right, presence, flat, shape = graph.weights_of("FULLY_CONNECTED")
    rows = {}
    for part, (name, middle) in enumerate((("weight", 0.0), ("bias", 0.5))):
        pixels, points = (torch.unflatten(one[part], 0, (21, 3)) for one in (flat, shape))
        places = (pixels[:, :2].flatten(0, 1) / FINE_CROP_PX - middle) / FINE_UNIT
        values = [(points - points[:1]).flatten(0, 1) / SHAPE_UNIT_M, presence[part], right[part]]
        rows[name] = torch.cat([places, *values] if isinstance(network, Refiner) else values)
    network.values.load_state_dict(rows)


@torch.no_grad()
def pretrained_landmarker(model: bytes, crops: np.ndarray) -> Landmarker:
    """`crops` are clean hands as MediaPipe takes them.

    Each batch norm is set to give the statistics that its block had on those, whatever images it gets in training.
    """
    network = Landmarker().eval()
    load_trunk(network, model)

    def keep_statistics(norm: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        state = {"running_mean": mean, "running_var": variance, "weight": variance.sqrt(), "bias": mean}
        norm.load_state_dict(state, strict=False)

    blocks = [one for one in network.trunk.modules() if isinstance(one, Block)]
    hooks = [block.norm.register_forward_pre_hook(keep_statistics) for block in blocks]
    network.trunk(torch.from_numpy(crops))
    for hook in hooks:
        hook.remove()
    take_standardised(network.trunk)
    return network


@torch.no_grad()
def take_standardised(trunk: Trunk) -> None:
    """From MediaPipe's input, red first and from 0 to 1, to that of `standardise`."""
    first = trunk.stem.expansion.widen
    assert first.bias is not None
    first.bias += _MEAN * first.weight.sum((1, 2, 3))
    first.weight.copy_(_DEVIATION * first.weight.flip(1))
