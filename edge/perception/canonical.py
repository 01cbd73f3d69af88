"""A hand in its own frame, after Zimmermann and Brox: from the wrist, and in lengths of the palm's middle bone."""

import numpy as np

from signloop.edge.perception.regions import MIDDLE_KNUCKLE, WRIST

# That bone in an average adult.
BONE_M = 0.095


def bone_length(joints: np.ndarray) -> float:
    return max(float(np.linalg.norm(joints[MIDDLE_KNUCKLE] - joints[WRIST])), 1e-9)


def rotation_of(across: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Its columns are the hand's axes: y is `along`, and x is as near to `across` as that allows."""
    y = along / max(float(np.linalg.norm(along)), 1e-9)
    x = across - y * (across @ y)
    x = x / max(float(np.linalg.norm(x)), 1e-9)
    return np.column_stack([x, y, x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]])


def to_canonical(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates (21, 3) and the rotation R. The hand is the coordinates times R transposed."""
    relative = (joints - joints[WRIST]) / bone_length(joints)
    rotation = rotation_of(relative[5] - relative[17], relative[MIDDLE_KNUCKLE])
    return relative @ rotation, rotation


def facing(ray: np.ndarray) -> np.ndarray:
    """The rotation that takes rows from the camera's frame into that of a camera which looks along `ray`."""
    return rotation_of(np.array([1.0, 0, 0]), ray)[:, [0, 2, 1]] * (1, -1, 1)
