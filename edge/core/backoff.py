"""Waiting longer after each try that fails."""


class Backoff:
    def __init__(self, first_s: float, longest_s: float) -> None:
        self._first_s, self._longest_s, self._next_s = first_s, longest_s, first_s

    def next_s(self) -> float:
        """How long to wait now. Each wait is twice the last, up to the longest."""
        wait_s, self._next_s = self._next_s, min(2 * self._next_s, self._longest_s)
        return wait_s

    def reset(self) -> None:
        self._next_s = self._first_s
