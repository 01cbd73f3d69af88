"""The method of Yan Chao and Mu Ping'an: keep what has the colour of skin, and give the whole image to a CNN."""

from collections.abc import Callable

import cv2
import numpy as np

from signloop.calibration.skin import LEAST_SHARE, Ellipse
from signloop.edge.backends import Network
from signloop.edge.core.probabilities import softmax
from signloop.edge.perception.engines.gesture import GestureDetection, GestureEngine
from signloop.edge.perception.images import grey, shrunk, whole_box
from signloop.edge.perception.regions import Region
from signloop.kernels.colour import standardise

INPUT_PX, _HARD_MASK_PX = 64, 128
EMPTY_MASK = (
    "the skin mask is empty, so the plain grey picture is read. For a glove or unusual light, run "
    "`signloop calibrate skin`. For a grey camera, use the default method"
)
# From an image to the network's, and to the mask over the whole image, which is None if it is empty.
Masking = Callable[[np.ndarray, Ellipse], tuple[np.ndarray, np.ndarray | None]]


def hard_mask(image: np.ndarray, skin: Ellipse) -> tuple[np.ndarray, np.ndarray | None]:
    """The paper's: the grey image, with all that is outside a fixed ellipse black."""
    image = shrunk(image, (_HARD_MASK_PX, _HARD_MASK_PX))
    mask = skin.mask(image)
    is_empty = cv2.countNonZero(mask) < LEAST_SHARE * mask.size
    kept = shrunk(grey(image) if is_empty else grey(image) * mask, (INPUT_PX, INPUT_PX))
    return kept[..., None], None if is_empty else mask


def soft_mask(image: np.ndarray, skin: Ellipse) -> tuple[np.ndarray, np.ndarray | None]:
    """The grey image beside each pixel's likeness to the skin in view, so that a hole in the mask hides no finger."""
    image = shrunk(image, (INPUT_PX, INPUT_PX))
    if (likeness := skin.likeness(image)) is None:
        return cv2.merge([grey(image), np.zeros(image.shape[:2], np.uint8)]), None
    return cv2.merge([grey(image), likeness]), likeness // 128


# By a pack's `features`: its masking, and the channels that this gives.
MASKINGS: dict[str, tuple[Masking, int]] = {"colour-1": (hard_mask, 1), "colour-2": (soft_mask, 2)}


def network_input(images: np.ndarray) -> np.ndarray:
    """(N, H, W, C), with each channel standardised by itself."""
    planes = np.ascontiguousarray(images.transpose(3, 0, 1, 2))[..., None]
    return np.concatenate([standardise(plane) for plane in planes], axis=-1)


class SkinEngine(GestureEngine):
    """It reads one hand, whose box is that of the largest patch of skin."""

    search_s = 0.0

    def __init__(self, classifier: Network, skin: Ellipse, masking: Masking) -> None:
        self._classifier, self._skin, self._masking = classifier, skin, masking

    def detect(self, image: np.ndarray) -> list[Region]:
        return [Region.of_box(whole_box(image))]

    def refine(self, image: np.ndarray, region: Region) -> GestureDetection:
        kept, mask = self._masking(image, self._skin)
        probabilities = softmax(self._classifier(network_input((kept[:, ::-1] if region.mirrored else kept)[None]))[0])
        presence, box = 1 - float(probabilities[-1]), whole_box(image)
        self.warning = EMPTY_MASK if mask is None else ""
        if mask is None or not mask.any():
            return GestureDetection(box, presence, probabilities)
        patches = cv2.connectedComponentsWithStats(mask)[2][1:]
        left, top, width, height, _ = patches[patches[:, cv2.CC_STAT_AREA].argmax()]
        return GestureDetection(
            np.array([left, top, left + width, top + height]) * np.tile(box[2:], 2) / len(mask), presence, probabilities
        )

    def warm(self) -> None:
        super().warm()
        # Some kernels run only on an image that has skin.
        colour = np.array([[(128, self._skin.cr, self._skin.cb)]], np.uint8)
        self._masking(cv2.cvtColor(colour, cv2.COLOR_YCrCb2BGR), self._skin)
