"""Joints in the signer's own frame: body lengths from spine-mid, upright, facing the camera."""

import numpy as np
from numba import njit

HEAD, NECK, SPINE_MID, SHOULDER_LEFT, SHOULDER_RIGHT = range(5)
PALM_LEFT, PALM_RIGHT = 9, 10

# What the origin and the body length are taken from, best first.
BY_TORSO, BY_SHOULDERS, BY_HEAD, BY_HANDS = range(4)

# An adult's proportions, in body lengths.
REST_BELOW_SPINE = 0.8
_HEAD_ABOVE_SPINE = 1.5
_SHOULDERS_ABOVE_SPINE = 0.7
SHOULDER_WIDTH = 0.95
_RESTING_PALMS_APART = 1.2
HAND_RADIUS = 1 / 6.5
# In body lengths a second.
_FASTEST_DROP = 5.0

# After this long with nobody in view, the next person is measured afresh.
FORGET_S = 1.0

# `state` has a row per running estimate: three values and the weight of its readings so far.
# The row KNOWN is never forgotten: a body length that was measured before, or 0.
STATE_SHAPE = (7, 4)
_ORIGIN, _LENGTH, _DOWN, _ACROSS, _FLOOR, _CLOCK, KNOWN = range(7)


def body_length(state: np.ndarray) -> float:
    """In the joints' unit, and 0 until the signer is measured."""
    return max(float(state[_LENGTH, 0]), 0.0)


@njit(cache=True)
def _blend(estimate: np.ndarray, reading: np.ndarray, dt: float, memory_s: float) -> None:
    """A plain mean at first, then one that forgets, so the first reading has no special weight."""
    if np.isnan(reading[0]):
        return
    estimate[3] = min(estimate[3] + dt, max(memory_s, dt))
    for d in range(len(reading)):
        estimate[d] += (reading[d] - estimate[d]) * dt / estimate[3]


@njit(cache=True)
def _norm(vector: np.ndarray) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return np.sqrt(total)


@njit(cache=True)
def _follow_floor(floor: np.ndarray, lowest: float, both_seen: bool, dt: float, length: float, rise_s: float) -> None:
    """The height of the rest pose: drops with the lower hand, though not with one wild reading, and rises slowly."""
    if np.isnan(lowest):
        return
    if floor[3] == 0 or length <= 0:
        floor[0], floor[3] = lowest, 1.0
    elif lowest > floor[0]:
        floor[0] = min(lowest, floor[0] + _FASTEST_DROP * length * dt)
    elif both_seen:
        floor[0] += (lowest - floor[0]) * dt / rise_s


@njit(cache=True)
def _measure(joints: np.ndarray, hand_radius: float, anchor: int, dt: float, state: np.ndarray) -> float:
    """Update the estimates from one frame. Returns how far spine-mid lies below the origin."""
    left, right = joints[PALM_LEFT], joints[PALM_RIGHT]
    across = joints[SHOULDER_LEFT] - joints[SHOULDER_RIGHT]
    both_seen = not np.isnan(left[0] + right[0])
    lowest = np.fmax(left[1], right[1])
    _blend(state[_ACROSS], across, dt, 1.0)
    down = joints[SPINE_MID] - joints[NECK]
    if anchor == BY_TORSO and np.isnan(down[0]) and state[_DOWN, 3] == 0:
        anchor = BY_SHOULDERS  # A table may hide the spine of someone seated.
    if anchor == BY_TORSO:
        _blend(state[_ORIGIN], joints[SPINE_MID], dt, 0.2)
        _blend(state[_DOWN], down, dt, 2.0)
        _blend(state[_LENGTH], np.array([_norm(down)]), dt, 2.0)
        return 0.0
    if anchor == BY_SHOULDERS:
        _blend(state[_ORIGIN], joints[SHOULDER_RIGHT] + across / 2, dt, 0.2)
        _blend(state[_LENGTH], np.array([_norm(across) / SHOULDER_WIDTH]), dt, 2.0)
        return _SHOULDERS_ABOVE_SPINE
    if anchor == BY_HEAD:
        _blend(state[_ORIGIN], joints[HEAD], dt, 0.2)
        _follow_floor(state[_FLOOR], lowest - joints[HEAD, 1], both_seen, dt, state[_LENGTH, 0], 30.0)
        state[_LENGTH, 0] = state[_FLOOR, 0] / (_HEAD_ABOVE_SPINE + REST_BELOW_SPINE)
        return _HEAD_ABOVE_SPINE
    if both_seen:
        _blend(state[_ORIGIN], (left + right) / 2, dt, 4.0)
    elif state[_ORIGIN, 3] == 0:
        # A lone hand stands in, with next to no weight, until both are seen.
        _blend(state[_ORIGIN], np.fmax(left, right), 1e-6, 4.0)
    if np.isnan(hand_radius):
        _blend(state[_LENGTH], np.array([_norm(left - right) / _RESTING_PALMS_APART]), dt, 30.0)
    else:
        _blend(state[_LENGTH], np.array([hand_radius / HAND_RADIUS]), dt, 8.0)
    _follow_floor(state[_FLOOR], lowest, both_seen, dt, state[_LENGTH, 0], 6.0)
    state[_ORIGIN, 1] = state[_FLOOR, 0]
    return -REST_BELOW_SPINE


@njit(cache=True)
def _use_known_length(anchor: int, state: np.ndarray) -> None:
    """Make the known length stand for a long past of guesses."""
    state[_LENGTH, 0], state[_LENGTH, 3] = state[KNOWN, 0], np.inf
    if anchor == BY_HEAD:
        state[_FLOOR, 0], state[_FLOOR, 3] = state[KNOWN, 0] * (_HEAD_ABOVE_SPINE + REST_BELOW_SPINE), 1.0


@njit(cache=True)
def _fill_axes(state: np.ndarray, axes: np.ndarray) -> None:
    """The signer's left, down and back, as rows. The camera's own where the joints don't tell."""
    axes[:] = 0.0
    axes[0, 0] = axes[1, 1] = axes[2, 2] = 1.0
    down, across = state[_DOWN, :3], state[_ACROSS, :3]
    if _norm(down) > 0:
        for d in range(3):
            axes[1, d] = down[d] / _norm(down)
    # Shoulders that are named the wrong way round must not turn the signer's back to us.
    if across[0] > 0:
        for d in range(3):
            axes[0, d] = across[d]
    lean = axes[0, 0] * axes[1, 0] + axes[0, 1] * axes[1, 1] + axes[0, 2] * axes[1, 2]
    for d in range(3):
        axes[0, d] -= lean * axes[1, d]
    width = max(_norm(axes[0]), 1e-9)
    for d in range(3):
        axes[0, d] /= width
    for d in range(3):
        a, b = (d + 1) % 3, (d + 2) % 3
        axes[2, d] = axes[0, a] * axes[1, b] - axes[0, b] * axes[1, a]


@njit(cache=True)
def to_body_frame(
    t: np.ndarray, joints: np.ndarray, hand_radius: np.ndarray, anchor: int, state: np.ndarray
) -> np.ndarray:
    """Convert `joints` (frames, 11, 2 or 3), using only each frame's past. `state` starts as zeros.

    `hand_radius` is per frame, NaN without landmarks. The result is NaN until the signer is measured.
    """
    out = np.full(joints.shape, np.nan)
    dims = joints.shape[2]
    axes = np.empty((3, 3))
    clock = state[_CLOCK]
    for i in range(len(t)):
        seen = False
        for j in range(joints.shape[1]):
            seen = seen or not np.isnan(joints[i, j, 0])
        if not seen:
            continue
        if t[i] - clock[0] > FORGET_S:
            state[:KNOWN] = 0.0
        if state[KNOWN, 0] > 0 and not clock[3] and anchor != BY_TORSO:
            _use_known_length(anchor, state)
        dt = min(max(t[i] - clock[0], 1e-3), 0.1) if clock[3] else 1 / 30
        clock[0], clock[3] = t[i], 1.0
        spine_below = _measure(joints[i], hand_radius[i], anchor, dt, state)
        # Metres hold at any distance, so there a known length replaces the guess. In a picture it is only the start.
        if state[KNOWN, 0] > 0 and dims == 3 and state[_DOWN, 3] == 0:
            state[_LENGTH, 0] = state[KNOWN, 0]
        length = state[_LENGTH, 0]
        if length <= 0 or state[_ORIGIN, 3] == 0:
            continue
        _fill_axes(state, axes)
        for j in range(joints.shape[1]):
            for axis in range(dims):
                along = 0.0
                for d in range(dims):
                    along += axes[axis, d] * (joints[i, j, d] - state[_ORIGIN, d])
                out[i, j, axis] = along / length
            out[i, j, 1] -= spine_below
    return out
