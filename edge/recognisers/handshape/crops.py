"""Hand crops: 26 cm of a depth image around a palm, with all but the hand removed."""

import numpy as np

from signloop.kernels.hand_crop import HAND_LEVEL, cut_hand, hand_centre

CROP_PX = 48
_RELIEF_MM = 50
# The curve spends the INT8 range on the fingers' relief, and lets the forearm fade into the empty background.
INPUT_OF_LEVEL = np.append(0, 1 + np.tanh((np.arange(1, 256) - HAND_LEVEL) / _RELIEF_MM)).astype(np.float32)


def hand_crop(depth_mm: np.ndarray, intrinsics: np.ndarray, palm: np.ndarray, mirror: bool = False) -> np.ndarray:
    """The hand near `palm` (metres; it may be 5 cm off, or NaN) as uint8: 0 is empty, and nearer is brighter.

    All is 0 where there is no hand. `mirror` makes a left hand look like a right one.
    """
    intrinsics = np.asarray(intrinsics, np.float64)
    centre = hand_centre(depth_mm, intrinsics, np.array(palm, np.float64))
    crop = cut_hand(depth_mm, intrinsics, *centre, CROP_PX)
    return crop[:, ::-1].copy() if mirror else crop


def crop_input(crops: np.ndarray) -> np.ndarray:
    """(N, S, S) crops as the network's (N, 1, S, S) input."""
    return INPUT_OF_LEVEL.take(crops[:, None])
