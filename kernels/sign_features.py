"""What the sign encoder sees of one run of frames.

Lengths are in palms and times in seconds, and places are taken from the run itself or from the body. So nothing
depends on the zoom, the place in the image, the frame rate or the order of the slots.
"""

import numpy as np
from numba import njit

from signloop.kernels.sign_tracks import (
    HAND,
    HEAD,
    INDEX_BASE,
    INDEX_TIP,
    LITTLE_BASE,
    LOST_S,
    MIDDLE_BASE,
    MOUTH,
    POINTS,
    SHOULDER_PALMS,
    SHOULDERS,
    WRIST,
    WRISTS,
    distance,
    follow_hands,
    hand_heights,
    palm_length,
    with_stand_ins,
)

SLOTS = 16
# A hand's features in one slot: VECTORS pairs of x and y, then the values that a mirror leaves alone.
VECTORS, FEATURES = 49, 128
_SHAPE_DISTANCES = (
    (0, 4), (0, 8), (0, 12), (0, 16), (0, 20), (4, 8), (4, 12), (4, 16), (4, 20), (8, 12), (12, 16), (16, 20),
    (4, 17), (4, 6), (5, 8), (9, 12), (13, 16), (17, 20),
)  # fmt: skip
_VALUES = 2 * VECTORS + len(_SHAPE_DISTANCES)
_BETWEEN_HANDS = [88, 89, 90, 91, _VALUES + 5, _VALUES + 6]
_TIPS = (4, 8, 12, 20, 9)
# One wild value would stretch the INT8 range of all the others.
_LIMIT = 3.0
# A hand that is lost for longer than this counts as unseen.
_BRIDGED_S = 0.2
# The other hand is idle if it stays this many palms below the middle of the leading hand's path, and hardly moves.
_IDLE_BELOW, _IDLE_SPREAD = 2.0, 0.6


@njit(cache=True)
def _sample(t: np.ndarray, tracks: np.ndarray, first: int, points: int, at: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Interpolate `points` points from `first` on to the times `at`, across gaps. Returns how far each was seen."""
    known = np.flatnonzero(~np.isnan(tracks[:, first, 0]))
    seen = np.zeros(len(at))
    k = 0
    for s in range(len(at) if len(known) else 0):
        while k < len(known) - 1 and t[known[k + 1]] <= at[s]:
            k += 1
        a, b = known[k], known[min(k + 1, len(known) - 1)]
        share = min(max((at[s] - t[a]) / max(t[b] - t[a], 1e-6), 0.0), 1.0)
        seen[s] = min(max(1.5 - min(abs(at[s] - t[a]), abs(t[b] - at[s])) / (_BRIDGED_S / 2), 0.0), 1.0)
        if t[a] <= at[s] <= t[b]:
            seen[s] = max(seen[s], 0.5)
        for p in range(first, first + points):
            for d in range(2):
                out[s, p, d] = tracks[a, p, d] + share * (tracks[b, p, d] - tracks[a, p, d])
    return seen


@njit(cache=True)
def resample_run(t: np.ndarray, frames: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, float, float]:
    """A run at `count` even times from its first hand to its last: points, how far each hand is seen, palm, seconds.

    The palm is NaN if there is nothing to read.
    """
    points, seen = np.full((count, POINTS, 2), np.nan, np.float32), np.zeros((2, count))
    palm = palm_length(frames)
    frames = with_stand_ins(t, frames, palm, LOST_S)
    heights = hand_heights(frames)
    shown = np.flatnonzero(~np.isnan(np.fmin(heights[:, 0], heights[:, 1])))
    if len(shown) == 0 or not palm > 0:
        return points, seen, np.nan, 0.0
    tracks = follow_hands(frames, palm)
    at = np.linspace(t[shown[0]], t[shown[-1]], count)
    for side in range(2):
        seen[side] = _sample(t, tracks, side * HAND, HAND, at, points)
    for p in range(HEAD, WRISTS):
        _sample(t, tracks, p, 1, at, points)
    return points, seen, palm, at[-1] - at[0]


@njit(cache=True)
def _roles(centres: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each hand's mean place, whether it takes part, and how much more the first one does than the second, -1 to 1."""
    means, spread, work = np.zeros((2, 2)), np.zeros(2), np.zeros(2)
    shares = np.array([seen[0].mean(), seen[1].mean()])
    for side in range(2):
        for s in range(seen.shape[1]):
            if seen[side, s] > 0:
                for d in range(2):
                    means[side, d] += seen[side, s] * centres[s, side, d] / (shares[side] * seen.shape[1])
        for s in range(seen.shape[1]):
            if seen[side, s] > 0:
                away = np.hypot(centres[s, side, 0] - means[side, 0], centres[s, side, 1] - means[side, 1])
                spread[side] += seen[side, s] * away / (shares[side] * seen.shape[1])
    takes_part = shares > 0
    for side in range(2):
        below = means[side, 1] - means[1 - side, 1] if shares[1 - side] > 0.3 else 0.0
        if (below > _IDLE_BELOW and spread[side] < _IDLE_SPREAD) or shares[side] < 0.2 * shares[1 - side]:
            takes_part[side] = False
        work[side] = takes_part[side] * shares[side] * (0.5 + spread[side]) * np.exp(-0.3 * min(max(below, 0.0), 9.0))
    return means, takes_part, (work[0] - work[1]) / max(work[0] + work[1], 1e-9)


@njit(cache=True, inline="always")
def _put(row: np.ndarray, vector: int, x: float, y: float, gain: float, softness: float) -> None:
    """Long vectors are shortened, since a small movement says as much as a large one."""
    gain /= 1 + softness * np.sqrt(x * x + y * y)
    row[2 * vector], row[2 * vector + 1] = x * gain, y * gain


@njit(cache=True)
def _shape(hand: np.ndarray, centre: np.ndarray, row: np.ndarray) -> None:
    for p in range(HAND):
        _put(row, p, hand[p, 0] - centre[0], hand[p, 1] - centre[1], 1.5, 0.0)
    for p in range(1, HAND):
        parent = WRIST if p % 4 == 1 else p - 1
        _put(row, HAND + p - 1, hand[p, 0] - hand[parent, 0], hand[p, 1] - hand[parent, 1], 8.0, 6.0)
    for k, (a, b) in enumerate(_SHAPE_DISTANCES):
        row[2 * VECTORS + k] = 3.5 * (np.sqrt(distance(hand, a, b)) - (1.1 if a == WRIST else 0.7))


@njit(cache=True)
def run_features(t: np.ndarray, frames: np.ndarray, first: int, stop: int, out: np.ndarray) -> float:
    """Fill `out` (2 forms, 2 hands, SLOTS, FEATURES) for the frames from `first` to `stop`.

    The forms are the run and its mirror image, each with the leading hand first. The frames before `first` only tell
    how low the hands have been. Returns the evidence that the signer's right hand leads, from -1 to 1, or NaN if
    the run shows no hand.
    """
    out[:] = 0
    points, seen, palm, seconds = resample_run(t[first:stop], frames[first:stop], 2 * SLOTS + 1)
    if np.isnan(palm):
        return np.nan
    points /= np.float32(palm)
    floor = np.nanmax(np.append(hand_heights(frames[:stop]) / palm, points[:, :HEAD:HAND, 1].astype(np.float64) - 0.5))
    centres = np.empty((len(points), 2, 2), np.float32)
    for s in range(len(points)):
        for side in range(2):
            for d in range(2):
                hand = points[s, side * HAND :, d]
                centres[s, side, d] = (hand[WRIST] + hand[INDEX_BASE] + hand[MIDDLE_BASE] + hand[LITTLE_BASE]) / 4
    means, takes_part, lead = _roles(centres, seen)
    rate = SLOTS / max(seconds, 0.2)
    features = np.zeros((2, SLOTS, FEATURES), np.float32)
    for side in range(2):
        for slot in range(SLOTS):
            s, row, own = 2 * slot + 1, features[side, slot], side * HAND
            if not takes_part[side] or seen[side, s] == 0:
                continue
            frame, (x, y) = points[s], centres[s, side]
            values = row[_VALUES:]
            if distance(frame, own + WRIST, own + MIDDLE_BASE) > 0:
                _shape(frame[own : own + HAND], centres[s, side], row)
            moved = (centres[s + 1, side] - centres[s - 1, side]) * rate
            tip_moved = (points[s + 1, own + INDEX_TIP] - points[s - 1, own + INDEX_TIP]) * rate - moved
            _put(row, 41, x - means[side, 0], y - means[side, 1], 3.0, 0.8)
            _put(row, 42, moved[0], moved[1], 1.0, 0.33)
            _put(row, 43, tip_moved[0], tip_moved[1], 1.0, 0.33)
            values[0], values[1] = 2 * seen[side, s], np.log1p(np.hypot(moved[0], moved[1])) - 1
            values[2], values[3] = np.log(max(seconds, 0.1)), 3 * (slot + 0.5) / SLOTS - 1.5
            values[4] = (floor - y) / 2 - 1
            tip_x, tip_y = frame[own + INDEX_TIP]
            if takes_part[1 - side] and seen[1 - side, s] > 0:
                other_x, other_y = centres[s, 1 - side]
                _put(row, 44, x - other_x, y - other_y, 2.0, 0.5)
                _put(row, 45, tip_x - other_x, tip_y - other_y, 2.0, 0.5)
                nearest = np.inf
                for a in _TIPS:
                    for b in _TIPS:
                        nearest = min(nearest, distance(frame, own + a, HAND - own + b))
                values[5], values[6] = 1.0, 3 * np.exp(-nearest)
            across = distance(frame, SHOULDERS, SHOULDERS + 1)
            # The shoulders are a steadier ruler for places on the body than a hand, which comes nearer and goes away.
            ruler = SHOULDER_PALMS / across if across > 1 else 1.0
            if across > 1:
                middle = (frame[SHOULDERS] + frame[SHOULDERS + 1]) / 2
                _put(row, 46, (x - middle[0]) * ruler, (y - middle[1]) * ruler, 1.0, 0.15)
                values[7] = 1.0
            if not np.isnan(frame[HEAD, 0]):
                _put(row, 47, (x - frame[HEAD, 0]) * ruler, (y - frame[HEAD, 1]) * ruler, 1.5, 0.4)
                _put(row, 48, (tip_x - frame[HEAD, 0]) * ruler, (tip_y - frame[HEAD, 1]) * ruler, 2.0, 0.6)
                values[8] = 1.0
            if not np.isnan(frame[MOUTH, 0]):
                values[9], values[10] = 1.0, 3 * np.exp(-distance(frame, own + INDEX_TIP, MOUTH) * ruler)
    # The first track is on the image's left, so it is the signer's right hand.
    for form in range(2):
        # Where both hands work alike, the one on the form's right leads.
        leader = 0 if lead > (-0.3, 0.3)[form] else 1
        for role in range(2):
            # The other hand is mirrored, so that both look alike in a symmetric sign.
            flip = -1.0 if form != role else 1.0
            source = features[leader if role == 0 else 1 - leader]
            for slot in range(SLOTS):
                for f in range(FEATURES):
                    value = source[slot, f] * (flip if f < 2 * VECTORS and f % 2 == 0 else 1.0)
                    out[form, role, slot, f] = 0.0 if np.isnan(value) else min(max(value, -_LIMIT), _LIMIT)
    return lead if seen[0].any() and seen[1].any() else 0.0


def drop_other_hand(features: np.ndarray) -> None:
    """Make `features` (..., 2 hands, SLOTS, FEATURES) those of the leading hand alone, in place."""
    features[..., 1, :, :] = 0
    features[..., _BETWEEN_HANDS] = 0
