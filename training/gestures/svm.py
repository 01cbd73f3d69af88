"""Teaching an SVM which of selective search's boxes are hands."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from sklearn.svm import SVC

from signloop.edge.perception.engines.ss_roi import SIZE, Descriptor, Svm, candidates, describe, moved
from signloop.edge.perception.images import within
from signloop.edge.perception.regions import square
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.backgrounds import background
from signloop.training.gestures.augment import Rng
from signloop.training.gestures.photos import Photo

_HAND_IOU, _NO_HAND_IOU, _PART = 0.68, 0.4, (0.2, 0.5)
_PER_SCENE = {"hands": 3, "others": 2, "parts": 1}
_ROUNDS, _MINED = 2, 2500
_C, _GAMMA = 4.0, 3.0


def scene(photo: Photo, empty: Sequence[Photo], rng: Rng) -> Photo:
    """`photo`, perhaps mirrored, at the search's size or smaller on an image with no hand."""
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
    return Photo(image, boxes, photo.labels)


def fit_svm(scenes: Iterable[Photo], rng: Rng, descriptor: Descriptor = describe) -> Svm:
    """It is fitted again with the boxes that it wrongly takes for hands."""
    hands: list[np.ndarray] = []
    refused: list[np.ndarray] = []
    spare = []
    for photo in scenes:
        squares = np.reshape([np.append(m - s / 2, m + s / 2) for m, s in (square(b, 1) for b in photo.boxes)], (-1, 4))
        near = [moved(box) for box in squares] + [moved(box)[rng.integers(27, size=9)] for box in _parts(squares, rng)]
        boxes = np.concatenate([candidates(photo.image), *near])
        rows = descriptor(photo.image, boxes)
        iou = np.max([overlaps(box, boxes) for box in squares] or [np.zeros(len(boxes))], axis=0)
        is_hand, is_other = iou >= _HAND_IOU, iou < _NO_HAND_IOU
        for kind, chosen in (("hands", is_hand), ("others", is_other), ("parts", is_other & (iou >= _PART[0]))):
            (hands if kind == "hands" else refused).append(rng.permutation(rows[chosen])[: _PER_SCENE[kind]])
        spare.append(rng.permutation(rows[is_other])[:100])
    positives, negatives, unmined = np.concatenate(hands), np.concatenate(refused), np.concatenate(spare)
    svm = _fitted(positives, negatives)
    for part in np.array_split(rng.permutation(unmined), _ROUNDS):
        decisions = svm.decide(part)
        worst = np.argsort(-decisions)[:_MINED]
        negatives = np.concatenate([negatives, part[worst[decisions[worst] > -0.7]]])
        svm = _fitted(positives, negatives)
    return svm


def _parts(squares: np.ndarray, rng: Rng) -> np.ndarray:
    """Each box, moved sideways or up or down until it holds a fifth to a half of its hand."""
    ways = rng.permuted(np.tile([1.0, 0], (len(squares), 1)), axis=1) * rng.choice((-1, 1), (len(squares), 1))
    return squares + np.tile(ways * (squares[:, 2:] - squares[:, :2]) * (1 - rng.uniform(*_PART)), 2)


def _fitted(positives: np.ndarray, negatives: np.ndarray) -> Svm:
    is_hand = np.repeat([1, 0], (len(positives), len(negatives)))
    model = SVC(C=_C, gamma=_GAMMA, cache_size=500).fit(np.concatenate([positives, negatives]), is_hand)
    support = model.support_vectors_.astype(np.float16).astype(np.float32)
    return Svm(support, model.dual_coef_[0].copy(), float(model.intercept_[0]), _GAMMA)
