"""What both landmarkers do for the tracker, and reading a still image with either."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from signloop.edge.perception.regions import Region, size_of

MAX_HANDS = 2
# The presence at which a hand is taken to be there.
FOUND = 0.5
_WORTH_ANOTHER_LOOK, _SURE_CLOSE_UP = 0.01, 0.8
# Two readings are of one hand if their landmarks lie this share of its size apart, or less.
_SAME_HAND = 0.3
# Fingers can pass for a small hand: under this share of the real one's size, and on average this near its landmarks.
_PART_SIZE, _ON_HAND = 0.65, 0.1


@dataclass(frozen=True)
class Hand:
    """`landmarks` are in pixels. `shape` is in metres from the wrist, as seen by a camera that looks at the hand.

    `right` is the probability that it is a right hand.
    """

    landmarks: np.ndarray
    shape: np.ndarray
    presence: float
    right: float

    def is_among(self, others: Sequence["Hand"]) -> bool:
        return any(self._is_same(other) or self.is_part_of(other) for other in others)

    def is_part_of(self, other: "Hand") -> bool:
        size = size_of(other.landmarks)
        nearest = np.linalg.norm(self.landmarks[:, None] - other.landmarks, axis=2).min(axis=1)
        return bool(size_of(self.landmarks) < _PART_SIZE * size and nearest.mean() < _ON_HAND * size)

    def _is_same(self, other: "Hand") -> bool:
        apart = np.linalg.norm(self.landmarks - other.landmarks, axis=1).mean()
        return bool(apart < _SAME_HAND * max(size_of(self.landmarks), size_of(other.landmarks)))


class Landmarker(Protocol):
    # How many looks it takes to get from a proposal to good landmarks.
    settling_looks: int
    # The angles at which a still image with no hand found is tried as one close-up.
    close_up_angles_rad: tuple[float, ...]

    def propose(self, image: np.ndarray) -> list[Region]:
        """Best first. It runs beside `look`, so it shares no network with that."""

    def look(self, image: np.ndarray, region: Region) -> Hand: ...

    def around(self, landmarks: np.ndarray) -> Region:
        """Where to look at that hand next."""


def settled(landmarker: Landmarker, image: np.ndarray, region: Region) -> Hand:
    hand = landmarker.look(image, region)
    for _ in range(landmarker.settling_looks - 1):
        if hand.presence >= _WORTH_ANOTHER_LOOK:
            hand = landmarker.look(image, landmarker.around(hand.landmarks))
    return hand


def read_still(landmarker: Landmarker, image: np.ndarray) -> list[Hand]:
    """The image's hands, surest first."""
    hands: list[Hand] = []
    seen = [settled(landmarker, image, region) for region in landmarker.propose(image)]
    seen = [hand for hand in seen if hand.presence >= FOUND] or list(_close_ups(landmarker, image))
    for hand in sorted(seen, key=lambda one: -one.presence):
        if not hand.is_among(hands) and not any(map(hand.is_part_of, seen)):
            hands.append(hand)
    return hands[:MAX_HANDS]


def _close_ups(landmarker: Landmarker, image: np.ndarray) -> Iterator[Hand]:
    middle, side = np.array(image.shape[1::-1]) / 2, max(image.shape[:2])
    for angle_rad in landmarker.close_up_angles_rad:
        hand = settled(landmarker, image, Region(middle, side, angle_rad))
        if hand.presence >= _SURE_CLOSE_UP:
            # On the crop's grey, even a blank image has an outline. A hand is still there once that is gone.
            rim = side // 2
            wider = cv2.copyMakeBorder(image, rim, rim, rim, rim, cv2.BORDER_REPLICATE)
            if landmarker.look(wider, landmarker.around(hand.landmarks + rim)).presence >= FOUND:
                yield hand
