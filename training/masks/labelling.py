"""Model-labelling a photo's masks from its hands' landmarks."""

import cv2
import numpy as np

from signloop.edge.perception.regions import PALM, box_of
from signloop.training.pose.outlines import PALM_ROOM, silhouette, surroundings

# GrabCut works on a copy in which the hand is of this size.
_HAND_PX, _ROOM = 100, 0.35
# A finger's thickness over the palm's size.
_FINGER = 0.22


def outlined(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The bones are surely hand, and what is far from them is not. GrabCut decides what lies between by its colour."""
    box = box_of(landmarks)
    side = max(float((box[2:] - box[:2]).max()), 1.0)
    scale, size = _HAND_PX / side, (round(_HAND_PX * (1 + 2 * _ROOM)),) * 2
    place = np.column_stack([scale * np.eye(2), size[0] / 2 - scale * (box[:2] + box[2:]) / 2])
    crop = cv2.warpAffine(image, place, size, borderMode=cv2.BORDER_REPLICATE)
    points = landmarks * scale + place[:, 2]
    finger = _FINGER * np.linalg.norm(points[PALM][:, None] - points[PALM], axis=-1).max() / _HAND_PX
    near = silhouette(points, size, 2.4 * finger) | surroundings(points[PALM], size, PALM_ROOM)
    marks = np.where(near, cv2.GC_PR_BGD, cv2.GC_BGD).astype(np.uint8)
    marks[silhouette(points, size, 1.1 * finger) > 0] = cv2.GC_PR_FGD
    marks[silhouette(points, size, 0.35 * finger) > 0] = cv2.GC_FGD
    cv2.setRNGSeed(0)
    cv2.grabCut(crop, marks, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)
    mask = cv2.medianBlur(np.isin(marks, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.uint8) * 255, 3)
    return cv2.warpAffine(mask, place, image.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
