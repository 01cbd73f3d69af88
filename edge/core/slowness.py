"""Saying when gestures are read too slowly to give commands, and when that is over."""

from signloop.edge.core.recogniser import Result

TOO_SLOW, FAST_AGAIN = "too_slow", "fast_again"
_CALM_TICKS = 30


class Slowness:
    """Gives `too_slow` after `ticks` slow ticks in a row, and later `fast_again`. The same `detail` pairs the two."""

    def __init__(self, detail: str, ticks: int) -> None:
        self._detail, self._ticks = detail, ticks
        self._is_slow, self._contrary_ticks = False, 0

    def note(self, is_slow: bool) -> list[Result]:
        self._contrary_ticks = 0 if is_slow == self._is_slow else self._contrary_ticks + 1
        if self._contrary_ticks < (self._ticks if is_slow else _CALM_TICKS):
            return []
        self._is_slow, self._contrary_ticks = is_slow, 0
        return [{"type": "status", "state": TOO_SLOW if is_slow else FAST_AGAIN, "detail": self._detail}]
