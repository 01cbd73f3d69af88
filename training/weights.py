"""A network's weights in a pack."""

from collections.abc import Sequence

import safetensors.torch
import torch
from torch import nn

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import Pack


def round_to_half(network: nn.Module) -> None:
    """Round the kernels and matrices to float16, so that they take half the room in a pack."""
    for weights in network.parameters():
        if weights.ndim > 1:
            weights.data.copy_(weights.data.half())


def stored_weights(network: nn.Module) -> bytes:
    """As safetensors. A kernel or matrix is stored in float16 where that loses nothing."""

    def smallest(one: torch.Tensor) -> torch.Tensor:
        return one.half() if one.ndim > 1 and one.dtype == torch.float32 and one.half().float().equal(one) else one

    return safetensors.torch.save({key: smallest(one).contiguous() for key, one in network.state_dict().items()})


def read_weights(pack: Pack, name: str) -> dict[str, torch.Tensor]:
    stored = safetensors.torch.load(pack.contents[pack.manifest.networks[name].weights.name])
    return {key: one.float() if one.dtype == torch.float16 else one for key, one in stored.items()}


def load_weights(pack: Pack, name: str, network: nn.Module, labels: Sequence[str] | None = None) -> None:
    """With `labels`, the layer `classify` has a row for each. Those that the pack lacks keep their fresh rows."""
    file = pack.manifest.networks[name].weights.name
    known = {name_key(label): row for row, label in enumerate(pack.labels)}
    rows = {row: known[name_key(label)] for row, label in enumerate(labels or ()) if name_key(label) in known}
    try:
        weights = read_weights(pack, name)
        for key in () if labels is None else ("classify.weight", "classify.bias"):
            mixed = network.state_dict()[key].clone()
            mixed[list(rows)] = weights[key][list(rows.values())]
            weights[key] = mixed
        network.load_state_dict(weights)
    except (safetensors.SafetensorError, RuntimeError, KeyError, IndexError) as error:
        raise InputError(pack.folder / file, "the weights don't fit the pack's settings", "Train it again.") from error
