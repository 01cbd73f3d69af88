"""Where a device keeps things. Its cache, of engines and timings, can all be made again."""

import hashlib
import logging
from pathlib import Path

from platformdirs import user_state_path

from signloop.edge.formats.cache import cache_folder
from signloop.edge.formats.files import replacing
from signloop.firmware_config.schema import Profile


def kiosk_folder(profile: Profile, state: Path | None = None) -> Path:
    """Where a kiosk keeps what it was taught."""
    return profile.kiosk.folder or (state or user_state_path("signloop")) / "kiosk"


def read_cached(name: str) -> bytes | None:
    """What was written under `name`. None if it is missing, damaged or of another format."""
    try:
        header, _, content = (cache_folder() / name).read_bytes().partition(b"\n")
    except OSError:
        return None
    return content if header == _header(name, content) else None


def write_cached(name: str, content: bytes) -> None:
    """A full or read-only disk must not stop a device, so that is only a warning."""
    path = cache_folder() / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(_header(name, content) + b"\n" + content)
    except OSError as error:
        logging.getLogger("signloop").warning(
            "%s: %s, so the next start will be as slow as this one. Set SIGNLOOP_CACHE to a folder with room that "
            "you may write to.",
            path,
            error.strerror or error,
        )


def _header(name: str, content: bytes) -> bytes:
    """The checksum covers the name, so a file that was renamed does not pass for another."""
    return b"signloop-cache 1 " + hashlib.sha256(name.encode() + b"\n" + content).hexdigest().encode()
