"""Images with whatever is known of their hands: a mask, 2-D landmarks, 3-D joints, or several of these."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.perception.canonical import facing
from signloop.edge.perception.regions import WRIST, box_of
from signloop.edge.sources.image import read_colour

_REMEMBERED_IMAGES, _KEPT_PX = 4000, 512


@dataclass(frozen=True, eq=False)
class HandLabel:
    """`landmarks` are NaN where one is not labelled. `shape` is as in `Hand`. `mask` reads the image's mask."""

    landmarks: np.ndarray | None = None
    shape: np.ndarray | None = None
    is_right: bool | None = None
    mask: Callable[[], np.ndarray] | None = None
    stated_box: np.ndarray | None = None

    @property
    def box(self) -> np.ndarray:
        if self.stated_box is not None:
            return self.stated_box
        if self.landmarks is not None:
            return box_of(self.landmarks)
        assert self.mask is not None
        left, top, width, height = cv2.boundingRect(self.mask())
        return np.array([left, top, left + width, top + height], np.float64)


@dataclass(frozen=True, eq=False)
class Labelled:
    """`origin` is a file, which is read when it is needed, or an image. One with four channels is a cut-out."""

    origin: Path | np.ndarray
    hands: tuple[HandLabel, ...]
    split: str = "train"

    def image(self) -> np.ndarray:
        return read_colour(self.origin) if isinstance(self.origin, Path) else self.origin

    def check(self) -> None:
        size = self.image().shape[:2]
        if any(hand.mask is not None and hand.mask().shape != size for hand in self.hands):
            raise InputError(self.origin, "its mask is of another size", "Export the labels again.")

    def small_image(self) -> tuple[np.ndarray, float]:
        """With no more pixels than training can use, and how many of the labels' pixels one of them is."""
        return _small(self.origin) if isinstance(self.origin, Path) else (self.origin, 1.0)


@lru_cache(_REMEMBERED_IMAGES)
def _small(path: Path) -> tuple[np.ndarray, float]:
    image = read_colour(path)
    step = max(max(image.shape[:2]) // _KEPT_PX, 1)
    return cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA), step


def seen_shape(joints_m: np.ndarray) -> np.ndarray:
    """From joints in the camera's frame. A crop can't show where in the image it lay, so that is taken out."""
    return (joints_m - joints_m[WRIST]) @ facing(joints_m.mean(axis=0))


def projected(joints: np.ndarray, camera_matrix: np.ndarray) -> np.ndarray:
    """A camera matrix counts from the middle of the first pixel."""
    places = joints @ camera_matrix.T
    return places[:, :2] / places[:, 2:] + 0.5


def mask_file(path: Path, lowest: int = 128, highest: int = 255) -> Callable[[], np.ndarray] | None:
    """A function that reads the pixels whose level is in that range. None if there is no such file."""
    return (
        (lambda: cv2.inRange(read_colour(path)[..., 0], np.array(lowest), np.array(highest)))
        if path.is_file()
        else None
    )
