"""MediaPipe's hand models, with those that find a person, read the body, and centre a crop on the hand at a wrist."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid
from signloop.edge.formats.settings.pose import BODY_LANDMARKER, HAND_RECROP, LANDMARKER, PERSON_DETECTOR, POSE_DETECTOR
from signloop.edge.perception.body_points import BodyDetection, body_region
from signloop.edge.perception.engines.mediapipe import MediaPipeEngine, anchors, decoded, sampled
from signloop.edge.perception.regions import Region, angle_of, turning

VIEW_PX, CROP_PX = 224, 256
ANCHORS = anchors(VIEW_PX, {8: 2, 16: 2, 32: 6})
# For each anchor: the face's middle and sides, four points of the body, and a score.
PERSON_VALUES = 13
# For each of 39 points: x, y, z, visibility and presence. Then the body's presence.
BODY_VALUES = 39 * 5 + 1


class HolisticEngine(MediaPipeEngine):
    relaxed_every_s, reads_bodies = 0.5, True

    def __init__(self, networks: Mapping[str, Network]) -> None:
        super().__init__(networks[POSE_DETECTOR], networks[LANDMARKER])
        self._people, self._body, self._recrop = (networks[n] for n in (PERSON_DETECTOR, BODY_LANDMARKER, HAND_RECROP))

    def detect_people(self, image: np.ndarray) -> list[tuple[np.ndarray, Region]]:
        """The middle of each face, and the region of its body. It shares no network with the other methods."""
        whole = Region.of_image(image)
        said = self._people(sampled(image, whole, VIEW_PX, cv2.BORDER_CONSTANT) * 2 - 1)[0]
        found = [whole.to_image(points[[0, 2, 3]] / VIEW_PX) for points in decoded(said, ANCHORS)]
        return [(face, body_region(middle, top)) for face, middle, top in found]

    def read_body(self, image: np.ndarray, region: Region) -> BodyDetection:
        said = self._body(sampled(image, region, CROP_PX, cv2.BORDER_REPLICATE))[0].astype(np.float64)
        points = said[:-1].reshape(-1, 5)
        return BodyDetection(region.to_image(points[:, :2] / CROP_PX), sigmoid(points[:, 3]), float(said[-1]))

    def hand_region(self, image: np.ndarray, palm: np.ndarray, shoulders_px: float) -> Region:
        """Where to refine the hand whose three points of PALMS the body gives only roughly."""
        wrist, knuckles = palm[0], (palm[1] + 2 * palm[2]) / 3
        # The three fall together where a hand is blurred or points at the camera.
        side = max(5.4 * math.dist(wrist, knuckles), shoulders_px)
        rough = _lifted(knuckles, side, angle_of(knuckles - wrist), 0.04)
        said = self._recrop(sampled(image, rough, CROP_PX, cv2.BORDER_REPLICATE))
        middle, rim = rough.to_image(said.reshape(2, 2).astype(np.float64) / CROP_PX)
        return _lifted(middle, 2 * math.dist(middle, rim), angle_of(middle - rim), 0.1)


def _lifted(middle: np.ndarray, side: float, angle_rad: float, share: float) -> Region:
    return Region(middle + turning(angle_rad) @ (0, -share * side), side, angle_rad)
