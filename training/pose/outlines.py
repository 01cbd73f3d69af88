"""Rough masks of a hand, drawn from its landmarks in an image of `size` (height, width)."""

import cv2
import numpy as np

from signloop.edge.perception.regions import FINGERS, box_of

# Around a palm's landmarks, this much room holds the heel of the hand.
PALM_ROOM = 0.55


def surroundings(landmarks: np.ndarray, size: tuple[int, ...], room: float = 0.17) -> np.ndarray:
    """All of the hand, and little of its arm."""
    near, hull = np.zeros(size, np.uint8), cv2.convexHull(landmarks.astype(np.int32))
    cv2.fillConvexPoly(near, hull, (255,))
    return cv2.polylines(near, [hull], True, (255,), max(round(room * np.ptp(landmarks, axis=0).max()), 1))


def silhouette(landmarks: np.ndarray, size: tuple[int, ...], finger_share: float = 0.13) -> np.ndarray:
    """Thick fingers on a palm. Landmarks that are NaN are left out."""
    drawn = np.zeros(size, np.uint8)
    thickness = max(round(finger_share * np.ptp(box_of(landmarks).reshape(2, 2), axis=0).max()), 1)
    palm, *fingers = (
        landmarks[rows][np.isfinite(landmarks[rows, 0])].astype(np.int32)
        for rows in ([0, 1, 2, 5, 9, 13, 17], *FINGERS)
    )
    if len(palm):
        cv2.fillConvexPoly(drawn, cv2.convexHull(palm), (255,))
    return cv2.polylines(drawn, [finger for finger in fingers if len(finger)], False, (255,), thickness)
