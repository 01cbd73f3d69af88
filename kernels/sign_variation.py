"""A take of a sign as another person might make it before another camera. Frames are those of `sign_tracks`."""

import numpy as np
from numba import njit

from signloop.kernels.sign_tracks import HAND, HEAD, MIDDLE_BASE, MOUTH, POINTS, SHOULDERS, WRISTS


@njit(cache=True)
def _warp(turn_sd: float, stretch_sd: float, shear_sd: float) -> np.ndarray:
    turn, shear = np.random.normal(0, turn_sd), np.random.normal(0, shear_sd)
    wide, tall = np.exp(np.random.normal(0, stretch_sd)), np.exp(np.random.normal(0, stretch_sd))
    cos, sin = np.cos(turn), np.sin(turn)
    return np.array([[cos * wide, (shear * cos - sin) * tall], [sin * wide, (shear * sin + cos) * tall]])


@njit(cache=True)
def _vary_hand(t: np.ndarray, frames: np.ndarray, first: int, shift: np.ndarray, reach: np.ndarray) -> None:
    """Another posture of the wrist and the fingers, a larger or smaller movement, and a tracker's jitter."""
    known = np.flatnonzero(~np.isnan(frames[:, first, 0]))
    if len(known) == 0:
        return
    mean = np.zeros(2)
    for i in known:
        for d in range(2):
            mean[d] += frames[i, first + MIDDLE_BASE, d] / len(known)
    warp, drift = _warp(0.17, 0.1, 0.1), _warp(0.12, 0.06, 0.05) - np.eye(2)
    sway, pace, phase = np.random.normal(0, 0.12, 2), np.random.uniform(1.5, 5), np.random.uniform(0, 7)
    habit = np.random.normal(0, 0.028, (HAND, 2))
    for p in range(1, HAND):
        if p % 4 != 1:
            habit[p] += habit[p - 1]
    jitter = np.random.normal(0, np.random.uniform(0, 0.025), 127)
    offset = shift + np.random.normal(0, 0.12, 2)
    for i in known:
        wave, k = np.sin(pace * t[i] + phase), np.random.randint(127 - 2 * HAND)
        cx, cy = frames[i, first + MIDDLE_BASE]
        for p in range(HAND):
            x, y = frames[i, first + p, 0] - cx + habit[p, 0], frames[i, first + p, 1] - cy + habit[p, 1]
            for d in range(2):
                place = mean[d] + reach[d, 0] * (cx - mean[0]) + reach[d, 1] * (cy - mean[1])
                posture = (warp[d, 0] + wave * drift[d, 0]) * x + (warp[d, 1] + wave * drift[d, 1]) * y
                frames[i, first + p, d] = place + offset[d] + wave * sway[d] + posture + jitter[k + 2 * p + d]


@njit(cache=True)
def _lose_hands(t: np.ndarray, frames: np.ndarray) -> None:
    """A tracker's faults: a hand is lost for a moment, or two that touch are found as one."""
    for _ in range(np.random.poisson(0.5 * (t[-1] - t[0]))):
        start, first = np.random.uniform(t[0], t[-1]), HAND * np.random.randint(2)
        frames[
            np.searchsorted(t, start) : np.searchsorted(t, start + np.random.uniform(0.05, 0.3)), first : first + HAND
        ] = np.nan
    if np.random.random() < 0.2:
        near, first, is_lost = np.random.uniform(0.8, 1.8), HAND * np.random.randint(2), True
        for i in range(len(t)):
            is_lost = is_lost if np.random.random() < 0.85 else np.random.random() < 0.7
            gap = frames[i, MIDDLE_BASE] - frames[i, HAND + MIDDLE_BASE]
            if is_lost and np.hypot(gap[0], gap[1]) < near:
                frames[i, first : first + HAND] = np.nan


@njit(cache=True)
def vary(t: np.ndarray, frames: np.ndarray, seed: int) -> np.ndarray:
    """Change `frames` in place, and return their new times. They are in palms, with each hand in one slot."""
    np.random.seed(seed)
    shift, reach = np.random.normal(0, 0.2, 2), _warp(0.1, 0.15, 0.05) * np.exp(np.random.normal(0, 0.15))
    for first in (0, HAND):
        _vary_hand(t, frames, first, shift, reach)
    _lose_hands(t, frames)
    # Whole parts are dropped, so that the encoder works with any of them.
    chance = np.random.random()
    if chance < 0.07 and not np.isnan(frames[:, WRISTS:, 0] + frames[:, SHOULDERS:WRISTS, 0]).all():
        frames[:, :HEAD] = np.nan
    elif chance < 0.4:
        frames[:, HEAD:] = np.nan
    elif chance < 0.45:
        frames[:, SHOULDERS:] = np.nan
    elif chance < 0.5:
        frames[:, MOUTH] = np.nan
    camera, build = _warp(0.06, 0.09, 0.06), np.exp(np.random.normal(0, 0.06))
    for i in range(len(t)):
        for p in range(POINTS):
            x, y = frames[i, p, 0] * (build if SHOULDERS <= p < WRISTS else 1.0), frames[i, p, 1]
            frames[i, p, 0], frames[i, p, 1] = camera[0, 0] * x + camera[0, 1] * y, camera[1, 0] * x + camera[1, 1] * y
    pace, phase, depth = np.random.uniform(2, 6), np.random.uniform(0, 7), np.random.uniform(0, 0.6)
    return (t + depth * np.sin(pace * t + phase) / pace) * np.exp(np.random.normal(0, 0.2))


@njit(cache=True)
def turn_hands(frames: np.ndarray, turn_rad: float) -> None:
    """Turn each hand about its middle finger's base, in place."""
    cos, sin = np.cos(turn_rad), np.sin(turn_rad)
    for frame in frames:
        for first in (0, HAND):
            cx, cy = frame[first + MIDDLE_BASE]
            for p in range(first, first + HAND):
                x, y = frame[p, 0] - cx, frame[p, 1] - cy
                frame[p, 0], frame[p, 1] = cx + cos * x - sin * y, cy + sin * x + cos * y
