"""Cleaning: frames as they come in, poses at an even rate in the signer's own frame out."""

from functools import cache

import numpy as np

from signloop.edge.core.clip import JOINT_NAMES, Clip, Modalities, other_side
from signloop.edge.formats.signer import SignerCalibration
from signloop.kernels import body_frame, hands
from signloop.kernels.filters import kalman_filter, mean_filter, resample

STEP_HZ = 30.0
# The mean filter makes a pose this many steps older than the frame that completed it.
LAG_STEPS = 1
LANDMARKS = 21
CROP_FEATURES = 160
_PALMS = slice(body_frame.PALM_LEFT, body_frame.PALM_RIGHT + 1)
# In body lengths. No arm reaches further than _REACH, so a point beyond it is a tracking fault.
_ACCELERATION_SD = 60.0
_READING_SD = 0.03
# A body length that is guessed from the hands may be far too short.
_REACH, _REACH_BY_HANDS = 3.5, 6.0
AT_REST = {
    "head": (0.0, -1.5, 0.0),
    "neck": (0.0, -1.0, 0.0),
    "spine_mid": (0.0, 0.0, 0.0),
    "shoulder_left": (0.5, -0.7, 0.0),
    "shoulder_right": (-0.5, -0.7, 0.0),
    "elbow_left": (0.6, 0.1, 0.0),
    "elbow_right": (-0.6, 0.1, 0.0),
    "wrist_left": (0.6, 0.7, -0.2),
    "wrist_right": (-0.6, 0.7, -0.2),
    "palm_left": (0.6, body_frame.REST_BELOW_SPINE, -0.2),
    "palm_right": (-0.6, body_frame.REST_BELOW_SPINE, -0.2),
}


class PoseLayout:
    """The columns of a pose: `points` (palms first), the hands' landmarks and crop features, and which are seen."""

    def __init__(self, inputs: Modalities, has_crops: bool = False) -> None:
        have = set(inputs.joint_names)
        self.inputs = inputs
        self.dims = inputs.joint_dims or inputs.hand_dims
        sides = {part: len(have & {f"{part}_left", f"{part}_right"}) for part in ("palm", "wrist")}
        self.palm_joint = max(sides, key=sides.__getitem__) if any(sides.values()) else None
        others = [
            name
            for name in ("head", "elbow_left", "elbow_right", "wrist_left", "wrist_right")
            if {name, other_side(name)} <= have and name.partition("_")[0] != self.palm_joint
        ]
        self.points = ("palm_left", "palm_right", *others)
        self.point_width = len(self.points) * self.dims
        self.has_crops = has_crops
        self.tracked_width = self.point_width + 2 * LANDMARKS * inputs.hand_dims
        self.width = self.tracked_width + 2 * CROP_FEATURES * has_crops + 2
        if {"neck", "spine_mid"} <= have:
            self.anchor = body_frame.BY_TORSO
        elif {"shoulder_left", "shoulder_right"} <= have:
            self.anchor = body_frame.BY_SHOULDERS
        else:
            self.anchor = body_frame.BY_HEAD if "head" in have else body_frame.BY_HANDS
        self.rest_pose = np.zeros(self.width, np.float32)
        self.point_view(self.rest_pose)[:] = [AT_REST[name][: self.dims] for name in self.points]
        self._mirror_order, self._mirror_sign = self._mirror_columns()

    def point_view(self, poses: np.ndarray) -> np.ndarray:
        return poses[..., : self.point_width].reshape(*poses.shape[:-1], len(self.points), self.dims)

    def shape_view(self, poses: np.ndarray) -> np.ndarray:
        columns = poses[..., self.point_width : self.tracked_width]
        return columns.reshape(*poses.shape[:-1], 2, LANDMARKS, self.inputs.hand_dims)

    def crop_view(self, poses: np.ndarray) -> np.ndarray:
        return poses[..., self.tracked_width : -2].reshape(*poses.shape[:-1], 2, CROP_FEATURES * self.has_crops)

    def palms(self, poses: np.ndarray) -> np.ndarray:
        return self.point_view(poses)[..., :2, :]

    def is_blind(self, pose: np.ndarray) -> bool:
        """Whether the signing hand is unseen. Landmarks merge two hands that touch, so there one is enough."""
        seen = pose[-2:] > 0.5
        return not (seen[self.palms(pose)[:, 1].argmin()] if self.palm_joint else seen.any())

    def mirror(self, poses: np.ndarray) -> np.ndarray:
        return poses.take(self._mirror_order, axis=-1) * self._mirror_sign

    def _mirror_columns(self) -> tuple[np.ndarray, np.ndarray]:
        order, sign = np.arange(self.width), np.ones(self.width, np.float32)
        opposite = [self.points.index(other_side(name)) for name in self.points]
        self.point_view(order)[:] = self.point_view(order)[opposite]
        self.shape_view(order)[:] = self.shape_view(order)[::-1].copy()
        self.crop_view(order)[:] = self.crop_view(order)[::-1].copy()
        order[-2:] = order[-1], order[-2]
        self.point_view(sign)[..., :1] = -1
        self.shape_view(sign)[..., :1] = -1
        return order, sign


@cache
def _joint_columns(names: tuple[str, ...], wanted: tuple[str, ...], palm_joint: str | None) -> tuple[list[int], ...]:
    """Where each wanted joint stands among `names`, and where among JOINT_NAMES it goes."""
    wanted = tuple(name for name in wanted if palm_joint != "wrist" or not name.startswith("palm"))
    places = [JOINT_NAMES.index(name.replace(palm_joint or "palm", "palm")) for name in wanted]
    return [names.index(name) for name in wanted], places


class _PalmFollower:
    """Puts joints in the body frame and keeps the two palms apart."""

    def __init__(self, anchor: int, dims: int, named: bool, known_length: float) -> None:
        self._anchor, self._named = anchor, named
        self._rest = np.array([AT_REST["palm_left"][:dims], AT_REST["palm_right"][:dims]])
        self.body_state = np.zeros(body_frame.STATE_SHAPE)
        self.body_state[body_frame.KNOWN, 0] = known_length
        self._palm_state = np.zeros(hands.STATE_SHAPE)

    def follow(self, t: np.ndarray, joints: np.ndarray, hand_radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        body = body_frame.to_body_frame(t, joints, hand_radius, self._anchor, self.body_state)
        body[~(np.abs(body).max(axis=-1) < (_REACH_BY_HANDS if self._anchor == body_frame.BY_HANDS else _REACH))] = (
            np.nan
        )
        body[:, _PALMS], slots = hands.follow_palms(
            t, body[:, _PALMS].copy(), self._named, self._rest, self._palm_state
        )
        return body, slots


class TrackCleaner:
    """Follows one stream. Training gives it whole clips and the device single frames, with the same result."""

    def __init__(self, layout: PoseLayout, signer: SignerCalibration | None = None) -> None:
        self._layout = layout
        self._points = [JOINT_NAMES.index(name) for name in layout.points]
        known_length = 0.0 if signer is None else signer.body_length
        self._body = _PalmFollower(layout.anchor, layout.dims, layout.palm_joint is not None, known_length)
        self._clock = np.zeros(3)
        self._last_row = layout.rest_pose.astype(np.float64)
        self._kalman = np.full((layout.point_width, 5), np.nan)
        self._mean = np.full((2, layout.width), np.nan, np.float32)

    @property
    def body_length(self) -> float:
        return body_frame.body_length(self._body.body_state)

    def push(self, frames: Clip, crop_features: np.ndarray | None = None) -> np.ndarray:
        """The poses (steps, width) that these frames complete. `crop_features` are (frames, 2, CROP_FEATURES)."""
        poses = resample(frames.t, self._rows(frames, crop_features), STEP_HZ, self._clock, self._last_row)
        points = poses[:, : self._layout.point_width]
        points[:] = kalman_filter(points.copy(), 1 / STEP_HZ, _ACCELERATION_SD, _READING_SD, self._kalman)
        return mean_filter(poses, self._mean)

    def _rows(self, frames: Clip, crop_features: np.ndarray | None) -> np.ndarray:
        layout, count = self._layout, len(frames.t)
        joints = np.full((count, len(JOINT_NAMES), layout.dims), np.nan)
        if layout.inputs.joint_names:
            assert frames.joints is not None
            columns, places = _joint_columns(tuple(frames.joint_names), layout.inputs.joint_names, layout.palm_joint)
            joints[:, places] = frames.joints[:, columns]
        rows = np.zeros((count, layout.width))
        if not layout.inputs.hand_dims:
            body, slots = self._body.follow(frames.t, joints, np.full(count, np.nan))
        else:
            assert frames.hands is not None
            palms, shapes, radii = hands.describe_hands(np.ascontiguousarray(frames.hands, np.float64))
            if layout.palm_joint is None:
                joints[:, _PALMS] = palms
                body, slots = self._body.follow(frames.t, joints, radii)
                shape_slots = slots
            else:
                body, slots = self._body.follow(frames.t, joints, np.full(count, np.nan))
                shape_slots = hands.match_to_palms(palms, radii, joints[:, _PALMS].copy())
            shapes = shapes[np.arange(count)[:, None], shape_slots]
            shapes[shape_slots < 0] = np.nan
            layout.shape_view(rows)[:] = shapes
        if crop_features is not None:
            layout.crop_view(rows)[:] = crop_features[np.arange(count)[:, None], slots] * (slots >= 0)[..., None]
        layout.point_view(rows)[:] = body[:, self._points]
        rows[:, -2:] = slots >= 0
        return rows
