"""Varying hand crops, so that the network learns shapes and not one signer's hand or one camera."""

import numpy as np

from signloop.edge.recognisers.handshape.crops import crop_input
from signloop.kernels.crop_warp import warp_crops
from signloop.kernels.hand_crop import SIDE_MM

# Standard deviations.
_TURN_DEGREES, _LOG_SCALE, _LOG_STRETCH, _SHEAR = 10.0, 0.08, 0.04, 0.05
_SHIFT_MM, _OFFSET_MM, _LOG_GAIN, _SLOPE = 8.0, 6.0, 0.12, 0.1
# A Kinect's pixel is this wide at about 3 m.
_COARSEST_MM, _COARSE_SHARE = 10.0, 0.2
_NOISIEST_MM = 3.0
_HOLES, _HOLE_SHARE, _LARGEST_HOLE_MM = 3, 0.15, 12.0


def varied(crops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(N, S, S) crops as network input, each moved, turned, scaled, tilted and seen by another sensor."""
    count, size = crops.shape[:2]
    pixel_mm = SIDE_MM / size
    turn = np.radians(rng.normal(0, _TURN_DEGREES, count))
    places = np.empty((count, 2, 3))
    places[:, 0, 0] = places[:, 1, 1] = np.cos(turn)
    places[:, 1, 0], places[:, 0, 1] = np.sin(turn), rng.normal(-np.sin(turn), _SHEAR)
    places[..., :2] *= np.exp(rng.normal(0, _LOG_SCALE, (count, 1, 1)) + rng.normal(0, _LOG_STRETCH, (count, 1, 2)))
    places[..., 2] = rng.normal(0, _SHIFT_MM / pixel_mm, (count, 2))
    reliefs = np.column_stack(
        [
            rng.lognormal(0, _LOG_GAIN, count),
            rng.normal(0, _OFFSET_MM, count),
            rng.normal(0, _SLOPE * pixel_mm, (count, 2)),
            # Sensors differ in whether they fatten or thin a finger.
            rng.uniform(0.2, 0.8, count),
        ]
    )
    is_coarse = rng.random(count) < _COARSE_SHARE
    cells = np.where(is_coarse, rng.uniform(1, max(_COARSEST_MM / pixel_mm, 1), count), 1.0)
    noise = rng.standard_normal(crops.shape, np.float32)
    noise *= _NOISIEST_MM * rng.random((count, 1, 1), np.float32) ** 2
    holes = rng.normal(0, size / 6, (count, _HOLES, 3))
    holes[..., 2] = rng.uniform(0, _LARGEST_HOLE_MM / pixel_mm, (count, _HOLES))
    holes[..., 2] *= rng.random((count, _HOLES)) < _HOLE_SHARE
    return crop_input(warp_crops(np.ascontiguousarray(crops), places, reliefs, cells, noise, holes))
