"""What the tuned hand networks take and give. Training and the device both use this code."""

import numpy as np

from signloop.edge.perception.regions import Region, hand_angle

# The detector's width and height, the side of its cells, and the side of the landmarker's crop.
VIEW_PX, CELL_PX, CROP_PX = (256, 192), 8, 128
# For each cell: the five values of `peak_boxes`, then the sine and cosine of the hand's angle.
CELL_VALUES = 7
MAP_CELLS, FEATURES = CROP_PX // CELL_PX, 64
# A heat map for each landmark, the landmarks in 3-D, the logits of presence and of a right hand, and the features.
HAND_VALUES = (MAP_CELLS**2 * 21, 63, 1, 1, FEATURES)
# One INT8 range serves all of those, so the 3-D landmarks come in units that make them as large as the rest.
SHAPE_UNIT_M = 0.02
# A crop's side, in longer sides of the landmarks' box.
CROP_MARGIN = 1.5
# Where each cell of a heat map lies, in shares of the crop. The maps reach a little past its edges.
MAP_PLACES = (0.5 + 1.1 * ((np.indices((MAP_CELLS,) * 2)[::-1].reshape(2, -1).T + 0.5) / MAP_CELLS - 0.5)).astype("f4")
# The refiner's crop, and what it gives: the landmarks in 2-D and in 3-D, and the logits of presence and a right hand.
FINE_CROP_PX, FINE_VALUES = 224, (42, 63, 1, 1)
# Its 2-D landmarks count from the crop's middle in these shares of the crop, again to fill the INT8 range.
FINE_UNIT = 1 / 40


def crop_region(landmarks: np.ndarray) -> Region:
    return Region.around(landmarks, hand_angle(landmarks), CROP_MARGIN)


def read_maps(maps: np.ndarray) -> tuple[np.ndarray, float]:
    """Each heat map's mean place (21, 2) in shares of the crop, and the mean logarithm of their peaks' shares."""
    logits = maps.reshape(-1, 21)
    weights = np.exp(logits - logits.max(axis=0))
    totals = weights.sum(axis=0)
    return weights.T @ MAP_PLACES / totals[:, None], float(-np.log(totals).mean())
