"""Which takes there are to teach from: those of a data set, or of a folder of named files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import NO_SIGN, Dataset, Entry
from signloop.edge.formats.files import name_key
from signloop.edge.formats.take_folder import VIDEO_SUFFIXES, open_takes, shown_files

MAX_TAKES = 10_000
MAX_NAME_CHARS = 100
_SUFFIXES = (*VIDEO_SUFFIXES, ".npz")
_BESIDE_TAKES = (".csv", ".db", ".ini", ".json", ".md", ".txt")
_NAMED_IN_A_WARNING = 5

Warn = Callable[[str], None]


def list_takes(folder: Path, known: Iterable[str], warn: Warn) -> Dataset:
    """All that can be taught from `folder`. A gloss among the `known` keeps that spelling."""
    if not folder.is_dir():
        cause = "it is a file" if folder.exists() else "no such folder"
        raise InputError(folder, cause, "Give a folder of videos that are named after their signs, or a data set.")
    if not (folder / "index.csv").exists():
        _note_other_files(folder, warn)
    listed = open_takes(folder, holds_out=False)
    if not listed.split("train") and not listed.split("val"):
        raise InputError(folder, "all its clips are in the test split", "Mark those to teach from as train.")
    usable = _usable(listed.entries, warn)
    if len(usable) > MAX_TAKES:
        raise InputError(folder, f"it has over {MAX_TAKES:,} takes", "Use `signloop train signs` for so many.")
    spellings = {name_key(gloss): gloss for gloss in known}

    def spelt(gloss: str, where: Path) -> str:
        return spellings.get(name_key(gloss)) or checked_gloss(gloss, where)

    entries = [replace(one, glosses=tuple(spelt(gloss, one.path) for gloss in one.glosses)) for one in usable]
    pairs = [(spelt(one, folder), spelt(other, folder)) for one, other in listed.mirror_pairs]
    return Dataset(folder, tuple(entries), tuple(pairs))


def checked_gloss(name: str, where: object) -> str:
    gloss = "_".join(name.split())
    if not 0 < len(gloss) <= MAX_NAME_CHARS or name_key(gloss) == NO_SIGN:
        remedy = f"Give it 1 to {MAX_NAME_CHARS} characters. '{NO_SIGN}' is kept for movements that are no sign."
        raise InputError(where, f"a sign can't be called '{gloss}'", remedy)
    if any(char < " " or "\x7f" <= char < "\xa0" or "\ud800" <= char <= "\udfff" for char in gloss):
        raise InputError(where, f"the name {gloss!a} holds a control character, or is not UTF-8", "Rename it.")
    return gloss


def some(names: Sequence[str]) -> str:
    """The first few of `names`, for a message."""
    more = len(names) - _NAMED_IN_A_WARNING
    return ", ".join(names[:_NAMED_IN_A_WARNING]) + (f" and {more} more" if more > 0 else "")


def _usable(entries: Sequence[Entry], warn: Warn) -> list[Entry]:
    taught = [entry for entry in entries if entry.split != "test"]
    uncut = dict.fromkeys(entry.file for entry in taught if len(entry.glosses) > 1 and entry.spans is None)
    if uncut:
        warn(f"Left out {some(list(uncut))}: a sentence needs spans in index.csv to say where each sign is.")
    return [entry for entry in taught if entry.file not in uncut]


def _note_other_files(folder: Path, warn: Warn) -> None:
    files = [path.relative_to(folder) for path in shown_files(folder)]
    if not any(file.suffix.lower() in _SUFFIXES or file.name.casefold() == "index.csv" for file in files):
        raise InputError(folder, "it has no videos and no clips", f"Their names must end in {', '.join(_SUFFIXES)}.")
    if others := [file.as_posix() for file in files if file.suffix.lower() not in (*_SUFFIXES, *_BESIDE_TAKES)]:
        warn(f"Left out {some(others)}: not a video or a clip.")
