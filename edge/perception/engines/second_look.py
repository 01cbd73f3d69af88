"""A masks pack's second look: doubtful hands are cut from the image at the sizes that its networks read best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from signloop.edge.core.probabilities import sigmoid, softmax
from signloop.edge.perception.engines.mask_rcnn import Instance, MaskDetector, distinct
from signloop.edge.perception.images import cut
from signloop.edge.perception.regions import square
from signloop.kernels.boxes import overlaps

# The presence from which a hand is worth a second look, and the class score from which it needs none.
_WORTH, _SURE = 0.2, 0.95
# A hand that was smaller than this in the view is always doubtful, and takes its outline from the second look.
_SMALL_PX = 48
# What a second look that finds nothing counts as, and what a doubtful hand loses for want of a free tile, as logits.
_NOTHING, _UNCHECKED = -4.6, -1.2
_SAME_HAND, _LEAST = 0.3, 0.01


@dataclass(frozen=True)
class _Tile:
    """Its left, top, right and bottom, and its hand's longer side, as shares of the view and of the view's height."""

    place: tuple[float, float, float, float]
    hand: float
    step: int

    def fill(self, view: np.ndarray, image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draw the hand in `box`. Gives the scale and the shift that take points of the view back to the image."""
        left, top, right, bottom = np.multiply(self.place, view.shape[1::-1] * 2).astype(int)
        (middle, side), sides = square(box, 1), np.array([right - left, bottom - top])
        px, size = side / (self.hand * len(view)), int(sides.max())
        x, y = (size - sides) // 2
        view[top:bottom, left:right] = cut(image, middle, px * size, size)[y : size - y, x : size - x][:, :: self.step]
        scale = px * np.array([self.step, 1])
        return scale, middle - scale * ((left, top) + sides / 2)


# A `step` of -1 gives the mirror image, whose errors differ more from the first look's.
_TILES = (_Tile((0, 0, 0.5, 1), 0.48, -1), _Tile((0.5, 0, 1, 0.5), 0.35, -1), _Tile((0.5, 0.5, 1, 1), 0.35, 1))


class SecondLookDetector(MaskDetector):
    """One more run of the networks serves up to three hands. It suits only a pack that learnt hands of every size."""

    def _found(self, image: np.ndarray, least_presence: float) -> list[Instance]:
        hands = sorted(super()._found(image, min(least_presence, _WORTH)), key=lambda one: -one.presence)
        small_px = _SMALL_PX * np.divide(image.shape[:2], self._view).max()
        is_small = [square(one.box, 1)[1] < small_px for one in hands]
        worth = (number for number, one in enumerate(hands) if one.presence >= _WORTH)
        if doubtful := [number for number in worth if hands[number].class_score < _SURE or is_small[number]]:
            numbers = [number for number, _ in zip(cycle(doubtful), _TILES)]
            seen = self._look(image, [hands[number] for number in numbers])
            for number in doubtful:
                looks = [one for own, one in zip(numbers, seen, strict=True) if own == number]
                hands[number] = _joined(hands[number], looks, is_small[number])
        return distinct([one for one in hands if one.presence >= least_presence], image)

    def _look(self, image: np.ndarray, hands: Sequence[Instance]) -> list[Instance | None]:
        """What is found where each tile has its hand, in the image's pixels."""
        view = np.empty((*self._view, 3), np.uint8)
        places = [tile.fill(view, image, hand.box) for tile, hand in zip(_TILES, hands, strict=True)]
        found, seen = sorted(super()._found(view, _LEAST), key=lambda one: -one.presence), list[Instance | None]()
        for tile, hand, (scale, shift) in zip(_TILES, hands, places, strict=True):
            boxes = [np.sort(one.box.reshape(2, 2) * scale + shift, axis=0).ravel() for one in found]
            fitting = (
                replace(one, box=box, scores=np.ascontiguousarray(one.scores[:, :: tile.step]))
                for one, box in zip(found, boxes, strict=True)
                if overlaps(hand.box, box[None])[0] >= _SAME_HAND
            )
            seen.append(next(fitting, None))
        return seen


def _joined(first: Instance, looks: Sequence[Instance | None], is_small: bool) -> Instance:
    """The mean of all looks, in logits."""
    logits = [_NOTHING if one is None else _logit(one.presence) for one in (first, *looks)]
    found = [one for one in looks if one is not None]
    close = found if is_small and found else [first, *found]
    named = np.mean([np.log(one.probabilities + 1e-9) for one in close], axis=0)
    presence = sigmoid(float(np.mean(logits)) + _UNCHECKED * (not looks))
    return replace(close[0], presence=float(presence), probabilities=softmax(named))


def _logit(probability: float) -> float:
    return float(np.log((probability + 1e-9) / (1 - probability + 1e-9)))
