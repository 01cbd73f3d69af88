"""An ellipse in the CbCr plane that is refitted to the skin in one image. It is (cb, cr, major, minor, angle_rad)."""

import numpy as np
from numba import njit

# Chroma is counted in bins of this many levels.
_BIN = 4
# The standard deviations of the weight that favours the image's middle, as shares of its width and its height.
_MIDDLE = (0.175, 0.225)
# The rim, whose colours are taken for the background's: shares of the sides and the top. The arm comes from below.
_RIM = (0.125, 0.075)
# In deviations: the pixels that a second fit keeps, and the ellipse's reach.
_KEPT, _REACH = 2.0, 2.5
_NOISE_VARIANCE = 4.0


@njit(cache=True, nogil=True, fastmath=True)
def squared_distances(points: np.ndarray, ellipse: tuple[float, float, float, float, float]) -> np.ndarray:
    """Of (N, 2) points from the ellipse's centre, where 1 is on its edge."""
    cb, cr, major, minor, angle_rad = ellipse
    out, cos, sin = np.empty(len(points)), np.cos(angle_rad), np.sin(angle_rad)
    for i in range(len(points)):
        x, y = points[i, 0] - cb, points[i, 1] - cr
        out[i] = ((cos * x + sin * y) / major) ** 2 + ((cos * y - sin * x) / minor) ** 2
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _fitted(points: np.ndarray, weights: np.ndarray) -> tuple[float, float, float, float, float]:
    total = x = y = xx = xy = yy = 0.0
    for i in range(len(points)):
        weight, cb, cr = weights[i], points[i, 0], points[i, 1]
        total, x, y = total + weight, x + weight * cb, y + weight * cr
        xx, xy, yy = xx + weight * cb * cb, xy + weight * cb * cr, yy + weight * cr * cr
    x, y = x / total, y / total
    xx, xy, yy = xx / total - x * x, xy / total - x * y, yy / total - y * y
    mean, apart = (xx + yy) / 2 + _NOISE_VARIANCE, np.hypot((xx - yy) / 2, xy)
    return x, y, _REACH * np.sqrt(mean + apart), _REACH * np.sqrt(mean - apart), np.arctan2(2 * xy, xx - yy) / 2


@njit(cache=True, nogil=True, fastmath=True)
def adapted_ellipse(points: np.ndarray, distances: np.ndarray, width: int) -> tuple[float, float, float, float, float]:
    """Fitted to the colours that are like skin, and commoner in the image's middle than at its rim.

    `points` are the chroma of an image `width` wide, row by row. `distances` are their squared ones from skin.
    """
    height, side = len(points) // width, 256 // _BIN + 1
    weights, bins = np.empty(len(points)), np.empty(len(points), np.int64)
    middle, rim = np.zeros(side * side), np.zeros(side * side)
    in_middle = in_rim = 1e-9
    for i in range(len(points)):
        x, y = (i % width + 0.5) / width - 0.5, (i // width + 0.5) / height - 0.5
        weights[i] = np.exp(-((x / _MIDDLE[0]) ** 2 + (y / _MIDDLE[1]) ** 2) / 2)
        bins[i] = int(points[i, 0] / _BIN) * side + int(points[i, 1] / _BIN)
        middle[bins[i]] += weights[i]
        in_middle += weights[i]
        if abs(x) > 0.5 - _RIM[0] or y < _RIM[1] - 0.5:
            rim[bins[i]] += 1
            in_rim += 1
    for i in range(len(points)):
        own, other = middle[bins[i]] / in_middle, rim[bins[i]] / in_rim
        weights[i] *= (own / (own + other)) ** 4 * np.exp(-3 * min(distances[i], 30.0))
    apart = squared_distances(points, _fitted(points, weights))
    for i in range(len(points)):
        weights[i] *= apart[i] < (_KEPT / _REACH) ** 2
    return _fitted(points, weights)
