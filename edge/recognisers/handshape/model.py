"""A handshape pack's network, from crops to the probability of each label."""

from dataclasses import dataclass

import numpy as np

from signloop.edge.backends import Network, load_networks
from signloop.edge.core.errors import InputError
from signloop.edge.core.probabilities import softmax
from signloop.edge.formats.pack import Pack, misfit
from signloop.edge.recognisers.handshape.crops import CROP_PX, crop_input

SHAPES = "shapes"
# Among the network's settings: the focal length that was estimated for its training images.
FOCAL_PX = "focal_px"


@dataclass(frozen=True)
class ShapeModel:
    labels: tuple[str, ...]
    focal_px: float
    network: Network

    def probabilities(self, crop: np.ndarray) -> np.ndarray:
        return softmax(self.network(crop_input(crop[None]))[0])


def check_shape_pack(pack: Pack) -> None:
    manifest = pack.manifest
    if manifest.kind != "handshape":
        raise InputError(pack.folder, f"it is a {manifest.kind} pack", "Give a handshape pack.")
    files = manifest.networks.get(SHAPES)
    if (
        files is None
        or manifest.features != "hand-crop-1"
        or (files.input_shape, files.output_shape) != ((1, 1, CROP_PX, CROP_PX), (1, len(pack.labels)))
        or files.settings.get(FOCAL_PX, 0) < 1
    ):
        raise misfit(pack)


def load_shape_model(pack: Pack, backend: str = "auto") -> ShapeModel:
    check_shape_pack(pack)
    focal_px = pack.manifest.networks[SHAPES].settings[FOCAL_PX]
    return ShapeModel(pack.labels, focal_px, load_networks(pack, backend)[SHAPES])
