"""Where a hand that was seen in colour is, by the depth camera beside it."""

import numpy as np

from signloop.calibration.lens import Rig
from signloop.edge.perception.canonical import facing
from signloop.edge.perception.landmarker import Hand
from signloop.edge.perception.regions import PALM

_DISTANCES_M = np.arange(0.2, 4.5, 0.015)
_AGREES_M, _UNDER_SKIN_M = 0.02, 0.012
# Beyond this many times a hand's usual size, the depth is that of what lies behind or before it.
_LARGEST_MISFIT = 1.7


def placed(hand: Hand, depth_mm: np.ndarray, intrinsics: np.ndarray, rig: Rig) -> np.ndarray | None:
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
