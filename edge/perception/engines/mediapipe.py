"""MediaPipe's palm detector and hand landmark model, with the anchors and crops that they were trained on."""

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
_SAME_PALM, _PROPOSALS = 0.3, 4
# The palm with each finger's first joint, which move less than the tips.
_STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


def _anchors() -> np.ndarray:
    """Two in each cell of 8 pixels, then six in each of 16, row by row."""
    grids = [(np.indices((VIEW_PX // px,) * 2)[::-1].reshape(2, -1).T + 0.5) * px for px in (8, 16)]
    return np.concatenate([grid.repeat(count, axis=0) for grid, count in zip(grids, (2, 6), strict=True)])


ANCHORS = _anchors()


class MediaPipeEngine(PoseEngine):
    def __init__(self, palms: Network, landmarks: Network) -> None:
        self._palms, self._landmarks = palms, landmarks

    def detect(self, image: np.ndarray) -> list[Region]:
        size = np.array(image.shape[1::-1])
        whole = Region(size / 2, float(size.max()))
        said = self._palms(_sampled(image, whole, VIEW_PX, cv2.BORDER_CONSTANT))[0]
        rows = np.flatnonzero(said[:, -1] > 0)
        points, scores = said[rows, :-1].reshape(-1, 9, 2).astype(np.float64), sigmoid(said[rows, -1])
        points[:, [0, *range(2, 9)]] += ANCHORS[rows, None]
        regions: list[Region] = []
        while len(points) and len(regions) < _PROPOSALS:
            # The boxes of one palm are averaged by their scores, where plain suppression would keep only the best.
            boxes = np.hstack([points[:, 0] - points[:, 1] / 2, points[:, 0] + points[:, 1] / 2])
            same = overlaps(boxes[scores.argmax()], boxes) > _SAME_PALM
            same[scores.argmax()] = True
            middle, sides, wrist, _, knuckle = np.average(points[same], axis=0, weights=scores[same])[:5] / VIEW_PX
            angle = angle_of(knuckle - wrist)
            middle = whole.to_image(middle + turning(angle) @ (0, -0.5 * sides[1]))
            regions.append(Region(middle, 2.6 * whole.side * float(sides.max()), angle))
            points, scores = points[~same], scores[~same]
        return regions

    def refine(self, image: np.ndarray, region: Region) -> PoseDetection:
        said = self._landmarks(_sampled(image, region, CROP_PX, cv2.BORDER_REPLICATE))[0].astype(np.float64)
        flat, (presence,), (right,), solid = np.split(said, np.cumsum(HAND_VALUES[:-1]))
        landmarks, shape = region.to_image(flat.reshape(-1, 3)[:, :2] / CROP_PX), solid.reshape(-1, 3)
        return PoseDetection.of(landmarks, region.turned_back(shape - shape[WRIST]), float(presence), float(right))

    def around(self, landmarks: np.ndarray) -> Region:
        return Region.around(landmarks[_STEADY], hand_angle(landmarks), 2.0, 0.1)


def _sampled(image: np.ndarray, region: Region, size: int, border: int) -> np.ndarray:
    """Red, green and blue from 0 to 1. These networks were trained on pixels that were picked, not averaged."""
    place = np.column_stack([region.side / size * turning(region.angle_rad), region.to_image(np.zeros(2))])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(image, place, (size, size), flags=flags, borderMode=border)
    return cv2.cvtColor(crop, cv2.COLOR_BGR2RGB)[None] * np.float32(1 / 255)
