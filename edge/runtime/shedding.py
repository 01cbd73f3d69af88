"""What to leave out when ticks take too long."""

from collections import deque
from collections.abc import Sequence

_MISSES, _AMONG_TICKS = 3, 10
_CALM_S, _CALM_SHARE = 0.5, 0.7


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
