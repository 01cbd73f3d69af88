"""Two hands followed through a stretch of landmarks, whatever slots they came in.

A frame is POINTS points (x, y) in any one unit, NaN where unseen: two hands, then the head, the mouth, both
shoulders and both wrists. The order within a pair means nothing.
"""

import numpy as np
from numba import njit

HAND = 21
HEAD, MOUTH, SHOULDERS, WRISTS, POINTS = 42, 43, 44, 46, 48
WRIST, INDEX_BASE, INDEX_TIP, MIDDLE_BASE, LITTLE_BASE = 0, 5, 8, 9, 17
# Lengths are in palms: from the wrist to the middle finger's base.
SHOULDER_PALMS = 3.3
# Pairs of landmarks, and how many of each make a palm. Whichever way a hand turns, one of them shows its full length.
_RULERS = ((0, 9, 1.0), (0, 5, 1.0), (0, 17, 1.12), (5, 17, 1.45), (5, 6, 2.1), (9, 10, 2.0), (0, 2, 1.4))
_SAME_HAND = 0.3
_SIDE_TRUST = 0.35
# A hand belongs to a wrist joint this near. A joint that hangs lower than _RAISED under the shoulders is at rest.
_AT_WRIST, _RAISED = 1.5, 5.2
# Over a shorter gap than this, the hand's own landmarks are a better guide than its wrist joint.
LOST_S = 0.25
# A hand that comes up from rest or drops back to it moves at least this many palms a second.
_TRANSIT_SPEED = 3.5


@njit(cache=True, inline="always")
def distance(points: np.ndarray, a: int, b: int) -> float:
    return np.sqrt((points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2)


@njit(cache=True)
def palm_length(frames: np.ndarray) -> float:
    """The mean over the hands that are seen, or else by the shoulders. NaN if there is neither."""
    total, count, across, bodies = 0.0, 0, 0.0, 0
    for i in range(len(frames)):
        frame = frames[i]
        for first in (0, HAND):
            if not np.isnan(frame[first, 0]):
                longest = 0.0
                for a, b, palms in _RULERS:
                    longest = max(longest, palms * distance(frame, first + a, first + b))
                total, count = total + longest, count + (longest > 0)
        if distance(frame, SHOULDERS, SHOULDERS + 1) > 0:
            across, bodies = across + distance(frame, SHOULDERS, SHOULDERS + 1), bodies + 1
    if total > 0:
        return total / count
    return across / bodies / SHOULDER_PALMS if bodies else np.nan


@njit(cache=True, inline="always")
def _moved(frames: np.ndarray, i: int, slot: int, other: np.ndarray, j: int, side: int) -> float:
    total = 0.0
    for p in (WRIST, INDEX_BASE, LITTLE_BASE, INDEX_TIP):
        a, b = slot * HAND + p, side * HAND + p
        total += np.sqrt((frames[i, a, 0] - other[j, b, 0]) ** 2 + (frames[i, a, 1] - other[j, b, 1]) ** 2)
    return total / 4


@njit(cache=True, inline="always")
def _arm_x(frame: np.ndarray, slot: int) -> float:
    """A point up the forearm, which stays on its own side when the hands touch or cross."""
    return 2.5 * frame[slot * HAND + WRIST, 0] - 1.5 * frame[slot * HAND + MIDDLE_BASE, 0]


@njit(cache=True, inline="always")
def _copy_hand(frames: np.ndarray, i: int, slot: int, tracks: np.ndarray, side: int) -> None:
    for p in range(HAND):
        for d in range(2):
            tracks[i, side * HAND + p, d] = frames[i, slot * HAND + p, d]


@njit(cache=True)
def follow_hands(frames: np.ndarray, palm: float) -> np.ndarray:
    """`frames` with each hand kept in one slot. A hand that fills both slots is kept once."""
    count = len(frames)
    tracks = frames.copy()
    tracks[:, : 2 * HAND] = np.nan
    seen = np.empty((count, 2), np.bool_)
    anchor, widest = 0, -1.0
    for i in range(count):
        seen[i, 0], seen[i, 1] = not np.isnan(frames[i, 0, 0]), not np.isnan(frames[i, HAND, 0])
        if seen[i, 0] and seen[i, 1]:
            apart = abs(_arm_x(frames[i], 0) - _arm_x(frames[i], 1))
            if _moved(frames, i, 0, frames, i, 1) < _SAME_HAND * palm:
                seen[i, 1] = False
            elif apart > widest:
                anchor, widest = i, apart
    # The sides are plainest where the arms are furthest apart, so the tracks grow both ways from there.
    for step in (1, -1):
        last = np.full(2, anchor)
        for i in range(anchor, count if step > 0 else -1, step):
            if seen[i, 0] and seen[i, 1]:
                lean = _arm_x(frames[i], 1) - _arm_x(frames[i], 0)
                if i != anchor:
                    keep = _moved(frames, i, 0, tracks, last[0], 0) + _moved(frames, i, 1, tracks, last[1], 1)
                    swap = _moved(frames, i, 1, tracks, last[0], 0) + _moved(frames, i, 0, tracks, last[1], 1)
                    lean = _SIDE_TRUST * lean + swap - keep
                _copy_hand(frames, i, 0, tracks, 0 if lean >= 0 else 1)
                _copy_hand(frames, i, 1, tracks, 1 if lean >= 0 else 0)
                last[:] = i
            elif seen[i, 0] or seen[i, 1]:
                slot, side = 0 if seen[i, 0] else 1, 0
                if widest >= 0:
                    to_first = _moved(frames, i, slot, tracks, last[0], 0)
                    side = 0 if to_first <= _moved(frames, i, slot, tracks, last[1], 1) else 1
                _copy_hand(frames, i, slot, tracks, side)
                last[side] = i
    return tracks


@njit(cache=True)
def with_stand_ins(t: np.ndarray, frames: np.ndarray, palm: float, lost_s: float) -> np.ndarray:
    """`frames`, in which a raised wrist joint stands in for a hand that is lost for at least `lost_s`.

    All points of such a hand are at the joint, so it has a place and no shape.
    """
    filled = frames.copy()
    for wrist in (WRISTS, WRISTS + 1):
        since = 0
        for i in range(len(frames) + 1):
            if i < len(frames) and frames[i, wrist, 1] - frames[i, SHOULDERS, 1] < _RAISED * palm:
                near = _AT_WRIST * palm
                if not (distance(frames[i], wrist, WRIST) < near or distance(frames[i], wrist, HAND + WRIST) < near):
                    continue
            for j in range(since, i if since < i and t[i - 1] - t[since] >= lost_s else since):
                first = 0 if np.isnan(filled[j, 0, 0]) else HAND
                for p in range(HAND if np.isnan(filled[j, first, 0]) else 0):
                    filled[j, first + p, 0], filled[j, first + p, 1] = frames[j, wrist, 0], frames[j, wrist, 1]
            since = i + 1
    return filled


@njit(cache=True)
def hand_heights(frames: np.ndarray) -> np.ndarray:
    """The y of each slot's hand (frames, 2)."""
    heights = np.empty((len(frames), 2))
    for i in range(len(frames)):
        for side in range(2):
            heights[i, side] = (frames[i, side * HAND + WRIST, 1] + frames[i, side * HAND + MIDDLE_BASE, 1]) / 2
    return heights


@njit(cache=True)
def _inner_edge(t: np.ndarray, y: np.ndarray, rest_y: float) -> tuple[int, int]:
    """From the first frame on: where the hand leaves `rest_y`, and where it has stopped rising fast."""
    outer = 0
    while outer < len(y) - 1 and y[outer] > rest_y:
        outer += 1
    inner = outer
    while inner < len(y) - 2 and y[inner] - y[inner + 2] > _TRANSIT_SPEED * abs(t[inner + 2] - t[inner]):
        inner += 1
    return outer, inner


@njit(cache=True)
def sign_span(t: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """In a recording of one sign, the frames where the hands leave rest, arrive, set off again and are back.

    The last two are one past the frame. All are 0 if no hand is seen.
    """
    palm = palm_length(frames)
    heights = hand_heights(with_stand_ins(t, frames, palm, LOST_S)) / palm
    higher = np.fmin(heights[:, 0], heights[:, 1])
    seen = np.flatnonzero(~np.isnan(higher))
    if len(seen) == 0:
        return np.zeros(4, np.int64)
    y, when = higher[seen], t[seen]
    # A recording that is cut to the sign has no rest, and then one of its ends is high.
    lift = min(y[0], y[-1]) - y.min()
    margin = min(0.25 * lift, 1.0) if lift > 1.2 else -np.inf
    up, arrived = _inner_edge(when, y, y[0] - margin)
    down, leaving = _inner_edge(when[::-1].copy(), y[::-1].copy(), y[-1] - margin)
    last = len(y) - 1
    # A sign may itself be one quick rise or fall, so at least a third of it is kept.
    if 3 * (last - leaving - arrived) < last - down - up:
        arrived, leaving = (up + arrived) // 2, (down + leaving) // 2
    return np.array([seen[up], seen[arrived], seen[last - leaving] + 1, seen[last - down] + 1])
