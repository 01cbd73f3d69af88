"""How long ticks take, and what to leave out when they take too long."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

_SHORTEST_MS, _BIN_RATIO, _BINS = 1e-3, 1.01, 2_000
_MISSES, _AMONG_TICKS = 3, 10
_CALM_S, _CALM_SHARE = 0.5, 0.7


class Latencies:
    """A histogram with bins 1% wide, so that weeks of ticks take no more memory than one."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self._max_ms = 0.0

    @property
    def count(self) -> int:
        return int(self._counts.sum())

    def add(self, seconds: float) -> None:
        ms = max(seconds * 1e3, _SHORTEST_MS)
        self._counts[min(math.ceil(math.log(ms / _SHORTEST_MS, _BIN_RATIO)), _BINS - 1)] += 1
        self._max_ms = max(self._max_ms, ms)

    def summary_ms(self) -> dict[str, float]:
        below = self._counts.cumsum()
        p50, p99 = np.minimum(
            _SHORTEST_MS * _BIN_RATIO ** below.searchsorted(below[-1] * np.array([0.5, 0.99])), self._max_ms
        )
        return {"p50": round(float(p50), 3), "p99": round(float(p99), 3), "max": round(self._max_ms, 3)}


class Shedder:
    """Sheds one more stage after repeated deadline misses, and takes all back after a calm spell."""

    def __init__(self, order: Sequence[str]) -> None:
        self.order = tuple(order)
        self.shed: tuple[str, ...] = ()
        self._missed: deque[bool] = deque(maxlen=_AMONG_TICKS)
        self._calm_s = 0.0

    def note(self, latency_s: float, budget_s: float, period_s: float) -> bool:
        """Count one tick. Returns whether `shed` changed."""
        before = self.shed
        self._missed.append(latency_s > budget_s)
        self._calm_s = self._calm_s + period_s if latency_s < _CALM_SHARE * budget_s else 0.0
        if sum(self._missed) >= _MISSES:
            self.shed = self.order[: len(before) + 1]
            self._missed.clear()
        elif self._calm_s >= _CALM_S:
            self.shed = ()
        return self.shed != before
