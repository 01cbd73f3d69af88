"""The feature pyramid's geometry, which training and the device share. All boxes are in the view's pixels."""

from functools import lru_cache

import numpy as np

from signloop.kernels.boxes import decode_boxes, suppress

STRIDES = (4, 8, 16, 32)
# Widths over heights.
_SHAPES = np.array([0.5, 1.0, 2.0])
_ANCHOR_STRIDES = 4.5
# After its features, a cell has a score and four deltas for each of its anchors.
RPN_VALUES = 5 * len(_SHAPES)
# INT8 gives all of a network's outputs one range, so deltas and IoUs are made larger by this.
GAIN = 8.0
BOX_CELLS, MASK_CELLS = 8, 24
# The channels that a mask head may take after the features: the colours of each quarter of a cell.
CELL_PIXELS = 12
# A mask is drawn on more than its box, so that a box which is a little short cuts off no fingertip.
MASK_MARGIN = 1.2
_CANDIDATES, _SAME_PROPOSAL, _LEAST_PX = 150, 0.6, 2.0


def level_sizes(height: int, width: int) -> list[tuple[int, int]]:
    return [(height // stride, width // stride) for stride in STRIDES]


@lru_cache(8)
def anchors(height: int, width: int) -> np.ndarray:
    """In the order of the backbone's output: by level, row, column and shape."""
    halves, levels = _ANCHOR_STRIDES / 2 * np.column_stack([_SHAPES**0.5, _SHAPES**-0.5]), []
    for stride, size in zip(STRIDES, level_sizes(height, width), strict=True):
        middles = np.indices(size)[::-1].reshape(2, -1).T[:, None] + 0.5
        levels.append(stride * np.concatenate([middles - halves, middles + halves], axis=-1).reshape(-1, 4))
    return np.concatenate(levels)


def levels_for(boxes: np.ndarray, cells: int) -> np.ndarray:
    """The level on which each box spans from one to two times `cells`."""
    sides = np.sqrt((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1).clip(1))
    return np.log2(sides / (STRIDES[0] * cells)).clip(0, len(STRIDES) - 1).astype(np.int64)


def moved(boxes: np.ndarray, deltas: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """By a network's deltas, and kept within an image of `extent` (width, height)."""
    found = decode_boxes(boxes, deltas.astype(np.float64) / GAIN)
    low = found[:, :2].clip(0, extent - _LEAST_PX)
    return np.hstack([low, np.maximum(np.minimum(found[:, 2:], extent), low + _LEAST_PX)])


def widened(boxes: np.ndarray) -> np.ndarray:
    room = (MASK_MARGIN - 1) / 2 * (boxes[..., 2:] - boxes[..., :2])
    return boxes + np.concatenate([-room, room], axis=-1)


def proposals(said: np.ndarray, view_anchors: np.ndarray, extent: np.ndarray, most: int) -> np.ndarray:
    """The best boxes by what the RPN `said` of each anchor (A, 5)."""
    best = np.sort(np.argpartition(-said[:, 0], _CANDIDATES)[:_CANDIDATES])
    boxes = moved(view_anchors[best], said[best, 1:], extent)
    return boxes[suppress(boxes, said[best, 0].astype(np.float64), _SAME_PROPOSAL, False, most)]
