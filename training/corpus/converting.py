"""A corpus to a data set of clips. Stopped at any moment, the same call goes on with the next recording."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from signloop.edge.core.clip import Clip, joined
from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.core.frames import Frame
from signloop.edge.formats.clip import load_clip, save_clip
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import name_key, replacing
from signloop.edge.formats.pack import PackLike
from signloop.edge.recording.extraction import Extractor, hashed_name, usable_cores
from signloop.edge.sources import SourceSettings, open_source
from signloop.edge.sources.excerpts import Excerpt
from signloop.training.corpus.contest import PARQUET_SUFFIX, read_parquet
from signloop.training.corpus.elan import Mark
from signloop.training.corpus.listing import list_corpus
from signloop.training.corpus.pose_files import POSE_SUFFIX, read_pose_file
from signloop.training.corpus.recordings import Recording

File = str | os.PathLike[str]
# Each recording's landmarks. Only a folder that has this one is written to again.
_TRACKED = "tracked"
# How much of the rest before and after a sentence goes into its clip.
_AROUND_S = 0.6


def _read_clip(path: Path, mirror: bool) -> Clip:
    frames = next(open_source(path, settings=SourceSettings(mirror=mirror))).frames
    return joined([frame.clip for frame in frames if isinstance(frame, Frame)])


# Files that hold landmarks already. Any other is a video.
_READERS = {POSE_SUFFIX: read_pose_file, PARQUET_SUFFIX: read_parquet, ".npz": _read_clip}


@checks_flags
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
    listed = list_corpus(folder, output, [tiers] if isinstance(tiers, str) else tiers, sentence_tier)
    extractor = Extractor(pose, backend, mirror, console)
    clips = {_source(one): output / _TRACKED / _clip_name(one, extractor, mirror) for one in listed.recordings}
    if clips:
        (output / _TRACKED).mkdir(parents=True, exist_ok=True)
        console.print(f"Converting {len(listed.recordings)} recordings, with glosses from {listed.origin}.")
    videos = [_source(one) for one in listed.recordings if one.entry.path.suffix.lower() not in _READERS]
    errors = extractor.extract({video: clips[video] for video in videos})

    def rows_of(recording: Recording) -> list[list[str]] | str:
        """Only the cause of a fault is kept, since its traceback would keep the recording in memory."""
        path, clip_path = recording.entry.path, clips[_source(recording)]
        if _source(recording) in errors:
            return str(errors[_source(recording)])
        try:
            if clip_path.exists():
                clip = load_clip(clip_path)
            else:
                save_clip(clip := _READERS[path.suffix.lower()](path, mirror), clip_path)
            return list(_rows(recording, clip, clip_path, output))
        except InputError as error:
            return str(error)

    rows: list[list[str]] = []
    # Two ELAN files may share a recording, and two threads must not write one clip.
    pool = ThreadPoolExecutor(usable_cores() if len(clips) == len(listed.recordings) else 1, "signloop-convert")
    try:
        results = pool.map(rows_of, listed.recordings)
        for result in track(results, f"{'converting':<22}", len(listed.recordings), console=console):
            if isinstance(result, str):
                listed.left_out.append(result)
            else:
                rows += result
    finally:
        pool.shutdown(cancel_futures=True)
    if not rows:
        absent = [f"These are listed and not there: {_first_of(listed.missing)}."] if listed.missing else []
        raise InputError(folder, "it gave no clips", " ".join(absent + listed.left_out[:3]) or "Check its lists.")
    listed.left_out += _named(output / "missing.txt", listed.missing, "are listed and not there")
    listed.left_out += _named(output / "unlisted.txt", listed.unlisted, "are there and not listed")
    _write_index(output / "index.csv", rows)
    _write_pairs(output / "mirror_pairs.txt", listed.mirror_pairs, rows)
    return {"clips": len(rows), "left_out": listed.left_out}


def _source(recording: Recording) -> Path | Excerpt:
    return recording.excerpt or recording.entry.path


def _clip_name(recording: Recording, extractor: Extractor, mirror: bool) -> str:
    entry, part = recording.entry, recording.excerpt
    if entry.path.suffix.lower() not in _READERS:
        extent = "" if part is None else f" {part.start_s} {part.end_s} {part.box}"
        return extractor.clip_name(entry.path, entry.file + extent)
    status = entry.path.stat()
    return hashed_name(entry.path.stem, entry.file, status.st_size, status.st_mtime_ns, mirror)


def _named(path: Path, names: Sequence[str], fault: str) -> list[str]:
    """One message for all `names`, which go into the file `path`."""
    if not names:
        path.unlink(missing_ok=True)
        return []
    with replacing(path) as file:
        file.write("\n".join([*names, ""]).encode(errors="replace"))
    return [f"the recordings that {fault}: {_first_of(names)}. {path} names them all."]


def _first_of(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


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
        file.write(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"))


def _write_pairs(path: Path, pairs: Sequence[tuple[str, str]] | None, rows: list[list[str]]) -> None:
    """A pair with a gloss that was left out would make the data set unreadable. An empty file says there are none."""
    if pairs is None:
        path.unlink(missing_ok=True)
        return
    written = {name_key(gloss) for row in rows for gloss in row[2].split()}
    with replacing(path) as file:
        file.write("".join(f"{' '.join(pair)}\n" for pair in pairs if set(map(name_key, pair)) <= written).encode())
