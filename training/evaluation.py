"""Scoring a pack of any kind."""

import os
from typing import Any

from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import check_flag, checks_flags
from signloop.edge.formats.pack import PackLike, as_pack
from signloop.edge.sources.opencv import require_opencv
from signloop.training.commands.evaluation import evaluate_commands
from signloop.training.handshape.evaluation import evaluate_shapes
from signloop.training.signs.evaluation import evaluate as evaluate_signs

_OPTIONS = {
    "signs": ("sentences", "only_sentences", "cutter", "min_confidence", "stored_joints", "pose", "clip", "plot"),
    "gestures": ("min_confidence", "skin", "plot"),
    "pose": ("plot",),
    "masks": ("results",),
    "fingerspelling": ("names", "min_confidence"),
}
_WITH_PROFILE = ("profile", "min_confidence", "stored_joints", "skin")


@checks_flags
def evaluate(
    pack: PackLike,
    dataset: str | os.PathLike[str],
    *,
    split: str = "test",
    backend: str = "auto",
    progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score `pack`'s exported models on one split of a data set. The result is what `signloop eval --json` prints.

    A signs pack also takes `sentences`, `only_sentences`, `cutter`, `min_confidence`, `stored_joints`, a `pose` pack
    for videos, one `clip` of the index to score, and an image file in which to `plot` the first clip. A gestures pack
    takes `min_confidence`, `skin`, and a file in which to `plot` the confusions and the worst mistakes. A pose pack
    takes a file in which to `plot` its PCK curves, and a masks pack one for its COCO `results`. A fingerspelling pack
    takes `names` and `min_confidence`.

    With a `profile`, the commands that its gate gives are scored on whole recordings, as docs/rover.md describes.
    """
    check_flag("stored_joints", options.get("stored_joints"))
    opened = as_pack(pack)
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    kind = opened.manifest.kind
    allowed, scored = (_WITH_PROFILE, "--profile") if "profile" in given else (_OPTIONS.get(kind, ()), f"a {kind} pack")
    for option in [name for name in given if name not in allowed]:
        raise InputError(opened.folder, f"--{option.replace('_', '-')} does not apply to {scored}", "Leave it out.")
    if "profile" in given:
        return evaluate_commands(opened, dataset, split, backend, **given)
    if kind == "signals":
        raise InputError(opened.name, "arm signals are scored by the commands that they give", "Add --profile rover.")
    if kind == "gestures":
        require_opencv()
        from signloop.training.gestures.evaluation import evaluate_gestures

        return evaluate_gestures(opened, dataset, split, backend, **given)
    if kind == "pose":
        require_opencv()
        from signloop.training.pose.evaluation import evaluate_pose

        return evaluate_pose(opened, dataset, split, backend, **given)
    if kind == "masks":
        require_opencv()
        from signloop.training.masks.evaluation import evaluate_masks

        return evaluate_masks(opened, dataset, split, backend, **given)
    if kind == "fingerspelling":
        from signloop.training.spelling.evaluation import evaluate_spelling

        return evaluate_spelling(opened, dataset, split, backend, **given)
    if kind == "handshape":
        return evaluate_shapes(opened, dataset, split, backend)
    return evaluate_signs(opened, dataset, split=split, backend=backend, progress=progress, **given)
