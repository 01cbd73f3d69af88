"""What is put behind a hand in training: parts of photos, and drawn backgrounds."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from signloop.edge.perception.images import whole_box
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.backgrounds import background, with_person
from signloop.training.gestures.augment import Rng, moved_boxes, pasted, placing, warped
from signloop.training.gestures.photos import Photo

_DRAWN, _DRAWN_PX, _CLUTTER_PX = 1500, 128, 240


class Backdrops:
    """`people_share` of the drawn backgrounds have a person in them."""

    def __init__(self, photos: Sequence[Photo], rng: Rng, people_share: float = 0.0) -> None:
        self.photos, seed = photos, int(rng.integers(2**62))

        def drawn(number: int) -> np.ndarray:
            own = np.random.default_rng([seed, number])
            image = background(own, _DRAWN_PX, _DRAWN_PX)
            return with_person(image, own) if own.random() < people_share else image

        self._drawn = cache(drawn)

    def clutter(self, rng: Rng) -> Photo:
        """Scraps of backdrops over each other, and half the time a photo that is turned any way."""
        image, boxes = self.square(rng, _CLUTTER_PX), np.empty((0, 4))
        for _ in range(rng.integers(40)):
            scrap = self.square(rng, side := int(np.exp(rng.uniform(2.5, 4.8))))
            top, left = rng.integers(_CLUTTER_PX - side, size=2)
            edge = cv2.resize(rng.normal(0.3, 1, (rng.integers(2, 2 + side // 4),) * 2), (side, side))
            np.copyto(image[top : top + side, left : left + side], scrap, where=edge[..., None] > 0)
        if rng.random() < 0.5 and self.photos:
            photo = self.photo(rng)
            extent = whole_box(photo.image)[2:]
            scale = _CLUTTER_PX / extent.min() * rng.uniform(0.5, 1.3)
            place = placing(rng, extent / 2, rng.uniform(0.35, 0.65, 2) * _CLUTTER_PX, scale, rng.choice((0.2, 2)))
            opaque = warped(cv2.cvtColor(photo.image, cv2.COLOR_BGR2BGRA), place, _CLUTTER_PX)
            image, boxes = pasted(opaque, image, rng), moved_boxes(photo.boxes, place)
        return Photo(image, boxes, ())

    def photo(self, rng: Rng) -> Photo:
        return self.photos[rng.integers(len(self.photos))]

    def square(self, rng: Rng, size: int, photo_share: float = 0.7) -> np.ndarray:
        """A square with little or nothing of a hand in it."""
        for _ in range(4 * (rng.random() < photo_share and bool(self.photos))):
            photo = self.photo(rng)
            extent = whole_box(photo.image)[2:]
            side = extent.min() * rng.uniform(0.2, 0.8)
            middle = rng.uniform(0.3 * side, extent - 0.3 * side)
            if not (overlaps(np.append(middle - side / 2, middle + side / 2), photo.boxes, True) > 0.2).any():
                place = placing(rng, middle, np.full(2, size / 2), size / side, 0.3)
                return warped(photo.image, place, size, mirror_edges=True)
        place = placing(rng, rng.uniform(40, 88, 2), np.full(2, size / 2), size / rng.uniform(45, _DRAWN_PX), 0.1)
        return warped(self._drawn(int(rng.integers(_DRAWN))), place, size, mirror_edges=True)
