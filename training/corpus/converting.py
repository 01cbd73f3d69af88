"""A corpus to a data set of clips. Stopped at any moment, the same call goes on with the next recording."""

import csv
import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.formats.clip import load_clip, save_clip
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import name_key, replacing
from signloop.edge.formats.pack import PackLike, as_pack
from signloop.edge.perception.engine_set import EngineSet
from signloop.edge.perception.perception import Perception
from signloop.edge.recording.growing import file_stem
from signloop.edge.sources import SourceSettings, open_source
from signloop.edge.sources.video import DAMAGE_REMEDY, open_video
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
    pose: PackLike = "pose",
    tiers: Sequence[str] = (),
    sentence_tier: str | None = None,
    mirror: bool = False,
    backend: str = "auto",
    progress: bool = True,
) -> dict[str, Any]:
    """Write a data set of hand landmarks. The options are those of `signloop convert`.

    Gives the number of `clips`, and a message for each thing that was `left_out`.
    """
    folder, output, pack = Path(corpus), Path(output), as_pack(pose)
    console = Console(stderr=True, quiet=not progress, markup=False, highlight=False, soft_wrap=True)
    if output.exists() and not (output / _TRACKED).is_dir() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(output, "it holds other files", "Choose a new folder, or one that `convert` wrote.")
    listed = list_corpus(folder, [tiers] if isinstance(tiers, str) else tiers, sentence_tier)
    method = (pack.pose, [files.weights.sha256 for files in pack.manifest.networks.values()], mirror)
    perception = Perception(EngineSet(backend))
    if any(one.entry.path.suffix.lower() != POSE_SUFFIX for one in listed.recordings):
        perception.engines.pose(pack)  # A pack that can't run must not count as a fault of each video.
    (output / _TRACKED).mkdir(parents=True, exist_ok=True)
    console.print(f"Converting {len(listed.recordings)} recordings, with glosses from {listed.origin}.")
    rows: list[list[str]] = []
    for recording in track(listed.recordings, f"{'converting':<22}", console=console):
        entry, status = recording.entry, recording.entry.path.stat()
        # A recording that was changed, or another pose pack, gives another name.
        name = _file_name(entry.path.stem, entry.file, status.st_size, status.st_mtime_ns, method)
        with listed.or_left_out():
            if not (tracked := output / _TRACKED / name).exists():
                save_clip(_landmarks(entry.path, perception, mirror), tracked)
            rows += list(_rows(recording, load_clip(tracked), tracked, output))
    if not rows:
        raise InputError(folder, "it gave no clips", " ".join(listed.left_out[:3]))
    _write_index(output / "index.csv", rows)
    _write_pairs(output / "mirror_pairs.txt", listed.mirror_pairs, rows)
    return {"clips": len(rows), "left_out": listed.left_out}


def _file_name(stem: str, *identity: object) -> str:
    return f"{file_stem(stem)}_{hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]}.npz"


def _landmarks(path: Path, perception: Perception, mirror: bool) -> Clip:
    if path.suffix.lower() == POSE_SUFFIX:
        return read_pose_file(path, mirror)
    with closing(next(open_source(path, settings=SourceSettings(mirror=mirror, colour=True)))) as stream:
        if not stream.contents.colour:
            raise InputError(path, "it has no colour", "Give a video.")
        perception.begin(stream)
        seen = [
            (frame.t, perception.observe(frame).frame.clip.hands) for frame in stream.frames if isinstance(frame, Frame)
        ]
    t, hands = zip(*seen, strict=True)
    with open_video(path) as container:
        stated_s = (container.duration or 0) / 1e6
    # A file that was cut short decodes without an error. Its sound may outlast its image a little.
    if t[-1] + stream.period_s < 0.9 * stated_s - 0.3:
        raise InputError(path, f"it ends after {t[-1]:.1f} of its {stated_s:.1f} s", DAMAGE_REMEDY)
    return Clip(np.array(t), hands=np.concatenate(hands))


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
        file = f"sentences/{_file_name(entry.path.stem, tracked.name, sentence)}"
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
