"""Other hands, from other sides, out of the few that there are."""

import numpy as np

# Each landmark after the wrist is the end of a bone that starts at this one.
_PARENTS = np.array([0 if landmark % 4 == 1 else landmark - 1 for landmark in range(1, 21)])
_TURN_SD_RAD = np.array([0.22, 0.3, 0.16])
_BONE_SD, _FINGER_SD, _BEND_SD, _STRETCH_SD, _NOISE_SD = 0.07, 0.07, 0.1, 0.07, 0.03


def augmented(hands: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(N, 21, 2) views of (N, 21, 3) hands, with other proportions and bends. Half are mirrored."""
    count = len(hands)
    bones = (hands[:, 1:] - hands[:, _PARENTS]).reshape(count, 5, 4, 3)
    lengths = np.linalg.norm(bones, axis=-1, keepdims=True)
    wobble = rng.normal(0, _BEND_SD, bones.shape) * lengths * np.array([0.2, 1, 1, 1])[:, None]
    # A palm's bones grow together, and so do the fingers of one hand.
    growth = rng.normal(0, _BONE_SD, (count, 5, 4, 1)) + rng.normal(0, _FINGER_SD, (count, 1, 1, 1))
    growth[:, :, 0] = rng.normal(0, _BONE_SD / 4, (count, 5, 1))
    points = np.zeros((count, 21, 3))
    points[:, 1:] = (bones * (1 + growth) + wobble).cumsum(axis=2).reshape(count, 20, 3)
    size = points.std(axis=1).sum(axis=1)[:, None, None]
    # The wrist is the landmark that models place least alike.
    points[:, :1] += rng.normal(0, 0.08, (count, 1, 3)) * size
    flat = (points @ _turns(rng.normal(0, _TURN_SD_RAD, (count, 3))))[..., :2]
    flat *= 1 + rng.normal(0, _STRETCH_SD, (count, 1, 2))
    flat[..., 0] *= rng.choice((-1, 1), (count, 1))
    return flat + rng.normal(0, _NOISE_SD, flat.shape) * size * rng.random((count, 1, 1))


def _turns(vectors: np.ndarray) -> np.ndarray:
    """Rodrigues' formula."""
    angles = np.linalg.norm(vectors, axis=1)[:, None, None].clip(1e-9)
    cross = np.cross(vectors[:, None], np.eye(3)) / angles
    return np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross
