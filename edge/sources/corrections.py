"""Undoing what a lens or a mirror did to a stream."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from signloop.calibration.lens import Lens
from signloop.edge.core.clip import Clip, other_side
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame, frame_of
from signloop.edge.sources.opencv import require_opencv
from signloop.edge.sources.stream import Stream

_USUAL_ASPECT = 4 / 3
_SAME_ASPECT = 0.01


def undistorted(stream: Stream, lens: Lens) -> Stream:
    """For a stream of only colour or only depth. Its images may be larger or smaller than the calibrated ones."""
    require_opencv()

    @lru_cache(maxsize=1)
    def fitted(height: int, width: int) -> Lens:
        if abs(width / height * lens.height / lens.width - 1) > _SAME_ASPECT:
            cause = f"its pictures are {width}x{height}, and the camera file is for {lens.width}x{lens.height}"
            raise InputError(stream.name, cause, "Calibrate the camera at this size.")
        return lens if (width, height) == (lens.width, lens.height) else lens.scaled(width, height)

    def undistort(frame: Frame) -> Frame:
        if frame.colour is not None:
            return replace(frame, colour=fitted(*frame.colour.shape[:2]).undistort_colour(frame.colour))
        assert frame.depth_mm is not None
        own = fitted(*frame.depth_mm.shape)
        return replace(frame, depth_mm=own.undistort_depth(frame.depth_mm), intrinsics=own.intrinsics)

    # The kernel is compiled and its map is made before the first tick.
    if stream.contents.colour:
        lens.undistort_colour(np.zeros((lens.height, lens.width, 3), np.uint8))
    return _changed(stream, undistort)


def unmirrored(stream: Stream) -> Stream:
    """Left and right joints change names too, since a tracker takes the mirror image for a person."""
    names = tuple(other_side(name) for name in stream.contents.joint_names)
    return replace(_changed(stream, unmirror), contents=replace(stream.contents, joint_names=names), has_rig=False)


def _changed(stream: Stream, change: Callable[[Frame], Frame]) -> Stream:
    return stream.with_frames(change(item) if isinstance(item, Frame) else item for item in stream.frames)


def unmirror(frame: Frame) -> Frame:
    """The rig is dropped, since it describes the images as the camera gave them."""
    colour = None
    if frame.colour is not None:
        require_opencv()
        import cv2

        colour = cv2.flip(frame.colour, 1)
    image = colour if frame.depth_mm is None else frame.depth_mm
    aspect = _USUAL_ASPECT if image is None else image.shape[1] / image.shape[0]
    return frame_of(_in_image(frame.clip.mirrored(), aspect), frame.index, colour)


def _in_image(clip: Clip, aspect: float) -> Clip:
    """Mirroring puts 2-D points left of the image. One shift for all brings them back, and changes no sign."""
    joints, hands, face = (
        points + np.array([aspect, 0], points.dtype) if points is not None and points.shape[-1] == 2 else points
        for points in (clip.joints, clip.hands, clip.face)
    )
    return replace(clip, joints=joints, hands=hands, face=face)
