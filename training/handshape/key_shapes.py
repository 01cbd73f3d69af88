"""Shape classes for clips that have no shape labels: K-means clusters of the hand where it dwells."""

from functools import cache

import cv2
import numpy as np

from signloop.edge.recognisers.handshape.crops import INPUT_OF_LEVEL
from signloop.kernels.transitions import point_density

_HZ = 30
# The paper's key posture has a density of 5 at 30 frames a second. It gives no radius; this one is in body lengths.
_KEY_DENSITY, _DWELL_RADIUS = 5, 0.15
_LONGEST_GAP_S = 0.5
_SIDE = 16
_WITHOUT_FOREARM = np.interp(np.arange(_SIDE), (0.55 * _SIDE, 0.75 * _SIDE), (1, 0)).astype(np.float32)[:, None]
_COMPONENTS = 32
_CROPS_A_CLUSTER = 10
_MOST_FITTED = 6_000
_ROUNDS = 25


def key_frames(palm_track: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Whether the palm (T, 3), in body lengths, dwells at each frame. Where it is NaN, it does not."""
    is_key = np.zeros(len(t), bool)
    seen = np.flatnonzero(np.isfinite(palm_track).all(axis=1))
    for run in np.split(seen, np.flatnonzero(np.diff(t[seen]) > _LONGEST_GAP_S) + 1):
        if len(run):
            # At a fixed rate, a density is a duration whatever the camera's rate was.
            times = t[run] - t[run[0]]
            nearest = np.rint(times * _HZ).astype(np.int64)
            steps = np.arange(nearest[-1] + 1) / _HZ
            track = np.column_stack([np.interp(steps, times, values) for values in palm_track[run].T])
            is_key[run] = point_density(track, _DWELL_RADIUS)[nearest] >= _KEY_DENSITY
    return is_key


def shape_classes(crops: np.ndarray, is_key: np.ndarray, rng: np.random.Generator, clusters: int = 60) -> np.ndarray:
    """A class for each crop: below `clusters` for a key shape, and `clusters` for a transitional or empty one.

    So there are always `clusters + 1` classes. Few or alike key crops leave the later clusters unused.
    """
    classes = np.full(len(crops), clusters, np.int64)
    keys = np.flatnonzero(is_key & crops.any(axis=(1, 2)))
    if len(keys):
        points = np.stack([_descriptor(crops[key]) for key in keys])
        fitted = rng.permutation(len(keys))[:_MOST_FITTED]
        points -= points[fitted].mean(axis=0)
        points = points @ np.linalg.eigh(points[fitted].T @ points[fitted])[1][:, -_COMPONENTS:]
        centres = _k_means(points[fitted], min(clusters, max(len(keys) // _CROPS_A_CLUSTER, 1)), rng)
        classes[keys] = np.unique(_nearest(points, centres), return_inverse=True)[1]
    return classes


def _descriptor(crop: np.ndarray) -> np.ndarray:
    """The hand centred, turned so that its forearm is below, and with that forearm faded out."""
    image, size = INPUT_OF_LEVEL.take(crop), len(crop)
    rim, window = _masks(size)
    whole, arm = cv2.moments(image * window), cv2.moments((crop > 0) * rim)
    x, y = (whole[key] / whole["m00"] if whole["m00"] else size / 2 for key in ("m10", "m01"))
    # A forearm that leaves the crop marks its rim. One that points away from the camera has no direction to undo.
    has_arm = arm["m00"] > 0.02 * rim.sum()
    turn = np.arctan2(arm["m10"] / arm["m00"] - x, arm["m01"] / arm["m00"] - y) if has_arm else 0.0
    place: np.ndarray = cv2.getRotationMatrix2D((x, y), -float(np.degrees(turn)), 1.0)
    place[:, 2] += ((size - 1) / 2 - x, (size - 1) / 2 - y)
    upright = cv2.warpAffine(image, place, (size, size))
    small = cv2.resize(upright, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return (small * _WITHOUT_FOREARM).ravel()


@cache
def _masks(size: int) -> tuple[np.ndarray, np.ndarray]:
    """A ring that only a forearm reaches, and the disc inside it."""
    axis = np.linspace(-1, 1, size)
    radius = np.hypot(axis, axis[:, None])
    return (radius > 0.9).astype(np.float32), (radius < 0.7).astype(np.float32)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)


def _k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's rounds from a k-means++ start. OpenCV's own would take its seed from a global generator."""
    chosen = [points[rng.integers(len(points))]]
    distances = np.full(len(points), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, ((points - chosen[-1]) ** 2).sum(axis=1))
        if distances.sum() < 1e-6:
            break
        chosen.append(points[rng.choice(len(points), p=distances / distances.sum())])
    centres = np.stack(chosen)
    for _ in range(_ROUNDS):
        members = np.eye(len(centres), dtype=np.float32)[_nearest(points, centres)]
        sizes = members.sum(axis=0)
        centres = (members.T @ points)[sizes > 0] / sizes[sizes > 0, None]
    return centres
