"""A camera's lens from images of a checkerboard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signloop.calibration.lens import Lens

MIN_VIEWS, _MAX_VIEWS = 8, 40
# A view is new when its corners have moved by this share of the image's diagonal.
_NEW_VIEW = 0.03
_SEARCHED_SIDE_PX = 1280
# A view is left out as blurred when its error is this many times the usual one, and over half a pixel.
_BLURRED = 3.0
# Boards that are all parallel fit any focal length.
_MIN_TURN_DEG = 15.0
_MAX_FOCAL_DOUBT = 0.02
# As a share of the diagonal.
_MAX_ERROR = 0.002
_GRID = 4


@dataclass(frozen=True)
class Fit:
    lens: Lens
    views: int
    # Between the corners as found and as the lens predicts them, root mean square.
    error_px: float
    # The share of the image in which there were corners.
    coverage: float


def find_corners(colour: np.ndarray, corners: tuple[int, int]) -> np.ndarray | None:
    """The pixels (N, 2) of a board's inner corners, row by row, if all are in view."""
    import cv2

    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    # The search takes seconds on a whole photo.
    shrink = min(_SEARCHED_SIDE_PX / max(grey.shape), 1.0)
    if min(grey.shape) * shrink < 4 * min(corners):
        return None
    small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    is_found, found = cv2.findChessboardCornersSB(small, corners)
    return (found.reshape(-1, 2) + 0.5) / shrink - 0.5 if is_found else None


def is_new(view: np.ndarray, views: Sequence[np.ndarray], size: tuple[int, int]) -> bool:
    """Many copies of one view would outvote the others. A board may be found from either end."""
    moves = (np.linalg.norm(order - old, axis=1).mean() for old in views for order in (view, view[::-1]))
    return all(move > _NEW_VIEW * np.hypot(*size) for move in moves)


def fit_lens(views: Sequence[np.ndarray], corners: tuple[int, int], size: tuple[int, int]) -> Fit:
    """Raises ValueError where the views don't settle the lens."""
    if len(views) < MIN_VIEWS:
        raise ValueError(f"it has {len(views)} different views of the board, and {MIN_VIEWS} are needed")
    spread = np.linspace(0, len(views) - 1, min(len(views), _MAX_VIEWS)).round().astype(np.int64)
    chosen = np.asarray(views, np.float32)[spread]
    _, errors_px, _, _ = _solve(chosen, corners, size)
    sharp = chosen[errors_px <= max(_BLURRED * np.median(errors_px), 0.5)]
    lens, errors_px, turn_deg, doubt = _solve(sharp, corners, size)
    error_px = float(np.sqrt(np.mean(errors_px**2)))
    if not error_px <= _MAX_ERROR * np.hypot(*size):
        raise ValueError(f"no lens fits the corners better than {error_px:.1f} pixels, so the board is bent or blurred")
    if not (turn_deg >= _MIN_TURN_DEG and doubt <= _MAX_FOCAL_DOUBT):
        raise ValueError("the board is tilted too little to tell the focal length")
    cells = np.unique((sharp.reshape(-1, 2) / size * _GRID).astype(np.int64).clip(0, _GRID - 1), axis=0)
    return Fit(lens, len(sharp), error_px, len(cells) / _GRID**2)


def _solve(views: np.ndarray, corners: tuple[int, int], size: tuple[int, int]) -> tuple[Lens, np.ndarray, float, float]:
    """The lens, each view's error, the widest angle between two boards, and the focal length's relative deviation."""
    import cv2

    board = np.array([(x, y, 0) for y in range(corners[1]) for x in range(corners[0])], np.float32)
    try:
        # A third radial term fits the middle no better, and runs wild in corners that the board never reached.
        _, matrix, distortion, rotations, _, deviations, _, errors_px = cv2.calibrateCameraExtended(
            [board] * len(views), list(views), size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
        )
    except cv2.error as error:
        raise ValueError("no lens fits the corners") from error
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    k1, k2, p1, p2, _ = distortion.ravel().tolist()
    normals = np.array([cv2.Rodrigues(rotation)[0][:, 2] for rotation in rotations])
    turn_deg = float(np.degrees(np.arccos(min(np.abs(normals @ normals.T).min(), 1.0))))
    lens = Lens(*size, fx, fy, cx, cy, (k1, k2, 0.0, 0.0, 0.0, 0.0), tangential=(p1, p2))
    return lens, errors_px.ravel(), turn_deg, float(deviations.ravel()[0] / fx)
