"""A folder of takes with no index: each is named after its sign, or lies in a folder that is."""

import os
import re
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import NO_SIGN, Dataset, Entry, load_dataset, mirror_pairs, usual_spellings
from signloop.edge.formats.files import name_key

VIDEO_SUFFIXES = (".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv")
_HIDDEN = (".", "__MACOSX")
# What people and file managers add to tell takes apart: `_02`, ` (2)`, ` copy`, ` - Copy (2)`.
_TAKE_NUMBER = re.compile(r"(?<=[^ _-])([ _-]+copy)?([ _-]+\d+|[ _-]*\(\d+\))?$", re.IGNORECASE)


def open_takes(folder: str | os.PathLike[str], split: str = "train", holds_out: bool = True) -> Dataset:
    """A data set, or else a folder of videos and clips, which are then all in `split`.

    `holds_out` is as for `load_dataset`.
    """
    folder = Path(folder)
    has_index = any(path.name.casefold() == "index.csv" for path in folder.glob("*"))
    takes = [] if has_index else [one for one in shown_files(folder) if one.suffix.lower() in (*VIDEO_SUFFIXES, ".npz")]
    if not takes:
        return load_dataset(folder, holds_out)
    names = [gloss_by_name(path, folder) for path in takes]
    # Phones and file managers add capitals, so small letters win a tie.
    spellings, entries = usual_spellings(sorted(names, key=str.swapcase)), []
    for path, key in zip(takes, map(name_key, names), strict=True):
        glosses = () if key == NO_SIGN else (spellings[key],)
        entries.append(Entry(path.relative_to(folder).as_posix(), path, "", glosses, split, None))
    return Dataset(folder, tuple(entries), mirror_pairs(folder / "mirror_pairs.txt", spellings))


def shown_files(folder: Path) -> list[Path]:
    """All files under `folder` but the hidden ones, and those that macOS adds to an archive."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(folder / file for file in found if not any(part.startswith(_HIDDEN) for part in file.parts))


def gloss_by_name(path: Path, folder: Path, stem: str | None = None) -> str:
    """Of GLOSS/TAKE.mp4, or of GLOSS.mp4 with or without a take's number. Spaces become underscores."""
    *above, _ = path.relative_to(folder).parts
    if len(above) > 1:
        remedy = "Write an index.csv, or use one folder for each gloss."
        raise InputError(path, "it lies too deep to tell its gloss", remedy)
    return "_".join((above[0] if above else _TAKE_NUMBER.sub("", stem or path.stem, count=1)).split())
