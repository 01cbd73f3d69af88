"""The `.pose` files of the pose-format library, in versions 0.1 and 0.2."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.formats.clip import MAX_UNPACKED_BYTES, checked_clip

POSE_SUFFIX = ".pose"
# As MediaPipe Holistic and OpenPose name them. Both have our order of points.
_HANDS = (("left_hand_landmarks", "hand_left_keypoints_2d"), ("right_hand_landmarks", "hand_right_keypoints_2d"))
# Frames a second, frames and people.
_BODY_HEADERS = {0.1: "HHH", 0.2: "fIH"}


class _Bytes:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.data, self.at)
        self.at += struct.calcsize(f"<{layout}")
        return values

    def text(self) -> str:
        return self.take(f"{self.take('H')[0]}s")[0].decode()


def read_pose_file(path: Path, mirror: bool = False) -> Clip:
    """The first person's hands."""
    if path.stat().st_size > MAX_UNPACKED_BYTES:
        raise InputError(path, "it is over 2 GiB", "Split it.")
    try:
        clip = _parsed(_Bytes(path.read_bytes()), mirror)
    except (struct.error, ArithmeticError, IndexError, ValueError) as error:
        remedy = "Give a whole .pose file of version 0.1 or 0.2, with hands of MediaPipe Holistic or OpenPose."
        raise InputError(path, f"it can't be read ({error})", remedy) from error
    return checked_clip(clip, str(path))


def _parsed(file: _Bytes, mirror: bool) -> Clip:
    version, width, height, _, components = file.take("fHHHH")
    if (version := round(version, 3)) not in _BODY_HEADERS:
        raise ValueError(f"its version is {version:g}")
    firsts, points, dims = {}, 0, 2
    for _ in range(components):
        name, layout, (count, limbs, colours) = file.text(), file.text(), file.take("HHH")
        for _ in range(count):
            file.text()
        file.at += 4 * limbs + 6 * colours
        if count == 21:
            firsts[name.casefold()] = points
        points, dims = points + count, max(dims, len(layout) - 1)
    starts = [next((firsts[name] for name in names if name in firsts), None) for names in _HANDS]
    if starts == [None, None]:
        raise ValueError("it has no hands")
    fps, frames, people = file.take(_BODY_HEADERS[version])
    if not (fps > 0 and height and people):
        raise ValueError("its frame rate, height or number of people is 0")
    values = np.frombuffer(file.data, "<f4", offset=file.at)
    # Version 0.1 counts frames in 16 bits, which overflow.
    held, rest = divmod(len(values), people * points * (dims + 1))
    if rest or (held % 2**16 if version == 0.1 else held) != frames:
        raise ValueError(f"it should have {frames} frames, and holds {held}")
    places, confidences = (
        part.reshape(held, people, points, -1) for part in np.split(values, [held * people * points * dims])
    )
    hands = np.full((held, 2, 21, 2), np.nan, np.float32)
    for slot, start in enumerate(starts):
        if start is not None:
            own = np.s_[:, 0, start : start + 21]
            hands[:, slot] = np.where(confidences[own] > 0, places[own][..., :2], np.nan) / height
    if mirror:
        hands[..., 0] = width / height - hands[..., 0]
    return Clip(np.arange(held) / fps, hands=hands)
