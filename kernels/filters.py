"""Putting tracks on an even clock, and smoothing them."""

import numpy as np
from numba import njit

# In steps. It keeps a 30 fps frame whose time was rounded down on its own step.
STEP_SLACK = 0.05


@njit(cache=True)
def resample(t: np.ndarray, rows: np.ndarray, rate_hz: float, clock: np.ndarray, last_row: np.ndarray) -> np.ndarray:
    """Interpolate `rows` at every multiple of 1 / `rate_hz` after the stream's first time.

    NaN keeps a column's last value, so `last_row` starts as the values to assume before any
    reading. `clock` is (first time, last time, steps given) and starts as zeros.
    """
    if clock[2] == 0:
        clock[0] = clock[1] = t[0]
    first_step = int(clock[2])
    steps = np.empty((int((t[-1] - clock[0]) * rate_hz + STEP_SLACK) + 1 - first_step, rows.shape[1]), np.float32)
    done = 0
    for i in range(len(t)):
        while done < len(steps) and first_step + done <= (t[i] - clock[0]) * rate_hz + STEP_SLACK:
            elapsed = clock[0] + (first_step + done) / rate_hz - clock[1]
            share = min(1.0, elapsed / (t[i] - clock[1])) if t[i] > clock[1] else 1.0
            for c in range(rows.shape[1]):
                change = 0.0 if np.isnan(rows[i, c]) else rows[i, c] - last_row[c]
                steps[done, c] = last_row[c] + share * change
            done += 1
        for c in range(rows.shape[1]):
            if not np.isnan(rows[i, c]):
                last_row[c] = rows[i, c]
        clock[1] = t[i]
    clock[2] += done
    return steps


@njit(cache=True)
def kalman_filter(
    track: np.ndarray, dt: float, acceleration_sd: float, reading_sd: float, state: np.ndarray
) -> np.ndarray:
    """Constant-velocity Kalman filter on each column of `track`.

    `state` has a row per column: position, velocity and the three covariance terms. It starts as
    NaN. All columns have the same noise, hence the same covariance, which is kept in row 0.
    """
    out = np.empty_like(track)
    q, r = acceleration_sd**2, reading_sd**2
    for i in range(len(track)):
        if np.isnan(state[0, 0]):
            for c in range(track.shape[1]):
                state[c, 0], state[c, 1] = track[i, c], 0.0
                out[i, c] = track[i, c]
            state[0, 2], state[0, 3], state[0, 4] = r, 0.0, 1.0
            continue
        pp = state[0, 2] + 2 * dt * state[0, 3] + dt * dt * state[0, 4] + q * dt**4 / 4
        pv = state[0, 3] + dt * state[0, 4] + q * dt**3 / 2
        vv = state[0, 4] + q * dt * dt
        position_gain, velocity_gain = pp / (pp + r), pv / (pp + r)
        state[0, 2] = (1 - position_gain) * pp
        state[0, 3] = (1 - position_gain) * pv
        state[0, 4] = vv - velocity_gain * pv
        for c in range(track.shape[1]):
            predicted = state[c, 0] + dt * state[c, 1]
            surprise = track[i, c] - predicted
            state[c, 0] = predicted + position_gain * surprise
            state[c, 1] += velocity_gain * surprise
            out[i, c] = state[c, 0]
    return out


@njit(cache=True)
def mean_filter(track: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Mean of each row and the two before it, so the output lags by one row.

    `state` holds those two rows and starts as NaN, which repeats the first row.
    """
    out = np.empty_like(track)
    older, newer = state[0], state[1]
    if len(track) and np.isnan(older[0]):
        for c in range(track.shape[1]):
            older[c] = newer[c] = track[0, c]
    for i in range(len(track)):
        for c in range(track.shape[1]):
            out[i, c] = (older[c] + newer[c] + track[i, c]) / 3
            older[c] = newer[c]
            newer[c] = track[i, c]
    return out


@njit(cache=True, nogil=True)
def one_euro(points: np.ndarray, dt: float, cutoff_hz: float, hz_per_speed: float, state: np.ndarray) -> np.ndarray:
    """The One Euro filter of Casiez et al. on `points` (N, D): a low pass whose cutoff rises with each point's speed.

    `state` (2, N, D) holds the places and their smoothed velocities, and starts as NaN.
    """
    places, velocities = state[0], state[1]
    if np.isnan(places[0, 0]):
        places[:], velocities[:] = points, 0.0
    elif dt > 0:
        # Velocities are smoothed at 1 Hz.
        pull = 1 / (1 + 1 / (2 * np.pi * dt))
        for n in range(len(points)):
            speed = 0.0
            for d in range(points.shape[1]):
                velocities[n, d] += pull * ((points[n, d] - places[n, d]) / dt - velocities[n, d])
                speed += velocities[n, d] ** 2
            share = 1 / (1 + 1 / (2 * np.pi * dt * (cutoff_hz + hz_per_speed * np.sqrt(speed))))
            for d in range(points.shape[1]):
                places[n, d] += share * (points[n, d] - places[n, d])
    return places.copy()
