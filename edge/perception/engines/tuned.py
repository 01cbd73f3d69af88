"""The default hand networks. One pass of the landmarker gives a hand's box, landmarks, side and gesture features."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from signloop.edge.backends import Network, run_batch
from signloop.edge.core.probabilities import sigmoid
from signloop.edge.perception.engines.pose import PoseDetection, PoseEngine
from signloop.edge.perception.engines.tuned_format import (
    CELL_PX,
    CELL_VALUES,
    CROP_PX,
    HAND_VALUES,
    SHAPE_UNIT_M,
    VIEW_PX,
    crop_region,
    read_maps,
)
from signloop.edge.perception.images import cut, padded
from signloop.edge.perception.regions import WRIST, Region, square
from signloop.edge.perception.views import DetectorView
from signloop.kernels.boxes import peak_boxes, suppress
from signloop.kernels.colour import standardise

_MAPS, _SHAPE, _PRESENCE = np.cumsum(HAND_VALUES[:3]).tolist()
_LEAST_SCORE, _SAME_BOX, _PROPOSALS = -1.0, 0.4, 16
_BOX_MARGIN = 1.3
# Below this presence, a second look is no use.
WORTH_REFINING = 0.02
# What only passes for a hand has flat heat maps. So their peaks, as logarithms of their shares, count towards presence.
_PEAK_WEIGHT, _PRESENCE_BIAS = 2.0, 5.0
# On a bottle or a forearm, the landmarks fall into a line. Their breadth over their length counts below this.
_LEAST_BREADTH, _BREADTH_WEIGHT = 0.28, 40.0
# A new hand needs this logit of presence, and more if its score is negative. A high score is no help: bottles get one.
_NEW_HAND = 5.25
# The score from which a proposal that failed is tried again, at this scale and turned so far.
_RETRIES = ((-0.6, 1.45, 0.0), (-0.5, 1.15, -1.3), (-0.5, 1.15, 1.3), (-0.2, 0.7, 0.0))
_WORTH_RETRYING = 0.01


class TunedEngine(PoseEngine):
    view = DetectorView(*VIEW_PX, smallest_hand_px=15)
    search_every_s, relaxed_every_s, tries_a_tick, takes_hints = 0.03, 0.19, 3, True
    # These hands give commands, so a bystander's must not get the id of one that has just gone.
    rest_s, same_place = 0.25, 0.8
    refused_s = 0.19

    def __init__(self, detector: Network, landmarker: Network) -> None:
        self._detector, self._landmarker = detector, landmarker

    def detect(self, image: np.ndarray) -> list[Region]:
        _, found = propose(self._detector, image, _LEAST_SCORE, _PROPOSALS, _BOX_MARGIN)
        return [region for _, region in found]

    def refine(self, image: np.ndarray, region: Region) -> PoseDetection:
        return self.refine_all(image, [region])[0]

    def settle(self, image: np.ndarray, region: Region) -> PoseDetection:
        """A proposal may have the wrong size or angle, so a doubtful hand is tried at others."""
        least = sigmoid(_NEW_HAND - min(region.score, 0))
        hand = self.refine(image, region)
        for least_score, scale, turn_rad in _RETRIES:
            if _WORTH_RETRYING < hand.presence < least and region.score > least_score:
                other = replace(region, side=scale * region.side, angle_rad=region.angle_rad + turn_rad)
                hand = max(hand, self.refine(image, other), key=lambda one: one.presence)
        return hand if hand.presence >= least else replace(hand, presence=0.0)

    def refine_all(self, image: np.ndarray, regions: Sequence[Region]) -> list[PoseDetection]:
        return read_centred(partial(self._read, image), self.around, regions)

    def around(self, landmarks: np.ndarray) -> Region:
        return crop_region(landmarks)

    def _read(self, image: np.ndarray, regions: Sequence[Region]) -> list[PoseDetection]:
        crops = [standardise(cut(image, one.middle, one.side, CROP_PX, one.angle_rad)[None]) for one in regions]
        return [_hand_of(said, one) for (said,), one in zip(run_batch(self._landmarker, crops), regions, strict=True)]


def propose(
    detector: Network, image: np.ndarray, least_score: float, most: int, margin: float
) -> tuple[np.ndarray, list[tuple[np.ndarray, Region]]]:
    """The detector's cells that cover `image`, and each proposal's box in those cells with its region, best first."""
    view, back = padded(image, VIEW_PX)
    rows, columns = np.ceil((image.shape[:2] / back[1::-1]).round() / CELL_PX).astype(int)
    cells = detector(standardise(view[None]))[0, :rows, :columns]
    boxes, scores = peak_boxes(np.ascontiguousarray(cells[..., :5]), least_score)
    found = []
    for peak in suppress(boxes, scores, _SAME_BOX, False, most):
        column, row = square(boxes[peak], 1)[0].astype(int).clip(0, (columns - 1, rows - 1))
        middle, side = square(boxes[peak] * CELL_PX * back, margin)
        angle_rad = math.atan2(*cells[row, column, 5:CELL_VALUES])
        found.append((boxes[peak], Region(middle, side, angle_rad, score=float(scores[peak]))))
    return cells, found


def read_centred(
    read: Callable[[Sequence[Region]], list[PoseDetection]],
    around: Callable[[np.ndarray], Region],
    regions: Sequence[Region],
) -> list[PoseDetection]:
    """A hand that turns out to lie elsewhere than its crop is read again there."""
    hands = read(regions)
    due = {
        number: wanted
        for number, (hand, region) in enumerate(zip(hands, regions, strict=True))
        if hand.presence >= WORTH_REFINING and not region.is_near(wanted := around(hand.landmarks))
    }
    for number, hand in zip(due, read(list(due.values())), strict=True):
        hands[number] = hand
    return hands


def _hand_of(said: np.ndarray, region: Region) -> PoseDetection:
    shape = said[_MAPS:_SHAPE].reshape(-1, 3).astype(np.float64) * SHAPE_UNIT_M
    shares, peak = read_maps(said[:_MAPS])
    presence, right = sigmoid(np.array([said[_SHAPE] + _likeness(peak, shares), said[_PRESENCE]], np.float64)).tolist()
    # The crop is turned upright, so its angle is needed to tell a thumb up from a thumb down.
    features = np.outer((1, math.cos(region.angle_rad), math.sin(region.angle_rad)), said[_PRESENCE + 1 :])
    landmarks = region.to_image(shares)
    return PoseDetection.of(landmarks, region.turned_back(shape - shape[WRIST]), presence, right, "", features)


def _likeness(peak: float, landmarks: np.ndarray) -> float:
    """What the heat maps and the landmarks add to the logit of presence."""
    length, breadth = np.linalg.svd(landmarks - landmarks.mean(axis=0), compute_uv=False)
    thinness = max(_LEAST_BREADTH - breadth / max(length, 1e-9), 0.0)
    return float(_PRESENCE_BIAS + _PEAK_WEIGHT * peak - _BREADTH_WEIGHT * thinness)
