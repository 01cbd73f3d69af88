"""Landmarks for photos, from MediaPipe's models. A label is kept only if the mirror image gives the same one."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.pack import Pack, PackLike, as_pack
from signloop.edge.perception.engines.pose import PoseDetection, PoseEngine
from signloop.edge.perception.importing import import_mediapipe
from signloop.edge.perception.regions import Region, size_of, square
from signloop.kernels.boxes import overlaps
from signloop.training.hands.photos import Hand, Photo

_SURE, _LEAST_OVERLAP, _SMALLEST_PX = 0.7, 0.4, 28
# The mean distance between the two readings, as a share of the hand's size.
_AGREED = 0.055
_SKIN = np.array([0.72, 0.84, 1.15])
_ANGLES_RAD = (0.0, math.pi / 2, -math.pi / 2, math.pi)


def mediapipe_models(data: Path, labeller: PackLike | None = None) -> tuple[Pack, Pack]:
    """The lite models in `data`, and the full ones or else the `labeller` that stands in for them."""
    with tempfile.TemporaryDirectory() as folder:
        lite = import_mediapipe(data / "mediapipe", Path(folder, "lite"), True)
        full = import_mediapipe(data / "mediapipe", Path(folder, "full")) if labeller is None else as_pack(labeller)
    return lite, full


class Teacher:
    """The lite models find a hand's region, and the full landmark model reads it."""

    def __init__(self, lite: PoseEngine, full: PoseEngine) -> None:
        self._lite, self._full = lite, full

    def label(self, photo: Photo) -> Photo:
        """Add landmarks to the boxed hands, or find the hands of a photo that has no boxes."""
        if not photo.hands:
            self.find_hands(photo)
            if photo.hands:
                # In a HaGRID frame, the highest hand shows the gesture that its folder is named for.
                photo.hands[0].gesture = photo.name.split("/")[0]
        for hand in photo.hands:
            middle, side = square(hand.box, 1)
            if hand.landmarks is None and side >= _SMALLEST_PX:
                image = _tinted(photo.image, hand.box) if hand.is_glove else photo.image
                for angle_rad in _ANGLES_RAD[:: -1 if hand.gesture == NO_SIGN else 1]:
                    rough = self._lite.refine(image, Region(middle, 1.6 * side, angle_rad))
                    if rough.presence > 0.5 and self._read(image, rough, hand):
                        break
        return photo

    def find_hands(self, photo: Photo, before: Sequence[Hand] = ()) -> None:
        """Add them from the highest down. `before` holds those of a video's last frame, which are looked for first."""
        found: list[PoseDetection] = []

        def add(region: Region) -> None:
            rough = self._lite.refine(photo.image, region)
            if rough.presence > 0.5 and not any(rough.repeats(other) for other in found):
                found.append(rough)

        for landmarks in (one.landmarks for one in before if one.landmarks is not None):
            add(self._lite.around(landmarks))
        height, width = photo.image.shape[:2]
        side = min(height, width)
        for left, top in ((0, 0), (width - side, height - side)) if len(found) < 2 else ():
            for region in self._lite.detect(photo.image[top : top + side, left : left + side]):
                add(replace(region, middle=np.add(region.middle, (left, top))))
        for rough in sorted(found, key=lambda one: one.box[1]):
            hand = Hand(rough.box)
            if self._read(photo.image, rough, hand):
                photo.hands.append(hand)
            else:
                photo.doubts.append(rough.box)

    def _read(self, image: np.ndarray, rough: PoseDetection, hand: Hand) -> bool:
        first = self._full.refine(image, self._full.around(rough.landmarks))
        if first.presence < _SURE or overlaps(first.box, hand.box[None])[0] < _LEAST_OVERLAP:
            return False
        flip, width = np.array([-1, 1]), (image.shape[1] - 1, 0)
        second = self._full.refine(cv2.flip(image, 1), self._full.around(first.landmarks * flip + width))
        landmarks = second.landmarks * flip + width
        apart = np.linalg.norm(landmarks - first.landmarks, axis=1).mean() / size_of(landmarks)
        if second.presence < _SURE or apart > _AGREED:
            return False
        # MediaPipe counts from the first pixel's middle, and Signloop from its corner.
        hand.landmarks = (first.landmarks + landmarks) / 2 + 0.5
        hand.shape = (first.shape + second.shape * (-1, 1, 1)) / 2
        hand.right = (first.right + 1 - second.right) / 2
        return True


def _tinted(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """In shades of skin, with the middle of `box` as bright as skin is. MediaPipe then reads twice as many gloves."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    middle, side = square(box, 0.4)
    level = np.median(cv2.getRectSubPix(grey, (round(side) + 1,) * 2, tuple(middle))).clip(15, 235) / 255
    shades = (np.arange(256) / 255) ** (math.log(0.6) / math.log(level))
    return cv2.LUT(cv2.merge([grey] * 3), (255 * shades[:, None, None] * _SKIN).clip(0, 255).astype(np.uint8))
