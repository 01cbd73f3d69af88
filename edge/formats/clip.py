"""Clips: one recording of joints, hand landmarks or depth, as an `.npz` without pickles."""

import os
import tokenize
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from signloop.edge.core.clip import FACE_NAMES, JOINT_NAMES, Clip
from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import replacing

MAX_UNPACKED_BYTES = 2 * 1024**3
_SLOWEST_FPS = 2.0
_DEPTH_SIDES = (16, 4096)
_SHORTEST_FOCAL_PX = 10
_REMEDY = "Make it as docs/formats.md describes."
_ARRAYS = ("t", "joints", "joint_names", "hands", "depth", "intrinsics", "face", "face_names")
_DAMAGE = (
    OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error, tokenize.TokenError,
)  # fmt: skip


def load_clip(path: str | os.PathLike[str]) -> Clip:
    """Read and check a clip."""
    path = Path(path)
    if not path.is_file():
        raise InputError(path, "no such clip", "Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        arrays = {}
        if unpacked <= MAX_UNPACKED_BYTES:
            with np.load(path, allow_pickle=False) as stored:
                arrays = {name: np.asarray(stored[name]) for name in _ARRAYS if name in stored}
    except _DAMAGE as error:
        raise InputError(
            path, f"not a readable .npz clip ({error})", "Copy it again, or save it with numpy.savez, without objects."
        ) from error
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(path, "it unpacks to over 2 GiB", "Split the recording.")
    return _from_arrays(arrays, path)


def holds_depth(path: Path) -> bool:
    """Whether a clip's file does, without unpacking it. A damaged one is left for `load_clip` to name."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "depth.npy" in archive.namelist()
    except _DAMAGE:
        return False


def save_clip(clip: Clip, path: str | os.PathLike[str]) -> None:
    """Write a clip whole or not at all. One that could not be read back is refused."""
    arrays = _to_arrays(clip)
    _from_arrays(arrays, path)
    # On depth, the level that `savez_compressed` uses takes five times as long and saves little.
    with replacing(Path(path)) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def checked_clip(clip: Clip, name: str) -> Clip:
    """A clip that was made in memory, held to the same rules as a file."""
    if not isinstance(clip, Clip):
        raise InputError(name, f"it holds a {type(clip).__name__}", "Give Clip objects.")
    return _from_arrays(_to_arrays(clip), name)


def check_pace(t: np.ndarray, origin: object) -> None:
    if len(t) > 2 and not 0 < (period := np.median(np.diff(t))) <= 1 / _SLOWEST_FPS:
        raise InputError(origin, f"'t' must be in seconds, but its frames are {period:g} apart", _REMEDY)


def _to_arrays(clip: Clip) -> dict[str, np.ndarray]:
    arrays = {name: np.asarray(getattr(clip, name)) for name in _ARRAYS if getattr(clip, name) is not None}
    if clip.joints is None:
        del arrays["joint_names"]
    if clip.face is None:
        del arrays["face_names"]
    return arrays


def _from_arrays(arrays: dict[str, np.ndarray], origin: object) -> Clip:
    def refuse(cause: str) -> InputError:
        return InputError(origin, cause, _REMEDY)

    def checked(name: str, *shape: tuple[int, ...] | None) -> np.ndarray:
        if name not in arrays:
            raise refuse(f"it has no '{name}' array")
        array = arrays[name]
        if array.ndim != len(shape) or any(ok and n not in ok for n, ok in zip(array.shape, shape, strict=True)):
            wanted = ", ".join(" or ".join(map(str, ok)) if ok else "any" for ok in shape)
            raise refuse(f"'{name}' has shape {array.shape}, not ({wanted})")
        if array.dtype.kind not in ("US" if name.endswith("_names") else "fiu"):
            raise refuse(f"'{name}' holds values of type {array.dtype}")
        return array

    def named(points: np.ndarray, key: str, known: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
        """The points whose names are `known`, with those names."""
        names = [os.fsdecode(name).strip().lower() for name in checked(key, (points.shape[1],)).tolist()]
        if len(set(names)) < len(names):
            raise refuse(f"'{key}' has a name twice")
        kept = [index for index, name in enumerate(names) if name in known]
        return _points(points[:, kept]), tuple(names[index] for index in kept)

    t = checked("t", None).astype(np.float64)
    if len(t) == 0:
        raise refuse("it has no frames")
    if not np.isfinite(t).all():
        raise refuse("'t' holds NaN or infinity")
    if (np.diff(t) < 0).any():
        raise refuse(f"'t' goes backwards at frame {int(np.argmax(np.diff(t) < 0)) + 1}")
    check_pace(t, origin)
    if not arrays.keys() & {"joints", "hands", "depth"}:
        raise refuse("it has none of 'joints', 'hands' and 'depth'")

    clip, frames = Clip(t), (len(t),)
    if "joints" in arrays:
        joints = checked("joints", frames, None, (2, 3))
        joints, names = named(joints, "joint_names", JOINT_NAMES)
        if not names:
            raise refuse(f"'joint_names' has none of {', '.join(JOINT_NAMES)}")
        clip = replace(clip, joints=joints, joint_names=names)
    # Without its names, 'face' is some other program's array, and is passed over like any other.
    if arrays.keys() >= {"face", "face_names"}:
        face, names = named(checked("face", frames, None, (2,)), "face_names", FACE_NAMES)
        clip = replace(clip, face=face if names else None, face_names=names)
    if "hands" in arrays:
        clip = replace(clip, hands=_points(checked("hands", frames, (2,), (21,), (2, 3))))
    if "depth" in arrays:
        depth = checked("depth", frames, None, None)
        if depth.dtype != np.uint16:
            raise refuse(f"'depth' must be uint16 millimetres, not {depth.dtype}")
        if not _DEPTH_SIDES[0] <= min(depth.shape[1:]) <= max(depth.shape[1:]) <= _DEPTH_SIDES[1]:
            raise refuse(f"'depth' has shape {depth.shape}, and a side must be 16 to 4,096 pixels")
        intrinsics = checked("intrinsics", (4,)).astype(np.float64)
        if not (np.abs(intrinsics) < 1e5).all() or intrinsics[:2].min() < _SHORTEST_FOCAL_PX:
            raise refuse(f"'intrinsics' must be fx, fy, cx, cy in pixels, not {intrinsics.tolist()}")
        clip = replace(clip, depth=np.ascontiguousarray(depth), intrinsics=intrinsics)
    return clip


def _points(stored: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        points = stored.astype(np.float32)
    points[~np.isfinite(points).all(axis=-1)] = np.nan
    return points
