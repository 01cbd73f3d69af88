"""Joining what the engines and the depth camera each know of one hand."""

from collections.abc import Sequence

import numpy as np

from signloop.calibration.lens import Lens, Rig
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Hand
from signloop.edge.perception.canonical import facing
from signloop.edge.perception.engines.pose import PoseDetection
from signloop.edge.perception.regions import PALM, WRIST, Region
from signloop.edge.perception.tracker import Track

_HAND_M = 0.19
_DISTANCES_M = np.arange(0.2, 4.5, 0.015)
_AGREES_M, _UNDER_SKIN_M = 0.02, 0.012
# Beyond this many times a hand's usual size, the depth is that of what lies behind or before it.
_LARGEST_MISFIT = 1.7


def fused_hand(track: Track, frame: Frame) -> Hand:
    """Each part comes from the first engine that gives it."""
    assert frame.colour is not None
    (height, width), detections = frame.colour.shape[:2], list(track.detections.values())
    box, presence = detections[0].box.clip(0, (width, height) * 2), detections[0].presence
    mask = next((mask for one in detections if (mask := one.mask(height, width)) is not None), None)
    pose = next((one for one in detections if isinstance(one, PoseDetection)), None)
    if pose is None:
        return Hand(track.id, box, presence, mask=mask)
    points = None
    if frame.rig is not None and frame.depth_mm is not None and frame.intrinsics is not None:
        points = placed(pose, frame.depth_mm, frame.intrinsics, frame.rig)
    shape, position = (pose.shape, None) if points is None else (points - points[WRIST], points[WRIST])
    return Hand(track.id, box, presence, None, pose.side, pose.landmarks, shape, position, mask)


def signer_hands(hands: Sequence[Hand], height: int, dims: int) -> np.ndarray:
    """The two that have been followed longest, as a clip stores them: in image heights, or in metres."""
    slots = np.full((2, 21, dims), np.nan, np.float32)
    for slot, hand in zip(slots, sorted(hands, key=lambda one: one.id), strict=False):
        if dims == 2 and hand.landmarks is not None:
            slot[:] = hand.landmarks / height
        elif hand.position is not None:
            slot[:] = hand.position + hand.landmarks_3d
    return slots


def palm_regions(frame: Frame) -> list[Region]:
    """Where the palms that were tracked in depth lie in the colour. Depth finds a glove as well as a bare hand."""
    if frame.rig is None or frame.joints is None or frame.joints.shape[1] != 3:
        return []
    palms = frame.joints[[name.startswith("palm") for name in frame.joint_names]].astype(np.float64)
    corner = np.array([_HAND_M / 2, _HAND_M / 2, 0])
    boxes = np.hstack([frame.rig.to_colour(palms - corner), frame.rig.to_colour(palms + corner)])
    return [Region.of_box(box) for box in boxes if (box[:2] < box[2:]).all()]


def warm_fusion() -> None:
    """Load the lens kernels before the first tick needs them."""
    lens = Lens(64, 64, 50.0, 50.0, 32.0, 32.0)
    lens.project(lens.unproject(np.zeros((1, 2)), 1.0))


def placed(hand: PoseDetection, depth_mm: np.ndarray, intrinsics: np.ndarray, rig: Rig) -> np.ndarray | None:
    """The landmarks (21, 3) in metres in the depth camera's frame. None where the hand has no depth."""
    rays = rig.colour.unproject(hand.landmarks - 0.5, 1.0)
    centre = rays[PALM].mean(axis=0)
    if not np.isfinite(rays).all() or (distance := _palm_distance(rays, depth_mm, intrinsics, rig)) is None:
        return None
    shape = hand.shape - hand.shape[PALM].mean(axis=0)
    size = distance * np.linalg.norm(rays - centre) / max(float(np.linalg.norm(shape[:, :2])), 1e-9)
    if not 1 / _LARGEST_MISFIT < size < _LARGEST_MISFIT:
        return None
    depths = distance + _UNDER_SKIN_M + size * (shape @ facing(rays.mean(axis=0)).T)[:, 2:]
    return (rays * depths - rig.pose[:, 3]) @ rig.pose[:, :3]


def _palm_distance(rays: np.ndarray, depth_mm: np.ndarray, intrinsics: np.ndarray, rig: Rig) -> float | None:
    """Rays through the palm are walked until the depth camera sees a surface there."""
    inside = (rays[PALM] + rays[PALM].mean(axis=0)) / 2
    points = (inside[:, None] * _DISTANCES_M[:, None] - rig.pose[:, 3]) @ rig.pose[:, :3]
    pixels = np.rint(points[..., :2] / points[..., 2:] * intrinsics[:2] + intrinsics[2:])
    u, v = np.moveaxis(within := pixels.clip(0, np.subtract(depth_mm.shape[::-1], 1)).astype(np.int64), -1, 0)
    beyond = depth_mm[v, u] / 1e3 - points[..., 2]
    met = (np.abs(beyond) < _AGREES_M) & (within == pixels).all(axis=-1)
    (rows,), first = met.any(axis=1).nonzero(), met.argmax(axis=1)
    return float(np.median(_DISTANCES_M[first[rows]] + beyond[rows, first[rows]])) if len(rows) >= 3 else None
