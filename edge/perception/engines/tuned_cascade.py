"""The cascade on the trunks of the tuned hand networks. Its locator also says how each hand in the mask lies."""

from dataclasses import replace

import cv2
import numpy as np

from signloop.edge.core.probabilities import sigmoid
from signloop.edge.perception.engines.cascade import CascadeEngine
from signloop.edge.perception.engines.pose import PoseDetection
from signloop.edge.perception.engines.tuned import propose
from signloop.edge.perception.engines.tuned_format import CELL_VALUES, VIEW_PX
from signloop.edge.perception.images import cut
from signloop.edge.perception.regions import Region, size_of
from signloop.edge.perception.views import DetectorView

CROP_PX, MAP_CELLS = 160, 20
# A cell has the tuned detector's values, and then two rows of two scores of the mask.
LOCATOR_VALUES = CELL_VALUES + 4
_LEAST_SCORE, _PROPOSALS, _BOX_MARGIN = -1.4, 4, 1.25
# A proposal's score adds the logit of its middle and half of its mask's, each up to a limit.
_BEST_MIDDLE, _BEST_MASK = 0.8, 4.0
# A hand is kept on its presence alone. To be new, it needs this sum of that logit and its proposal's score.
_NEW_HAND = 2.6
# Almost any speck can pass for a hand under this size, which so needs this much more.
_SMALL_PX, _SMALL_DOUBT = 32, 1.0
_WORTH_MIRRORING = 0.05


class TunedCascadeEngine(CascadeEngine):
    view_px, crop_px, map_cells, settling_steps = VIEW_PX, CROP_PX, MAP_CELLS, 2
    # A look costs more than a search does, so few are spent on a resting hand or a refused place.
    relaxed_every_s, rest_s, refused_s = 0.5, 0.3, 0.6
    view = DetectorView(*VIEW_PX, smallest_hand_px=15)

    def detect(self, image: np.ndarray) -> list[Region]:
        cells, found = propose(self._detector, image, _LEAST_SCORE, _PROPOSALS, _BOX_MARGIN)
        regions = []
        for box, region in found:
            left, top, right, bottom = box.clip(0).astype(int)
            mask = cells[top : bottom + 1, left : right + 1, CELL_VALUES:].max(initial=-np.inf)
            regions.append(replace(region, score=float(min(region.score, _BEST_MIDDLE) + min(mask, _BEST_MASK) / 2)))
        return regions

    def settle(self, image: np.ndarray, region: Region) -> PoseDetection:
        """The last look at a new hand is the mean of two: at its crop, and at that crop's mirror image."""
        hand = super().settle(image, region)
        if hand.presence < _WORTH_MIRRORING:
            return hand
        least = sigmoid(_NEW_HAND - region.score + _SMALL_DOUBT * (size_of(hand.landmarks) < _SMALL_PX))
        region = self.around(hand.landmarks)
        crop = cut(image, region.middle, region.side, CROP_PX, region.angle_rad)
        (maps, joints, scores), (other_maps, other_joints, other_scores) = map(self._read, (crop, cv2.flip(crop, 1)))
        # Mirrored back, the second pose is a left hand's, until its depths are reversed too.
        joints, scores = joints + other_joints * (-1, 1, -1), scores + other_scores * (1, -1)
        hand = self._hand_of(region, (maps + other_maps[:, ::-1]) / 2, joints / 2, scores / 2)
        return hand if hand.presence >= least else replace(hand, presence=0.0)
