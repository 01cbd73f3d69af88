"""Batches for the detector and the classifier, from photos, cut-out hands and backgrounds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.edge.perception.engines.learned import CELL_PX, CROP_MARGIN, CROP_PX
from signloop.edge.perception.images import whole_box
from signloop.edge.perception.regions import square
from signloop.kernels.boxes import overlaps
from signloop.kernels.colour import standardise
from signloop.training.gestures.augment import Rng, laid, moved_boxes, pasted, placing, relit, warped
from signloop.training.gestures.backdrops import Backdrops
from signloop.training.gestures.photos import Photo

SCENE_PX = 128
# A classifier's target: presence, box, class (or UNSTATED), and landmarks (or NaN).
CLASS, LANDMARKS, TARGET_VALUES, UNSTATED = 5, slice(6, None), 48, -1
_HAND_PX = (11, 125)


@dataclass(frozen=True)
class Pool:
    """Photos of one origin, and the share of all hands that is drawn from them."""

    photos: Sequence[Photo]
    share: float


class Scenes:
    def __init__(self, pools: Sequence[Pool], labels: Sequence[str], rng: Rng, spliced_share: float = 0.0) -> None:
        self._spliced_share = spliced_share
        self._classes = {label: number for number, label in enumerate(labels)}
        self._hands: list[tuple[Photo, int]] = []
        weights = []
        for pool in pools:
            hands = [(photo, hand) for photo in pool.photos for hand in range(len(photo.boxes))]
            counts = Counter(photo.labels[hand] for photo, hand in hands)
            own = np.array([counts[photo.labels[hand]] ** -0.35 for photo, hand in hands])
            self._hands += hands
            weights.append(pool.share * own / max(own.sum(), 1e-9))
        self._weights = np.concatenate(weights).cumsum()
        self.photos = [photo for pool in pools for photo in pool.photos if photo.image.shape[2] == 3]
        self.backdrops = Backdrops(self.photos, rng)
        # What the detector takes for hands and is none. The classifier must learn to refuse these.
        self.false_finds: list[tuple[Photo, np.ndarray]] = []
        # Of the classifier's crops: those with no hand, and cut-outs that are turned too far to keep their label.
        self.no_hand_share, self.turned_share = 0.28, 0.12

    def detector_batch(self, size: int, rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        images, boxes = zip(*(self._scene(rng) for _ in range(max(size // processes, 2))), strict=True)
        return standardise(np.stack(images)), np.stack([detector_target(one) for one in boxes])

    def classifier_batch(self, size: int, rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        draws = [
            self._no_hand if rng.random() < self.no_hand_share else self._shown
            for _ in range(max(size // processes, 2))
        ]
        crops, targets = zip(*(draw(rng) for draw in draws), strict=True)
        return standardise(np.stack([relit(crop, rng) for crop in crops])), np.stack(targets)

    def crops_of(self, label: str, count: int, rng: Rng) -> np.ndarray:
        """None at all if no photo has that label."""
        own = [(photo, hand) for photo, hand in self._hands if photo.labels[hand] == label]
        crops = [relit(self._crop(*own[rng.integers(len(own))], rng)[0], rng) for _ in range(count if own else 0)]
        return standardise(np.stack(crops)) if crops else np.empty(0)

    def _hand(self, rng: Rng) -> tuple[Photo, int]:
        return self._hands[int(self._weights.searchsorted(rng.uniform(0, self._weights[-1])))]

    def _scene(self, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        """A photo on a backdrop, with up to three cut-out hands."""
        image, boxes = self.backdrops.square(rng, SCENE_PX, 0.3), np.empty((0, 4))
        photo, _ = self._hand(rng)
        cut_outs = [] if photo.image.shape[2] == 3 else [photo]
        if not cut_outs or rng.random() < 0.7:
            photo = self.backdrops.photo(rng) if cut_outs or rng.random() < 0.15 else photo
            extent = whole_box(photo.image)[2:]
            scale = (
                SCENE_PX / extent.min() * np.exp(rng.uniform(-0.9, 0) if rng.random() < 0.3 else rng.normal(0.05, 0.2))
            )
            slack = np.abs(scale * extent - SCENE_PX) / 2 + 10
            place = placing(rng, extent / 2, SCENE_PX / 2 + rng.uniform(-slack, slack), scale, 0.12)
            opaque = cv2.cvtColor(photo.image, cv2.COLOR_BGR2BGRA)
            behind = image if rng.random() < 0.7 else np.full_like(image, 110)
            image, boxes = pasted(warped(opaque, place, SCENE_PX), behind, rng), moved_boxes(photo.boxes, place)
        cut_outs += [
            more for more, _ in (self._hand(rng) for _ in range(2 * len(cut_outs))) if more.image.shape[2] == 4
        ]
        for photo in cut_outs:
            middle, side = square(photo.boxes[0], 1)
            wanted_px = np.exp(rng.uniform(*np.log(_HAND_PX)))
            target = rng.uniform(0.3 * wanted_px, SCENE_PX - 0.3 * wanted_px, 2)
            place = placing(rng, middle, target, wanted_px / side, 0.15 if rng.random() < 0.6 else 2)
            box = moved_boxes(photo.boxes, place)
            if not (overlaps(box[0], boxes, True) > 0.15).any():
                image, boxes = laid(warped(photo.image, place, SCENE_PX), image, rng), np.vstack([boxes, box])
        return relit(image, rng), boxes

    def _shown(self, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        """Halves of two gestures make a pose that is neither. Some pairs are of one, so that the seam says nothing."""
        crop, wanted = self._crop(*self._hand(rng), rng)
        if not self._spliced_share or wanted[CLASS] == UNSTATED or rng.random() >= self._spliced_share:
            return crop, wanted
        is_same = rng.random() < 0.3
        for photo, hand in (self._hand(rng) for _ in range(30)):
            if (number := self._classes.get(photo.labels[hand])) is not None and (number == wanted[CLASS]) == is_same:
                across = rng.choice((0, np.pi / 2, np.pi)) + rng.normal(0, 0.3)
                y, x = np.indices((CROP_PX, CROP_PX, 1))[:2] - CROP_PX / 2
                share = ((x * np.cos(across) + (y + 6) * np.sin(across)) / 6 + 0.5).clip(0, 1)
                wanted[1:CLASS], wanted[CLASS] = np.nan, number if is_same else len(self._classes) - 1
                return (share * crop + (1 - share) * self._crop(photo, hand, rng)[0]).astype(np.uint8), wanted
        return crop, wanted

    def _crop(self, photo: Photo, hand: int, rng: Rng, zoom: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """A crop and its target. Most fit as after `refine`; some are as rough as a proposal, or a fast hand's."""
        middle, side = square(photo.boxes[hand], CROP_MARGIN)
        roughness = 1.0 if rng.random() < 0.65 else 2.3
        target = CROP_PX * (0.5 + rng.normal(0, 0.045 * roughness * zoom**1.5, 2).clip(-0.25 * zoom, 0.25 * zoom))
        scale = zoom * CROP_PX / side * np.exp(np.clip(rng.normal(0, 0.1 * roughness), -0.5, 0.4))
        is_turned = photo.image.shape[2] == 4 and rng.random() < self.turned_share
        place = placing(rng, middle, target, scale, 2 if is_turned else 0.15)
        crop = warped(photo.image, place, CROP_PX)
        if crop.shape[2] == 4:
            crop = laid(crop, self.backdrops.square(rng, CROP_PX), rng)
        box, wanted = moved_boxes(photo.boxes[[hand]], place)[0] / CROP_PX, np.full(TARGET_VALUES, np.nan, np.float32)
        wanted[:CLASS] = 1, *((box[:2] + box[2:]) / 2 - 0.5), *np.log((box[2:] - box[:2]) * CROP_MARGIN)
        wanted[CLASS] = UNSTATED if is_turned else self._classes.get(photo.labels[hand], UNSTATED)
        if photo.landmarks is not None:
            wanted[LANDMARKS] = ((photo.landmarks @ place[:, :2].T + place[:, 2]) / CROP_PX - 0.5).ravel()
        return crop, wanted

    def _no_hand(self, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        wanted, kind = np.full(TARGET_VALUES, np.nan, np.float32), rng.random()
        wanted[0], wanted[CLASS] = 0, len(self._classes) - 1
        if kind < 0.2:
            # Two fingers of an open hand must not pass for a hand with two fingers up. The box leads to the whole.
            crop, whole = self._crop(*self._hand(rng), rng, zoom=np.exp(rng.uniform(0.65, 1.3)))
            wanted[1:CLASS] = whole[1:CLASS].clip(-0.7, 0.7)
            return crop, wanted
        if kind < 0.5 + 0.8 * self.no_hand_share and self.false_finds:
            photo, box = self.false_finds[rng.integers(len(self.false_finds))]
            middle, side = square(box, CROP_MARGIN * np.exp(rng.normal(0, 0.15)))
            place = placing(rng, middle, CROP_PX * rng.normal(0.5, 0.06, 2), CROP_PX / side, 0.2)
            return warped(photo.image, place, CROP_PX), wanted
        return self.backdrops.square(rng, CROP_PX), wanted


def detector_target(boxes: np.ndarray) -> np.ndarray:
    """For each cell: how near it is to a hand's middle, up to 1, and that hand's box as `peak_boxes` reads it."""
    cells = SCENE_PX // CELL_PX
    target, places = np.zeros((cells, cells, 5), np.float32), np.moveaxis(np.indices((cells, cells))[::-1], 0, -1) + 0.5
    for box in boxes / CELL_PX:
        ways, sides = (box[:2] + box[2:]) / 2 - places, box[2:] - box[:2]
        nearness = np.exp(-np.square(ways / (0.3 + 0.11 * sides)).sum(axis=-1) / 2)
        if nearness.max() > 0.1:
            nearness /= nearness.max()
            own = nearness > target[..., 0]
            target[own] = np.dstack([nearness, ways, np.broadcast_to(np.log(sides), ways.shape)])[own]
    return target
