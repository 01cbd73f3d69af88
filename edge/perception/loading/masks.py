"""From a masks pack to its engine."""

from collections.abc import Mapping

from signloop.edge.backends import Network, load_networks
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Manifest, Pack, misfit
from signloop.edge.formats.settings.masks import BACKBONE, BOXES, MASK_IOU, MASKS
from signloop.edge.perception.engines.mask_rcnn import CLASSES, MAX_HANDS, PROPOSALS, MaskDetector
from signloop.edge.perception.engines.masks import MaskEngine
from signloop.edge.perception.engines.pyramid import (
    BOX_CELLS,
    CELL_PIXELS,
    MASK_CELLS,
    RPN_VALUES,
    STRIDES,
    level_sizes,
)
from signloop.edge.perception.engines.second_look import SecondLookDetector

# The least and the most of a view's side.
VIEW_PX = (64, 1024)


def load_mask_engine(pack: Pack, backend: str = "auto") -> MaskEngine:
    return MaskEngine(load_detector(pack, backend), pack.masks.takes_s)


def load_detector(pack: Pack, backend: str = "auto") -> MaskDetector:
    check_masks_pack(pack)
    return detector_of(pack.manifest, load_networks(pack, backend))


def detector_of(manifest: Manifest, networks: Mapping[str, Network]) -> MaskDetector:
    kind = SecondLookDetector if manifest.masks is not None and manifest.masks.second_look else MaskDetector
    return kind(networks, view_of(manifest), _takes_pixels(manifest))


def view_of(manifest: Manifest) -> tuple[int, int]:
    _, height, width, _ = manifest.networks[BACKBONE].input_shape
    return height, width


def _takes_pixels(manifest: Manifest) -> bool:
    return manifest.networks[MASKS].input_shape[3] > manifest.networks[BOXES].input_shape[3]


def check_masks_pack(pack: Pack) -> None:
    if pack.manifest.kind != "masks":
        raise InputError(pack.folder, f"it is a {pack.manifest.kind} pack", "Give a masks pack.")
    manifest, shapes, labels = pack.manifest, pack.manifest.shapes(), len(pack.labels)
    try:
        view, channels = view_of(manifest), shapes[BOXES][0][3]
        pixels = CELL_PIXELS * _takes_pixels(manifest)
    except (LookupError, ValueError) as error:
        raise misfit(pack) from error
    cells = sum(rows * columns for rows, columns in level_sizes(*view))
    wanted = {
        BACKBONE: ((1, *view, 3), (1, cells, channels + RPN_VALUES)),
        BOXES: ((PROPOSALS, BOX_CELLS, BOX_CELLS, channels), (PROPOSALS, CLASSES.start + labels)),
        MASKS: ((MAX_HANDS, MASK_CELLS, MASK_CELLS, channels + pixels), (MAX_HANDS, 4 * MASK_CELLS**2, labels)),
    }
    if MASK_IOU in shapes:
        wanted[MASK_IOU] = ((MAX_HANDS, MASK_CELLS, MASK_CELLS, channels + 1), (MAX_HANDS, labels))
    is_view = all(VIEW_PX[0] <= side <= VIEW_PX[1] and not side % STRIDES[-1] for side in view)
    if shapes != wanted or not is_view or manifest.features != "colour-1" or not manifest.inputs.colour:
        raise misfit(pack)
