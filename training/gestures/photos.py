"""The images that a gestures pack learns from, each with its hands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry
from signloop.edge.perception.images import whole_box, within
from signloop.edge.sources.image import read_colour

# The label of a hand that teaches only where hands are.
ANY_HAND = "hand"
_KEPT_PX, _KEPT_HAND_PX = 320, 90
_LEAST_BOX_PX = 4


@dataclass(frozen=True, eq=False)
class Photo:
    """An image with a fourth channel is a cut-out, which gets another background each time.

    `is_boxed` is false where the boxes are only the image's own.
    """

    image: np.ndarray
    boxes: np.ndarray
    labels: tuple[str, ...]
    landmarks: np.ndarray | None = None
    is_boxed: bool = True


def by_image(entries: Iterable[ImageEntry]) -> dict[Path, list[ImageEntry]]:
    rows: dict[Path, list[ImageEntry]] = defaultdict(list)
    for entry in entries:
        rows[entry.path].append(entry)
    return rows


def usual_label(entry: ImageEntry) -> str:
    return key if (key := name_key(entry.label)) in (NO_SIGN, ANY_HAND) else entry.label


def read_photo(rows: Sequence[ImageEntry], spellings: Sequence[str] = ()) -> Photo:
    """The rows of one image, with labels as in `spellings`. `none` with no box says that it has no hand."""
    image = read_colour(rows[0].path)
    hands = [row for row in rows if row.box is not None or usual_label(row) != NO_SIGN]
    whole = whole_box(image)
    boxes = np.reshape([whole if row.box is None else row.box for row in hands], (-1, 4)).astype(np.float64)
    for box in boxes:
        if (np.minimum(box[2:], whole[2:]) - box[:2].clip(0)).min() < _LEAST_BOX_PX:
            cause = f"under {_LEAST_BOX_PX} pixels of the box {tuple(box.tolist())} lie in the image"
            raise InputError(rows[0].path, cause, "Give the box in this image's pixels.")
    spelt = {name_key(label): label for label in spellings}
    labels = tuple(spelt.get(name_key(row.label), usual_label(row)) for row in hands)
    return Photo(image, boxes, labels, is_boxed=all(row.box for row in hands))


def smaller(photo: Photo) -> Photo:
    """With no more pixels than training can use."""
    longest = max(photo.image.shape[:2])
    least_hand_px = (photo.boxes[:, 2:] - photo.boxes[:, :2]).max(axis=1).min(initial=np.inf)
    side = round(min(max(_KEPT_PX, longest * _KEPT_HAND_PX / least_hand_px), 2 * _KEPT_PX))
    if side >= longest:
        return photo
    image, back = within(photo.image, (side, side))
    return replace(photo, image=image, boxes=photo.boxes / back)
