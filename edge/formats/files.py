"""Reading users' text, and writing so that a crash leaves the old file or the new one."""

import os
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from signloop.edge.core.errors import InputError

MAX_TEXT_BYTES = 32 * 1024**2


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(path, "it is over 32 MiB", "Split it, or check that it is the right file.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, "it is not UTF-8 text", "Save it as UTF-8 ('CSV UTF-8' in a spreadsheet).") from error
    except OSError as error:
        raise InputError(path, error.strerror or str(error), "Check the path and its permissions.") from error
    if "\0" in text:
        raise InputError(path, "it holds NUL bytes, so it is damaged or not UTF-8", "Save it as UTF-8.")
    return text


def name_key(name: str) -> str:
    """What two spellings of one gloss or person share: letter case and Unicode form don't count."""
    return unicodedata.normalize("NFC", name).casefold()


class Abandon(Exception):
    """Raised inside `replacing`, it leaves the block and keeps the old file."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    except Abandon:
        pass
    finally:
        partial.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make a rename in `folder` survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def discard_folder(folder: Path, aside: Path) -> None:
    """Delete `folder`. It is first renamed to `aside`, so that a crash leaves it whole or gone."""
    shutil.rmtree(aside, ignore_errors=True)
    folder.rename(aside)
    sync_folder(folder.parent)
    shutil.rmtree(aside)


@contextmanager
def locked_folder(folder: Path, wait: bool = True) -> Iterator[None]:
    """The lock leaves no file, and ends with the process. Without `wait`, one that is taken raises BlockingIOError."""
    import fcntl  # Windows has none.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
