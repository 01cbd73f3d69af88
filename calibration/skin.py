"""The ellipse in the CbCr plane that holds a skin's or a glove's colours."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from signloop.kernels.colour import chroma, ellipse_mask
from signloop.kernels.skin import adapted_ellipse, squared_distances

_Level = Annotated[float, Field(ge=0, le=255)]
# Below this half axis, a camera's noise and white balance would take the hand out of it.
_NARROWEST = 5.0
# An image has skin if this share of it lies within so many times the ellipse. Grey is at 1.33 times SKIN.
LEAST_SHARE, _NEAR = 0.01, 1.25


class Ellipse(BaseModel):
    """`major` and `minor` are half axes, and `angle_rad` is from the Cb axis to the major one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    cb: _Level
    cr: _Level
    major: float = Field(gt=0, le=400)
    minor: float = Field(gt=0, le=400)
    angle_rad: float

    def mask(self, image: np.ndarray) -> np.ndarray:
        return ellipse_mask(np.ascontiguousarray(image), self.cb, self.cr, self.major, self.minor, self.angle_rad)

    def likeness(self, image: np.ndarray) -> np.ndarray | None:
        """How like the skin in view each pixel is, from 0 to 255, or None if there is no skin in view.

        The ellipse is first refitted to this image, and its edge is then at 127.5.
        """
        points = chroma(image.reshape(-1, 3))
        # Every other row and column is enough for the fit.
        some = points.reshape(*image.shape[:2], 2)[::2, ::2]
        width, some = some.shape[1], np.ascontiguousarray(some).reshape(-1, 2)
        distances = squared_distances(some, (self.cb, self.cr, self.major, self.minor, self.angle_rad))
        if np.count_nonzero(distances < _NEAR**2) < LEAST_SHARE * len(some):
            return None
        distances = squared_distances(points, adapted_ellipse(some, distances, width))
        return (255.5 / (1 + distances)).astype(np.uint8).reshape(image.shape[:2])


def fit_ellipse(pixels: np.ndarray, share: float) -> Ellipse:
    """The ellipse of the chroma's covariance that holds `share` of `pixels` (N, 3)."""
    points = chroma(np.ascontiguousarray(pixels))
    centre = points.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(points.T) + 0.1 * np.eye(2))
    reach = np.quantile(np.linalg.norm((points - centre) @ axes / np.sqrt(variances), axis=1), share)
    minor, major = (reach * np.sqrt(variances)).clip(_NARROWEST).round(2).tolist()
    cb, cr = centre.clip(0, 255).round(2).tolist()
    return Ellipse(
        cb=cb, cr=cr, major=major, minor=minor, angle_rad=round(math.atan2(axes[1, 1], axes[0, 1]) % math.pi, 3)
    )


def fit_hand(photos: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[Ellipse, float]:
    """From images with the box of one hand: its ellipse, and the share of what is around that it takes in too."""
    palms, around = [], []
    for image, box in photos:
        x1, y1, x2, y2 = box.clip(0, image.shape[1::-1] * 2).round().astype(int).tolist()
        if min(x2 - x1, y2 - y1) < 4:
            raise ValueError("the box is too small, or lies outside the picture")
        # Whatever the pose, the palm lies about here.
        palms.append(image[(5 * y1 + 3 * y2) // 8 : (y1 + 3 * y2) // 4, (2 * x1 + x2) // 3 : (x1 + 2 * x2) // 3])
        is_around = np.ones(image.shape[:2], bool)
        is_around[y1:y2, x1:x2] = False
        around.append(image[is_around])
    pixels = np.concatenate([palm.reshape(-1, 3) for palm in palms])
    away = np.linalg.norm(chroma(pixels) - np.median(chroma(pixels), axis=0), axis=1)
    # What shows between the fingers is left out. The fingers' shaded sides need more room than the palm.
    ellipse = fit_ellipse(pixels[away <= 3 * np.median(away) + 1], 0.99)
    ellipse = ellipse.model_copy(update={"major": 1.5 * ellipse.major, "minor": 1.5 * ellipse.minor})
    background = ellipse.mask(np.concatenate(around)[None])
    return ellipse, float(background.sum() / max(background.size, 1))


# `fit_ellipse` of 99.99% of the skin pixels in the UCI Skin Segmentation set, by Rajen Bhatt and Abhinav Dhall.
SKIN = Ellipse(cb=101.95, cr=159.36, major=41.92, minor=14.22, angle_rad=2.604)
