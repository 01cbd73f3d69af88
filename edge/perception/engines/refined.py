"""The default engine for signs: the tuned networks find a hand, and a larger one, the refiner, places its landmarks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from signloop.edge.backends import Network, run_batch
from signloop.edge.core.probabilities import sigmoid
from signloop.edge.perception.engine import FOUND, FOUND_AT_WRIST
from signloop.edge.perception.engines.mediapipe import crop_region, picked
from signloop.edge.perception.engines.pose import PoseDetection, PoseEngine
from signloop.edge.perception.engines.tuned import WORTH_REFINING, TunedEngine, read_centred
from signloop.edge.perception.engines.tuned_format import FINE_CROP_PX, FINE_UNIT, FINE_VALUES, SHAPE_UNIT_M
from signloop.edge.perception.regions import WRIST, Region
from signloop.kernels.colour import standardise

# The refiner's crop of a hand is about this many times as wide as the landmarker's.
_WIDER = 1.3
# A new hand that only one of the two networks sees must be this sure, and have this score if the detector found it.
_SURE, _SURE_SCORE = 0.9, 0.0
# Below this presence, the refiner may have taken a fold in dark cloth for a hand.
_DOUBTFUL = 0.8


class RefinedEngine(PoseEngine):
    """The refiner knows more poses, and the landmarker more gloves. So each reads the hands that the other can't."""

    view, takes_hints = TunedEngine.view, True
    relaxed_every_s, rest_s, refused_s = 0.5, 0.15, 0.5
    close_up_angles_rad = (0.0,)

    def __init__(self, tuned: TunedEngine, refiner: Network) -> None:
        self._tuned, self._refiner = tuned, refiner

    def detect(self, image: np.ndarray) -> list[Region]:
        return self._tuned.detect(image)

    def settle(self, image: np.ndarray, region: Region) -> PoseDetection:
        if region.is_rough:
            # Most wrists that are tried have no hand in view. A glove that this passes over is left to the detector.
            hand = self._centred(image, region)
            is_doubtful = WORTH_REFINING <= hand.presence < FOUND
            return self._seconded(image, self._rescued(image, region, hand) if is_doubtful else hand)
        if (rough := self._tuned.settle(image, region)).presence >= FOUND:
            return self._better(self._centred(image, self.around(rough.landmarks)), rough)
        if region.score >= _SURE_SCORE:
            hand = self._centred(image, replace(region, side=_WIDER * region.side))
            if hand.presence >= _SURE:
                return hand
        return replace(rough, features=None)

    def refine(self, image: np.ndarray, region: Region) -> PoseDetection:
        return self.refine_all(image, [region])[0]

    def refine_all(self, image: np.ndarray, regions: Sequence[Region]) -> list[PoseDetection]:
        pairs = zip(regions, self._centred_all(image, regions), strict=True)
        return [hand if hand.presence >= FOUND else self._rescued(image, region, hand) for region, hand in pairs]

    def around(self, landmarks: np.ndarray) -> Region:
        return crop_region(landmarks)

    def _rescued(self, image: np.ndarray, region: Region, hand: PoseDetection) -> PoseDetection:
        rough = self._tuned.refine(image, replace(region, side=region.side / _WIDER))
        if rough.presence >= WORTH_REFINING:
            hand = max(hand, self._centred(image, self.around(rough.landmarks)), key=lambda one: one.presence)
        return self._better(hand, rough)

    def _seconded(self, image: np.ndarray, hand: PoseDetection) -> PoseDetection:
        if not FOUND_AT_WRIST <= hand.presence < _DOUBTFUL:
            return hand
        is_seen = self._tuned.refine(image, self._tuned.around(hand.landmarks)).presence >= WORTH_REFINING
        return hand if is_seen else replace(hand, presence=0.0)

    def _better(self, fine: PoseDetection, rough: PoseDetection) -> PoseDetection:
        return replace(rough, features=None) if fine.presence < FOUND and rough.presence >= _SURE else fine

    def _centred(self, image: np.ndarray, region: Region) -> PoseDetection:
        return self._centred_all(image, [region])[0]

    def _centred_all(self, image: np.ndarray, regions: Sequence[Region]) -> list[PoseDetection]:
        return read_centred(partial(self._read, image), self.around, regions)

    def _read(self, image: np.ndarray, regions: Sequence[Region]) -> list[PoseDetection]:
        crops = [standardise(picked(image, one, FINE_CROP_PX, cv2.BORDER_REPLICATE)[None]) for one in regions]
        return [_hand_of(said, one) for (said,), one in zip(run_batch(self._refiner, crops), regions, strict=True)]


def _hand_of(said: np.ndarray, region: Region) -> PoseDetection:
    flat, solid, logits = np.split(said.astype(np.float64), np.cumsum(FINE_VALUES[:2]))
    landmarks, shape = region.to_image(0.5 + FINE_UNIT * flat.reshape(-1, 2)), SHAPE_UNIT_M * solid.reshape(-1, 3)
    presence, right = sigmoid(logits).tolist()
    return PoseDetection.of(landmarks, region.turned_back(shape - shape[WRIST]), presence, right)
