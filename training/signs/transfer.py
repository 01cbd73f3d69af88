"""Starting from the weights of another pack."""

from collections.abc import Sequence

import safetensors
import torch
from torch import nn

from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Pack
from signloop.edge.recognisers.signs.features import FIRST_WORD, WORD_STATES, feature_widths
from signloop.edge.recognisers.signs.model import FRAMES, SHAPES
from signloop.edge.recognisers.signs.tracks import PoseLayout
from signloop.training.weights import read_weights


def copy_weights(pack: Pack, name: str, network: nn.Module, labels: Sequence[str], layout: PoseLayout) -> None:
    """Give `network` the weights of the pack's network `name`. Glosses and inputs that are new keep fresh ones."""
    file, fresh = pack.manifest.networks[name].weights.name, network.state_dict()
    per_word = WORD_STATES if name == FRAMES else 1
    rows = {row: row for row in range(FIRST_WORD)} | ({-1: -1} if name == FRAMES else {})
    for word, label in enumerate(labels):
        if label in pack.labels:
            for state in range(per_word):
                rows[FIRST_WORD + word * per_word + state] = FIRST_WORD + pack.labels.index(label) * per_word + state
    try:
        weights = read_weights(pack, name)
        for key, ours in fresh.items():
            if "classify." in key:
                mixed = ours.clone()
                if name != SHAPES:  # whose classes are clusters of other clips
                    mixed[list(rows)] = weights[key][list(rows.values())]
                weights[key] = mixed
            elif ours.shape != weights[key].shape:
                stored = PoseLayout(layout.inputs, pack.signs.hand_shape != "off")
                weights[key] = _shared_inputs(ours, weights[key], layout, stored, name != FRAMES)
        network.load_state_dict(weights)
    except (safetensors.SafetensorError, RuntimeError, KeyError, IndexError) as error:
        raise InputError(pack.folder / file, "the weights don't fit the pack's settings", "Train it again.") from error


def _shared_inputs(
    ours: torch.Tensor, theirs: torch.Tensor, layout: PoseLayout, stored: PoseLayout, takes_slots: bool
) -> torch.Tensor:
    """For two packs of which one reads hand crops. Their features come last, before only a slot's duration."""
    widths = [feature_widths(one)[takes_slots] for one in (layout, stored)]
    mixed, theirs = ours.clone().reshape(-1, widths[0]), theirs.reshape(-1, widths[1])
    shared = [*range(min(widths) - takes_slots), *[-1] * takes_slots]
    mixed[:, shared] = theirs[:, shared]
    return mixed.reshape(ours.shape)
