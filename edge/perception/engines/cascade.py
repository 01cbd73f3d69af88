"""The cascade of Liu Wei et al.: a mask of the whole image places a crop, which gives heat maps and a 3-D pose."""

import math

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid
from signloop.edge.perception.canonical import BONE_M, bone_length, rotation_of
from signloop.edge.perception.engines.pose import PoseDetection, PoseEngine
from signloop.edge.perception.images import cut, padded
from signloop.edge.perception.regions import WRIST, Region, hand_angle
from signloop.kernels.colour import standardise
from signloop.kernels.heat_maps import peaks

VIEW_PX, MASK_CELL_PX = 192, 4
CROP_PX, CROP_MARGIN, MAP_CELLS = 64, 1.45, 16
# The cascade gives these, and then its heat maps, with the landmark last.
PRESENCE, RIGHT, ROTATION, CANONICAL, SAID = 0, 1, slice(2, 8), slice(8, 71), 71
# INT8 gives all outputs one range, so the rotation and the coordinates are made larger by this.
GAIN = 4.0
# A hand before a face or an arm stands apart only at a high score, where its patch is small and needs more margin.
_LEVELS, _PROPOSALS = ((2.0, 1.7), (0.7, 1.4), (-1.0, 1.25)), 6


class CascadeEngine(PoseEngine):
    view_px, crop_px, map_cells = (VIEW_PX, VIEW_PX), CROP_PX, MAP_CELLS
    # The first crop is not turned with the hand, and a mask gives only its rough size.
    settling_steps = 4
    close_up_angles_rad: tuple[float, ...] = (0.0, 2.1, -2.1)

    def __init__(self, detector: Network, cascade: Network) -> None:
        self._detector, self._cascade = detector, cascade

    def detect(self, image: np.ndarray) -> list[Region]:
        """A large image is searched again around its largest patch, which is often a whole person."""
        view, back = padded(image, (VIEW_PX, VIEW_PX))
        found = self._patches(view, np.zeros(2), back[0])
        if found and back[0] >= 2:
            middle, side = max((one for _, one in found), key=lambda one: one.side).middle, back[0] * VIEW_PX / 2
            found += self._patches(cut(image, middle, side, VIEW_PX), middle - side / 2, side / VIEW_PX)
        regions: list[Region] = []
        for _, region in sorted(found, key=lambda pair: -pair[0]):
            if len(regions) < _PROPOSALS and not any(_are_alike(region, other) for other in regions):
                regions.append(region)
        return regions

    def _patches(self, view: np.ndarray, corner: np.ndarray, px: float) -> list[tuple[float, Region]]:
        """With their scores. `corner` and `px` place the view in the image."""
        scores, found = unfolded(self._detector(standardise(view[None]))[0]), []
        for level, margin in _LEVELS:
            _, patches, stats, _ = cv2.connectedComponentsWithStats((scores > level).astype(np.uint8))
            for patch in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > 1):
                start, sides = stats[patch, :4].reshape(2, 2) * MASK_CELL_PX * px
                region = Region(corner + start + sides / 2, margin * sides.max())
                found.append((float(scores[patches == patch].max()) + 0.1 * level, region))
        return found

    def refine(self, image: np.ndarray, region: Region) -> PoseDetection:
        crop = cut(image, region.middle, region.side, self.crop_px, region.angle_rad)
        return self._hand_of(region, *self._read(crop))

    def _read(self, crop: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The heat maps, the joints of a right hand along the crop's axes, and the logits of presence and side."""
        said = self._cascade(standardise(crop[None]))[0].copy()
        maps = said[SAID:].reshape(self.map_cells, self.map_cells, -1)
        joints = said[CANONICAL].reshape(-1, 3) @ rotation_of(*said[ROTATION].reshape(2, 3)).T
        return maps, joints, said[[PRESENCE, RIGHT]]

    def _hand_of(self, region: Region, maps: np.ndarray, joints: np.ndarray, scores: np.ndarray) -> PoseDetection:
        landmarks = region.to_image(peaks(maps) / self.map_cells)
        shape = region.turned_back(joints - joints[WRIST]) * BONE_M / bone_length(joints)
        # What only passes for a hand has flat heat maps, so their peaks count towards its presence.
        logits = scores[0] + maps.max(axis=(0, 1)).mean(), scores[1]
        presence, right = sigmoid(np.array(logits, np.float64)).tolist()
        # The pose is always a right hand's. A left one with the same landmarks has its depths reversed.
        return PoseDetection.of(landmarks, shape * (1, 1, 1 if right >= 0.5 else -1), presence, right)

    def around(self, landmarks: np.ndarray) -> Region:
        return Region.around(landmarks, hand_angle(landmarks), CROP_MARGIN)


def _are_alike(one: Region, other: Region) -> bool:
    smaller, larger = sorted((one.side, other.side))
    return math.dist(one.middle, other.middle) < 0.3 * smaller and larger < 1.66 * smaller


def unfolded(cells: np.ndarray) -> np.ndarray:
    """Each of the detector's cells (H, W, 4) holds two rows of two scores."""
    height, width, _ = cells.shape
    return cells.reshape(height, width, 2, 2).swapaxes(1, 2).reshape(2 * height, 2 * width)
