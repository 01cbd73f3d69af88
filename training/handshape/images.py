"""From the images of a data set to crops that are framed as those of a depth stream."""

import math
from collections.abc import Sequence

import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.formats.image_set import ImageEntry
from signloop.edge.recognisers.handshape.crops import CROP_PX, hand_crop
from signloop.edge.recognisers.handshape.stills import find_still_hand
from signloop.edge.sources.image import image_stream
from signloop.kernels.hand_crop import HAND_LEVEL, SIDE_MM

_FOCAL_SAMPLES = 500
_LEAST_BOX_PX = 8
_THINNEST_WRIST_MM = 35


def read_depth(entry: ImageEntry) -> np.ndarray:
    """The millimetres inside the entry's box."""
    (frame,) = image_stream(entry.file, entry.path).frames
    assert isinstance(frame, Frame)
    depth = frame.depth_mm
    if depth is None:
        remedy = "Hand shapes are learnt from depth. Give 16-bit PNGs of one channel, in millimetres."
        raise InputError(entry.path, "it is a colour or 8-bit image", remedy)
    if entry.box is None:
        return depth
    x1, y1, x2, y2 = (max(round(corner), 0) for corner in entry.box)
    inside = np.ascontiguousarray(depth[y1:y2, x1:x2])
    if min(inside.shape) < _LEAST_BOX_PX:
        cause = f"under {_LEAST_BOX_PX} pixels of the box {entry.box} lie in the image"
        raise InputError(entry.path, cause, "Give the box in this image's pixels.")
    return inside


def usual_focal_px(entries: Sequence[ImageEntry]) -> int:
    """The focal length at which the median hand is of the usual size."""
    hands = [find_still_hand(read_depth(entry)) for entry in entries[:: math.ceil(len(entries) / _FOCAL_SAMPLES)]]
    return max(round(float(np.median([hand.focal_px for hand in hands if hand is not None] or [1]))), 1)


def still_crop(depth_mm: np.ndarray, focal_px: float, with_forearm: bool = False) -> np.ndarray:
    """All 0 if there is no hand. `with_forearm` draws on the arm that a tight box cut off and a stream would show."""
    hand = find_still_hand(depth_mm)
    if hand is None:
        return np.zeros((CROP_PX, CROP_PX), np.uint8)
    intrinsics, palm = hand.view(focal_px)
    if with_forearm:
        pixel_mm = hand.z_mm / intrinsics[0]
        margin = min(math.ceil(SIDE_MM / 2 / pixel_mm), max(depth_mm.shape))
        depth_mm = _with_forearm(depth_mm, np.array([hand.y, hand.x]), hand.z_mm, pixel_mm, margin)
        intrinsics[2:] += margin
    return hand_crop(depth_mm, intrinsics, palm)


def _with_forearm(depth_mm: np.ndarray, palm: np.ndarray, z_mm: float, pixel_mm: float, margin: int) -> np.ndarray:
    """The image with a margin, into which the border that the hand touches most is drawn out, away from the palm."""
    touching = np.argwhere((depth_mm > 0) & (np.abs(depth_mm - z_mm) < HAND_LEVEL))
    borders = [(axis, place) for axis in (0, 1) for place in (0, depth_mm.shape[axis] - 1)]
    contacts = {(axis, place): touching[touching[:, axis] == place] for axis, place in borders}
    (axis, place), wrist = max(contacts.items(), key=lambda item: len(item[1]))
    padded = np.pad(depth_mm, margin)
    if len(wrist) * pixel_mm >= _THINNEST_WRIST_MM and place != palm[axis]:
        direction = ((wrist.mean(axis=0) - palm) / abs(place - palm[axis])).clip(-1, 1)
        drawn = wrist + margin + np.rint(np.arange(1, margin + 1)[:, None, None] * direction).astype(np.int64)
        padded[drawn[..., 0], drawn[..., 1]] = depth_mm[wrist[:, 0], wrist[:, 1]]
    return padded
