"""A data set's clips as the recogniser gets them: tracked, and with hand crops in place of depth."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rich.console import Console
from rich.progress import track

from signloop.edge.core.clip import JOINT_NAMES, Clip, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Entry
from signloop.edge.perception.perception import Perception
from signloop.edge.recognisers.signs.crops import can_crop, raised_crops
from signloop.edge.sources import read_clip

MAX_CLIP_S = 600.0
_LARGEST_IMAGE_HEIGHTS = 4.0


@dataclass(frozen=True, eq=False)
class Recording:
    """`cropped` (frames, 2) says which hands the `crops` show. Both are None where there was no depth."""

    entry: Entry
    clip: Clip
    cropped: np.ndarray | None = None
    crops: np.ndarray | None = None


def read_recordings(
    entries: Sequence[Entry], perception: Perception, console: Console
) -> tuple[list[Recording], Modalities]:
    """Those outside the test split, and the joints and landmarks on which all clips must agree."""
    recordings, common = [], None
    for entry in track(entries, f"{'reading':<22}", console=console):
        clip = read_clip(entry.path)
        if entry.split != "test" and clip.t[-1] - clip.t[0] > MAX_CLIP_S:
            raise InputError(entry.path, "it is over 10 minutes long", "Split it for training.")
        # A test clip is only checked, so that it is not refused after training.
        clip = perception.observe_clip(clip.select(slice(1)) if entry.split == "test" and clip.contents.depth else clip)
        usable = _usable(clip, entry)
        common = common or usable
        if usable != common:
            cause = f"it has {usable}, but {entries[0].file} has {common}"
            raise InputError(entry.path, cause, "Record all clips the same way.")
        if entry.split != "test":
            crops = raised_crops(clip) if can_crop(clip.contents) else (None, None)
            recordings.append(Recording(entry, replace(clip, depth=None, intrinsics=None), *crops))
    assert common is not None
    return recordings, common


def checksum(recordings: Sequence[Recording]) -> int:
    total = 0
    for one in recordings:
        row = (one.entry.person, one.entry.glosses, one.entry.spans, one.entry.split)
        total = zlib.crc32(repr(row).encode(), total)
        for array in (one.clip.t, one.clip.joints, one.clip.hands, one.crops):
            total = zlib.crc32(b"" if array is None else array.tobytes(), total)
    return total


def _usable(clip: Clip, entry: Entry) -> Modalities:
    held = replace(clip.contents, depth=False)
    names = tuple(name for name in JOINT_NAMES if name in held.joint_names)
    if any(name.startswith(("palm", "wrist")) for name in names):
        return replace(held, joint_names=names)
    if not held.hand_dims:
        raise InputError(entry.path, "it has no palm or wrist joints and no hand landmarks", "Record it with either.")
    # The palms come from the landmarks, so other joints help only if they are in the landmarks' unit.
    if clip.joints is not None and held.joint_dims == held.hand_dims:
        in_pixels = held.joint_dims == 2 and (np.abs(clip.joints) > _LARGEST_IMAGE_HEIGHTS).any()
        if not in_pixels:
            return replace(held, joint_names=names)
    return Modalities(hand_dims=held.hand_dims)
