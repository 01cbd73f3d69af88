"""Which of a track's letters were spelled as a word. Signs and idle hands pass through the same shapes."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from signloop.edge.recognisers.spelling.letters import Letter, find_letters, usual_hold_s
from signloop.edge.recognisers.spelling.shapes import NONE, SHAPES, TWINS, shape_of
from signloop.edge.recognisers.spelling.track import Track, place_of, ramp

# A word is spelled in one place, give or take this many palm lengths.
REACH = 1.5
# A hand that keeps one shape for this long has finished, or is at rest.
LONGEST_HOLD_S = 3.0
# By the number of letters: the least time for which they are held on average. Short words are most like signs.
_LEAST_HOLD_S = {1: 0.4, 2: 0.15}
_MOST_TWO_HANDED = 0.4
# Where letters are held for less than the second, others were probably passed too quickly to be seen.
_HURRIED_S = (0.05, 0.14)
_OPEN_HAND = 0.08


@dataclass(frozen=True)
class Spelling:
    """`wholeness` is the probability that no letter is missing."""

    letters: list[Letter]
    start: float
    end: float
    wholeness: float

    @property
    def length(self) -> int:
        return _length(self.letters)


def find_spelling(track: Track, among_signs: bool) -> Spelling | None:
    """Among signs it takes three letters, and the hand may sign before and after them."""
    groups = [group for group in map(_trimmed, _by_place(find_letters(track), track)) if _length(group)]
    top = min((_height(group) for group in groups), default=0.0)
    groups = sorted((one for one in groups if _length(one) > 1 or _height(one) < top + REACH), key=_length)
    if not groups:
        return None
    letters, strays = groups[-1], max(map(_length, groups[:-1]), default=0)
    frames, length = slice(letters[0].frames.start, letters[-1].frames.stop), _length(letters)
    if length < 3 and (among_signs or strays or not _is_deliberate(letters, track)):
        return None
    if track.has_partner[frames].mean() > _MOST_TWO_HANDED:
        return None
    wholeness = ramp(usual_hold_s(letters), *_HURRIED_S) * (0.3 if strays > among_signs else 1.0)
    return Spelling(_without_waves(letters), float(track.t[frames.start]), float(track.t[frames.stop - 1]), wholeness)


def _is_deliberate(letters: list[Letter], track: Track) -> bool:
    """Many signs end in a letter's shape, most of all at the face."""
    if track.is_at_face[letters[0].frames.start : letters[-1].frames.stop].mean() > 0.5:
        return False
    held_s, length = sum(letter.held_s for letter in letters), _length(letters)
    return any(letter.is_drawn for letter in letters) or held_s >= length * _LEAST_HOLD_S[length]


def _length(letters: list[Letter]) -> int:
    return sum(letter.presence >= 0.5 and letter.shape != NONE for letter in letters)


def _height(letters: list[Letter]) -> float:
    return float(np.mean([place_of(letter.landmarks)[1] for letter in letters]))


def _by_place(letters: list[Letter], track: Track) -> list[list[Letter]]:
    groups = [letters[:1]]
    for before, after in pairwise(letters):
        path = track.places[before.frames.stop - 1 : after.frames.start + 1]
        # After a stroke the hand may go back to where that began.
        origins = track.places[[before.frames.start, before.frames.stop - 1]]
        reach = REACH + before.is_drawn * float(np.linalg.norm(origins[1] - origins[0]))
        if np.linalg.norm(path - origins[1], axis=1).max(initial=0.0) > reach:
            groups.append([])
        groups[-1].append(after)
    return groups


def _trimmed(letters: list[Letter]) -> list[Letter]:
    """Without the relaxed hand before and after."""
    shown = [number for number, letter in enumerate(letters) if letter.shape != NONE]
    return letters[shown[0] : shown[-1] + 1] if shown else []


def _without_waves(letters: list[Letter]) -> list[Letter]:
    """An open hand before or after a word of letters is seldom a 5."""
    surely_letters = [one for one in letters if SHAPES[one.shape].isalpha() and SHAPES[one.shape] not in TWINS.values()]
    return [
        replace(one, presence=one.presence * _OPEN_HAND)
        if one.shape == shape_of("5") and number in (0, len(letters) - 1) and len(surely_letters) > 2
        else one
        for number, one in enumerate(letters)
    ]
