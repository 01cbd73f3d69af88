"""Hand shape from depth: a crop around each raised palm, and the shape network's features of it."""

import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.clip import Clip, Modalities
from signloop.edge.recognisers.handshape.crops import CROP_PX, crop_input, hand_crop
from signloop.edge.recognisers.signs.tracks import CROP_FEATURES

CROP_JOINTS = ("neck", "spine_mid", "palm_left", "palm_right")
# In body lengths below the neck. A hand that hangs lower merges with the hip, and says nothing.
_LOWEST = 1.4


def can_crop(contents: Modalities) -> bool:
    return contents.depth and contents.joint_dims == 3 and set(CROP_JOINTS) <= set(contents.joint_names)


def raised_crops(clip: Clip) -> tuple[np.ndarray, np.ndarray]:
    """Which palms (frames, 2) are raised and in view, and their crops in that order. Left hands are mirrored."""
    assert clip.depth is not None and clip.joints is not None and clip.intrinsics is not None
    joints = clip.joints[:, [clip.joint_names.index(name) for name in CROP_JOINTS]]
    down, palms = joints[:, 1:2] - joints[:, :1], joints[:, 2:]
    raised = ((palms - joints[:, :1]) * down).sum(axis=-1) < _LOWEST * (down * down).sum(axis=-1)
    crops = np.empty((raised.sum(), CROP_PX, CROP_PX), np.uint8)
    for crop, (frame, side) in zip(crops, np.argwhere(raised).tolist(), strict=True):
        crop[:] = hand_crop(clip.depth[frame], clip.intrinsics, palms[frame, side], side == 0)
    has_hand = crops.any(axis=(1, 2))
    raised[raised] = has_hand
    return raised, crops[has_hand]


def describe(raised: np.ndarray, crops: np.ndarray, network: Network) -> np.ndarray:
    """Both hands' features in each frame; zeros for one with no crop."""
    features = np.zeros((*raised.shape, CROP_FEATURES), np.float32)
    if len(crops):
        features[raised] = [network(crop_input(crop[None]))[0] for crop in crops]
    return features
