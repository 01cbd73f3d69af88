"""MediaPipe's hand models, with those that find a person, read the body, and centre a crop on the hand at a wrist."""

import math
from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.probabilities import sigmoid
from signloop.edge.formats.settings.pose import BODY_LANDMARKER, HAND_RECROP, LANDMARKER, PERSON_DETECTOR, POSE_DETECTOR
from signloop.edge.perception.body_points import BodyDetection, Candidate, body_region
from signloop.edge.perception.engines.mediapipe import MediaPipeEngine, anchors, decoded, sampled
from signloop.edge.perception.engines.pose import PoseDetection
from signloop.edge.perception.regions import Region, angle_of, turning

VIEW_PX, CROP_PX = 224, 256
ANCHORS = anchors(VIEW_PX, {8: 2, 16: 2, 32: 6})
# For each anchor: the face's middle and sides, four points of the body, and a score.
PERSON_VALUES = 13
# For each of 39 points: x, y, z, visibility and presence. Then the body's presence.
BODY_VALUES = 39 * 5 + 1
# A hand in a close-up often scores above 0.5 as a face, and seldom above this.
_SURE_PERSON = 0.73
# The network that centres a crop sees this many times the crop.
_WIDER = 1.4


class HolisticEngine(MediaPipeEngine):
    relaxed_every_s, reads_bodies = 0.5, True
    # The palm detector misses one in ten hands that fill a photo with no arm in view.
    close_up_angles_rad = (0.0,)

    def __init__(self, networks: Mapping[str, Network]) -> None:
        super().__init__(networks[POSE_DETECTOR], networks[LANDMARKER])
        self._people, self._body, self._recrop = (networks[n] for n in (PERSON_DETECTOR, BODY_LANDMARKER, HAND_RECROP))

    def detect_people(self, image: np.ndarray) -> list[Candidate]:
        """It shares no network with the other methods. With nobody near, it also looks closely at the middle."""
        whole = Region.of_image(image)
        found = self._people_in(image, whole)
        if any(one.is_sure for one in found) or whole.side < 2 * VIEW_PX:
            return found
        return found + self._people_in(image, replace(whole, side=whole.side / 2))

    def read_body(self, image: np.ndarray, region: Region) -> BodyDetection:
        said = self._body(sampled(image, region, CROP_PX, cv2.BORDER_REPLICATE))[0].astype(np.float64)
        points = said[:-1].reshape(-1, 5)
        return BodyDetection(region.to_image(points[:, :2] / CROP_PX), sigmoid(points[:, 3]), float(said[-1]))

    def refine(self, image: np.ndarray, region: Region) -> PoseDetection:
        return super().refine(image, self._centred(image, region) if region.is_rough else region)

    def _people_in(self, image: np.ndarray, view: Region) -> list[Candidate]:
        said, found = self._people(sampled(image, view, VIEW_PX, cv2.BORDER_CONSTANT) * 2 - 1)[0], []
        for points, score in decoded(said, ANCHORS):
            face, middle, top = view.to_image(points[[0, 2, 3]] / VIEW_PX)
            found.append(Candidate(face, body_region(middle, top), score >= _SURE_PERSON))
        return found

    def _centred(self, image: np.ndarray, region: Region) -> Region:
        wider = replace(region, side=_WIDER * region.side)
        said = self._recrop(sampled(image, wider, CROP_PX, cv2.BORDER_REPLICATE))
        middle, rim = wider.to_image(said.reshape(2, 2).astype(np.float64) / CROP_PX)
        side, angle_rad = 2 * math.dist(middle, rim), angle_of(middle - rim)
        return Region(middle + turning(angle_rad) @ (0, -0.1 * side), side, angle_rad)
