"""The default method: one network proposes boxes, and another checks each, places it and describes the hand in it."""

import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid, softmax
from signloop.edge.perception.engines.gesture import GestureDetection, GestureEngine
from signloop.edge.perception.images import cut, padded, whole_box
from signloop.edge.perception.regions import Region
from signloop.kernels.boxes import peak_boxes, suppress
from signloop.kernels.colour import standardise

VIEW, CELL_PX = (160, 128), 8
CROP_PX, CROP_MARGIN = 64, 1.3
# The classifier gives a presence score, the box, and a vector that is compared with each gesture's prototype.
PRESENCE, BOX, VECTOR, VECTOR_VALUES = 0, slice(1, 5), slice(5, None), 48
# INT8 gives all outputs one range, so those that are small are made larger by these.
DETECTOR_GAINS, BOX_GAIN = np.array([1, 1, 1, 2, 2], np.float32), 8.0
# A hand shows no gesture if its cosine to every prototype is below the second.
SHARPNESS, UNKNOWN_COSINE = 14.0, 0.55
_LEAST_SCORE, _PROPOSALS = -3.5, 5
_SMALLEST_PX = 8


class LearnedEngine(GestureEngine):
    def __init__(self, detector: Network, classifier: Network, prototypes: np.ndarray) -> None:
        self._detector, self._classifier, self._prototypes = detector, classifier, prototypes

    def detect(self, image: np.ndarray) -> list[Region]:
        return [Region.of_box(box) for box in detect_boxes(self._detector, image)]

    def refine(self, image: np.ndarray, region: Region) -> GestureDetection:
        middle, side, mirrored = region.middle, CROP_MARGIN * region.side, region.mirrored
        crop = cut(image, middle, side, CROP_PX)
        said = self._classifier(standardise((crop[:, ::-1].copy() if mirrored else crop)[None]))[0]
        place = said[BOX].clip(-BOX_GAIN, BOX_GAIN) / BOX_GAIN
        # A box that left the image, or grew without end, would never come back.
        size = whole_box(image)[2:]
        middle = (middle + side * place[:2] * (-1 if mirrored else 1, 1)).clip(0, size)
        half = (side / CROP_MARGIN * np.exp(place[2:])).clip(_SMALLEST_PX, 1.2 * size.max()) / 2
        cosines = self._prototypes @ said[VECTOR] / max(float(np.linalg.norm(said[VECTOR])), 1e-6)
        probabilities = softmax(SHARPNESS * np.append(cosines, UNKNOWN_COSINE))
        return GestureDetection(np.append(middle - half, middle + half), float(sigmoid(said[PRESENCE])), probabilities)


def detect_boxes(detector: Network, image: np.ndarray) -> np.ndarray:
    view, back = padded(image, VIEW)
    rows, columns = np.ceil((image.shape[:2] / back[1::-1]).round() / CELL_PX).astype(int)
    maps = detector(standardise(view[None]))[0] / DETECTOR_GAINS
    boxes, scores = peak_boxes(maps[:rows, :columns].copy(), _LEAST_SCORE)
    return boxes[suppress(boxes, scores, 0.4, False, _PROPOSALS)] * CELL_PX * back
