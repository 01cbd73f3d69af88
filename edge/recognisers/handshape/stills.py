"""Finding the hand in a depth image that was cut around it, and so has no intrinsics and no tracked palm."""

from dataclasses import dataclass

import numpy as np

from signloop.edge.sources.opencv import require_opencv
from signloop.kernels.hand_crop import SIDE_MM

# The usual radius of the largest disc inside a hand's outline, as two depth cameras of known focal length saw it.
_PALM_RADIUS_MM = 42.0
_LEAST_RADIUS_PX = 2.0
_FRONT_PERCENTILE, _THICKNESS_MM = 1, 85
# One hand's disc varies with its shape by less than this factor, so a larger one means another camera.
_SAME_CAMERA = 1.6
_WIDEST_CUT_OUT_MM = 2 * SIDE_MM


@dataclass(frozen=True)
class StillHand:
    """The palm's pixel and depth, and the focal length at which it would be of the usual size."""

    x: int
    y: int
    z_mm: float
    focal_px: float

    def view(self, usual_focal_px: float) -> tuple[np.ndarray, np.ndarray]:
        """Intrinsics and a palm for `hand_crop`. The data set's focal length is steadier than one image's."""
        is_usual = 1 / _SAME_CAMERA < self.focal_px / usual_focal_px < _SAME_CAMERA
        focal_px = usual_focal_px if is_usual else self.focal_px
        return np.array([focal_px, focal_px, self.x, self.y], np.float64), np.array([0, 0, self.z_mm / 1000])


def find_still_hand(depth_mm: np.ndarray) -> StillHand | None:
    """The hand is the nearest thing, and its palm the widest part of that."""
    require_opencv()
    import cv2

    smooth = cv2.medianBlur(depth_mm, 3)
    if not smooth.any():
        return None
    near = (smooth > 0) & (smooth <= np.percentile(smooth[smooth > 0], _FRONT_PERCENTILE) + _THICKNESS_MM)
    outlines, _ = cv2.findContours(np.pad(near, 1).astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    # A hole in the readings would shrink the disc, but the ring of a thumb and finger is no part of the palm.
    filled = np.pad(near, 1).astype(np.uint8)
    for outline in outlines:
        if cv2.contourArea(outline) < 0.01 * near.sum():
            cv2.drawContours(filled, [outline], 0, (1,), cv2.FILLED)
    radii = cv2.distanceTransform(filled, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1] * near
    y, x = np.unravel_index(radii.argmax(), radii.shape)
    if radii[y, x] < _LEAST_RADIUS_PX:
        return None
    z_mm = float(smooth[y, x])
    return StillHand(int(x), int(y), z_mm, float(radii[y, x]) * z_mm / _PALM_RADIUS_MM)


def cut_out_view(
    depth_mm: np.ndarray, usual_focal_px: float, camera_focal_px: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """`StillHand.view` for an image that nobody vouches for: None if it shows a whole scene, or no hand."""
    hand = find_still_hand(depth_mm)
    # A chest would pass for a palm that was seen through a far longer lens.
    if hand is None or hand.focal_px > _SAME_CAMERA * max(usual_focal_px, camera_focal_px):
        return None
    intrinsics, palm = hand.view(usual_focal_px)
    return (intrinsics, palm) if max(depth_mm.shape) * hand.z_mm / intrinsics[0] <= _WIDEST_CUT_OUT_MM else None


def is_too_small_for_a_body(depth_mm: np.ndarray, focal_px: float) -> bool:
    """Judged at the depth of the nearest thing, on few enough pixels for a live tick."""
    sample = depth_mm[::4, ::4]
    front_mm = np.percentile(sample[sample > 0], _FRONT_PERCENTILE) if sample.any() else 0
    return bool(max(depth_mm.shape) * front_mm / focal_px <= _WIDEST_CUT_OUT_MM)
