"""The improved Mask R-CNN of Zhang Jikai et al., as static networks with kernels between them."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid, softmax
from signloop.edge.formats.settings.masks import BACKBONE, BOXES, MASK_IOU, MASKS
from signloop.edge.perception.engines import pyramid
from signloop.edge.perception.engines.cascade import unfolded
from signloop.edge.perception.engines.pyramid import BOX_CELLS, GAIN, MASK_CELLS, RPN_VALUES, STRIDES
from signloop.edge.perception.images import padded, whole_box
from signloop.kernels.boxes import suppress
from signloop.kernels.colour import standardise
from signloop.kernels.rois import paste_mask, roi_align

PROPOSALS, MAX_HANDS = 24, 6
# The box head gives these, and then a score for each label.
PRESENCE, DELTAS, CLASSES = 0, slice(1, 5), slice(5, None)
# The presence at which a hand is taken to be there, and that at which it is still worth scoring.
FOUND, FAINT = 0.7, 0.05
_SAME_BOX, _SAME_HAND = 0.7, 0.55
# Hands may share most of a box, but not this much of the smaller one's mask.
_SAME_MASK, _COMPARED_PX = 0.6, 96
_OUTLINE_PX, _SPECK_SHARE = 0.7, 0.02


@dataclass(frozen=True)
class Instance:
    """A hand, in the image's pixels. `scores` cover its widened box, and are above 0 on the hand.

    `quality` is the IoU that the mask is expected to have with the true one, if the pack can tell.
    """

    box: np.ndarray
    presence: float
    probabilities: np.ndarray
    scores: np.ndarray
    quality: float | None

    @property
    def label(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def class_score(self) -> float:
        return self.presence * float(self.probabilities.max())

    @property
    def mask_score(self) -> float:
        return self.hand_score * float(self.probabilities.max())

    @property
    def hand_score(self) -> float:
        """As the mask score, whatever the gesture."""
        return self.presence * (1.0 if self.quality is None else self.quality)

    def mask(self, height: int, width: int, scale: float = 1.0) -> np.ndarray:
        return paste_mask(self.scores, scale * pyramid.widened(self.box), height, width)

    def polygons(self, height: int, width: int) -> list[list[list[int]]]:
        """The outer outline of each part, largest first."""
        outlines = cv2.findContours(self.mask(height, width), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        parts = sorted((cv2.approxPolyDP(one, _OUTLINE_PX, True) for one in outlines), key=cv2.contourArea)[::-1]
        return [one[:, 0].tolist() for one in parts if cv2.contourArea(one) > _SPECK_SHARE * cv2.contourArea(parts[0])]


class MaskDetector:
    """`view` is the height and width of the backbone's input."""

    def __init__(self, networks: Mapping[str, Network], view: tuple[int, int]) -> None:
        self._networks, self._view = networks, view

    def find(self, image: np.ndarray, least_presence: float = FOUND) -> list[Instance]:
        """The hands, with the best mask score first."""
        view, back = padded(image, self._view[::-1])
        cells, extent = self._networks[BACKBONE](standardise(view[None]))[0], (whole_box(image) / back)[2:]
        sizes = pyramid.level_sizes(*self._view)
        parts = np.split(cells, np.cumsum([rows * columns for rows, columns in sizes[:-1]]))
        levels = [part.reshape(*size, -1) for part, size in zip(parts, sizes, strict=True)]
        said = cells[:, -RPN_VALUES:].reshape(-1, 5)
        boxes = pyramid.proposals(said, pyramid.anchors(*self._view), extent, PROPOSALS)
        # A second pass names each hand from a box that fits it.
        for limit, most, least in ((_SAME_BOX, PROPOSALS, FAINT / 5), (_SAME_HAND, MAX_HANDS, least_presence)):
            said = self._networks[BOXES](_aligned(levels, boxes, BOX_CELLS, PROPOSALS))[: len(boxes)].astype(np.float64)
            boxes, presences = pyramid.moved(boxes, said[:, DELTAS], extent), sigmoid(said[:, PRESENCE])
            kept = suppress(boxes, presences, limit, False, most)
            kept = kept[presences[kept] >= least]
            boxes, presences, said = boxes[kept], presences[kept], said[kept]
        if not len(boxes):
            return []
        masks = self._masks(levels, boxes, said[:, CLASSES].argmax(axis=1))
        hands = [
            Instance(box * back, float(presence), softmax(row[CLASSES]), *mask)
            for box, presence, row, mask in zip(boxes, presences, said, masks, strict=True)
        ]
        return _distinct(hands, _COMPARED_PX / max(image.shape[:2]))

    def _masks(
        self, levels: list[np.ndarray], boxes: np.ndarray, labels: np.ndarray
    ) -> list[tuple[np.ndarray, float | None]]:
        features, rows = _aligned(levels, pyramid.widened(boxes), MASK_CELLS, MAX_HANDS), np.arange(len(boxes))
        scores = self._networks[MASKS](features)[rows, :, labels].reshape(-1, MASK_CELLS, MASK_CELLS, 4)
        qualities: list[float | None] = [None] * len(boxes)
        if MASK_IOU in self._networks:
            pooled = np.zeros((MAX_HANDS, MASK_CELLS, MASK_CELLS, 1), np.float32)
            pooled[rows] = GAIN * sigmoid(scores.max(axis=-1, keepdims=True))
            said = self._networks[MASK_IOU](np.concatenate([features, pooled], axis=-1))
            qualities = (said[rows, labels] / GAIN).clip(0, 1).tolist()
        return [(unfolded(one), quality) for one, quality in zip(scores, qualities, strict=True)]


def _aligned(levels: list[np.ndarray], boxes: np.ndarray, cells: int, count: int) -> np.ndarray:
    """Filled up with zeros to the `count` boxes that a head takes."""
    features = np.zeros((count, cells, cells, levels[0].shape[2] - RPN_VALUES), np.float32)
    for box, level, out in zip(boxes, pyramid.levels_for(boxes, cells), features, strict=False):
        roi_align(levels[level], box / STRIDES[level], out)
    return features


def _distinct(hands: list[Instance], scale: float) -> list[Instance]:
    """A part of a hand may pass for one, in a box that overlaps the whole hand's too little to be suppressed."""
    kept: list[tuple[Instance, np.ndarray]] = []
    for hand in sorted(hands, key=lambda one: -one.hand_score):
        mask = hand.mask(_COMPARED_PX, _COMPARED_PX, scale)
        shared = ((mask & other).sum() > _SAME_MASK * min(mask.sum(), other.sum()) for _, other in kept)
        if hand.scores.max() > 0 and not any(shared):
            kept.append((hand, mask))
    return sorted((hand for hand, _ in kept), key=lambda one: -one.mask_score)
