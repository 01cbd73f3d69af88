"""The method of Zhu Xianfei et al.: selective search, an SVM on PHOG to tell which box is a hand, and LeNet-5."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import softmax
from signloop.edge.perception.engines.gesture import GestureDetection, GestureEngine
from signloop.edge.perception.engines.selective_search import selective_search
from signloop.edge.perception.images import cut, grey, whole_box, within
from signloop.edge.perception.regions import Region, square
from signloop.kernels.boxes import suppress
from signloop.kernels.colour import standardise
from signloop.kernels.phog import orientation_sums, phog, rbf_decision

SIZE, CROP_PX, CROP_MARGIN = (320, 320), 28, 1.05
_CANNY = (25, 60)
_LEAST_SIDE_PX, _NARROWEST = 24, 0.33
_PROPOSALS, _LEAST_DECISION = 4, -1.0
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


def slopes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.spatialGradient(cv2.GaussianBlur(grey(image), (3, 3), 0))  # type: ignore[return-value, unused-ignore]


def describe(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    dx, dy = slopes(image)
    return phog(orientation_sums(dx, dy, cv2.Canny(dx, dy, *_CANNY)), boxes)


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
    strengths = np.hypot(*(slope.astype(np.float32) for slope in slopes(fitted)))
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

    def __init__(self, classifier: Network, svm: Svm | None, descriptor: Descriptor = describe) -> None:
        self._classifier, self._svm, self._describe = classifier, svm, descriptor

    def detect(self, image: np.ndarray) -> list[Region]:
        if self._svm is None:
            return [Region.of_box(whole_box(image))]
        fitted, back = within(image, SIZE)
        boxes = candidates(fitted)
        decisions = self._svm.decide(self._describe(fitted, boxes))
        kept = suppress(boxes, decisions, 0.7, True, _PROPOSALS)
        return [Region.of_box(box * back) for box in boxes[kept[decisions[kept] > _LEAST_DECISION]]]

    def refine(self, image: np.ndarray, region: Region) -> GestureDetection:
        if self._svm is None:
            probabilities = name_crop(self._classifier, image, box := edge_box(image), region.mirrored)
            return GestureDetection(box, 1 - float(probabilities[-1]), probabilities)
        fitted, back = within(image, SIZE)
        boxes = moved(region.box / back)
        left, top = (boxes[:, :2].min(axis=0) - _RIM_PX).clip(0, np.subtract(fitted.shape[1::-1], 1)).astype(int)
        right, bottom = (boxes[:, 2:].max(axis=0) + _RIM_PX).clip(1).astype(int)
        decisions = self._svm.decide(self._describe(fitted[top:bottom, left:right], boxes - (left, top, left, top)))
        # A mean of the best moves is steadier than the very best, and finer.
        box = softmax(6 * decisions) @ boxes * back
        presence = (1 + math.tanh(2.5 * decisions.max() + 1)) / 2
        return GestureDetection(box, presence, name_crop(self._classifier, image, box, region.mirrored))


def name_crop(classifier: Network, image: np.ndarray, box: np.ndarray, mirrored: bool = False) -> np.ndarray:
    crop = grey(cut(image, *square(box, CROP_MARGIN), CROP_PX))
    return softmax(classifier(standardise((crop[:, ::-1].copy() if mirrored else crop)[None, ..., None]))[0])
