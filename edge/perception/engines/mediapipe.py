"""MediaPipe's palm detector and hand landmark model, with the anchors and crops that they were trained on."""

from collections.abc import Mapping

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid
from signloop.edge.perception.engines.pose import PoseDetection, PoseEngine
from signloop.edge.perception.regions import WRIST, Region, angle_of, hand_angle, turning
from signloop.kernels.boxes import overlaps

VIEW_PX, CROP_PX = 192, 224
# For each anchor: a box's middle and sides, seven points of the palm, and a score.
PALM_VALUES = (18, 1)
# Landmarks in the crop's pixels with their depth, presence, the right hand's probability, and landmarks in metres.
HAND_VALUES = (63, 1, 1, 63)
_SAME_BOX, _PROPOSALS = 0.3, 4
# The palm with each finger's first joint, which move less than the tips.
_STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


def anchors(view_px: int, per_cell: Mapping[int, int]) -> np.ndarray:
    """For each size of cell in pixels, so many in the middle of each cell, row by row."""
    grids = {px: (np.indices((view_px // px,) * 2)[::-1].reshape(2, -1).T + 0.5) * px for px in per_cell}
    return np.concatenate([grid.repeat(per_cell[px], axis=0) for px, grid in grids.items()])


ANCHORS = anchors(VIEW_PX, {8: 2, 16: 6})


class MediaPipeEngine(PoseEngine):
    def __init__(self, palms: Network, landmarks: Network) -> None:
        self._palms, self._landmarks = palms, landmarks

    def detect(self, image: np.ndarray) -> list[Region]:
        whole, regions = Region.of_image(image), []
        for points, _ in decoded(self._palms(sampled(image, whole, VIEW_PX, cv2.BORDER_CONSTANT))[0], ANCHORS):
            middle, sides, wrist, _, knuckle = points[:5] / VIEW_PX
            angle = angle_of(knuckle - wrist)
            middle = whole.to_image(middle + turning(angle) @ (0, -0.5 * sides[1]))
            regions.append(Region(middle, 2.6 * whole.side * float(sides.max()), angle))
        return regions

    def refine(self, image: np.ndarray, region: Region) -> PoseDetection:
        said = self._landmarks(sampled(image, region, CROP_PX, cv2.BORDER_REPLICATE))[0].astype(np.float64)
        flat, (presence,), (right,), solid = np.split(said, np.cumsum(HAND_VALUES[:-1]))
        landmarks, shape = region.to_image(flat.reshape(-1, 3)[:, :2] / CROP_PX), solid.reshape(-1, 3)
        return PoseDetection.of(landmarks, region.turned_back(shape - shape[WRIST]), float(presence), float(right))

    def around(self, landmarks: np.ndarray) -> Region:
        return crop_region(landmarks)


def crop_region(landmarks: np.ndarray) -> Region:
    return Region.around(landmarks[_STEADY], hand_angle(landmarks), 2.0, 0.1)


def decoded(said: np.ndarray, places: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """What a detector found, best first: a box's middle, its sides and key points in pixels, and their score."""
    rows = np.flatnonzero(said[:, -1] > 0)
    points = said[rows, :-1].reshape(-1, said.shape[1] // 2, 2).astype(np.float64)
    points[:, [0, *range(2, points.shape[1])]] += places[rows, None]
    scores, found = sigmoid(said[rows, -1]), list[tuple[np.ndarray, float]]()
    while len(points) and len(found) < _PROPOSALS:
        # The boxes of one thing are averaged by their scores, where plain suppression would keep only the best.
        boxes = np.hstack([points[:, 0] - points[:, 1] / 2, points[:, 0] + points[:, 1] / 2])
        same = overlaps(boxes[scores.argmax()], boxes) > _SAME_BOX
        same[scores.argmax()] = True
        found.append((np.average(points[same], axis=0, weights=scores[same]), float(scores.max())))
        points, scores = points[~same], scores[~same]
    return found


def picked(image: np.ndarray, region: Region, size: int, border: int) -> np.ndarray:
    """These networks were trained on pixels that were picked, not averaged."""
    place = np.column_stack([region.side / size * turning(region.angle_rad), region.to_image(np.zeros(2))])
    return cv2.warpAffine(image, place, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border)


def sampled(image: np.ndarray, region: Region, size: int, border: int) -> np.ndarray:
    """Red, green and blue from 0 to 1."""
    return cv2.cvtColor(picked(image, region, size, border), cv2.COLOR_BGR2RGB)[None] * np.float32(1 / 255)
