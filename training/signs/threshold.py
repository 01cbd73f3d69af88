"""Choosing the confidence below which a sentence is rejected."""

from collections.abc import Sequence

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.recognisers.signs.model import SignModel
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.training.signs import faults
from signloop.training.signs.metrics import word_errors
from signloop.training.signs.takes import Take

_CLIPS = 200
_WER_BUDGET = 0.01
# New people in a new place score lower than held-out ones, so an easy data set must not set a high bar.
_HIGHEST = 0.3
# Under 1 / _WER_BUDGET words can't show that a threshold is within the budget, so the bar sinks, as far as this.
_HIGHEST_ON_FEW = 0.1


def choose_threshold(model: SignModel, takes: Sequence[Take]) -> float:
    """The highest threshold within one point of the best WER on `takes`, which `model` has not learnt."""
    takes = takes[:: len(takes) // _CLIPS + 1]
    signed = [take.entry.glosses for take in takes]
    if not any(signed):
        return _HIGHEST / 2
    recogniser, rng = SignRecogniser(model), np.random.default_rng(0)

    def as_elsewhere(clip: Clip) -> Clip:
        """Landmarks with no body to go by change most from one place to the next."""
        return clip if model.layout.palm_joint else faults.merged(faults.low_hands_hidden(clip, rng), rng)

    readings = (recogniser.read(as_elsewhere(take.clip), take.crop_features) for take in takes)
    said = [[event for event in events if event["type"] == "sentence"] for events in readings]

    def errors(threshold: float) -> int:
        kept = [
            [g for event in events if event["confidence"] >= threshold for g in event["glosses"]] for events in said
        ]
        return word_errors(signed, kept).total()

    budget = _WER_BUDGET * sum(map(len, signed))
    highest = max(_HIGHEST * min(budget, 1), _HIGHEST_ON_FEW)
    counts = {step / 100: errors(step / 100) for step in range(round(100 * highest) + 1)}
    allowed = min(counts.values()) + budget
    return max(threshold for threshold, count in counts.items() if count <= allowed)
