"""An image of how one clip was read: palm speed, boundaries and words."""

import os
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from signloop.edge.core.clip import Clip
from signloop.edge.core.recogniser import Result
from signloop.edge.formats.dataset import Entry
from signloop.edge.formats.files import replacing
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.edge.recognisers.signs.tracks import LAG_STEPS, STEP_HZ, TrackCleaner
from signloop.kernels.transitions import speeds
from signloop.training.figures import image_format


def plot_clip(recogniser: SignRecogniser, entry: Entry, clip: Clip, image: str | os.PathLike[str]) -> None:
    kind = image_format(image)
    boundaries: list[float] = []
    recogniser.on_boundaries = boundaries.extend
    results = recogniser.read(clip)
    layout = recogniser.model.layout
    palms = layout.palms(TrackCleaner(layout).push(clip))
    t = clip.t[0] + (np.arange(len(palms)) - LAG_STEPS) / STEP_HZ

    figure = Figure(figsize=(min(6 + (t[-1] - t[0]), 60), 4), layout="constrained")
    axes, words = figure.subplots(2, 1, sharex=True, height_ratios=(4, 1))
    for side, name in enumerate(("left", "right")):
        axes.plot(t, speeds(palms[:, side].copy()) * STEP_HZ, label=f"{name} palm")
    axes.vlines(boundaries, 0, 1, transform=axes.get_xaxis_transform(), color="0.7", linewidth=0.7, label="cuts")
    axes.set_ylabel("body lengths a second")
    axes.set_title(f"{entry.file}: {' '.join(entry.glosses)}", parse_math=False)
    axes.legend(loc="upper right")
    marked = zip(entry.glosses, clip.t.take(entry.spans, mode="clip"), strict=True) if entry.spans else ()
    for row, spans in enumerate((_read_spans(results), marked)):
        for text, (start, end) in spans:
            words.barh(row, end - start, left=start, color=f"C{2 + row}", alpha=0.3, edgecolor="black")
            words.text((start + end) / 2, row, text, ha="center", va="center", fontsize=8, parse_math=False)
    words.set_yticks(range(1 + bool(entry.spans)), ["read", "marked"][: 1 + bool(entry.spans)])
    words.set_xlabel("seconds")
    with replacing(Path(image)) as file:
        figure.savefig(file, format=kind)


def _read_spans(results: list[Result]) -> list[tuple[str, list[float]]]:
    spans: list[tuple[str, list[float]]] = []
    for result in results:
        if result["type"] == "sentence":
            spans += zip(result["glosses"], result["spans"], strict=True)
        elif result["type"] == "rejected":
            spans.append(("(rejected)", [result["start"], result["end"]]))
    return spans
