"""Moving a mask's edge to where the image's colours change. The networks see too few pixels to place it."""

import cv2
import numpy as np

from signloop.edge.core.probabilities import sigmoid
from signloop.edge.perception.images import colour_bins

_PX, _WEIGHT, _MOST, _BLUR_PX = 96, 1.5, 3.0, 0.7


def snapped(scores: np.ndarray, box: np.ndarray, image: np.ndarray) -> np.ndarray:
    """`scores` are a mask's logits across `box`. Each pixel gains by how much of its colour lies inside that mask."""
    steps = (box[2:] - box[:2]) / _PX
    place = np.column_stack([np.diag(steps), box[:2] + steps / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    bins = colour_bins(cv2.warpAffine(image, place, (_PX, _PX), flags=flags, borderMode=cv2.BORDER_REPLICATE))
    fine = cv2.resize(scores, (_PX, _PX))
    shares = sigmoid(fine).ravel()
    inside, outside = (np.bincount(bins.ravel(), one)[bins] + 1 for one in (shares, 1 - shares))
    odds = np.log(inside / outside).clip(-_MOST, _MOST).astype(np.float32)
    return fine + _WEIGHT * cv2.GaussianBlur(odds, (0, 0), _BLUR_PX)
