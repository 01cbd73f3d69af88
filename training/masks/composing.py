"""The starter pack's training scenes, put together from the photos, renders and decoys of the hand networks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from signloop.edge.perception.images import BORDER
from signloop.edge.perception.regions import PALM, Region, square
from signloop.kernels.boxes import overlaps
from signloop.training.hands import photos
from signloop.training.hands.alterations import Rng, filmed
from signloop.training.hands.pools import TrainingData, shaken
from signloop.training.hands.scenes import Scene
from signloop.training.masks.scenes import IGNORED, UNSTATED, Hand, as_seen, stacked
from signloop.training.pose.outlines import PALM_ROOM, silhouette, surroundings

_TURNED_SHARE, _ALTERED_SHARE, _CUT_OFF_SHARE = 0.1, 0.3, 0.15
_SMALLEST_PX, _LEAST_DETAIL_PX = 14, 24


def without_arm(mask: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return np.minimum(mask, surroundings(landmarks, mask.shape) | surroundings(landmarks[PALM], mask.shape, PALM_ROOM))


def outlines(mask: np.ndarray, hands: list[photos.Hand], meanings: Mapping[str, int]) -> list[Hand]:
    """Each hand's part of the `mask` of them all. One without landmarks has only its box."""
    bones = {id(one): silhouette(one.landmarks, mask.shape) for one in hands if one.landmarks is not None}
    found = []
    for one in hands:
        if one.landmarks is None:
            own = _filled(one.box, mask.shape)
        else:
            own = without_arm(mask, one.landmarks)
            for other in bones.values():
                own = cv2.subtract(own, other & ~bones[id(one)])
        found.append(Hand(own, meanings.get(one.gesture, UNSTATED), one.landmarks is not None))
    return found


def _filled(box: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    mask, (left, top, right, bottom) = np.zeros(size, np.uint8), box.clip(0).round().astype(int)
    mask[top:bottom, left:right] = 255
    return mask


@dataclass
class _Outlined(Scene):
    """`placed` holds each hand with the area that it would have if nothing hid it."""

    meanings: Mapping[str, int] = field(default_factory=dict)
    placed: list[tuple[Hand, float]] = field(default_factory=list)

    def add(self, photo: photos.Photo, region: Region, rng: Rng) -> np.ndarray:
        first, cover = len(self.hands), super().add(photo, region, rng)
        mask, added = cv2.convertScaleAbs(cover, alpha=255), self.hands[first:]
        self.placed = [(replace(hand, mask=cv2.subtract(hand.mask, mask)), area) for hand, area in self.placed]
        # A gesture that is turned far may be another one.
        meanings = self.meanings if abs(region.angle_rad) < 0.6 else {}
        for one, hand in zip(added, outlines(mask, added, meanings), strict=True):
            within = np.prod(np.diff(one.box.reshape(2, 2).clip(0, len(mask)), axis=0))
            share = within / max(np.prod(one.box[2:] - one.box[:2]), 1)
            if square(one.box, 1)[1] < 0.8 * _SMALLEST_PX:
                self.doubts.append(one.box)
            elif share > 0:
                # A box has room around its hand, so less of the hand than of the box is cut off.
                self.placed.append((hand, cv2.sumElems(hand.mask)[0] / 255 / min(1.2 * share, 1)))
        return cover

    def seen(self) -> list[Hand]:
        hands = [as_seen(hand, area) for hand, area in self.placed]
        hands += [Hand(_filled(box, self.image.shape[:2]), IGNORED) for box in self.doubts]
        return [hand for hand in hands if hand.mask.max() > 127]


class ComposedScenes:
    """`meanings` has the label for some of the hands' gestures. A pool's hands are drawn by its `detector_share`.

    `shares` are those of scenes that are four small ones, that show a decoy, and that show distant hands.
    """

    def __init__(
        self,
        data: TrainingData,
        meanings: Mapping[str, int],
        size: int,
        shares: tuple[float, float, float] = (0.3, 0.14, 0.22),
    ) -> None:
        self._data, self._meanings, self._size, self._bounds = data, meanings, size, np.cumsum(shares)

    def batch(self, count: int, rng: Rng, processes: int) -> tuple[np.ndarray, ...]:
        return stacked([self.scene(rng) for _ in range(max(count // processes, 2))])

    def scene(self, rng: Rng) -> tuple[np.ndarray, list[Hand]]:
        size, kind = self._size, self._bounds.searchsorted(rng.random())
        if kind == 0:
            image, hands = self._tiled(rng)
        elif kind == 1:
            image, hands = self._decoy(size, rng)
        elif kind == 2:
            image, hands = self._with_hands(size, _between(_SMALLEST_PX, 0.3 * size, rng), rng.integers(3), rng)
        else:
            image, hands = self._with_hands(size, size * rng.uniform(0.4, 1.2), rng.integers(2), rng)
        if rng.random() < _ALTERED_SHARE:
            image = filmed(image, rng, min([60, *(square(one.box, 1)[1] for one in hands)]), _LEAST_DETAIL_PX)
        if rng.random() < 0.5:
            image, hands = cv2.flip(image, 1), [replace(one, mask=cv2.flip(one.mask, 1)) for one in hands]
        return _cut_off(image, hands, rng) if rng.random() < _CUT_OFF_SHARE else (image, hands)

    def _tiled(self, rng: Rng) -> tuple[np.ndarray, list[Hand]]:
        """Four hands for the cost of one scene."""
        half, image, hands = self._size // 2, np.empty((self._size, self._size, 3), np.uint8), []
        for top, left in half * np.indices((2, 2)).reshape(2, -1).T:
            is_decoy, hand_px = rng.random() < 0.2, half * rng.uniform(0.35, 0.95)
            tile, own = self._decoy(half, rng) if is_decoy else self._with_hands(half, hand_px, 0, rng)
            image[top : top + half, left : left + half] = tile
            hands += [replace(one, mask=np.pad(one.mask, ((top, half - top), (left, half - left)))) for one in own]
        return image, hands

    def _decoy(self, size: int, rng: Rng) -> tuple[np.ndarray, list[Hand]]:
        photo, region = self._data.decoys[rng.integers(len(self._data.decoys))]
        region, scene = shaken(region, rng, 2), self._backdrop(size, rng)
        scene.add(photo, Region(region.middle, region.side * _between(0.8, size / 45, rng), rng.normal(0, 0.2)), rng)
        return scene.image, scene.seen()

    def _with_hands(self, size: int, hand_px: float, others: int, rng: Rng) -> tuple[np.ndarray, list[Hand]]:
        scene = self._backdrop(size, rng)
        middle = size / 2 + max(size - hand_px, 0.15 * size) * rng.uniform(-0.5, 0.5, 2)
        scene.paste(*self._data.detector_hand(rng), Region(middle, hand_px, _tilt_rad(rng)), rng)
        for _ in range(others):
            place = Region(size * rng.uniform(0.1, 0.9, 2), _between(20, 0.5 * size, rng), _tilt_rad(rng))
            if overlaps(place.box, np.array([one.box for one in scene.hands]), True).max() < 0.5:
                scene.paste(*self._data.cut_out_hand(rng), place, rng)
        return scene.image, scene.seen()

    def _backdrop(self, size: int, rng: Rng) -> _Outlined:
        return _Outlined(self._data.backdrop(rng, size, 0.3).image, meanings=self._meanings)


def _cut_off(image: np.ndarray, hands: list[Hand], rng: Rng) -> tuple[np.ndarray, list[Hand]]:
    """Grey to the right or below, as where an image does not fill the view."""
    grey = (slice(None),) * rng.integers(2) + (slice(int(len(image) * rng.uniform(0.72, 0.95)), None),)
    areas, image[grey] = [cv2.sumElems(one.mask)[0] / 255 for one in hands], BORDER[0]
    for one in hands:
        one.mask[grey] = 0
    return image, [as_seen(one, area) for one, area in zip(hands, areas, strict=True) if one.mask.max() > 127]


def _between(low: float, high: float, rng: Rng) -> float:
    return low * (high / low) ** rng.random()


def _tilt_rad(rng: Rng) -> float:
    return rng.uniform(-math.pi, math.pi) if rng.random() < _TURNED_SHARE else rng.normal(0, 0.17)
