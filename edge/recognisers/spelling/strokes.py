"""J and Z, which are drawn with a fingertip. Either may be drawn as its mirror image, as a left hand does."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from signloop.edge.recognisers.spelling.shapes import shape_of
from signloop.edge.recognisers.spelling.track import Track

# A path is cut into steps of this many palm lengths, and its direction is taken over a few of them.
_STEP, _STEPS_A_CHORD = 0.08, 3
# A chord that takes longer has a hold in it. The fingertip may stop at a corner for the second.
_LONGEST_CHORD_S, _CORNER_S = 0.35, 0.6
# The hand is blurred as it draws, so it may seem to have another shape for this long. Those frames are left out.
_BLURRED_S = 0.3
_LEAST_DROP = {"J": 0.4, "Z": 0.3}
# The shapes that the network sees in the hand that draws each letter.
FAMILIES = {"J": [shape_of(symbol) for symbol in "IJ"], "Z": [shape_of(symbol) for symbol in "1ZDXGP"]}


class _Chord(NamedTuple):
    """A short piece of a path: its frames, and its unit direction."""

    first: int
    last: int
    right: float
    down: float


_Leg = Callable[[_Chord], bool]
# Each letter's fingertip, and the legs of its path when it is drawn towards the image's right.
_PATHS: dict[str, tuple[int, tuple[_Leg, ...]]] = {
    "J": (20, (lambda c: c.down > 0.7, lambda c: c.right > 0.6 and c.down < 0.3)),
    "Z": (8, (lambda c: c.right > 0.75, lambda c: c.right < -0.3 and c.down > 0.15, lambda c: c.right > 0.75)),
}


@dataclass(frozen=True)
class Stroke:
    symbol: str
    frames: slice


def find_strokes(track: Track) -> list[Stroke]:
    strokes: list[Stroke] = []
    for symbol, (tip, _) in _PATHS.items():
        frames = np.flatnonzero(track.probabilities[:, FAMILIES[symbol]].sum(axis=1) > 0.4)
        for run in np.split(frames, np.flatnonzero(np.diff(track.t[frames]) > _BLURRED_S) + 1):
            strokes += _drawn(symbol, _chords(track.landmarks[run, tip], run, track.t), track)
    return strokes


def _chords(path: np.ndarray, frames: np.ndarray, t: np.ndarray) -> list[_Chord]:
    marks: list[tuple[int, list[float]]] = []
    for frame, point in zip(frames.tolist(), path.tolist(), strict=True):
        if not marks or math.dist(point, marks[-1][1]) >= _STEP:
            marks.append((frame, point))
    chords = []
    for number, ((first, start), (second, _)) in enumerate(pairwise(marks)):
        # The fingertip may have stood at a mark for long, and left it only just before the next.
        left_at = max(first, second - 2)
        for last, end in marks[number + 1 : number + 2 * _STEPS_A_CHORD]:
            if t[last] - t[left_at] > _LONGEST_CHORD_S:
                break
            if (length := math.dist(start, end)) >= _STEP * _STEPS_A_CHORD:
                chords.append(_Chord(left_at, last, (end[0] - start[0]) / length, (end[1] - start[1]) / length))
                break
    return chords


def _drawn(symbol: str, chords: list[_Chord], track: Track) -> Iterator[Stroke]:
    tip, free_from = _PATHS[symbol][0], 0
    found = [legs for side in (1, -1) for legs in _matches(_PATHS[symbol][1], chords, side, track.t)]
    for legs in sorted(found, key=lambda legs: legs[-1].first):
        heights = track.landmarks[legs[0].first : legs[-1].last + 1, tip, 1]
        # A J curls up again, while a Z ends at its lowest.
        drop = (heights.max() if symbol == "J" else heights[-1]) - heights[0]
        if legs[0].first >= free_from and drop >= _LEAST_DROP[symbol]:
            free_from = legs[-1].last
            yield Stroke(symbol, slice(legs[0].first, legs[-1].last + 1))


def _matches(wanted: tuple[_Leg, ...], chords: list[_Chord], side: int, t: np.ndarray) -> Iterator[list[_Chord]]:
    """Each time that the path takes the wanted legs one after another, with only corners between them."""
    legs: list[tuple[tuple[bool, ...], _Chord]] = []
    for chord in chords:
        fits = tuple(is_leg(chord._replace(right=side * chord.right)) for is_leg in wanted)
        if legs and legs[-1][0] == fits and chord.first <= legs[-1][1].last:
            legs[-1] = fits, legs[-1][1]._replace(last=chord.last)
        elif any(fits):
            legs.append((fits, chord))
    for first in range(len(legs) - len(wanted) + 1):
        taken = legs[first : first + len(wanted)]
        is_prompt = all(t[after.first] - t[before.last] < _CORNER_S for (_, before), (_, after) in pairwise(taken))
        if is_prompt and all(fits[number] for number, (fits, _) in enumerate(taken)):
            yield [leg for _, leg in taken]
