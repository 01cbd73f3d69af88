"""A recording in memory, and the modalities that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

JOINT_NAMES = (
    "head", "neck", "spine_mid", "shoulder_left", "shoulder_right", "elbow_left", "elbow_right",
    "wrist_left", "wrist_right", "palm_left", "palm_right",
)  # fmt: skip
FACE_NAMES = (
    "nose", "eye_inner_left", "eye_left", "eye_outer_left", "eye_inner_right", "eye_right", "eye_outer_right",
    "ear_left", "ear_right", "mouth_left", "mouth_right",
)  # fmt: skip


@dataclass(frozen=True)
class Modalities:
    """What a stream holds, or what a pack needs of one. Dims are 2 or 3, and 0 for none."""

    joint_names: tuple[str, ...] = ()
    joint_dims: int = 0
    hand_dims: int = 0
    depth: bool = False
    colour: bool = False

    def lacking(self, needed: "Modalities") -> list[str]:
        """What is `needed` and not here, in words."""
        lacks = []
        same_dims = self.joint_dims == needed.joint_dims
        absent = [name for name in needed.joint_names if not same_dims or name not in self.joint_names]
        if absent:
            lacks.append(f"{needed.joint_dims}-D joints ({', '.join(absent)})")
        if needed.hand_dims and self.hand_dims != needed.hand_dims:
            lacks.append(f"{needed.hand_dims}-D hand landmarks (hands)")
        return lacks + [kind for kind in ("depth", "colour") if getattr(needed, kind) and not getattr(self, kind)]

    def __str__(self) -> str:
        return " and ".join(Modalities().lacking(self)) or "no joints or hand landmarks"


@dataclass(frozen=True, eq=False)
class Clip:
    """A recording. docs/formats.md gives each array's shape and unit."""

    t: np.ndarray
    joints: np.ndarray | None = None
    joint_names: tuple[str, ...] = ()
    hands: np.ndarray | None = None
    depth: np.ndarray | None = None
    intrinsics: np.ndarray | None = None
    face: np.ndarray | None = None
    face_names: tuple[str, ...] = ()

    @property
    def contents(self) -> Modalities:
        return Modalities(
            tuple(self.joint_names),
            0 if self.joints is None else self.joints.shape[-1],
            0 if self.hands is None else self.hands.shape[-1],
            self.depth is not None,
        )

    def select(self, frames: np.ndarray | slice) -> "Clip":
        """The same clip with only those frames."""
        arrays = (self.joints, self.hands, self.depth, self.face)
        joints, hands, depth, face = (None if array is None else array[frames] for array in arrays)
        return replace(self, t=self.t[frames], joints=joints, hands=hands, depth=depth, face=face)

    def mirrored(self) -> "Clip":
        """The recording of someone who does the same with left and right exchanged."""
        names, face_names = (tuple(map(other_side, own)) for own in (self.joint_names, self.face_names))
        clip = Clip(self.t, _flip(self.joints), names, _flip(self.hands), face=_flip(self.face), face_names=face_names)
        if self.depth is None or self.intrinsics is None:
            return clip
        fx, fy, cx, cy = self.intrinsics
        intrinsics = np.array([fx, fy, self.depth.shape[2] - 1 - cx, cy])
        return replace(clip, depth=self.depth[..., ::-1].copy(), intrinsics=intrinsics)


def joined(clips: Sequence[Clip]) -> Clip:
    """One clip from pieces that follow each other and hold the same arrays."""
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(clip, name) for clip in clips])
        for name in ("t", "joints", "hands", "depth", "face")
        if getattr(clips[0], name) is not None
    }
    return replace(clips[0], **arrays)


def other_side(joint_name: str) -> str:
    part, _, side = joint_name.rpartition("_")
    return {"left": f"{part}_right", "right": f"{part}_left"}.get(side, joint_name)


def _flip(points: np.ndarray | None) -> np.ndarray | None:
    return None if points is None else points * np.array([-1, 1, 1], points.dtype)[: points.shape[-1]]
