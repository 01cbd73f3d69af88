"""Counting a run's ticks, for its heartbeats and its summary."""

import time

from signloop.edge.core.events import Event, Status
from signloop.edge.runtime.shedding import Latencies


class LoopStats:
    def __init__(self) -> None:
        self.dropped = self._frames = self._misses = 0
        self._latencies, self._cpu_began = Latencies(), time.process_time()

    def count(self, latency_s: float, budget_s: float) -> None:
        self._frames += 1
        self._misses += latency_s > budget_s
        self._latencies.add(latency_s)

    def heartbeat(self, celsius: float | None) -> Status:
        warmth = "" if celsius is None else f", {celsius:.0f} °C"
        return Status("heartbeat", f"{self._frames} frames, {self.dropped} dropped, {self._misses} late{warmth}")

    def summary(self) -> Event:
        return {
            "type": "summary",
            "frames": self._frames,
            "dropped": self.dropped,
            "deadline_misses": self._misses,
            "latency_ms": self._latencies.summary_ms(),
            "cpu_ms_per_frame": round((time.process_time() - self._cpu_began) * 1e3 / max(self._frames, 1), 3),
        }
