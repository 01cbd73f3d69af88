"""A handshape pack before the export gate: its network, and the share of images that it names wrongly."""

import os
from collections.abc import Sequence

from torch import nn

from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.formats.pack import Manifest, Pack
from signloop.edge.recognisers.handshape.model import FOCAL_PX, SHAPES, ShapeModel, check_shape_pack
from signloop.training.handshape.evaluation import NO_SHAPE
from signloop.training.handshape.images import read_depth, still_crop
from signloop.training.handshape.network import ShapeNetwork, ShapeNetworkShape
from signloop.training.task import Drift, Networks, Task, Trial
from signloop.training.trained import probability_drift


def _networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    check_shape_pack(pack)
    settings = {key: value for key, value in pack.manifest.networks[SHAPES].settings.items() if key != FOCAL_PX}
    return {SHAPES: (ShapeNetwork(ShapeNetworkShape(**settings)), probability_drift)}


def _entries(manifest: Manifest, dataset: str | os.PathLike[str]) -> list[ImageEntry]:
    known = set(map(name_key, manifest.labels))
    return [entry for entry in load_image_set(dataset) if name_key(entry.label) in known]


def _trial(manifest: Manifest, entries: Sequence[ImageEntry], count: int) -> Trial:
    focal_px = manifest.networks[SHAPES].settings[FOCAL_PX]
    examples = [(still_crop(read_depth(entry), focal_px), name_key(entry.label)) for entry in entries[:count]]

    def share_wrong(networks: Networks) -> float:
        model, wrong = ShapeModel(manifest.labels, focal_px, networks[SHAPES]), 0
        for crop, label in examples:
            wrong += name_key(model.labels[model.probabilities(crop).argmax()] if crop.any() else NO_SHAPE) != label
        return wrong / len(examples)

    return Trial(len(examples), share_wrong)


HANDSHAPE = Task("shapes wrong", "images of the pack's shapes", 1000, _networks, _entries, _trial)
