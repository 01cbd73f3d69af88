"""Boxes around whatever holds together in an image."""

import cv2
import numpy as np

from signloop.edge.perception.images import within
from signloop.kernels.regions import merge_regions, pixel_bins, segment, sorted_edges

# A hand is no detail, so a small image has all that is needed.
_SIZE = (160, 160)
_SPACES = (cv2.COLOR_BGR2HSV, cv2.COLOR_BGR2YCrCb)
_SCALES, _LEAST_PIXELS = (50.0, 120.0), 20
# The weights of colour, texture, size and fill.
_STRATEGIES = np.array([(1.0, 1, 1, 1), (0, 1, 1, 1)])


def selective_search(image: np.ndarray) -> np.ndarray:
    small, back = within(image, _SIZE)
    small, boxes = cv2.GaussianBlur(small, (3, 3), 0.6), []
    for space in _SPACES:
        colours = cv2.cvtColor(small, space)
        if space == cv2.COLOR_BGR2YCrCb:
            # Chroma varies far less than brightness, and tells more of what belongs together.
            colours = cv2.transform(colours, np.array([(0.7, 0, 0, 0), (0, 3, 0, -256), (0, 0, 3, -256)]))
        edges, bins = sorted_edges(colours), pixel_bins(colours)
        for scale in _SCALES:
            regions = segment(edges, small[..., 0].size, scale, _LEAST_PIXELS).reshape(small.shape[:2])
            boxes += [merge_regions(regions, bins, weights) for weights in _STRATEGIES]
    return np.unique(np.concatenate(boxes), axis=0) * back
