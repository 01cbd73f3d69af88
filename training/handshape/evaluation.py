"""Scoring a handshape pack's exported network on labelled images."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from signloop.edge.backends import choose_backend
from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.formats.pack import Pack
from signloop.edge.recognisers.handshape.model import load_shape_model
from signloop.training.handshape.images import read_depth, still_crop

NO_SHAPE = "none"
_CONFUSIONS = 10


def evaluate_shapes(pack: Pack, dataset: str | os.PathLike[str], split: str, backend: str) -> dict[str, Any]:
    entries = [entry for entry in load_image_set(dataset) if entry.split == split]
    if not entries:
        cause = f"it has no images in the split '{split}'"
        raise InputError(dataset, cause, "Mark some in index.csv, or name another split.")
    return {"split": split, **score_images(pack, entries, backend)}


def score_images(pack: Pack, entries: Sequence[ImageEntry], backend: str) -> dict[str, Any]:
    """An image in which no hand is found is right only if its label is `none`."""
    backend = choose_backend(pack, backend)
    model = load_shape_model(pack, backend)
    right: dict[str, list[bool]] = defaultdict(list)
    confusions: Counter[tuple[str, str | None]] = Counter()
    for entry in entries:
        crop = still_crop(read_depth(entry), model.focal_px)
        label = model.labels[model.probabilities(crop).argmax()] if crop.any() else None
        right[entry.person].append(name_key(label or NO_SHAPE) == name_key(entry.label))
        if not right[entry.person][-1]:
            confusions[entry.label, label] += 1
    known = {NO_SHAPE, *map(name_key, model.labels)}
    return {
        "pack": pack.name,
        "backend": backend,
        **_accuracy([is_right for person in right.values() for is_right in person]),
        "people": {person: _accuracy(right[person]) for person in sorted(right)},
        "confusions": [
            {"signed": signed, "recognised": recognised, "count": count}
            for (signed, recognised), count in confusions.most_common(_CONFUSIONS)
        ],
        "unknown_labels": sorted({entry.label for entry in entries if name_key(entry.label) not in known}),
    }


def _accuracy(right: Sequence[bool]) -> dict[str, float]:
    return {"images": len(right), "accuracy": round(sum(right) / len(right), 4)}
