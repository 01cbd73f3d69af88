"""Poses with no image, from which the 3-D stage first learns."""

import numpy as np
from scipy.spatial.transform import Rotation

from signloop.edge.perception.engines.cascade import CROP_MARGIN
from signloop.edge.perception.regions import MIDDLE_KNUCKLE
from signloop.simulation.fingers import unit
from signloop.simulation.hands.poses import Rng, free_gestures, posed
from signloop.training.pose.tuned_networks import REACH

_POSES, _BATCH = 3000, 384
# In shares of the crop. The heat maps' peaks are off by about as much.
_NOISE = 0.03


class Skeletons:
    """Right hands of many proportions, from every side. `hands` (N, 21, 3) are rigs' landmarks at rest."""

    def __init__(self, hands: np.ndarray, rng: Rng, count: int = _POSES) -> None:
        poses = [posed(gesture, rng) for gesture in free_gestures(rng, count=count).values()]
        self._hands, self._turns = hands, np.array([pose.turn for pose in poses])
        self._fingers = np.array([pose.directions for pose in poses]).reshape(-1, 5, 3, 3)

    def batch(self, rng: Rng, processes: int = 1, noise: float = _NOISE) -> tuple[np.ndarray, np.ndarray]:
        """The landmarks as the 3-D stage reads them, and each hand's canonical coordinates and rotation."""
        count = _BATCH // processes
        joints = self._posed(count, rng) @ self._turns[rng.integers(len(self._turns), size=count)]
        up = joints[:, MIDDLE_KNUCKLE]
        joints = joints @ _rolls(np.arctan2(up[:, 0], -up[:, 1]) + rng.normal(0, 0.3, count))
        placed = joints - joints.mean(axis=1, keepdims=True)
        points = placed[..., :2] / (placed[..., 2:] + rng.uniform(0.4, 1.2, (count, 1, 1)))
        low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
        side = CROP_MARGIN * (high - low).max(axis=2, keepdims=True) * np.exp(rng.normal(0, 0.1, (count, 1, 1)))
        points = (points - (low + high) / 2) / side + rng.normal(0, 0.04, (count, 1, 2))
        # A finger's landmarks tend to be off together, and its tip the most.
        errors = np.cumsum(rng.normal(0, 0.6, (count, 5, 4, 2)), axis=2).reshape(count, 20, 2)
        points += np.hstack([rng.normal(0, 1, (count, 1, 2)), errors]) * rng.uniform(0, 2 * noise, (count, 1, 1))
        return (2 * REACH * points).reshape(count, -1).astype(np.float32), _canonical(joints).astype(np.float32)

    def _posed(self, count: int, rng: Rng) -> np.ndarray:
        one, other = self._hands[rng.integers(len(self._hands), size=(2, count))]
        rest = one + (other - one) * rng.uniform(-0.2, 0.6, (count, 1, 1))
        rest = (rest * rng.uniform((0.95, 1, 1), (1.22, 1, 1), (count, 1, 3)))[:, 1:].reshape(count, 5, 4, 3)
        lengths = np.linalg.norm(np.diff(rest, axis=2), axis=3, keepdims=True) * rng.uniform(
            0.85, 1.1, (count, 1, 1, 1)
        )
        # A third of the fingers come from another pose.
        own, others = rng.integers(len(self._turns), size=(count, 1)), rng.integers(len(self._turns), size=(count, 5))
        chosen = np.where(rng.random((count, 5)) < 0.33, others, own)
        bones = unit(self._fingers[chosen, np.arange(5)] + rng.normal(0, 0.04, (count, 5, 3, 3))) * lengths
        fingers = np.cumsum(np.concatenate([rest[:, :, :1], bones], axis=2), axis=2)
        return np.pad(fingers.reshape(count, 20, 3), ((0, 0), (1, 0), (0, 0)))


def _rolls(angles_rad: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(np.outer(angles_rad, (0, 0, 1))).as_matrix()


def _canonical(joints: np.ndarray) -> np.ndarray:
    """As `to_canonical`, for many hands, each in one row."""
    joints = joints / np.linalg.norm(joints[:, MIDDLE_KNUCKLE], axis=1)[:, None, None]
    y = joints[:, MIDDLE_KNUCKLE]
    z = unit(np.cross(joints[:, 5] - joints[:, 17], y))
    rotation = np.stack([np.cross(y, z), y, z], axis=2)
    return np.hstack([(joints @ rotation).reshape(len(joints), -1), rotation.reshape(len(joints), -1)])
