"""A corpus to a data set of clips. Stopped at any moment, the same call goes on with the next recording."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.formats.clip import load_clip, save_clip
from signloop.edge.formats.dataset import NO_SIGN, Entry
from signloop.edge.formats.files import name_key, replacing
from signloop.edge.formats.pack import PackLike
from signloop.edge.recording.extraction import Extractor, hashed_name
from signloop.training.corpus.elan import Mark
from signloop.training.corpus.listing import POSE_SUFFIX, Recording, list_corpus
from signloop.training.corpus.pose_files import read_pose_file

File = str | os.PathLike[str]
# Each recording's landmarks. Only a folder that has this one is written to again.
_TRACKED = "tracked"
# How much of the rest before and after a sentence goes into its clip.
_AROUND_S = 0.6


def convert(
    corpus: File,
    output: File,
    *,
    pose: PackLike | None = None,
    tiers: Sequence[str] = (),
    sentence_tier: str | None = None,
    mirror: bool = False,
    backend: str = "auto",
    progress: bool = True,
) -> dict[str, Any]:
    """Write a data set of landmarks. The options are those of `signloop convert`.

    Gives the number of `clips`, and a message for each thing that was `left_out`.
    """
    folder, output = Path(corpus), Path(output)
    console = Console(stderr=True, quiet=not progress, markup=False, highlight=False, soft_wrap=True)
    if output.exists() and not (output / _TRACKED).is_dir() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(output, "it holds other files", "Choose a new folder, or one that `convert` wrote.")
    listed = list_corpus(folder, [tiers] if isinstance(tiers, str) else tiers, sentence_tier)
    extractor = Extractor(pose, backend, mirror, console)
    clips = {one.entry.path: output / _TRACKED / _clip_name(one.entry, extractor, mirror) for one in listed.recordings}
    (output / _TRACKED).mkdir(parents=True, exist_ok=True)
    console.print(f"Converting {len(listed.recordings)} recordings, with glosses from {listed.origin}.")
    errors = extractor.extract({path: clip for path, clip in clips.items() if path.suffix.lower() != POSE_SUFFIX})
    rows: list[list[str]] = []
    for recording in track(listed.recordings, f"{'converting':<22}", console=console):
        path = recording.entry.path
        with listed.or_left_out():
            if path in errors:
                raise errors[path]
            if not clips[path].exists():
                save_clip(read_pose_file(path, mirror), clips[path])
            rows += list(_rows(recording, load_clip(clips[path]), clips[path], output))
    if not rows:
        raise InputError(folder, "it gave no clips", " ".join(listed.left_out[:3]))
    _write_index(output / "index.csv", rows)
    _write_pairs(output / "mirror_pairs.txt", listed.mirror_pairs, rows)
    return {"clips": len(rows), "left_out": listed.left_out}


def _clip_name(entry: Entry, extractor: Extractor, mirror: bool) -> str:
    if entry.path.suffix.lower() != POSE_SUFFIX:
        return extractor.clip_name(entry.path, entry.file)
    status = entry.path.stat()
    return hashed_name(entry.path.stem, entry.file, status.st_size, status.st_mtime_ns, mirror)


def _rows(recording: Recording, clip: Clip, tracked: Path, output: Path) -> Iterator[list[str]]:
    entry = recording.entry
    if (entry.glosses or recording.sentences) and clip.hands is not None and np.isnan(clip.hands).all():
        raise InputError(
            entry.path, "no hand was found in it", "Check the light and the framing, or try another pose pack."
        )
    if recording.sentences is None:
        if any(end > len(clip.t) for _, end in entry.spans or ()):
            raise InputError(entry.path, f"its spans go past its {len(clip.t)} frames", "Correct them in index.csv.")
        glosses = " ".join(entry.glosses) or NO_SIGN
        yield [f"{_TRACKED}/{tracked.name}", entry.person, glosses, entry.split, _spans(entry.spans or ())]
        return
    if (last := max(mark.start for sentence in recording.sentences for mark in sentence)) > clip.t[-1]:
        cause = f"it has a gloss at {last:.1f} s, and {entry.path.name} ends at {clip.t[-1]:.1f} s"
        raise InputError(entry.file, cause, "Check that it is the right video.")
    (output / "sentences").mkdir(exist_ok=True)
    for sentence in recording.sentences:
        frames = slice(*clip.t.searchsorted(_extent(sentence, recording.marks)))
        part = clip.select(slice(frames.start, max(frames.stop, frames.start + 1)))
        starts, ends = (
            part.t.searchsorted(times) for times in zip(*((one.start, one.end) for one in sentence), strict=True)
        )
        starts = starts.clip(max=len(part.t) - 1)
        file = f"sentences/{hashed_name(entry.path.stem, tracked.name, sentence)}"
        save_clip(replace(part, t=part.t - part.t[0]), output / file)
        spans = _spans(list(zip(starts, np.maximum(ends, starts + 1), strict=True)))
        yield [file, entry.person, " ".join(mark.text for mark in sentence), "", spans]


def _extent(sentence: Sequence[Mark], marks: Sequence[Mark]) -> tuple[float, float]:
    """With some rest around it, but none of another sentence's signs."""
    start, end = sentence[0].start, max(mark.end for mark in sentence)
    others = set(marks) - set(sentence)
    earlier, later = [one.end for one in others if one.end <= start], [one.start for one in others if one.start >= end]
    return max([start - _AROUND_S, *earlier]), min([end + _AROUND_S, *later])


def _spans(spans: Sequence[tuple[int, int]]) -> str:
    return " ".join(f"{start}-{end}" for start, end in spans)


def _write_index(path: Path, rows: list[list[str]]) -> None:
    """A cell that a spreadsheet would run as a formula gets a space before it, which our readers drop."""
    text = io.StringIO()
    safe = ([f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([["file", "person", "glosses", "split", "spans"], *safe])
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig", "replace"))


def _write_pairs(path: Path, pairs: Sequence[tuple[str, str]], rows: list[list[str]]) -> None:
    """A pair with a gloss that was left out would make the data set unreadable."""
    written = {name_key(gloss) for row in rows for gloss in row[2].split()}
    if kept := [" ".join(pair) for pair in pairs if set(map(name_key, pair)) <= written]:
        with replacing(path) as file:
            file.write("\n".join([*kept, ""]).encode())
    else:
        path.unlink(missing_ok=True)
