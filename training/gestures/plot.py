"""An image of a gestures pack's confusion matrix and its worst mistakes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import replacing
from signloop.edge.perception.images import within
from signloop.edge.sources.image import read_colour

if TYPE_CHECKING:
    from signloop.training.gestures.evaluation import Prediction

_GRID = (4, 4)


def plot_mistakes(
    labels: Sequence[str],
    matrix: Sequence[Sequence[int]],
    mistakes: Sequence["Prediction"],
    image: str | os.PathLike[str],
    kind: str,
) -> None:
    """The surest wrong gesture is the worst. A gesture that was missed comes after all of those."""
    figure = Figure(figsize=(17, 8.5), layout="constrained")
    halves = figure.add_gridspec(1, 2)
    left, right = (figure.add_subfigure(place) for place in (halves[0], halves[1]))
    axes, counts = left.subplots(), np.array(matrix)
    axes.imshow(counts / counts.sum(axis=1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=1.6)
    for row, column in np.argwhere(counts):
        axes.text(column, row, counts[row, column], ha="center", va="center", color="k" if row == column else "r")
    axes.set_xticks(range(len(labels)), labels, rotation=90, parse_math=False)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xlabel="read", ylabel="shown")
    right.suptitle("The worst mistakes" if mistakes else "No mistakes")
    worst = sorted(mistakes, key=lambda one: (one.read == NO_SIGN, -one.confidence))
    for axes, one in zip(right.subplots(*_GRID).flat, [*worst, *[None] * (_GRID[0] * _GRID[1])], strict=False):
        axes.set_axis_off()
        if one is not None:
            small, back = within(read_colour(one.entry.path), (240, 240))
            axes.imshow(small[..., ::-1])
            read = "no hand" if one.box is None else f"{one.read} ({one.confidence:.0%})"
            axes.set_title(f"{one.shown}, read as {read}\n{one.entry.path.name[-24:]}", fontsize=8, parse_math=False)
            if one.box is not None:
                x1, y1, x2, y2 = one.box / back
                axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color="lime"))
    with replacing(Path(image)) as file:
        figure.savefig(file, format=kind)
