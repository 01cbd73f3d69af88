"""The method of Zhu Xianfei et al.: selective search, an SVM on PHOG to tell which box is a hand, and LeNet-5."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid, softmax
from signloop.edge.perception.engines.gesture import GestureDetection, GestureEngine
from signloop.edge.perception.engines.selective_search import selective_search
from signloop.edge.perception.images import cut, grey, shrunk, whole_box, within
from signloop.edge.perception.regions import Region, square
from signloop.kernels.boxes import suppress
from signloop.kernels.colour import standardise
from signloop.kernels.phog import CONTRAST_CELLS, VALUES, cell_contrasts, orientation_sums, phog, rbf_decision

SIZE, CROP_MARGIN = (320, 320), 1.05
_CANNY = (25, 60)
# Slopes in Cr are too gentle for Canny, so every one over this counts.
_LEAST_RED_SLOPE = 8
_LEAST_SIDE_PX, _NARROWEST = 24, 0.33
_LEAST_DECISION = -1.0
# Edges are found with this much of what lies around a box.
_RIM_PX = 4
# Refining tries these moves: along x, along y and in size, as shares of the box's side.
_MOVES = np.array(list(product((0, -0.1, 0.1), (0, -0.1, 0.1), (1, 0.87, 1.15))))
# From an image and boxes in it to a row of values for each.
Descriptor = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Svm:
    support: np.ndarray
    weights: np.ndarray
    bias: float
    gamma: float

    def decide(self, rows: np.ndarray) -> np.ndarray:
        return rbf_decision(rows, self.support, self.weights, self.bias, self.gamma)


def slopes(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.spatialGradient(cv2.GaussianBlur(levels, (3, 3), 0))  # type: ignore[return-value, unused-ignore]


def _edge_phog(levels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    dx, dy = slopes(levels)
    return phog(orientation_sums(dx, dy, cv2.Canny(dx, dy, *_CANNY)), boxes)


def grey_phog(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return _edge_phog(grey(image), boxes)


def colour_phog(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """At half the size: PHOG of the brightness, PHOG of Cr, and which of the box's cells have more Cr than the rest.

    Clutter drowns a hand's outline in brightness, and far less so in Cr.
    """
    height, width = image.shape[:2]
    half = shrunk(image, (max(width // 2, 1), max(height // 2, 1)))
    (brightness, red, _), boxes = cv2.split(cv2.cvtColor(half, cv2.COLOR_BGR2YCrCb)), boxes / 2
    dx, dy = slopes(red)
    red_phog = phog(orientation_sums(dx, dy, (np.abs(dx) + np.abs(dy) > _LEAST_RED_SLOPE).view(np.uint8)), boxes)
    contrasts = cell_contrasts(cv2.integral(red), boxes)
    return np.hstack([0.7 * _edge_phog(brightness, boxes), 0.7 * red_phog, 0.6 * contrasts])


@dataclass(frozen=True)
class Form:
    """What a pack's SVM and LeNet take. With `checks`, LeNet has one more class, for a box that holds no hand."""

    descriptor: Descriptor
    values: int
    # For `suppress`: which of the SVM's boxes go on to be refined.
    suppression: tuple[float, bool, int]
    crop_px: int
    border: int
    checks: bool
    # A hand is as likely as not where five times the SVM's decision and LeNet's logit add up to this.
    least_evidence: float

    def classes(self, labels: int) -> int:
        return labels + self.checks


# By a pack's `features`.
FORMS = {
    "colour-1": Form(grey_phog, VALUES, (0.7, True, 4), 28, cv2.BORDER_CONSTANT, False, -2.0),
    "colour-2": Form(colour_phog, 2 * VALUES + CONTRAST_CELLS**2, (0.4, False, 5), 40, cv2.BORDER_REPLICATE, True, 2.5),
}


def candidates(image: np.ndarray) -> np.ndarray:
    """Squares around the regions that are shaped like a hand, or like one with its arm below."""
    boxes = selective_search(image)
    sides = boxes[:, 2:] - boxes[:, :2]
    fits = (sides.max(axis=1) >= _LEAST_SIDE_PX) & (sides.min(axis=1) >= _NARROWEST * sides.max(axis=1))
    boxes, sides = boxes[fits], sides[fits]
    middles, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, sides.max(axis=1, keepdims=True) * 0.55
    squares = np.hstack([middles - halves, middles + halves])
    return squares[suppress(squares, halves[:, 0].copy(), 0.8, False, len(squares))]


def edge_box(image: np.ndarray) -> np.ndarray:
    """For an image that is cut around its hand: a square on its strong edges, as large as their spread."""
    fitted, back = within(image, (64, 64))
    strengths = np.hypot(*(slope.astype(np.float32) for slope in slopes(grey(fitted))))
    places = np.argwhere(strengths >= 0.3 * strengths.max())[:, ::-1] + 0.5
    middle, half = places.mean(axis=0), max(1.9 * places.std(axis=0).max(), 4)
    return np.append(middle - half, middle + half) * back


def moved(box: np.ndarray) -> np.ndarray:
    middle, side = square(box, 1)
    middles, halves = middle + side * _MOVES[:, :2], side * _MOVES[:, 2:] / 2
    return np.hstack([middles - halves, middles + halves])


class SsRoiEngine(GestureEngine):
    """With no SVM, the image is taken to be cut around its hand."""

    search_s = 0.095

    def __init__(self, classifier: Network, svm: Svm | None, form: Form) -> None:
        self._classifier, self._svm, self._form, self._describe = classifier, svm, form, form.descriptor

    def detect(self, image: np.ndarray) -> list[Region]:
        if self._svm is None:
            return [Region.of_box(whole_box(image))]
        fitted, back = within(image, SIZE)
        boxes = candidates(fitted)
        decisions = self._svm.decide(self._describe(fitted, boxes))
        kept = suppress(boxes, decisions, *self._form.suppression)
        return [Region.of_box(box * back) for box in boxes[kept[decisions[kept] > _LEAST_DECISION]]]

    def refine(self, image: np.ndarray, region: Region) -> GestureDetection:
        if self._svm is None:
            probabilities, hand_logit = self.name(image, box := edge_box(image), region.mirrored)
            presence = sigmoid(hand_logit) if self._form.checks else 1 - probabilities[-1]
            return GestureDetection(box, float(presence), probabilities)
        fitted, back = within(image, SIZE)
        boxes = moved(region.box / back)
        left, top = (boxes[:, :2].min(axis=0) - _RIM_PX).clip(0, np.subtract(fitted.shape[1::-1], 1)).astype(int)
        right, bottom = (boxes[:, 2:].max(axis=0) + _RIM_PX).clip(1).astype(int)
        decisions = self._svm.decide(self._describe(fitted[top:bottom, left:right], boxes - (left, top, left, top)))
        # A mean of the best moves is steadier than the very best, and finer.
        box = softmax(6 * decisions) @ boxes * back
        probabilities, hand_logit = self.name(image, box, region.mirrored)
        evidence = 5 * decisions.max() + hand_logit - self._form.least_evidence
        return GestureDetection(box, float(sigmoid(evidence)), probabilities)

    def name(self, image: np.ndarray, box: np.ndarray, mirrored: bool = False) -> tuple[np.ndarray, float]:
        """LeNet's probabilities of the labels, and its logit that the box holds a hand, which is 0 if it has none."""
        crop = grey(cut(image, *square(box, CROP_MARGIN), self._form.crop_px, border=self._form.border))
        (scores,) = self._classifier(standardise((crop[:, ::-1].copy() if mirrored else crop)[None, ..., None]))
        if not self._form.checks:
            return softmax(scores), 0.0
        return softmax(scores[:-1]), float(np.logaddexp.reduce(scores[:-1]) - scores[-1])
