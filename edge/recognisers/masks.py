"""Telling of each hand's outline and gesture."""

import numpy as np

from signloop.edge.core.clip import Modalities
from signloop.edge.core.observation import Observation, output_of
from signloop.edge.core.recogniser import SHOWN, Recogniser, Result
from signloop.edge.core.slowness import Slowness
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.engines.mask_rcnn import Instance
from signloop.edge.perception.engines.masks import MaskEngine
from signloop.edge.recognisers.gestures import box_within
from signloop.edge.recognisers.setup import Setup

# An older search asks for no command. It is under the usual hold time, so one search alone can't pass the gate.
FRESH_S = 0.25
_SLOW = f"gesture commands need masks read within {FRESH_S / 2:g} s. For commands, use a smaller backbone"


class MaskRecogniser(Recogniser):
    needs = Modalities(colour=True)

    def __init__(self, engine: MaskEngine, labels: tuple[str, ...]) -> None:
        self._engine, self._labels, self._slowness = engine, labels, Slowness(_SLOW, ticks=30)

    def update(self, observation: Observation) -> list[Result]:
        frame, output = observation.frame, output_of(self._engine, observation)
        assert frame.colour is not None
        hands, confidences = [], {}
        for number, seen in sorted(self._engine.detections(observation).items(), key=lambda pair: pair[1].rank):
            hand = seen.template.instance
            hands.append(self._described(number, hand, frame.colour))
            if seen.is_unchanged and frame.t - output.searched_at <= FRESH_S:
                confidences[number] = dict(
                    zip(self._labels, (hand.presence * hand.probabilities).tolist(), strict=True)
                )
        results = self._slowness.note(output.delay_s > FRESH_S / 2)
        return [*results, {"type": "hands", "hands": hands}, {"type": SHOWN, "confidences": confidences}]

    def _described(self, number: int, hand: Instance, image: np.ndarray) -> Result:
        return {
            "id": number,
            "box": box_within(hand.box, image),
            "confidence": round(hand.mask_score, 3),
            "label": self._labels[hand.label],
            "quality": None if hand.quality is None else round(hand.quality, 3),
            "polygons": hand.polygons(*image.shape[:2]),
        }


def load(pack: Pack, setup: Setup) -> Recogniser:
    return MaskRecogniser(setup.engines.masks(pack), pack.labels)
