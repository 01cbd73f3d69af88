"""A pose pack's PCK curves as an image."""

import os
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from signloop.edge.formats.files import replacing

_CURVES = (("pck_curve", "auc", "2-D error, as a share of the box"), ("pck_curve_3d", "auc_3d", "3-D error in mm"))


def plot_curves(report: dict[str, Any], path: str | os.PathLike[str], kind: str) -> None:
    curves = [one for one in _CURVES if report[one[0]]]
    figure = Figure(figsize=(5 * len(curves), 4), layout="constrained")
    for axes, (curve, area, name) in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves, strict=True):
        axes.plot(*zip(*report[curve], strict=True))
        axes.set(xlabel=name, ylabel="Landmarks within it", ylim=(0, 1), title=f"AUC {report[area]:.3f}")
        axes.grid(alpha=0.3)
    with replacing(Path(path)) as file:
        figure.savefig(file, format=kind)
