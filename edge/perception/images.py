"""Cutting and shrinking images for the networks. Training and the device both use this code."""

import math

import cv2
import numpy as np

Size = tuple[int, int]
BORDER = (110, 110, 110, 0)


def shrunk(image: np.ndarray, size: Size) -> np.ndarray:
    """At `size` (width, height), with each pixel about the mean of those that it covers."""
    # Halving has a fast path, and leaves little for the slow one.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image[: 2 * half[1], : 2 * half[0]], half, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def within(image: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """As large as fits `size`, and the factors that take its boxes back to `image`."""
    height, width = image.shape[:2]
    scale = min(size[0] / width, size[1] / height)
    fitted = (max(round(width * scale), 1), max(round(height * scale), 1))
    return shrunk(image, fitted), np.tile((width / fitted[0], height / fitted[1]), 2)


def padded(image: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """As `within`, and then filled up with grey to the right and below."""
    small, back = within(image, size)
    view = np.full((size[1], size[0], 3), BORDER[0], np.uint8)
    view[: small.shape[0], : small.shape[1]] = small
    return view, back


def cut(
    image: np.ndarray,
    middle: np.ndarray,
    side: float,
    size: int,
    angle_rad: float = 0.0,
    border: int = cv2.BORDER_CONSTANT,
) -> np.ndarray:
    """A square of `image` whose top points `angle_rad` clockwise, at `size`. By default what lies outside is grey."""
    height, width = image.shape[:2]
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    reach = side * (abs(cos) + abs(sin))
    left, top = (middle - reach / 2 - 1).clip(0, (width - 1, height - 1)).astype(int).tolist()
    part, step = image[top : top + int(reach) + 4, left : left + int(reach) + 4], 1
    while side / step > 1.5 * size and min(part.shape[:2]) >= 2:
        half = (part.shape[1] // 2, part.shape[0] // 2)
        part, step = cv2.resize(part[: 2 * half[1], : 2 * half[0]], half, interpolation=cv2.INTER_AREA), 2 * step
    linear = side / size / step * np.array([(cos, -sin), (sin, cos)])
    first = (middle - (left, top)) / step - 0.5 - linear.sum(axis=1) * (size - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        part, np.column_stack([linear, first]), (size, size), flags=flags, borderMode=border, borderValue=BORDER
    )


def whole_box(image: np.ndarray) -> np.ndarray:
    return np.array([0.0, 0, image.shape[1], image.shape[0]])


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def colour_bins(image: np.ndarray) -> np.ndarray:
    """A number for each pixel. Most colours lie near grey, so the bins of chroma cover only the middle of its range."""
    brightness, red, blue = np.moveaxis(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb).astype(np.int32), -1, 0)
    return np.ravel_multi_index((brightness * 12 // 256, (red - 64) // 4, (blue - 64) // 4), (12, 32, 32), "clip")
