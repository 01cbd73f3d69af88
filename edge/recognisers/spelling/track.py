"""The spelling hand over time. Distances are in palm lengths, from the wrist to the middle knuckle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from signloop.edge.perception.regions import PALM

_SPANS = np.array([(0, 9), (0, 5), (0, 17), (5, 17)]).T
_PALMS_A_SPAN = np.array([1.0, 1.0, 1.1, 1.45])


class Sample(NamedTuple):
    """One frame's hand, in image heights. `probabilities` are by SHAPES."""

    t: float
    landmarks: np.ndarray
    place: np.ndarray
    palm_length: float
    probabilities: np.ndarray
    is_steady: bool
    # Whether the other hand is up too, as in a two-handed sign.
    has_partner: bool
    is_at_face: bool


@dataclass(frozen=True)
class Track:
    """A row for each Sample, in palm lengths. `seconds` is how long each frame lasts."""

    t: np.ndarray
    seconds: np.ndarray
    landmarks: np.ndarray
    places: np.ndarray
    probabilities: np.ndarray
    is_steady: np.ndarray
    has_partner: np.ndarray
    is_at_face: np.ndarray

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Track":
        t, landmarks, places, lengths, *others = map(np.array, zip(*samples, strict=True))
        steps, length = np.diff(t), np.median(lengths)
        # A frame before a hole lasts no longer than the others.
        period = max(float(np.median(steps)) if len(steps) else 0.0, 1e-3)
        return cls(t, np.append(steps.clip(max=2 * period), period), landmarks / length, places / length, *others)


def place_of(landmarks: np.ndarray) -> np.ndarray:
    return landmarks[..., PALM, :].mean(axis=-2)


def palm_length(landmarks: np.ndarray) -> float:
    """By whichever span of the palm is least foreshortened."""
    return max(float((np.linalg.norm(landmarks[_SPANS[0]] - landmarks[_SPANS[1]], axis=1) * _PALMS_A_SPAN).max()), 1e-6)


def fingertip_change(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How far the fingertip that moved most has moved, apart from the hand as a whole."""
    moved = one - other
    return np.linalg.norm(moved[..., 4::4, :] - place_of(moved)[..., None, :], axis=-1).max(axis=-1)


def runs(values: np.ndarray) -> list[slice]:
    """The stretches of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return list(map(slice, edges, edges[1:]))


def ramp(value: float, zero_at: float, one_at: float) -> float:
    return min(max(float(value - zero_at) / (one_at - zero_at), 0.0), 1.0)
