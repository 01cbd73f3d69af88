"""One moment of a stream."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from signloop.calibration.lens import Rig
from signloop.edge.core.clip import Clip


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

    @cached_property
    def clip(self) -> Clip:
        """All but the colour, as a clip of one frame."""
        joints, hands, depth = (None if one is None else one[None] for one in (self.joints, self.hands, self.depth_mm))
        return Clip(np.array([self.t]), joints, self.joint_names, hands, depth, self.intrinsics)


def frame_of(clip: Clip, index: int = 0, colour: np.ndarray | None = None, rig: Rig | None = None) -> Frame:
    """From a clip of one frame."""
    joints, hands, depth = (None if one is None else one[0] for one in (clip.joints, clip.hands, clip.depth))
    return Frame(float(clip.t[0]), colour, depth, rig, clip.intrinsics, joints, clip.joint_names, hands, index)
