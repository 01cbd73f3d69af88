"""The colour of a person's clothes, and whether someone in the same clothes is beside them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from signloop.edge.core.observation import Hand

# The last is a background in the colour of the clothes, before which a lookalike does not show.
Lookalike = Literal["near", "apart", "all round"]
# Rows of JOINT_NAMES.
_HEAD, _NECK, _SPINE, _SHOULDERS = 0, 1, 2, slice(3, 5)
# Where the trunk is sampled: across the shoulders from the neck, and down towards the middle of the spine.
_ON_TRUNK = np.mgrid[-0.3:0.3:7j, 0.25:1.25:7j].reshape(2, -1).T
_FEWEST_SAMPLES = 12
# Columns to each side of the spine, two near and four apart, in lengths from the head to the middle of the spine.
_BESIDE = np.stack(np.meshgrid([-1.1, 1.1, -1.9, 1.9, -2.6, 2.6], np.linspace(0, 0.8, 7), indexing="ij"), axis=-1)
# Two people in one light and the same clothes differ by less than the first.
_ALIKE, _UNLIKE = 0.17, 0.22
# Keeps the noise of dark clothes small.
BLACK_LEVEL = 25.0
_BRIGHTNESS_SHARE = 0.35


@dataclass(frozen=True)
class Neighbour:
    """A colour beside a person, and the person's own in the same light."""

    colour: Sequence[float]
    own: Sequence[float]

    def wears(self, clothes: Sequence[float], usual: Sequence[float], others: Sequence[Sequence[float]]) -> bool:
        """Whether `clothes` are this colour, and neither the person's `usual` ones nor less like it than `others`."""
        gaps = (math.dist(clothes, usual), *(math.dist(other, self.colour) for other in others))
        return math.dist(clothes, self.colour) < min(_ALIKE, math.dist(clothes, self.own), *gaps)

    def is_same(self, other: "Neighbour") -> bool:
        """Only the contrast counts, since the light may have changed."""
        return math.dist(np.subtract(self.colour, self.own), np.subtract(other.colour, other.own)) < _ALIKE


def clothes_of(image: np.ndarray, pixels: np.ndarray, hands: Sequence[Hand]) -> list[float] | None:
    """For the person whose joints are at `pixels`. None if too little of the trunk shows."""
    neck, (left, right) = pixels[_NECK], pixels[_SHOULDERS]
    points = neck + _ON_TRUNK @ np.array([left - right, pixels[_SPINE] - neck])
    shows = ((points >= 0) & (points < image.shape[1::-1])).all(axis=1)
    for hand in hands:
        shows &= ~((points >= hand.box[:2]) & (points <= hand.box[2:])).all(axis=1)
    return list(_colours(image, points[shows]).tolist()) if shows.sum() >= _FEWEST_SAMPLES else None


def difference(clothes: Sequence[float], earlier: Sequence[float]) -> float:
    """Brightness counts for less than hue, since shade and the camera's exposure change it."""
    changes = [now - then for now, then in zip(clothes, earlier, strict=True)]
    ignored = (1 - _BRIGHTNESS_SHARE) * sum(changes) / len(changes)
    return math.hypot(*(change - ignored for change in changes))


def colours_beside(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The person detector misses many who walk past in profile, but their clothes still show."""
    points = pixels[_SPINE] + _BESIDE * math.dist(pixels[_HEAD], pixels[_SPINE])
    return _colours(image, points.clip(0, np.subtract(image.shape[1::-1], 1)))


def lookalike_of(beside: np.ndarray, clothes: Sequence[float]) -> Lookalike | None:
    gaps = np.linalg.norm(beside - clothes, axis=1)
    if max(gaps[2::2].min(), gaps[3::2].min()) < _UNLIKE:
        return "all round"
    if gaps[:2].min() < _ALIKE:
        return "near"
    return "apart" if gaps[:2].min() > _UNLIKE and gaps[2:].min() < _ALIKE else None


def neighbours_of(beside: np.ndarray, clothes: Sequence[float]) -> list[Neighbour]:
    """The other colours that are a little way off on one side only, as a passer-by is and the background is not."""
    left, right = beside[2::2].tolist(), beside[3::2].tolist()
    return [
        Neighbour(colour, clothes)
        for own, others in ((left, right), (right, left))
        for colour in own
        if all(math.dist(colour, other) >= _ALIKE for other in (clothes, *others))
    ]


def _colours(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For points (..., N, 2), the log of their usual colour. A median would jump on clothes of two colours."""
    places = points.astype(np.int64)
    samples = np.sort(image[places[..., 1], places[..., 0]], axis=-2)
    trimmed = points.shape[-2] // 5
    return np.log(samples[..., trimmed:-trimmed, :].mean(axis=-2) + BLACK_LEVEL)
