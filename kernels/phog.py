"""Pyramid histograms of oriented gradients (Bosch et al.), and an RBF SVM's verdict on them."""

import numpy as np
from numba import njit

BINS, _CELLS = 9, 4
VALUES = BINS * (1 + 4 + _CELLS**2)
CONTRAST_CELLS = 6
# In levels. It keeps the noise of a box of one colour from being blown up.
_LEAST_CONTRAST = 2.0


@njit(cache=True, nogil=True)
def orientation_sums(dx: np.ndarray, dy: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(H + 1, W + 1, BINS): the slope of all `edges` above and to the left, by its direction over 180 degrees.

    With these sums any box is described at the same small cost, and none needs resizing.
    """
    height, width = edges.shape
    sums, row = np.zeros((height + 1, width + 1, BINS), np.float32), np.empty(BINS, np.float32)
    for v in range(height):
        row[:] = 0
        for u in range(width):
            if edges[v, u]:
                x, y = np.float32(dx[v, u]), np.float32(dy[v, u])
                # The root keeps one bright edge from outweighing a whole outline.
                weight, place = (x * x + y * y) ** 0.25, np.arctan2(y, x) % np.pi / np.pi * BINS
                row[int(place) % BINS] += weight * (1 - place % 1)
                row[(int(place) + 1) % BINS] += weight * (place % 1)
            for k in range(BINS):
                sums[v + 1, u + 1, k] = sums[v, u + 1, k] + row[k]
    return sums


@njit(cache=True, nogil=True)
def phog(sums: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N, VALUES): the roots of each box's shares by direction, on 1, 2x2 and 4x4 cells."""
    out = np.zeros((len(boxes), VALUES), np.float32)
    us, vs = np.empty(_CELLS + 1, np.int64), np.empty(_CELLS + 1, np.int64)
    for n in range(len(boxes)):
        for i in range(_CELLS + 1):
            us[i] = min(max(round(boxes[n, 0] + i * (boxes[n, 2] - boxes[n, 0]) / _CELLS), 0), sums.shape[1] - 1)
            vs[i] = min(max(round(boxes[n, 1] + i * (boxes[n, 3] - boxes[n, 1]) / _CELLS), 0), sums.shape[0] - 1)
        total = 1e-3
        for i in range(_CELLS):
            for j in range(_CELLS):
                top, bottom, left, right = vs[i], vs[i + 1], us[j], us[j + 1]
                for k in range(BINS):
                    slope = sums[bottom, right, k] - sums[bottom, left, k] - (sums[top, right, k] - sums[top, left, k])
                    for cell in (0, 1 + 2 * (i // 2) + j // 2, 5 + _CELLS * i + j):
                        out[n, BINS * cell + k] += max(slope, 0)
                    total += max(slope, 0)
        for k in range(VALUES):
            out[n, k] = np.sqrt(out[n, k] / total)
    return out


@njit(cache=True, nogil=True)
def cell_contrasts(sums: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """From an integral image: each box's cells' mean levels less its own, as a vector no longer than 1.

    A cell that lies outside the image gives 0.
    """
    cells = CONTRAST_CELLS
    out, areas = np.zeros((len(boxes), cells**2), np.float32), np.empty(cells**2)
    us, vs = np.empty(cells + 1, np.int64), np.empty(cells + 1, np.int64)
    for n in range(len(boxes)):
        for i in range(cells + 1):
            us[i] = min(max(round(boxes[n, 0] + i * (boxes[n, 2] - boxes[n, 0]) / cells), 0), sums.shape[1] - 1)
            vs[i] = min(max(round(boxes[n, 1] + i * (boxes[n, 3] - boxes[n, 1]) / cells), 0), sums.shape[0] - 1)
        total, area, squares = 0.0, 1e-9, 0.0
        for k in range(cells**2):
            top, bottom, left, right = vs[k // cells], vs[k // cells + 1], us[k % cells], us[k % cells + 1]
            out[n, k] = sums[bottom, right] - sums[bottom, left] - (sums[top, right] - sums[top, left])
            areas[k] = (bottom - top) * (right - left)
            total, area = total + out[n, k], area + areas[k]
        for k in range(cells**2):
            out[n, k] = out[n, k] / areas[k] - total / area if areas[k] else 0
            squares += out[n, k] ** 2
        for k in range(cells**2):
            out[n, k] /= np.sqrt(squares) + cells * _LEAST_CONTRAST
    return out


@njit(cache=True, nogil=True, fastmath=True)
def rbf_decision(rows: np.ndarray, support: np.ndarray, weights: np.ndarray, bias: float, gamma: float) -> np.ndarray:
    """For each of `rows`: `bias`, plus each support vector's weight times exp(-gamma times its squared distance)."""
    out = np.full(len(rows), bias)
    for s in range(len(support)):
        vector = support[s]
        for n in range(len(rows)):
            row, squares = rows[n], np.float32(0)
            for k in range(len(vector)):
                squares += (row[k] - vector[k]) * (row[k] - vector[k])
            out[n] += weights[s] * np.exp(np.float32(-gamma * squares))
    return out
