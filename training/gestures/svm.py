"""Teaching an SVM which of selective search's boxes are hands."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.edge.perception.engines.ss_roi import SIZE, Descriptor, Svm, candidates
from signloop.edge.perception.images import within
from signloop.edge.perception.regions import square
from signloop.kernels.boxes import overlaps, suppress
from signloop.simulation.hands.backgrounds import background
from signloop.training.gestures.augment import Rng, placing, warped
from signloop.training.gestures.photos import Photo

_HAND_IOU, _NO_HAND_IOU, _PART = 0.65, 0.4, (0.2, 0.5)
# A close-up's hand spans so many pixels, and the close-up is so many times as wide.
_HAND_PX, _ROOM = (45, 150), 1.9
_HANDS_A_VIEW, _FIRST_NEGATIVES, _FALSE_A_SCENE = 3, 8000, 8
# Of a scene's boxes, about so many are described, and all that hold the hand.
_BOXES_A_SCENE = 200
_ROUNDS, _MINED, _SUPPORT = 3, 8000, 1200
_C, _GAMMA, _NEWTON_STEPS = 2.0, 3.0, 5
_CHUNK = 4000


@dataclass(frozen=True)
class View:
    """Boxes in an image, and each one's IoU with the square around the nearest hand."""

    image: np.ndarray
    boxes: np.ndarray
    ious: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, boxes: np.ndarray, hands: np.ndarray) -> "View":
        squares = (np.append(middle - side / 2, middle + side / 2) for middle, side in (square(b, 1) for b in hands))
        return cls(image, boxes, np.max([np.zeros(len(boxes)), *(overlaps(one, boxes) for one in squares)], axis=0))


def scene(photo: Photo, empty: Sequence[Photo], rng: Rng) -> View:
    """The proposals in `photo`, perhaps mirrored, at the search's size or smaller on an image with no hand."""
    image, back = within(photo.image, SIZE)
    boxes = photo.boxes / back
    if len(boxes) and rng.random() < 0.75:
        height, width = image.shape[:2]
        small, back = within(photo.image, (side := round(SIZE[0] * rng.uniform(0.35, 0.9)), side))
        drawn = empty[rng.integers(len(empty))].image if empty else background(rng, height, width)
        image = cv2.resize(drawn, (width, height))
        top, left = (rng.integers(room + 1) for room in (height - small.shape[0], width - small.shape[1]))
        image[top : top + small.shape[0], left : left + small.shape[1]] = small
        boxes = photo.boxes / back + (left, top, left, top)
    if rng.random() < 0.5:
        image, boxes = cv2.flip(image, 1), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (image.shape[1], 0) * 2
    return View.of(image, candidates(image), boxes)


def close_up(photo: Photo, rng: Rng) -> View:
    """One hand, turned a little, with boxes on it and boxes that hold a fifth to a half of it. It needs no search."""
    middle, side = square(photo.boxes[rng.integers(len(photo.boxes))], 1)
    hand_px = np.exp(rng.uniform(*np.log(_HAND_PX)))
    centre = np.full(2, (size := round(_ROOM * hand_px)) / 2)
    image = warped(photo.image, placing(rng, middle, centre, hand_px / side, 0.15), size)
    aside = rng.permutation([1.0, 0]) * rng.choice((-1, 1)) * (1 - rng.uniform(*_PART))
    # The hand's own square, a box beside it, one inside it, and some that are nearly right.
    shifts = np.vstack([(0, 0), aside, rng.uniform(-0.2, 0.2, 2), rng.normal(0, 0.05, (_HANDS_A_VIEW, 2))])
    sizes = np.hstack([1, 1, rng.uniform(*_PART) ** 0.5, np.exp(rng.normal(0, 0.08, _HANDS_A_VIEW))])[:, None]
    boxes = np.hstack([centre + hand_px * (shifts - sizes / 2), centre + hand_px * (shifts + sizes / 2)])
    return View.of(image, boxes[1:], boxes[:1])


def fit_svm(views: Sequence[View], descriptor: Descriptor, rng: Rng) -> Svm:
    """It is fitted again with the boxes that it wrongly takes for hands."""
    kept = [(one, (one.ious >= _HAND_IOU) | (rng.permutation(len(one.ious)) < _BOXES_A_SCENE)) for one in views]
    rows = np.concatenate([descriptor(view.image, view.boxes[some]) for view, some in kept])
    ious = np.concatenate([view.ious[some] for view, some in kept])
    hands, others = np.flatnonzero(ious >= _HAND_IOU), rng.permutation(np.flatnonzero(ious < _NO_HAND_IOU))
    taught = near = np.append(hands, others[:_FIRST_NEGATIVES])
    signs = np.where(ious >= _HAND_IOU, 1, -1).astype(np.float32)
    for number, unmined in enumerate(np.array_split(others[_FIRST_NEGATIVES:], _ROUNDS - 1)):
        # The first SVM only has to find the hard boxes, so it is small.
        svm = _fitted(rows[rng.permutation(near)[: _SUPPORT // (1 if number else 3)]], rows[taught], signs[taught])
        decisions = _decisions(svm, rows[unmined])
        worst = np.argsort(-decisions)[:_MINED]
        taught = np.append(taught, unmined[worst[decisions[worst] > -1]])
        near = taught[np.argsort(signs[taught] * _decisions(svm, rows[taught]))[: 4 * _SUPPORT]]
    return _fitted(rows[rng.permutation(near)[:_SUPPORT]], rows[taught], signs[taught])


def false_boxes(view: View, svm: Svm, descriptor: Descriptor) -> np.ndarray:
    """Those without a hand that the SVM likes best."""
    boxes = view.boxes[view.ious < _PART[1] * _HAND_IOU]
    decisions = _decisions(svm, descriptor(view.image, boxes)).astype(np.float64)
    return boxes[suppress(boxes, decisions, 0.5, False, _FALSE_A_SCENE)]


def _similarities(rows: np.ndarray, support: np.ndarray) -> np.ndarray:
    out = rows @ (2 * _GAMMA * support).T
    out -= _GAMMA * np.square(rows).sum(axis=1, keepdims=True)
    out -= _GAMMA * np.square(support).sum(axis=1)
    return np.exp(out, out=out)


def _decisions(svm: Svm, rows: np.ndarray) -> np.ndarray:
    """As `Svm.decide`, but by matrix products, which are faster on very many rows."""
    parts, weights = np.array_split(rows, len(rows) // _CHUNK + 1), svm.weights.astype(np.float32)
    return np.concatenate([_similarities(part, svm.support) @ weights for part in parts]) + svm.bias


def _fitted(support: np.ndarray, rows: np.ndarray, signs: np.ndarray) -> Svm:
    """A reduced SVM: the support vectors are given, so more examples don't slow it down on the device.

    Newton's method minimises the squared hinge loss.
    """
    support = support.astype(np.float16).astype(np.float32)
    features, penalty = _similarities(rows, support), _similarities(support, support).astype(np.float64)
    # Centring keeps the float32 products below precise.
    features -= (mean := features.mean(axis=0))
    penalty += 1e-2 * np.eye(len(support))
    within_margin = np.ones(len(rows), bool)
    for _ in range(_NEWTON_STEPS):
        own, wanted = features[within_margin], signs[within_margin]
        own -= (middle := own.mean(axis=0))
        weights = np.linalg.solve(penalty / (2 * _C) + own.T @ own, own.T @ wanted)
        bias = float(wanted.mean() - middle @ weights)
        within_margin = signs * (features @ weights.astype(np.float32) + bias) < 1
    return Svm(support, weights, bias - float(mean @ weights), _GAMMA)
