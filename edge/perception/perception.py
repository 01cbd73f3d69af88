"""From what a source gives to what recognisers read: joints from depth, and hand landmarks from colour."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from signloop.edge.core.clip import JOINT_NAMES, Clip, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.formats.pack import Pack
from signloop.edge.sources import Stream, clip_stream

if TYPE_CHECKING:
    from signloop.edge.perception.body.tracker import BodyTracker
    from signloop.edge.recognisers.pose import PoseRecogniser

_NEAREST_SCENE_MM = 400


def pose_pack(packs: Sequence[Pack]) -> Pack | None:
    poses = [pack for pack in packs if pack.manifest.kind == "pose"]
    if len(poses) > 1:
        names = " and ".join(pack.name for pack in poses)
        raise InputError(
            names, "only one pose pack can give the landmarks", "Leave one out, or install it with --name."
        )
    return next(iter(poses), None)


def wanted_hand_dims(packs: Sequence[Pack]) -> int:
    return max(2, *(pack.manifest.inputs.hand_dims for pack in packs))


def with_landmarks(held: Modalities, stream: Stream, wanted_dims: int) -> Modalities:
    """What a pose pack makes of `held`. Only depth gives hands in metres."""
    return replace(held, hand_dims=wanted_dims if held.depth and stream.rig else 2) if held.colour else held


class Perception:
    """Joints that are stored beside depth are only truth to score against, unless `stored_joints` is set."""

    def __init__(
        self, backend: str = "auto", stored_joints: bool = False, pose: "PoseRecogniser | None" = None
    ) -> None:
        self._backend, self._stored_joints, self.pose = backend, stored_joints, pose
        self._tracking = self._found_someone = False

    @cached_property
    def _tracker(self) -> "BodyTracker":
        from signloop.edge.perception.body.tracker import load_tracker

        return load_tracker(self._backend)

    @property
    def is_tracking(self) -> bool:
        return self._tracking

    def begin(self, stream: Stream) -> Modalities:
        """Get ready for the first frame of `stream`. Returns what its frames will hold after `see` and `pose.see`."""
        held = stream.contents if self.pose is None else self.pose.begin(stream, stream.contents)
        is_given = held.joint_dims > 0 and (self._stored_joints or stream.has_sdk_joints)
        self._tracking = held.depth and not is_given
        if not self._tracking:
            return held
        self._tracker.reset()
        self._found_someone = False
        return replace(held, joint_names=JOINT_NAMES, joint_dims=3)

    def see(self, frame: Frame) -> Frame:
        if not self._tracking:
            return frame
        clip = self._tracker.track(frame.clip)
        self._found_someone = self._found_someone or bool(clip.joints is not None and np.isfinite(clip.joints).any())
        return replace(frame, clip=clip)

    def end(self, stream: Stream, last: Frame) -> None:
        """A recording in another unit would otherwise give nothing, and no reason."""
        depth = last.clip.depth
        if not self._tracking or stream.is_live or not last.index or depth is None:
            return
        median_mm = np.median(depth[depth > 0]) if depth.any() else 0
        if not self._found_someone or median_mm < _NEAREST_SCENE_MM:
            logging.getLogger("signloop").warning(
                "%s: nobody was tracked well. Check the intrinsics, and that depth is in millimetres (median %d).",
                stream.name,
                median_mm,
            )

    def see_whole(self, clip: Clip) -> Clip:
        """Take `clip` as a stream of its own."""
        self.begin(clip_stream("clip", [clip]))
        return self._tracker.track(clip) if self._tracking else clip
