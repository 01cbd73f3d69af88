"""How much the light on people has changed, so that someone who was hidden meanwhile is still told from others."""

import math
import statistics
from collections.abc import Mapping, Sequence

# Brightness is a log. Light changes it slowly, and a jump is another person in the same track.
_SMOOTHING_S, _JUMP, _FASTEST_A_S = 0.1, 0.06, 0.25


class Light:
    def __init__(self) -> None:
        self._level, self._t = 0.0, -math.inf
        self._brightness: dict[int, float] = {}

    def level(self, t: float, clothes: Mapping[int, Sequence[float]]) -> float:
        """Since the first frame. `clothes` are this frame's, by track."""
        elapsed_s, before, self._t = max(t - self._t, 0.0), self._brightness, t
        self._brightness, changes = {key: statistics.fmean(colour) for key, colour in clothes.items()}, []
        for key, now in self._brightness.items():
            if key in before and abs(now - before[key]) < _JUMP:
                changes.append((1 - math.exp(-elapsed_s / _SMOOTHING_S)) * (now - before[key]))
                self._brightness[key] = before[key] + changes[-1]
        if changes:
            self._level += max(-_FASTEST_A_S * elapsed_s, min(statistics.median(changes), _FASTEST_A_S * elapsed_s))
        return self._level
