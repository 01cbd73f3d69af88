"""From a data set's images to samples, and the view that suits them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from signloop.edge.formats.files import name_key
from signloop.edge.perception.engines.pyramid import STRIDES
from signloop.edge.perception.images import shrunk, within
from signloop.training.coco_files import decoded
from signloop.training.gestures.photos import ANY_HAND
from signloop.training.masks.scenes import IGNORED, UNSTATED, Hand, Sample
from signloop.training.masks.sets.annotated import Annotated

View = tuple[int, int]
# Of the longer side of a typical hand, and of the view.
_HAND_PX, _VIEW_PX = 52, (192, 384)
_SCENE_PX, _KEPT_SCALE = (128, 288), 1.25


def as_sample(one: Annotated, labels: Sequence[str], view: View) -> Sample:
    """With no more pixels than training can use. `hand` beside other labels is a hand whose gesture is not stated."""
    image, numbers = one.image(), {name_key(label): number for number, label in enumerate(labels)}
    kept_scale = min(_KEPT_SCALE * _view_scale(one, view), 1)
    image, _ = within(image, (math.ceil(kept_scale * one.size[1]), math.ceil(kept_scale * one.size[0])))
    hands = [
        Hand(
            shrunk(decoded(outline.rle), (image.shape[1], image.shape[0])),
            IGNORED if outline.is_crowd else numbers.get(name_key(outline.label), UNSTATED),
            outline.is_drawn,
        )
        for outline in one.outlines
    ]
    seen = tuple(hand for hand in hands if cv2.minMaxLoc(hand.mask)[1] > 127)
    return Sample(image, seen, _view_scale(one, view) / kept_scale)


def labels_of(images: Sequence[Annotated]) -> tuple[str, ...]:
    labels = sorted({outline.label for one in images for outline in one.outlines if not outline.is_crowd})
    return tuple(label for label in labels if name_key(label) != ANY_HAND) or tuple(labels)


def view_for(images: Sequence[Annotated], longer_px: int | None = None) -> View:
    """Of the shape that holds most images, and large enough for their hands."""
    shapes = np.array([np.divide(one.size, max(one.size)) for one in images])
    if longer_px is None:
        shares = [np.ptp(o.box.reshape(2, 2), axis=0).max() / max(one.size) for one in images for o in one.outlines]
        longer_px = int(np.clip(_HAND_PX / np.median(shares), *_VIEW_PX))
    height, width = (max(_whole_cells(side), 2 * STRIDES[-1]) for side in longer_px * np.quantile(shapes, 0.8, axis=0))
    return height, width


def scene_px(images: Sequence[Annotated], view: View) -> int:
    """Training sees squares of the view that have room for nearly any hand."""
    sides = [np.ptp(o.box.reshape(2, 2), axis=0).max() * _view_scale(one, view) for one in images for o in one.outlines]
    return _whole_cells(np.clip(1.1 * np.quantile(sides, 0.85), *_SCENE_PX))


def _view_scale(one: Annotated, view: View) -> float:
    return min(view[0] / one.size[0], view[1] / one.size[1])


def _whole_cells(px: float) -> int:
    return STRIDES[-1] * math.ceil(px / STRIDES[-1] - 0.2)
