"""Which files are videos and images, and opening a video."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from signloop.edge.core.errors import InputError

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

# The usual ones, which are tried without a look inside.
VIDEO_SUFFIXES = (
    ".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv",
    ".3g2", ".asf", ".dv", ".flv", ".m2ts", ".mxf", ".vob",
)  # fmt: skip
IMAGE_SUFFIXES = (".avif", ".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
MAX_VIDEO_PIXELS = 40_000_000
DAMAGE_REMEDY = "Copy it again, or record it again."
# Lists and notes, which nobody expects to be read as a take.
_NOTE_SUFFIXES = (".csv", ".db", ".eaf", ".ini", ".json", ".md", ".pfsx", ".txt")
_NO_VIDEO = (*IMAGE_SUFFIXES, *_NOTE_SUFFIXES, ".npz", ".parquet", ".pose")
_KINDS_REMEDY = "Give a video, a Kinect .mkv, an image or an .npz clip."
_NAMED_IN_A_WARNING = 5


def is_video(path: Path) -> bool:
    """Whether it is named as a video is, or else plays as one."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES or suffix in _NO_VIDEO:
        return suffix in VIDEO_SUFFIXES
    try:
        open_video(path).close()
    except InputError:
        return False
    return True


def open_video(path: Path) -> "InputContainer":
    import av

    try:
        # A playlist must not lead FFmpeg to the network.
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_VIDEO_PIXELS)}
        container = av.open(f"file:{path.absolute()}", "r", options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise _unreadable(path, error.strerror or "") from error
    try:
        _check_playable(path, container)
    except InputError:
        container.close()
        raise
    return container


def stated_seconds(path: Path) -> float:
    """How long a video says that it is, or 0 if it does not say. A photo under a video's name is refused."""
    with open_video(path) as container:
        if path.suffix.lower() in VIDEO_SUFFIXES and _is_photo(container):
            raise InputError(path, "it is a photo, though it is named as a video", "Give a video.")
        return (container.duration or 0) / 1e6


def video_tracks(container: "InputContainer") -> list["VideoStream"]:
    """Without the cover image that a file may have."""
    from av.stream import Disposition

    return [track for track in container.streams.video if not track.disposition & Disposition.attached_pic]


def left_out_note(paths: Sequence[Path], folder: Path, wanted: str) -> str:
    """A sentence that names those of `paths` that the user may expect to be read. It is empty if there are none."""
    names = [path.relative_to(folder).as_posix() for path in paths if path.suffix.lower() not in _NOTE_SUFFIXES]
    return f"Left out {some(names)}: not {wanted}." if names else ""


def warn(note: str) -> None:
    if note:
        logging.getLogger("signloop").warning("%s", note)


def some(names: Sequence[str]) -> str:
    """The first few of `names`, for a message."""
    more = len(names) - _NAMED_IN_A_WARNING
    return ", ".join(names[:_NAMED_IN_A_WARNING]) + (f" and {more:,} more" if more > 0 else "")


def _is_photo(container: "InputContainer") -> bool:
    """FFmpeg plays one as a video. It reads JPEG, PNG and their like as pipes, and counts the frames of the others."""
    return container.format.name.endswith("_pipe") or video_tracks(container)[0].frames == 1


def _check_playable(path: Path, container: "InputContainer") -> None:
    # FFmpeg would play a text file, as a terminal shows it.
    if container.format.name == "tty" or not (tracks := video_tracks(container)):
        raise InputError(path, "it holds no video", _KINDS_REMEDY)
    # FFmpeg would give only the first of its tiles.
    if container.metadata.get("major_brand") in ("heic", "heix", "mif1"):
        raise InputError(path, "it is a HEIF photo, which can't be read", "Save it as JPEG.")
    if tracks[0].codec_context is not None and tracks[0].width * tracks[0].height > MAX_VIDEO_PIXELS:
        raise InputError(path, f"its frames have over {MAX_VIDEO_PIXELS // 10**6} megapixels", "Make it smaller.")


def _unreadable(path: Path, cause: str) -> InputError:
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        return InputError(path, error.strerror or cause, "Check the path and its permissions.")
    if not start:
        return InputError(path, "it can't be read, since it is empty", DAMAGE_REMEDY)
    # A camera writes the index of an MP4 or MOV last.
    if start[4:] in (b"ftyp", b"mdat", b"wide"):
        return InputError(path, "its index is missing. The recording was not finished, or was cut off", DAMAGE_REMEDY)
    remedy = DAMAGE_REMEDY if path.suffix.lower() in VIDEO_SUFFIXES else _KINDS_REMEDY
    return InputError(path, f"it can't be read as a video ({cause})", remedy)
