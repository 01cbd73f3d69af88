"""Counting a run's ticks, for its heartbeats, its summary and the kiosk's metrics."""

import math

import numpy as np

from signloop.edge.core.events import Event, Status

_SHORTEST_MS, _BIN_RATIO, _BINS = 1e-3, 1.01, 2_000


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


class LoopStats:
    def __init__(self) -> None:
        self.dropped = self.frames = self.misses = 0
        self._latencies = Latencies()

    def count(self, latency_s: float, budget_s: float) -> None:
        self.frames += 1
        self.misses += latency_s > budget_s
        self._latencies.add(latency_s)

    def heartbeat(self, celsius: float | None) -> Status:
        warmth = "" if celsius is None else f", {celsius:.0f} °C"
        return Status("heartbeat", f"{self.frames} frames, {self.dropped} dropped, {self.misses} late{warmth}")

    def summary(self, cpu_s: float) -> Event:
        return {
            "type": "summary",
            "frames": self.frames,
            "dropped": self.dropped,
            "deadline_misses": self.misses,
            "latency_ms": self._latencies.summary_ms(),
            "cpu_ms_per_frame": round(cpu_s * 1e3 / max(self.frames, 1), 3),
        }
