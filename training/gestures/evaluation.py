"""Scoring a gestures pack on whole images, through the recogniser that `run` uses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from signloop.edge.backends import choose_backend
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.core.options import File
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.formats.pack import Pack
from signloop.edge.runtime.pipeline import Pipeline
from signloop.edge.sources.image import read_colour
from signloop.kernels.boxes import overlaps
from signloop.training.figures import image_format
from signloop.training.gestures.photos import ANY_HAND, by_image, usual_label

_CONFUSIONS = 10


@dataclass(frozen=True)
class Prediction:
    """One row's result. `shown` is its label as the pack spells it, and `read` is `none` if no hand was found."""

    entry: ImageEntry
    shown: str
    read: str
    confidence: float
    box: list[int] | None
    overlap: float
    has_empty_mask: bool


def evaluate_gestures(
    pack: Pack,
    dataset: File,
    split: str,
    backend: str,
    min_confidence: float | None = None,
    skin: File | None = None,
    plot: File | None = None,
) -> dict[str, Any]:
    kind = None if plot is None else image_format(plot)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise InputError(f"min_confidence {min_confidence}", "it is out of range", "Give a value from 0 to 1.")
    if skin is not None and pack.gestures.method != "skin-cnn":
        raise InputError(skin, "only a skin-cnn pack goes by colour", "Leave the file out.")
    entries = [entry for entry in load_image_set(dataset) if entry.split == split]
    if not entries:
        cause = f"it has no images in the split '{split}'"
        raise InputError(dataset, cause, "Mark some in index.csv, or name another split.")
    backend = choose_backend(pack, backend)
    found = list(predictions(pack, entries, backend, skin))
    report = scores(found, pack.labels, pack.gestures.min_confidence if min_confidence is None else min_confidence)
    if plot is not None and kind is not None:
        from signloop.training.gestures.plot import plot_mistakes

        mistakes = [one for one in found if one.shown not in (one.read, ANY_HAND) and one.shown in pack.labels]
        plot_mistakes(report["labels"], report["matrix"], mistakes, plot, kind)
    return {"pack": pack.name, "backend": backend, "split": split, **report}


def predictions(
    pack: Pack, entries: Sequence[ImageEntry], backend: str = "auto", skin: File | None = None
) -> Iterator[Prediction]:
    """An image's first hand answers for it. Only where it has several rows do their boxes choose among the hands."""
    pipeline = Pipeline(pack, backend=backend, skin=skin)
    spellings = {name_key(label): label for label in pack.labels}
    for path, rows in by_image(entries).items():
        results = pipeline.process(Frame(0.0, read_colour(path))) + pipeline.flush()
        (hands,) = (event["hands"] for event in results if event["type"] == "hands")
        boxes = np.reshape([hand["box"] for hand in hands], (-1, 4)).astype(np.float64)
        for row in rows:
            shares = np.zeros(len(hands)) if row.box is None else overlaps(np.array(row.box), boxes)
            number = int(shares.argmax()) if len(rows) > 1 and row.box and hands else 0
            shown, is_empty = spellings.get(name_key(row.label), usual_label(row)), len(results) > 1
            if not hands or (len(rows) > 1 and row.box and not shares[number]):
                yield Prediction(row, shown, NO_SIGN, 0.0, None, 0.0, is_empty)
            else:
                hand = hands[number]
                yield Prediction(row, shown, hand["label"], hand["confidence"], hand["box"], shares[number], is_empty)


def scores(found: Sequence[Prediction], labels: Sequence[str], threshold: float) -> dict[str, Any]:
    def passes(one: Prediction) -> bool:
        return one.read != NO_SIGN and one.confidence >= threshold

    def accuracy(some: Sequence[Prediction]) -> dict[str, float | None]:
        return {"images": len(some), "accuracy": _share([one.read == one.shown for one in some])}

    gestures = [one for one in found if one.shown in labels[:-1]]
    nones = [one for one in found if one.shown == NO_SIGN]
    unknown = [one for one in found if one.shown not in (*labels, ANY_HAND)]
    pairs = Counter((one.shown, one.read) for one in (*gestures, *nones))
    confusions = [(pair, count) for pair, count in pairs.most_common() if pair[0] != pair[1]][:_CONFUSIONS]
    people = sorted({one.entry.person for one in gestures})
    return {
        **accuracy(gestures),
        "found": _share([one.overlap >= 0.5 for one in found if one.entry.box is not None and one.shown != NO_SIGN]),
        "min_confidence": threshold,
        "right_passed": _share([passes(one) and one.read == one.shown for one in gestures]),
        "wrong_passed": _share([passes(one) and one.read != one.shown for one in gestures]),
        "none_images": len(nones),
        "none_named": _share([one.read != NO_SIGN for one in nones]),
        "unknown_labels": sorted({one.shown for one in unknown}),
        "unknown_passed": _share([passes(one) for one in unknown]),
        "empty_masks": sum(one.has_empty_mask for one in found),
        "people": {person: accuracy([one for one in gestures if one.entry.person == person]) for person in people},
        "confusions": [{"signed": shown, "recognised": read, "count": count} for (shown, read), count in confusions],
        "labels": list(labels),
        "matrix": [[pairs[shown, read] for read in labels] for shown in labels],
    }


def _share(truths: Sequence[bool]) -> float | None:
    return round(float(np.mean(truths)), 4) if truths else None
