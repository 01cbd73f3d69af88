"""Telling signing from rest by hand landmarks, with no torso to measure heights against.

The signer may rest below the image, or a file may begin in mid-sign. Then nobody has seen where the hands rest.
"""

import numpy as np
from numba import njit

from signloop.kernels.body_frame import HAND_RADIUS, SHOULDER_WIDTH

_POINTS = 21
# `state` has a row for each of two places where a hand dwells (its x and y, then its shape), then one with the x and y
# of both hands at rest, and one for the fields below.
STATE_SHAPE = (4, 2 + 2 * _POINTS)
_HOMES, _VISIT = 2, 3
_BEGUN, _SEEN_AT, _MOVED_AT, _UP_AT, _AWAY_AT, _MISSED_AT, _ENTERED, _RESTED, _SIGNING = range(9)
_TOP_Y, _FALL, _ENTRY_Y, _PEAK_Y, _LENGTH, _STIRRED = range(9, 15)
# The columns of the result.
SHOWN, HANGING, LOWERED = range(3)

# The sine of the angle above the horizontal. Hands at rest hang or lie, and stay under it.
_POINTING_UP = 0.25
# In body lengths, hand radii and seconds.
_DWELL_RADIUS, _DWELL_SHAPE = 0.12, 0.35
_GONE_S = 0.4
_SETTLE_S, _HOME_S = 0.5, 1.0
_HOME_ACROSS, _HOME_ABOVE = 0.4, 0.4
_LOWERED_S = 0.15
_JUMP = 0.6
_BRIDGE_S = 0.6
_WAIST_BELOW_SHOULDERS = 1.1
_LEAVING_SPEED, _NEAR_ENTRY = 1.5, 0.3


def has_stirred(state: np.ndarray) -> bool:
    """Whether hands moved that had not come in from out of view, while the waist was unknown."""
    return bool(state[_VISIT, _STIRRED])


@njit(cache=True)
def _points_up(shape: np.ndarray) -> bool:
    """Whether the knuckles are above the wrist. False for a hand that is NaN."""
    across = (shape[5, 0] + shape[9, 0] + shape[13, 0] + shape[17, 0]) / 4 - shape[0, 0]
    down = (shape[5, 1] + shape[9, 1] + shape[13, 1] + shape[17, 1]) / 4 - shape[0, 1]
    return bool(-down > _POINTING_UP * np.hypot(across, down))


@njit(cache=True)
def _waist_y(shoulders: np.ndarray, length: float) -> float:
    """NaN if the shoulders are unseen, or so unlike the hands in size that they are in another unit."""
    by_shoulders = np.hypot(shoulders[0, 0] - shoulders[1, 0], shoulders[0, 1] - shoulders[1, 1]) / SHOULDER_WIDTH
    if not length / 3 < by_shoulders < 3 * length:
        return np.nan
    return float((shoulders[0, 1] + shoulders[1, 1]) / 2 + _WAIST_BELOW_SHOULDERS * by_shoulders)


@njit(cache=True)
def _dwells(palm: np.ndarray, shape: np.ndarray, length: float, place: np.ndarray) -> bool:
    change = 0.0
    for p in range(_POINTS):
        change += (shape[p, 0] - place[2 + 2 * p]) ** 2 + (shape[p, 1] - place[3 + 2 * p]) ** 2
    is_near = np.hypot(palm[0] - place[0], palm[1] - place[1]) <= _DWELL_RADIUS * length
    return bool(is_near and change <= _POINTS * _DWELL_SHAPE**2)


@njit(cache=True)
def _moved(palms: np.ndarray, shapes: np.ndarray, length: float, state: np.ndarray) -> bool:
    """Whether a hand has left both places. Slots swap, so either place will do for either hand."""
    moved = False
    for slot in range(2):
        if not np.isnan(palms[slot, 0]):
            stays = _dwells(palms[slot], shapes[slot], length, state[0])
            moved = moved or not (stays or _dwells(palms[slot], shapes[slot], length, state[1]))
    for slot in range(2 * moved):
        for d in range(2):
            state[slot, d] = palms[slot, d]
            for p in range(_POINTS):
                state[slot, 2 + 2 * p + d] = shapes[slot, p, d]
    return moved


@njit(cache=True)
def _is_leaving(visit: np.ndarray, length: float) -> bool:
    """Whether the last that was seen of the hands was their way down, or the place where they came in."""
    is_back = visit[_TOP_Y] > visit[_ENTRY_Y] - _NEAR_ENTRY * length > visit[_PEAK_Y] + _NEAR_ENTRY * length
    return bool(is_back or visit[_FALL] > _LEAVING_SPEED * length)


@njit(cache=True)
def _is_home(palms: np.ndarray, length: float, homes: np.ndarray) -> bool:
    """Whether the higher hand is back where one rested. The lower may be a false one, at the image's edge."""
    palm = palms[1] if np.isnan(palms[0, 1]) or palms[1, 1] < palms[0, 1] else palms[0]
    for x, y in ((homes[0], homes[1]), (homes[2], homes[3])):
        if abs(palm[0] - x) < _HOME_ACROSS * length and palm[1] > y - _HOME_ABOVE * length:
            return True
    return False


@njit(cache=True)
def _note_unseen(now: float, visit: np.ndarray) -> None:
    if now - visit[_SEEN_AT] > _BRIDGE_S or _is_leaving(visit, visit[_LENGTH]):
        visit[_SIGNING] = 0.0
    if now - visit[_SEEN_AT] >= _GONE_S and not visit[_SIGNING]:
        visit[_ENTERED], visit[_RESTED], visit[_TOP_Y] = 1.0, 0.0, np.nan


@njit(cache=True)
def _note_seen(now: float, top_y: float, is_lone: bool, length: float, visit: np.ndarray) -> None:
    if np.isnan(visit[_TOP_Y]):
        visit[_ENTRY_Y] = visit[_PEAK_Y] = top_y
        visit[_MOVED_AT] = visit[_UP_AT] = now
        visit[_AWAY_AT] = visit[_MISSED_AT] = -np.inf
        visit[_FALL], visit[_LENGTH] = 0.0, length
    else:
        dt = max(now - visit[_SEEN_AT], 1e-3)
        # If the top jumps down to a lone hand, the signing one was missed, and may still be up.
        if not is_lone or visit[_TOP_Y] - top_y > _JUMP * visit[_LENGTH]:
            visit[_MISSED_AT] = -np.inf
        elif top_y - visit[_TOP_Y] > _JUMP * visit[_LENGTH]:
            visit[_MISSED_AT] = now
        visit[_FALL] = (visit[_FALL] + (top_y - visit[_TOP_Y]) / dt) / 2
        visit[_LENGTH] += (length - visit[_LENGTH]) * min(dt, 1.0)
    visit[_SEEN_AT], visit[_TOP_Y], visit[_PEAK_Y] = now, top_y, min(visit[_PEAK_Y], top_y)


@njit(cache=True)
def hand_presence(
    t: np.ndarray,
    palms: np.ndarray,
    shapes: np.ndarray,
    radii: np.ndarray,
    shoulders: np.ndarray,
    longest_hold_s: float,
    state: np.ndarray,
) -> np.ndarray:
    """For each frame, whether the hands are SHOWN, HANGING and LOWERED. `state` starts as zeros.

    The hands are as `describe_hands` gives them, and `shoulders` (frames, 2, 2) are NaN where unknown.
    Hands that come into view are shown until they leave it or settle, and for a moment after they vanish in mid-sign.
    Those that are there from the first frame are shown if they are above the waist, or else if they point up.
    Hands hang if none points up, and are lowered if they hang where they were seen to rest.
    """
    found = np.zeros((len(t), 3), np.bool_)
    visit, homes = state[_VISIT], state[_HOMES]
    for i in range(len(t)):
        top_y, is_first = np.fmin(palms[i, 0, 1], palms[i, 1, 1]), not visit[_BEGUN]
        if is_first:
            visit[_BEGUN], visit[_ENTERED], visit[_SEEN_AT], visit[_TOP_Y] = 1.0, np.isnan(top_y), t[i], np.nan
            homes[:] = np.nan
        if np.isnan(top_y):
            _note_unseen(t[i], visit)
            found[i, SHOWN] = visit[_SIGNING]
            continue
        _note_seen(t[i], top_y, np.isnan(palms[i, 0, 0] + palms[i, 1, 0]), radii[i] / HAND_RADIUS, visit)
        if _moved(palms[i], shapes[i], visit[_LENGTH], state):
            visit[_MOVED_AT] = t[i]
        still_s, waist_y = t[i] - visit[_MOVED_AT], _waist_y(shoulders[i], visit[_LENGTH])
        if visit[_MOVED_AT] == t[i] and not (is_first or visit[_ENTERED]) and np.isnan(waist_y):
            visit[_STIRRED] = 1.0
        is_low, is_high = top_y > waist_y, top_y <= waist_y
        hangs = is_low or not (_points_up(shapes[i, 0]) or _points_up(shapes[i, 1]))
        if hangs and ((is_first and not is_high) or still_s >= _HOME_S):
            homes[0], homes[1], homes[2], homes[3] = palms[i, 0, 0], palms[i, 0, 1], palms[i, 1, 0], palms[i, 1, 1]
        may_sign = not is_low and (is_high or not hangs or visit[_ENTERED] > 0)
        if may_sign:
            visit[_UP_AT] = t[i]
        if still_s >= (_SETTLE_S if hangs else longest_hold_s) or t[i] - visit[_UP_AT] >= _SETTLE_S:
            visit[_RESTED] = 1.0
        found[i, SHOWN] = visit[_SIGNING] = may_sign and not visit[_RESTED]
        found[i, HANGING] = hangs
        is_missed = t[i] - visit[_MISSED_AT] < _BRIDGE_S
        if visit[_SIGNING] or is_missed or not (hangs and _is_home(palms[i], visit[_LENGTH], homes)):
            visit[_AWAY_AT] = t[i]
        found[i, LOWERED] = t[i] - visit[_AWAY_AT] >= _LOWERED_S
    return found
