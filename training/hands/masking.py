"""Which pixels belong to a hand: those near its bones that have its colours."""

from dataclasses import replace

import cv2
import numpy as np

from signloop.edge.perception.images import colour_bins
from signloop.edge.perception.regions import FINGERS, size_of
from signloop.training.hands.photos import Photo

_PALM = [0, 1, 2, 5, 9, 13, 17]
# A finger's half width, as a share of the palm's size.
_FINGER = 0.105
# A cut gets a blurred rim of this share of its size.
_RIM = 0.25


def masked(photo: Photo) -> Photo:
    """With the mask as its image's fourth channel."""
    mask = np.zeros(photo.image.shape[:2], np.uint8)
    for hand in photo.hands:
        if hand.landmarks is not None:
            reach = 0.25 * size_of(hand.landmarks)
            left, top = (hand.landmarks.min(axis=0) - reach).clip(0).astype(int)
            right, bottom = (hand.landmarks.max(axis=0) + reach).astype(int)
            place = np.s_[top:bottom, left:right]
            mask[place] = np.maximum(mask[place], _hand_mask(photo.image[place], hand.landmarks - (left, top)))
    if photo.kind != "cut":
        return replace(photo, image=np.dstack([photo.image, mask]))
    rim, (hand,) = round(_RIM * max(mask.shape)), photo.hands
    image = cv2.blur(cv2.copyMakeBorder(photo.image, rim, rim, rim, rim, cv2.BORDER_REPLICATE), (rim // 2 + 1,) * 2)
    image[rim:-rim, rim:-rim] = photo.image
    assert hand.landmarks is not None
    moved = replace(hand, box=hand.box + rim, landmarks=hand.landmarks + rim)
    return replace(photo, image=np.dstack([image, np.pad(mask, rim)]), hands=[moved])


def finger_px(landmarks: np.ndarray) -> float:
    """A finger's half width. A palm that is seen along its length still shows its breadth."""
    return _FINGER * max(size_of(landmarks[_PALM]), 1.5 * size_of(landmarks[5::4]), 0.45 * size_of(landmarks))


def _hand_mask(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    bones, points, radius = np.full(image.shape[:2], 255, np.uint8), landmarks.astype(np.int32), finger_px(landmarks)
    cv2.polylines(bones, [points[finger] for finger in FINGERS], False, (0,))
    heel = landmarks[0] + np.outer((-0.25, 0.4), landmarks[17] - landmarks[5])
    cv2.fillConvexPoly(bones, cv2.convexHull(np.vstack([points[_PALM], heel.astype(np.int32)])), (0,))
    away = cv2.distanceTransform(bones, cv2.DIST_L2, 3) / radius
    bins = colour_bins(image)
    inside, outside = (
        np.bincount(bins[part], minlength=bins.max() + 1)[bins] / max(part.sum(), 1) + 1e-3
        for part in (away < 0.5, away > 1.7)
    )
    logits = (np.log(inside / outside).clip(-3, 3) + 4.0 * (1.1 - away)).astype(np.float32)
    return (127 + 100 * cv2.GaussianBlur(logits, (0, 0), 0.2 * radius)).clip(0, 255).astype(np.uint8)
