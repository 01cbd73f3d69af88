"""Photos of a checkerboard, as a known lens would take them."""

from functools import cache

import cv2
import numpy as np

from signloop.calibration.lens import Lens

LENS = Lens(640, 480, 540, 543, 326, 233, (-0.25, 0.07, 0, 0, 0, 0), tangential=(0.001, -0.002))
_SQUARE_PX = 40


@cache
def photos(count, tilt=0.55, seed=0):
    """A board of 10 by 7 squares, in places all round the image, turned by `tilt` radians."""
    rng = np.random.default_rng(seed)
    squares = np.pad(np.indices((7, 10)).sum(axis=0) % 2 * 200 + 25, 1, constant_values=225)
    texture = cv2.blur(np.kron(squares, np.ones((_SQUARE_PX, _SQUARE_PX))).astype(np.uint8), (3, 3))
    rays = LENS.unproject(np.indices((480, 640))[::-1].reshape(2, -1).T, 1.0)
    taken = []
    for angle in np.linspace(0, 2 * np.pi, count, endpoint=False):
        axis = rng.uniform(0, 2 * np.pi)
        turn = cv2.Rodrigues(np.array([tilt * np.cos(axis), tilt * np.sin(axis), rng.uniform(-0.2, 0.2)]))[0]
        centre = np.array([0.27 * np.cos(angle), 0.19 * np.sin(angle), 1]) * rng.uniform(17, 21)
        on_board = rays @ np.linalg.inv(np.column_stack([turn[:, :2], centre])).T
        sources = ((on_board[:, :2] / on_board[:, 2:] + (6, 4.5)) * _SQUARE_PX).astype(np.float32)
        grey = cv2.remap(texture, sources.reshape(480, 640, 2), None, cv2.INTER_LINEAR, borderValue=120)
        noisy = cv2.GaussianBlur(grey, (0, 0), 0.7) + rng.normal(0, 2, grey.shape)
        taken.append(cv2.cvtColor(noisy.astype(np.uint8), cv2.COLOR_GRAY2BGR))
    return taken
