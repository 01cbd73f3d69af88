"""Fingerspelled words as clips of landmarks, composed from one still hand for each symbol."""

from collections.abc import Mapping

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.perception.regions import turning
from signloop.edge.recognisers.spelling.shapes import TWINS
from signloop.edge.recognisers.spelling.track import palm_length, place_of
from signloop.simulation.hands.alphabet import HANDSHAPES, spelling_pose
from signloop.simulation.hands.rig import built_rig

# In image heights: the palm's length, and where it spells.
_PALM, _PLACE = 0.1, np.array([0.45, 0.45])
# In palm lengths from there: where the hand comes from and goes to, and where it is out of view.
_LOWERED, _OUT_OF_VIEW = np.array([0.5, 5.5]), 4.5
_MOVING_SHARE, _RAISING_S, _RESTING_S = 0.4, 0.4, 0.6
# The hand that draws each letter, and then its places and turns in radians.
_STROKES = {
    "J": ("I", [((0, 0.6), 0.0), ((0.15, 0.8), 0.5), ((0.45, 0.6), 1.1)]),
    "Z": ("1", [((0.9, 0), 0.0), ((0, 0.8), 0.0), ((0.9, 0.8), 0.0)]),
}
_LEG_S, _JITTER = 0.22, 0.012


def rigged_alphabet(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The (21, 2) landmarks of each symbol, by a careful right hand."""
    rest = built_rig().landmarks
    hands = {name: spelling_pose(shape, rest, rng, 3).transforms(rest)[1][:, :2] for name, shape in HANDSHAPES.items()}
    return hands | {digit: hands[letter] for digit, letter in TWINS.items()}


def spelled_clip(
    word: str, alphabet: Mapping[str, np.ndarray], rng: np.random.Generator, letters_per_s: float = 2.0, fps: float = 30
) -> Clip:
    """A right hand comes into view from below, spells `word` and leaves. A double letter slides or bounces."""
    keys: list[tuple[float, np.ndarray]] = []
    place, period_s = np.zeros(2), 1 / letters_per_s
    for number, symbol in enumerate(word):
        shape, legs = _STROKES.get(symbol, (symbol, []))
        hand = (alphabet[shape] - place_of(alphabet[shape])) / palm_length(alphabet[shape])
        moving_s, held_s = period_s * np.array([_MOVING_SHARE, 1 - _MOVING_SHARE]) * rng.uniform(0.75, 1.25, 2)
        if not number:
            keys, moving_s = [(0.0, hand + _LOWERED), (_RESTING_S, hand + _LOWERED)], _RAISING_S
        elif symbol != word[number - 1] or legs:
            place = 0.8 * place + rng.normal(0, 0.08, 2)
        elif rng.random() < 0.5:
            place = place - (rng.uniform(0.5, 0.9), 0)
        else:
            moving_s = max(moving_s, 0.25) / 2
            keys.append((moving_s, hand + place + (0, rng.uniform(0.35, 0.6))))
        keys += [(moving_s, hand + place), (held_s / 2 if legs else held_s, hand + place + rng.normal(0, 0.02, 2))]
        size = rng.uniform(0.8, 1.3)
        keys += [(_LEG_S * size, hand @ turning(turn).T + place + size * np.array(to)) for to, turn in legs]
    lowered = keys[-1][1] + _LOWERED
    return _filmed([*keys, (_RAISING_S, lowered), (_RESTING_S, lowered)], rng, fps)


def _filmed(keys: list[tuple[float, np.ndarray]], rng: np.random.Generator, fps: float) -> Clip:
    """Each key is the seconds that it takes to get to a hand."""
    ends, hands = np.cumsum([seconds for seconds, _ in keys]), np.array([hand for _, hand in keys])
    t = np.arange(0, ends[-1], 1 / fps)
    share, key = np.modf(np.interp(t, ends, np.arange(len(keys))))
    eased, key = (share**2 * (3 - 2 * share))[:, None, None], key.astype(np.int64)
    points = hands[key] + eased * (hands[key + 1] - hands[key]) + rng.normal(0, _JITTER, (len(t), 21, 2))
    points[place_of(points)[:, 1] > _OUT_OF_VIEW] = np.nan
    return Clip(t, hands=np.stack([np.full_like(points, np.nan), _PLACE + _PALM * points], axis=1).astype(np.float32))
