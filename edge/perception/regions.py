"""Turned squares of an image. Pixels count from the image's corner."""

import math
from dataclasses import dataclass

import numpy as np

WRIST, MIDDLE_KNUCKLE = 0, 9
PALM = [0, 5, 9, 13, 17]
FINGERS = [[0, *range(first, first + 4)] for first in range(1, 21, 4)]
_SMALLEST_PX = 8.0
# Two crops are alike up to this: in sides, in powers of e of their size, and in radians.
_OFF_MIDDLE, _OFF_SIZE, _OFF_ANGLE_RAD = 0.15, 0.25, 0.6


@dataclass(frozen=True)
class Region:
    """Its top points `angle_rad` clockwise from the image's."""

    middle: np.ndarray
    side: float
    angle_rad: float = 0.0
    # Asks an engine that reads only one side well to read the mirror image.
    mirrored: bool = False
    # Tells an engine that can centre its crop first that the hand may be well off the middle.
    is_rough: bool = False
    # The logit with which a detector expects a hand there.
    score: float = 0.0

    @classmethod
    def of_box(cls, box: np.ndarray, mirrored: bool = False) -> "Region":
        return cls(*square(box, 1), mirrored=mirrored)

    @classmethod
    def of_image(cls, image: np.ndarray, angle_rad: float = 0.0) -> "Region":
        return cls(np.array(image.shape[1::-1]) / 2, float(max(image.shape[:2])), angle_rad)

    @property
    def box(self) -> np.ndarray:
        """As if it were not turned."""
        return np.append(self.middle - self.side / 2, self.middle + self.side / 2)

    @classmethod
    def around(cls, points: np.ndarray, angle_rad: float, margin: float, lift: float = 0.0) -> "Region":
        """`margin` times as large as `points` need, and moved towards its top by `lift` of their height."""
        turn = turning(angle_rad)
        along = points @ turn
        low, high = along.min(axis=0), along.max(axis=0)
        middle = (low + high) / 2 - (0, lift * (high[1] - low[1]))
        return cls(turn @ middle, max(margin * float((high - low).max()), _SMALLEST_PX), angle_rad)

    def is_near(self, other: "Region") -> bool:
        return (
            math.dist(self.middle, other.middle) < _OFF_MIDDLE * other.side
            and abs(math.log(self.side / other.side)) < _OFF_SIZE
            and abs(math.remainder(self.angle_rad - other.angle_rad, math.tau)) < _OFF_ANGLE_RAD
        )

    def to_image(self, shares: np.ndarray) -> np.ndarray:
        """From places (N, 2) that run from 0 to 1 across the region."""
        return self.middle + self.side * (shares - 0.5) @ turning(self.angle_rad).T

    def turned_back(self, points: np.ndarray) -> np.ndarray:
        """Points (N, 3) along the region's axes, as along the image's."""
        return np.column_stack([points[:, :2] @ turning(self.angle_rad).T, points[:, 2]])


def turning(angle_rad: float) -> np.ndarray:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.array([(cos, -sin), (sin, cos)])


def angle_of(way: np.ndarray) -> float:
    return math.atan2(way[0], -way[1])


def hand_angle(landmarks: np.ndarray) -> float:
    """From the wrist to the knuckles."""
    return angle_of((landmarks[5] + 2 * landmarks[MIDDLE_KNUCKLE] + landmarks[13]) / 4 - landmarks[WRIST])


def box_of(points: np.ndarray) -> np.ndarray:
    return np.concatenate([np.nanmin(points, axis=0), np.nanmax(points, axis=0)])


def size_of(points: np.ndarray) -> float:
    """The longer side of their box."""
    return max(float(np.ptp(points, axis=0).max()), 1.0)


def square(box: np.ndarray, margin: float) -> tuple[np.ndarray, float]:
    """The middle of `box`, and `margin` times its longer side."""
    return (box[:2] + box[2:]) / 2, margin * max(float(box[2] - box[0]), float(box[3] - box[1]), 4.0)


def box_distance(one: np.ndarray, other: np.ndarray) -> float:
    """In sizes of the smaller. A hand of another size is at another depth, which counts too."""
    (middle, side), (other_middle, other_side) = square(one, 1), square(other, 1)
    return (math.dist(middle, other_middle) + 2 * abs(side - other_side)) / min(side, other_side)
