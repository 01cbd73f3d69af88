"""The packs that the benchmarks measure. Each is trained once with the real command and kept in benchmarks/out."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from signloop.edge import Pack, load_pack
from signloop.edge.formats.dataset import NO_SIGN, Entry, load_dataset
from signloop.edge.formats.image_set import ImageEntry
from signloop.edge.recording.index_rows import OF_CLIPS, OF_IMAGES

# `auto` goes by the clock, and the figures are those of the INT8 files.
os.environ.setdefault("SIGNLOOP_BACKEND", "litert")

OUT = Path(__file__).parent / "out"
# The starter packs of release 176bfef, to compare with.
RELEASED = Path(__file__).parents[1] / "tests/released/stored/packs"
SIGNLOOP = [sys.executable, "-m", "signloop.cli"]


def trained(dataset: Path, *options: str, kind: str = "signs", name: str = "") -> Pack:
    folder = OUT / "packs" / (name or "".join([dataset.name, *options]))
    if not folder.exists():
        began, used = time.perf_counter(), os.times().children_user
        subprocess.run([*SIGNLOOP, "train", kind, str(dataset), "-o", str(folder), *options], check=True)
        took = f"{time.perf_counter() - began:.0f} s, with {os.times().children_user - used:.0f} s of CPU"
        print(f"{dataset.name}: trained, exported and scored in {took}", flush=True)
    return load_pack(folder)


def relisted(name: str, entries: Iterable[Entry]) -> Path:
    """A data set of other sets' clips, listed without their spans."""
    return _listed(
        name, OF_CLIPS, [(os.path.abspath(e.path), e.person, " ".join(e.glosses) or NO_SIGN, e.split) for e in entries]
    )


def relisted_images(name: str, entries: Iterable[ImageEntry]) -> Path:
    rows = [(os.path.abspath(e.path), e.person, e.label, e.split, *(e.box or ())) for e in entries]
    return _listed(name, OF_IMAGES, rows)


def _listed(name: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Path:
    folder = OUT / "data" / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "index.csv").open("w", newline="", encoding="utf-8") as index:
        csv.writer(index).writerows([columns, *rows])
    return folder


def leaving_out(dataset: Path, person: str) -> Path:
    entries = load_dataset(dataset).entries
    if all((entry.person == person) == (entry.split == "test") for entry in entries):
        return dataset
    splits = (replace(entry, split="test" if entry.person == person else "train") for entry in entries)
    return relisted(f"{dataset.name}-without-{person}", splits)
