"""One sign as the contest would have recorded it: made with the right hand alone, close to a phone's front camera."""

from typing import NamedTuple

import numpy as np

from signloop.edge.core.clip import FACE_NAMES, JOINT_NAMES, Clip, other_side
from signloop.edge.formats.contest import ASPECT, PARTS, POINTS
from signloop.edge.perception.body_points import FACE, SHOULDERS
from signloop.edge.recognisers.signs.contest.face_mesh import face_mesh

# The rows of a frame: the joints, the face, the left hand and the right hand.
_NAMES = JOINT_NAMES + FACE_NAMES
_ROW = {name: row for row, name in enumerate(_NAMES)}
_FACE_ROWS = slice(len(JOINT_NAMES), len(_NAMES))
_LEFT, _RIGHT = (np.arange(21) + len(_NAMES) + first for first in (0, 21))
_MIRRORED_ROWS = np.concatenate([[_ROW[other_side(name)] for name in _NAMES], _RIGHT, _LEFT])
# FACE_NAMES around the head joint, in shoulder widths, for a stream that has no face.
_USUAL_FACE = np.array([
    (0, 0.04), (0.06, -0.05), (0.1, -0.05), (0.14, -0.05), (-0.06, -0.05), (-0.1, -0.05), (-0.14, -0.05),
    (0.2, 0), (-0.2, 0), (0.08, 0.175), (-0.08, 0.175),
])  # fmt: skip
# The selfie's framing, in its heights: the width of the shoulders, and the place between the eyes.
_SHOULDER_WIDTH, _EYES = 0.45, np.array([ASPECT / 2, 0.36])
# A hand below this is on its way up or down, unless the whole sign stays within _LOW_SIGN of that height.
_LOWEST_HAND, _LOW_SIGN = 0.9, 0.15
# How much higher or longer the other hand must be raised to be taken for the one that signs.
_DOMINANT_LEAD = 1.3
# Holistic's body in a selfie, in pairs of left and right, from the shoulders to the toes: how far from the middle,
# y, and z. What perception does not give stays as it is here. That includes the left arm, which holds the phone.
_BODY = np.array([
    (0.27, 0.62, -0.25), (0.47, 0.9, -0.6), (0.45, 1.1, -1.5), (0.48, 1.15, -1.7), (0.44, 1.12, -1.7),
    (0.43, 1.1, -1.55), (0.2, 1.2, 0), (0.19, 1.68, 0.2), (0.18, 2.1, 1.05), (0.18, 2.15, 1.1), (0.12, 2.25, 0.3),
])  # fmt: skip
_FACE_Z = (-1.07, *[-1.0] * 6, -0.5, -0.5, -0.88, -0.88)
# Holistic's right elbow and wrist, then its three points on the hand, and the hand landmarks that those stand for.
_ARM, _ARM_HAND, _ARM_HAND_LANDMARKS = [14, 16], [18, 20, 22], [17, 5, 2]
_RAISED_ARM_Z = -0.4
# A hand's z is measured from its wrist. The fingers lean toward the camera, the more so toward their tips.
_HAND_Z = -0.018 * np.array([0, *[1, 2, 3, 4] * 5])
_MESH = face_mesh()


class Selfie(NamedTuple):
    """`landmarks` (frames, 543, 3) span the stream's times from `start_t` to `end_t`."""

    landmarks: np.ndarray
    start_t: float
    end_t: float


def frame_points(frames: Clip) -> np.ndarray:
    """(frames, rows, 2) in image heights, NaN for what is unseen. `as_selfie` takes these."""
    points = np.full((len(frames.t), len(_MIRRORED_ROWS), 2), np.nan, np.float32)
    for names, given in ((frames.joint_names, frames.joints), (frames.face_names, frames.face)):
        if given is not None:
            points[:, [_ROW[name] for name in names]] = given
    if frames.hands is not None:
        points[:, len(_NAMES) :] = frames.hands.reshape(len(points), -1, 2)
    return points


def as_selfie(t: np.ndarray, points: np.ndarray, frames: int, dominant_hand: str = "right") -> Selfie | None:
    """The sign in `points`, cut to where its hand is up and resampled. None if no hand was seen with a body."""
    shoulders = points[:, _ROW["shoulder_left"]] - points[:, _ROW["shoulder_right"]]
    widths = np.linalg.norm(shoulders, axis=1)
    has_body = (widths > 0) & np.isfinite(points[:, _ROW["head"], 0])
    if not has_body.any():
        return None
    t, points = t[has_body], _framed(_with_sides(points[has_body]), float(np.median(widths[has_body])))
    heights = np.nan_to_num(points[:, [_LEFT, _RIGHT], 1].mean(axis=2), nan=np.inf)
    if np.isinf(heights).all():
        return None
    lifts = np.maximum(max(_LOWEST_HAND, heights.min() + _LOW_SIGN) - heights, 0)
    side = int((lifts.sum(axis=0) * [_DOMINANT_LEAD ** (dominant_hand == one) for one in ("left", "right")]).argmax())
    if side == 0:
        points = points[:, _MIRRORED_ROWS] * (-1, 1) + (ASPECT, 0)
    up = np.flatnonzero(lifts[:, side])
    shown = up[np.interp(np.linspace(t[up[0]], t[up[-1]], frames), t[up], np.arange(len(up))).round().astype(int)]
    return Selfie(_holistic(points[shown]), float(t[up[0]]), float(t[up[-1]]))


def _with_sides(points: np.ndarray) -> np.ndarray:
    """A clip may hold the hands in either order, so each goes to the nearer wrist."""
    hands, wrists = points[:, [_LEFT[0], _RIGHT[0]]], points[:, [_ROW["wrist_left"], _ROW["wrist_right"]]]
    kept, crossed = (np.nansum(np.linalg.norm(hands - own, axis=2), axis=1) for own in (wrists, wrists[:, ::-1]))
    swapped = points.copy()
    swapped[:, _LEFT], swapped[:, _RIGHT] = points[:, _RIGHT], points[:, _LEFT]
    return np.where((crossed < kept)[:, None, None], swapped, points)


def _framed(points: np.ndarray, shoulder_width: float) -> np.ndarray:
    """In the selfie's heights, and with a whole face in each frame."""
    lacks_face = np.isnan(points[:, _FACE_ROWS]).any(axis=(1, 2))
    points[lacks_face, _FACE_ROWS] = points[lacks_face, _ROW["head"], None] + _USUAL_FACE * shoulder_width
    return (points - np.median(_middle(points, "eye"), axis=0)) * (_SHOULDER_WIDTH / shoulder_width) + _EYES


def _middle(points: np.ndarray, part: str) -> np.ndarray:
    return (points[:, _ROW[f"{part}_left"]] + points[:, _ROW[f"{part}_right"]]) / 2


def _holistic(points: np.ndarray) -> np.ndarray:
    landmarks = np.full((len(points), POINTS, 3), np.nan, np.float32)
    face, hand, pose = (landmarks[:, PARTS[part]] for part in ("face", "right_hand", "pose"))
    eyes = _middle(points, "eye")
    down = _middle(points, "mouth") - eyes
    axes = np.stack([down[:, ::-1] * (1, -1), down], axis=1)
    face[..., :2] = (eyes[:, None] + _MESH[:, :2] @ axes) / (ASPECT, 1)
    face[..., 2] = _MESH[:, 2] * np.linalg.norm(down, axis=1, keepdims=True) / ASPECT
    points = points / (ASPECT, 1)
    hand[..., :2], hand[..., 2] = points[:, _RIGHT], _HAND_Z
    pose[:, FACE, :2], pose[:, FACE, 2] = points[:, _FACE_ROWS], _FACE_Z
    pose[:, FACE.stop :] = np.stack([_BODY, _BODY * (-1, 1, 1)], axis=1).reshape(-1, 3) + np.array([0.5, 0, 0])
    pose[:, SHOULDERS, :2] = points[:, [_ROW["shoulder_left"], _ROW["shoulder_right"]]]
    arm = np.concatenate([points[:, [_ROW["elbow_right"], _ROW["wrist_right"]]], hand[:, _ARM_HAND_LANDMARKS, :2]], 1)
    pose[:, _ARM + _ARM_HAND, :2] = np.where(np.isnan(arm), pose[:, _ARM + _ARM_HAND, :2], arm)
    pose[:, _ARM + _ARM_HAND, 2] += _RAISED_ARM_Z
    return landmarks
