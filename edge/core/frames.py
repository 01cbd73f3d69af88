"""One moment of a stream."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from signloop.calibration.lens import Rig
from signloop.edge.core.clip import Clip, Modalities


@dataclass(frozen=True, eq=False)
class Frame:
    """What a camera captured at `t` seconds, and what the source has already tracked in it.

    docs/api.md gives each array's shape and unit.
    """

    t: float
    colour: np.ndarray | None = None
    depth_mm: np.ndarray | None = None
    # How the depth and the colour camera lie to each other. It also gives the depth's intrinsics.
    rig: Rig | None = None
    intrinsics: np.ndarray | None = None
    joints: np.ndarray | None = None
    joint_names: tuple[str, ...] = ()
    hands: np.ndarray | None = None
    index: int = 0
    face: np.ndarray | None = None
    face_names: tuple[str, ...] = ()

    @property
    def contents(self) -> Modalities:
        return replace(self.clip.contents, colour=self.colour is not None)

    @cached_property
    def clip(self) -> Clip:
        """All but the colour, as a clip of one frame."""
        arrays = (self.joints, self.hands, self.depth_mm, self.face)
        joints, hands, depth, face = (None if one is None else one[None] for one in arrays)
        return Clip(np.array([self.t]), joints, self.joint_names, hands, depth, self.intrinsics, face, self.face_names)


def frame_of(clip: Clip, index: int = 0, colour: np.ndarray | None = None, rig: Rig | None = None) -> Frame:
    """The Frame of a clip that has only one."""
    t, arrays = float(clip.t[0]), (clip.joints, clip.hands, clip.depth, clip.face)
    joints, hands, depth, face = (None if one is None else one[0] for one in arrays)
    return Frame(t, colour, depth, rig, clip.intrinsics, joints, clip.joint_names, hands, index, face, clip.face_names)


def any_seen(points: np.ndarray | None) -> bool:
    """Whether any of these joints or landmarks is known. Those that are not are NaN."""
    return points is not None and not np.isnan(points).all()
