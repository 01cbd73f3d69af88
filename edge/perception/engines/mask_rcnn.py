"""The improved Mask R-CNN of Zhang Jikai et al., as static networks with kernels between them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid, softmax
from signloop.edge.formats.settings.masks import BACKBONE, BOXES, MASK_IOU, MASKS
from signloop.edge.perception.engines import pyramid
from signloop.edge.perception.engines.cascade import unfolded
from signloop.edge.perception.engines.pyramid import BOX_CELLS, CELL_PIXELS, GAIN, MASK_CELLS, RPN_VALUES, STRIDES
from signloop.edge.perception.engines.snapping import snapped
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
# A box in the padding is squeezed to a sliver along the image's edge. No hand is thinner than this in the view.
_THINNEST_PX = 4.0
# Hands may share most of a box, but not this much of the smaller one's mask.
_SAME_MASK, _COMPARED_PX = 0.6, 96
# Of two such, the larger is kept if it has so many times the other's area, and this share of its score.
_WHOLE_AREAS, _WHOLE_SCORE = (1.25, 2.0), 0.75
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
    """`view` is the backbone's height and width. `takes_pixels` says that the mask head does.

    Only such packs get snapped edges and prefer a whole hand to its part. Older ones give what they always gave.
    """

    def __init__(self, networks: Mapping[str, Network], view: tuple[int, int], takes_pixels: bool = False) -> None:
        self._networks, self._view, self._takes_pixels = networks, view, takes_pixels

    def find(self, image: np.ndarray, least_presence: float = FOUND) -> list[Instance]:
        """The hands, with the best mask score first."""
        hands = self._found(image, least_presence)
        if not self._takes_pixels:
            return hands
        return [replace(one, scores=snapped(one.scores, pyramid.widened(one.box), image)) for one in hands]

    def _found(self, image: np.ndarray, least_presence: float) -> list[Instance]:
        view, back = padded(image, self._view[::-1])
        views = standardise(view[None])
        cells, extent = self._networks[BACKBONE](views)[0], (whole_box(image) / back)[2:]
        sizes = pyramid.level_sizes(*self._view)
        parts = np.split(cells, np.cumsum([rows * columns for rows, columns in sizes[:-1]]))
        levels = [part.reshape(*size, -1) for part, size in zip(parts, sizes, strict=True)]
        said = cells[:, -RPN_VALUES:].reshape(-1, 5)
        boxes = pyramid.proposals(said, pyramid.anchors(*self._view), extent, PROPOSALS)
        # A second pass names each hand from a box that fits it.
        faintest = min(FAINT / 5, least_presence)
        for limit, most, least in ((_SAME_BOX, PROPOSALS, faintest), (_SAME_HAND, MAX_HANDS, least_presence)):
            said = self._networks[BOXES](_aligned(levels, boxes, BOX_CELLS, PROPOSALS))[: len(boxes)].astype(np.float64)
            boxes, presences = pyramid.moved(boxes, said[:, DELTAS], extent), sigmoid(said[:, PRESENCE])
            presences *= (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= _THINNEST_PX
            kept = suppress(boxes, presences, limit, False, most)
            kept = kept[presences[kept] >= least]
            boxes, presences, said = boxes[kept], presences[kept], said[kept]
        if not len(boxes):
            return []
        masks = self._masks(views[0], levels, boxes, said[:, CLASSES].argmax(axis=1))
        hands = [
            Instance(box * back, float(presence), softmax(row[CLASSES]), *mask)
            for box, presence, row, mask in zip(boxes, presences, said, masks, strict=True)
        ]
        return distinct(hands, image, self._takes_pixels)

    def _masks(
        self, view: np.ndarray, levels: list[np.ndarray], boxes: np.ndarray, labels: np.ndarray
    ) -> list[tuple[np.ndarray, float | None]]:
        boxes, rows = pyramid.widened(boxes), np.arange(len(boxes))
        features = _aligned(levels, boxes, MASK_CELLS, MAX_HANDS)
        seen = np.concatenate([features, _pixels(view, boxes)], axis=-1) if self._takes_pixels else features
        scores = self._networks[MASKS](seen)[rows, :, labels].reshape(-1, MASK_CELLS, MASK_CELLS, 4)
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


def _pixels(view: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The view within each box, at the size of a mask, as CELL_PIXELS channels of the mask head's cells."""
    fine = np.zeros((MAX_HANDS, 2 * MASK_CELLS, 2 * MASK_CELLS, 3), np.float32)
    for box, out in zip(boxes, fine, strict=False):
        roi_align(view, box, out)
    quarters = fine.reshape(MAX_HANDS, MASK_CELLS, 2, MASK_CELLS, -1).swapaxes(2, 3)
    return quarters.reshape(MAX_HANDS, MASK_CELLS, MASK_CELLS, CELL_PIXELS)


def distinct(hands: list[Instance], image: np.ndarray, prefers_whole: bool = True) -> list[Instance]:
    """A part of a hand may pass for one, in a box that overlaps the whole hand's too little to be suppressed."""
    kept: list[tuple[Instance, np.ndarray]] = []
    for hand in sorted(hands, key=lambda one: -one.hand_score):
        mask = hand.mask(_COMPARED_PX, _COMPARED_PX, _COMPARED_PX / max(image.shape[:2]))
        rivals = [n for n, (_, own) in enumerate(kept) if (mask & own).sum() > _SAME_MASK * min(mask.sum(), own.sum())]
        if hand.scores.max() > 0 and not rivals:
            kept.append((hand, mask))
        elif prefers_whole and len(rivals) == 1 and _is_whole_of(hand, mask, *kept[rivals[0]]):
            kept[rivals[0]] = hand, mask
    return sorted((hand for hand, _ in kept), key=lambda one: -one.mask_score)


def _is_whole_of(hand: Instance, mask: np.ndarray, part: Instance, own: np.ndarray) -> bool:
    """The heads can't see what lies outside a box, so a part may score a little better than the whole."""
    is_larger = _WHOLE_AREAS[0] * own.sum() < mask.sum() < _WHOLE_AREAS[1] * own.sum()
    return bool(is_larger and hand.hand_score >= _WHOLE_SCORE * part.hand_score)
