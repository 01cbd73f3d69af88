"""Scoring a fingerspelling pack through the same loop that `run` uses: on photos of letters, or on spelled words."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from signloop.edge.backends import choose_backend
from signloop.edge.core.errors import InputError
from signloop.edge.core.events import Event
from signloop.edge.core.options import File, RunOptions
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.dataset import NO_SIGN, Entry
from signloop.edge.formats.image_set import ImageEntry, is_image_set, load_image_set
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.take_folder import open_takes
from signloop.edge.recognisers.spelling.shapes import SYMBOLS, TWINS
from signloop.edge.runtime.loop import Loop
from signloop.edge.runtime.pack_set import load_packs
from signloop.edge.sources import SourceSettings, entry_streams
from signloop.training.signs.metrics import Outcome, report

_MOVEMENTS = ("J", "Z")
_CONFUSIONS = 10


def evaluate_spelling(
    pack: Pack,
    dataset: str | os.PathLike[str],
    split: str,
    backend: str,
    names: File | None = None,
    min_confidence: float | None = None,
) -> dict[str, Any]:
    backend, options = choose_backend(pack, backend), RunOptions(names=names, min_confidence=min_confidence)
    scores = _photo_scores if is_image_set(Path(dataset)) else _word_scores
    return {"split": split, "pack": pack.name, "backend": backend, **scores(pack, dataset, split, backend, options)}


def _word_scores(pack: Pack, dataset: File, split: str, backend: str, options: RunOptions) -> dict[str, Any]:
    if not (entries := open_takes(dataset, split).split(split)):
        raise InputError(dataset, f"it has no clips in the split '{split}'", "Mark some, or name another split.")
    results = _final_results(pack, entries, backend, options)
    words = [gloss for entry in entries for gloss in entry.glosses]
    return report([Outcome(entry, results[entry.file]) for entry in entries], words)


def _photo_scores(pack: Pack, dataset: File, split: str, backend: str, options: RunOptions) -> dict[str, Any]:
    """A digit and its twin letter count as one. A photo can't show a movement, so J and Z are left out."""
    listed = [entry for entry in load_image_set(dataset) if entry.split == split]
    if not (entries := [entry for entry in listed if entry.label.upper() not in _MOVEMENTS]):
        cause = f"the split '{split}' has no images, or only J and Z"
        raise InputError(dataset, cause, "Mark some in index.csv, or name another split.")
    results, by_person = _final_results(pack, entries, backend, options), defaultdict(list)
    confusions: Counter[tuple[str, str | None]] = Counter()
    for entry in entries:
        events = results[entry.file]
        readings = [one for event in events for one in (event, *event["alternatives"]) if "glosses" in one]
        read = readings[0]["glosses"][0] if readings else None
        is_right = _shape_name(read or NO_SIGN) == _shape_name(entry.label)
        by_person[entry.person].append((is_right, any(event["type"] == "sentence" for event in events)))
        confusions[entry.label, read] += not is_right
    return {
        **_shares([outcome for outcomes in by_person.values() for outcome in outcomes]),
        "people": {person: _shares(by_person[person]) for person in sorted(by_person)},
        "confusions": [
            {"signed": signed, "recognised": read, "count": count}
            for (signed, read), count in (+confusions).most_common(_CONFUSIONS)
        ],
        "unknown_labels": sorted({e.label for e in entries if e.label.upper() not in (*SYMBOLS, NO_SIGN.upper())}),
        "movements": len(listed) - len(entries),
    }


def _shape_name(symbol: str) -> str:
    return TWINS.get(symbol, symbol).upper()


def _shares(outcomes: Sequence[tuple[bool, bool]]) -> dict[str, float]:
    """Each outcome says whether the first reading was right, and whether it was accepted."""
    counts, total = Counter(outcomes), len(outcomes)
    return {
        "images": total,
        "accuracy": round((counts[True, True] + counts[True, False]) / total, 4),
        "right_passed": round(counts[True, True] / total, 4),
        "wrong_passed": round(counts[False, True] / total, 4),
    }


def _final_results(
    pack: Pack, entries: Sequence[Entry | ImageEntry], backend: str, options: RunOptions
) -> dict[str, list[Event]]:
    packs = load_packs(pack, open_profile(None, backend=backend), options, lambda status: None)
    results: dict[str, list[Event]] = {entry.file: [] for entry in entries}
    once_each = {entry.file: entry for entry in entries}.values()
    for event in Loop(packs, options).run(entry_streams(once_each, SourceSettings(colour=True))):
        if event["type"] in ("sentence", "rejected"):
            results[event["source"]].append(event)
    return results
