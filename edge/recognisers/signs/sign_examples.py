"""The averaged example that a pack keeps of each sign, so that people can see what it knows."""

from collections.abc import Sequence

import numpy as np

from signloop.kernels.sign_features import resample_run
from signloop.kernels.sign_tracks import HAND, HEAD, SHOULDERS, WRISTS

EXAMPLE_FRAMES = 24
# The hand on the image's left, the other hand, the head, the mouth and the shoulders. What is absent is NaN.
EXAMPLE_SHAPE = (EXAMPLE_FRAMES, WRISTS, 2)
# A take that is further from the most typical one than this many palms is another variant, and would blur the mean.
_ALIKE = 0.6
_MISSING_HAND = 1.0


def averaged_example(takes: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, float]:
    """From the times and frames of each right-handed take, cut to its sign: the example, and its seconds.

    It is in palms, from the middle of the shoulders, or else from the middle of the hands' path.
    """
    examples, seconds = zip(*(_example(t, frames) for t, frames in takes), strict=True)
    stacked = np.array(examples)
    hands = stacked[:, :, : 2 * HAND]
    gaps = np.linalg.norm(hands[:, None] - hands, axis=-1)
    is_absent = np.isnan(hands[..., 0])
    gaps = np.where(np.isnan(gaps), _MISSING_HAND * (is_absent[:, None] != is_absent), gaps).mean(axis=(2, 3))
    typical = int(gaps.sum(axis=1).argmin())
    alike = stacked[gaps[typical] < _ALIKE]
    mean = np.nansum(alike, axis=0) / np.maximum((~np.isnan(alike)).sum(axis=0), 1)
    return np.where(np.isnan(stacked[typical]), np.nan, mean).astype(np.float32), float(np.median(seconds))


def _example(t: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, float]:
    points, seen, palm, seconds = resample_run(t, frames, EXAMPLE_FRAMES)
    hands = points[:, : 2 * HAND].reshape(EXAMPLE_FRAMES, 2, HAND, 2)
    hands[(seen.T == 0) | (seen.mean(axis=1) < 0.2 * seen.mean(axis=1).max())] = np.nan
    points[:, : 2 * HAND] = hands.reshape(EXAMPLE_FRAMES, -1, 2)
    shoulders = points[:, SHOULDERS:WRISTS]
    origin = points[:, :HEAD] if np.isnan(shoulders).any() else shoulders
    middle = np.nansum(origin, axis=(0, 1)) / max(int((~np.isnan(origin[..., 0])).sum()), 1)
    return (points[:, :WRISTS] - middle) / palm, seconds
