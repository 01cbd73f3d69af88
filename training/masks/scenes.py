"""Batches of images with several hands, which may overlap, from photos and cut-outs."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.edge.perception.images import BORDER
from signloop.edge.perception.regions import square
from signloop.kernels.colour import standardise
from signloop.training.gestures.augment import Rng, laid, pasted, placing, relit, warped
from signloop.training.gestures.backdrops import Backdrops
from signloop.training.gestures.photos import Photo

# In place of a label: a hand whose gesture is not known, and a place that teaches nothing.
UNSTATED, IGNORED = -1, -2
# How much of a hand must be seen for its gesture to count, and for it to count at all.
_NAMED_SHARE, _SEEN_SHARE, _LEAST_PX = 0.75, 0.25, 12
_TURNED_SHARE, _EMPTY_SHARE, _LIFTED_SHARE = 0.1, 0.04, 0.35
_BACKDROP_PHOTOS = 600


@dataclass(frozen=True, eq=False)
class Hand:
    """`mask` is of the image's size, from 0 to 255. Without `is_outlined` it is only the hand's box."""

    mask: np.ndarray
    label: int
    is_outlined: bool = True

    @property
    def box(self) -> np.ndarray:
        left, top, width, height = cv2.boundingRect(cv2.compare(self.mask, 127, cv2.CMP_GT))  # type: ignore[call-overload, unused-ignore]
        return np.array([left, top, left + width, top + height], np.float64)


@dataclass(frozen=True, eq=False)
class Sample:
    """An image with a fourth channel is a cut-out. `view_scale` takes a photo to the size at which a pack sees it."""

    image: np.ndarray
    hands: tuple[Hand, ...]
    view_scale: float | None = None

    @property
    def is_cut_out(self) -> bool:
        return bool(self.image.shape[2] == 4)

    def lifted(self, hand: Hand) -> "Sample":
        """One of a photo's hands as a cut-out."""
        alpha = cv2.cvtColor(hand.mask, cv2.COLOR_GRAY2BGR)
        image = np.dstack([cv2.multiply(self.image, alpha, scale=1 / 255), hand.mask])
        return Sample(image, (hand,), self.view_scale)


@dataclass(frozen=True)
class Pool:
    """Samples of one origin, and the share of all that is drawn from them."""

    samples: Sequence[Sample]
    share: float


class Scenes:
    """`hand_px` is the range of sizes for hands that have no `view_scale`."""

    def __init__(
        self, pools: Sequence[Pool], size: int, hand_px: tuple[float, float], rng: Rng, flip: bool = True
    ) -> None:
        self._pools = [pool for pool in pools if pool.samples]
        self._shares = np.cumsum([pool.share for pool in self._pools])
        self._size, self._hand_px, self._flip = size, hand_px, flip
        photos = [one for pool in pools for one in pool.samples if not one.is_cut_out]
        behind = [
            Photo(photos[i].image, np.reshape([hand.box for hand in photos[i].hands], (-1, 4)), ())
            for i in rng.permutation(len(photos))[:_BACKDROP_PHOTOS]
        ]
        self._backdrops = Backdrops(behind, rng, people_share=0.5)

    def batch(self, count: int, rng: Rng, processes: int) -> tuple[np.ndarray, ...]:
        return stacked([self.scene(rng) for _ in range(max(count // processes, 2))])

    def scene(self, rng: Rng) -> tuple[np.ndarray, list[Hand]]:
        image = self._backdrops.square(rng, self._size, 0.55)
        # Each with the area that it would have if nothing hid it.
        placed: list[tuple[Hand, float]] = []
        for number in range(0 if rng.random() < _EMPTY_SHARE else rng.choice((1, 1, 2, 2, 3))):
            sample = self._sample(rng, must_lift=number > 0)
            if number and not sample.is_cut_out:
                continue
            if not sample.is_cut_out and rng.random() < 0.4:
                image = np.full_like(image, BORDER[0])
            is_turned = rng.random() < _TURNED_SHARE
            place = self._place(sample, [hand for hand, _ in placed], is_turned, rng)
            opaque = sample.image if sample.is_cut_out else cv2.cvtColor(sample.image, cv2.COLOR_BGR2BGRA)
            layer = warped(opaque, place, self._size)
            image = (laid if sample.is_cut_out and sample.view_scale is None else pasted)(layer, image, rng)
            for hand, _ in placed:
                cv2.multiply(hand.mask, 255 - layer[..., 3], hand.mask, scale=1 / 255)
            for hand in sample.hands:
                label = min(hand.label, UNSTATED) if is_turned else hand.label
                area = abs(np.linalg.det(place[:, :2])) * cv2.sumElems(hand.mask)[0] / 255
                placed.append((Hand(warped(hand.mask, place, self._size), label, hand.is_outlined), area))
        hands = [as_seen(hand, area) for hand, area in placed if hand.mask.max() > 127]
        return relit(image, rng), hands

    def _sample(self, rng: Rng, must_lift: bool) -> Sample:
        samples = self._pools[int(self._shares.searchsorted(rng.uniform(0, self._shares[-1])))].samples
        sample = samples[rng.integers(len(samples))]
        outlined = [hand for hand in sample.hands if hand.is_outlined and hand.label != IGNORED]
        if sample.is_cut_out or not outlined or rng.random() > (0.6 if must_lift else _LIFTED_SHARE):
            return sample
        return sample.lifted(outlined[rng.integers(len(outlined))])

    def _place(self, sample: Sample, others: Sequence[Hand], is_turned: bool, rng: Rng) -> np.ndarray:
        whole = np.array([0.0, 0, *sample.image.shape[1::-1]])
        middle, side = square(sample.hands[rng.integers(len(sample.hands))].box if sample.hands else whole, 1)
        if sample.view_scale is None:
            # Large hands come more often than small ones, since only they show their gesture well.
            low, high = self._hand_px
            scale = low * (high / low) ** (rng.random() ** 0.55) / side
        else:
            scale = sample.view_scale * np.exp(rng.normal(0, 0.18))
        inset = min(0.42 * scale * side, 0.46 * self._size)
        aim = rng.uniform(inset, self._size - inset, 2)
        if others:
            centres = np.array([square(hand.box, 1)[0] for hand in others])
            # Of several places, mostly the one that is furthest from the other hands.
            tried = rng.uniform(0.6 * inset, self._size - 0.6 * inset, (rng.choice((1, 3, 8)), 2))
            aim = tried[np.linalg.norm(tried[:, None] - centres, axis=-1).min(axis=1).argmax()]
        while True:
            place = placing(rng, middle, aim, scale, 2 if is_turned else 0.17)
            if self._flip or np.linalg.det(place[:, :2]) > 0:
                return place


def stacked(scenes: Sequence[tuple[np.ndarray, list[Hand]]]) -> tuple[np.ndarray, ...]:
    """Images, boxes, labels and masks. Rows that fill up an image's hands are empty and IGNORED."""
    images, own = zip(*scenes, strict=True)
    shape = (len(images), max(1, *map(len, own)))
    boxes, labels = np.zeros((*shape, 4), np.float32), np.full(shape, IGNORED)
    masks = np.zeros((*shape, *images[0].shape[:2]), np.uint8)
    for row, hands in enumerate(own):
        for place, hand in enumerate(hands):
            boxes[row, place], labels[row, place] = hand.box, hand.label
            masks[row, place] = hand.mask if hand.is_outlined else 0
    return standardise(np.stack(images)), boxes, labels, masks


def as_seen(hand: Hand, whole_area: float) -> Hand:
    """A hand that is partly hidden loses its label, and one that is mostly hidden is IGNORED."""
    area = cv2.sumElems(hand.mask)[0] / 255
    if area < max(_SEEN_SHARE * whole_area, _LEAST_PX):
        return Hand(hand.mask, IGNORED)
    return hand if area >= _NAMED_SHARE * whole_area else Hand(hand.mask, min(hand.label, UNSTATED), hand.is_outlined)
