"""Starting from a pack's weights."""

from collections.abc import Sequence

import safetensors.torch
from torch import nn

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import Pack


def load_weights(pack: Pack, name: str, network: nn.Module, labels: Sequence[str] | None = None) -> None:
    """With `labels`, the layer `classify` has a row for each. Those that the pack lacks keep their fresh rows."""
    file = pack.manifest.networks[name].weights.name
    known = {name_key(label): row for row, label in enumerate(pack.labels)}
    rows = {row: known[name_key(label)] for row, label in enumerate(labels or ()) if name_key(label) in known}
    try:
        weights = safetensors.torch.load(pack.contents[file])
        for key in () if labels is None else ("classify.weight", "classify.bias"):
            mixed = network.state_dict()[key].clone()
            mixed[list(rows)] = weights[key][list(rows.values())]
            weights[key] = mixed
        network.load_state_dict(weights)
    except (safetensors.SafetensorError, RuntimeError, KeyError, IndexError) as error:
        raise InputError(pack.folder / file, "the weights don't fit the pack's settings", "Train it again.") from error
