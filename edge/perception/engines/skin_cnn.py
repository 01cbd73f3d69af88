"""The method of Yan Chao and Mu Ping'an: keep what has the colour of skin, and give the whole image to a CNN."""

import cv2
import numpy as np

from signloop.calibration.skin import Ellipse
from signloop.edge.backends import Network
from signloop.edge.core.probabilities import softmax
from signloop.edge.perception.engines.gesture import GestureDetection, GestureEngine
from signloop.edge.perception.images import grey, shrunk, whole_box
from signloop.edge.perception.regions import Region
from signloop.kernels.colour import standardise

INPUT_PX, MASK_PX = 64, 128
_LEAST_SHARE = 0.01
EMPTY_MASK = (
    "the skin mask is empty, so the plain grey picture is read. For a glove or unusual light, run "
    "`signloop calibrate skin`. For a grey camera, use the default method"
)


def masked(image: np.ndarray, skin: Ellipse) -> tuple[np.ndarray, np.ndarray | None]:
    """From a square of MASK_PX: the network's grey image, and the mask, which is None if it is empty."""
    mask = skin.mask(image)
    is_empty = cv2.countNonZero(mask) < _LEAST_SHARE * mask.size
    kept = shrunk(grey(image) if is_empty else grey(image) * mask, (INPUT_PX, INPUT_PX))
    return kept[..., None], None if is_empty else mask


class SkinEngine(GestureEngine):
    """It reads one hand, whose box is that of the largest patch of skin."""

    search_s = 0.0

    def __init__(self, classifier: Network, skin: Ellipse) -> None:
        self._classifier, self._skin = classifier, skin

    def detect(self, image: np.ndarray) -> list[Region]:
        return [Region.of_box(whole_box(image))]

    def refine(self, image: np.ndarray, region: Region) -> GestureDetection:
        kept, mask = masked(shrunk(image, (MASK_PX, MASK_PX)), self._skin)
        probabilities = softmax(
            self._classifier(standardise((kept[:, ::-1].copy() if region.mirrored else kept)[None]))[0]
        )
        presence, box = 1 - float(probabilities[-1]), whole_box(image)
        self.warning = EMPTY_MASK if mask is None else ""
        if mask is None:
            return GestureDetection(box, presence, probabilities)
        patches = cv2.connectedComponentsWithStats(mask)[2][1:]
        left, top, width, height, _ = patches[patches[:, cv2.CC_STAT_AREA].argmax()]
        return GestureDetection(
            np.array([left, top, left + width, top + height]) * np.tile(box[2:], 2) / MASK_PX, presence, probabilities
        )
