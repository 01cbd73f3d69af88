"""Each kernel beside its plain Python reference, on a 20 s utterance: python -m benchmarks.kernels."""

import timeit
from collections.abc import Callable

import numpy as np

from signloop.edge.recognisers.signs.beam import PER_STATE, WIDTH
from signloop.kernels import alignment, filters, search, trajectory, transitions
from tests import references

_WORDS, _CUTS = 18, 150


def seconds(call: Callable[[], object]) -> float:
    call()
    timer = timeit.Timer(call)
    count, _ = timer.autorange()
    return min(timer.repeat(5, count)) / count


def compare(name: str, kernel: Callable[[], object], reference: Callable[[], object]) -> None:
    fast, plain = seconds(kernel), seconds(reference)
    print(f"{name:<22}{fast * 1e6:9.1f} us {plain * 1e6:11.1f} us {plain / fast:7.0f}x", flush=True)


def compare_search(rng: np.random.Generator) -> None:
    log_prob = np.log(rng.dirichlet(np.ones(_WORDS), _WORDS + 1))
    next_state = np.tile(np.arange(1, _WORDS + 1), (_WORDS + 1, 1))
    skips = rng.normal(-3, 1, _CUTS).tolist()
    columns = [
        (rng.integers(max(cut - 10, 0), cut + 1, 15), rng.integers(2 * _WORDS, size=15), rng.normal(0, 3, 15))
        for cut in range(_CUTS)
    ]
    candidates = [list(zip(*(column.tolist() for column in arriving), strict=True)) for arriving in columns]
    scores, paths = np.full((_CUTS + 1, WIDTH), -np.inf), np.zeros((_CUTS + 1, WIDTH, search.PATH_FIELDS), np.int64)
    scores[0, 0], paths[0, :, search.FORM] = 0.0, -1

    def kernel() -> None:
        for cut, (skip, arriving) in enumerate(zip(skips, columns, strict=True), 1):
            search.extend_paths(scores, paths, cut, skip, *arriving, log_prob, next_state, 8.0, PER_STATE)

    table = log_prob.tolist()
    compare("search", kernel, lambda: references.search(skips, candidates, table, 8.0, PER_STATE, WIDTH))


def main() -> None:
    rng, t = np.random.default_rng(0), np.arange(600)[:, None] / 30
    track = 0.5 * np.sin(t * rng.uniform(2, 7, 6)) ** 3 + rng.normal(0, 0.003, (600, 6))
    palm, states, starts = track[:, :3].copy(), rng.normal(size=(60, 2 * _WORDS, 3)), np.arange(0, 56, 4)
    rows, points, state_rows = track.tolist(), palm.tolist(), states.tolist()
    kalman_state, mean_state = np.full((6, 5), np.nan), np.full((2, 6), np.nan)
    print(f"{'':<22}{'kernel':>12}{'reference':>15}")
    compare(
        "Kalman filter",
        lambda: filters.kalman_filter(track, 1 / 30, 60.0, 0.03, kalman_state),
        lambda: references.kalman_filter(rows, 1 / 30, 60.0, 0.03),
    )
    compare("mean filter", lambda: filters.mean_filter(track, mean_state), lambda: references.mean_filter(rows))
    compare(
        "trajectory (one word)",
        lambda: trajectory.normalise_trajectory(track[:40], 1.0, 50),
        lambda: references.normalise_trajectory(rows[:40], 1.0, 50),
    )
    compare(
        "point density", lambda: transitions.point_density(palm, 0.15), lambda: references.point_density(points, 0.15)
    )
    compare("transitions", lambda: transitions.find_transitions(palm), lambda: references.find_transitions(points))
    compare(
        "run scores (one cut)",
        lambda: alignment.score_runs(states, starts, 60),
        lambda: references.score_runs(state_rows, starts.tolist(), 60),
    )
    compare_search(rng)


if __name__ == "__main__":
    main()
