"""What the body network sees and says. Training and the device both use this code."""

import math

import numpy as np

from signloop.edge.core.clip import JOINT_NAMES
from signloop.kernels.room import front_view

BODY = "body"
VIEW_PX, MAP_CELLS = 64, 16
# The view's half width, and how far it reaches before and behind the chest, in metres.
_BOX_M = np.array([0.85, 0.9, 0.45])
CELL_M = 2 * _BOX_M[0] / MAP_CELLS
INPUT_SHAPE = (1, VIEW_PX // 2, VIEW_PX // 2, 8)
# Four values for each joint, then a score that someone who faces the camera is in the middle.
OUTPUT_SHAPE = (1, MAP_CELLS, MAP_CELLS, 4 * len(JOINT_NAMES) + 1)


def chest_of(joints: np.ndarray) -> np.ndarray:
    return 0.6 * joints[..., 1, :] + 0.4 * joints[..., 2, :]


class View:
    """A square around a chest, seen along the camera's line of sight to it."""

    def __init__(self, chest: np.ndarray) -> None:
        self.chest = chest
        x, y, z = (chest / math.hypot(*chest)).tolist()
        level = math.hypot(x, z)
        self._axes = np.array([(z / level, 0, -x / level), (-x * y / level, level, -y * z / level), (x, y, z)])

    def image(self, depth_mm: np.ndarray, intrinsics: np.ndarray, surfaces: np.ndarray) -> np.ndarray:
        return front_view(depth_mm, intrinsics, surfaces, self.chest, self._axes, _BOX_M, VIEW_PX)

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        return (points - self.chest) @ self._axes.T / CELL_M

    def to_camera(self, cells: np.ndarray) -> np.ndarray:
        return cells * CELL_M @ self._axes + self.chest
