"""Searching whole images for hands, beside the loop."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

import numpy as np

from signloop.edge.core.errors import HangError

SEARCH_EVERY_S = 0.09
HUNG_S = 20.0
_Found = TypeVar("_Found")


class Search(Generic[_Found]):
    """With `beside` it has a thread of its own. Either way a result lands `takes_s` later in stream time."""

    def __init__(self, propose: Callable[[np.ndarray], _Found], takes_s: float, beside: bool) -> None:
        self._propose, self._takes_s = propose, takes_s
        self._worker = ThreadPoolExecutor(1, "signloop-search") if beside and takes_s else None
        self._running: Future[_Found] | None = None
        # In the stream's time, and on the machine's clock.
        self._began_at = self._started_at = -math.inf

    def reset(self) -> None:
        # The next search must not share its network with one that still runs.
        if self._running is not None and wait([self._running], HUNG_S).not_done:
            raise _hung()
        self._running, self._began_at = None, -math.inf

    def poll(self, image: np.ndarray, t: float, every_s: float = SEARCH_EVERY_S) -> _Found | None:
        """Begin a search if one is due, and give the result that lands now, if any."""
        if self._running is None and t - self._began_at >= every_s and math.isfinite(every_s):
            self._running, self._began_at = self._started(image), t
            self._started_at = time.monotonic()
        # The loop would go on feeding the watchdog, blind to each new hand, and so to a bystander's stop.
        if self._running is not None and not self._running.done() and time.monotonic() - self._started_at > HUNG_S:
            raise _hung()
        if self._running is None or not self._running.done() or t - self._began_at < self._takes_s:
            return None
        done, self._running = self._running, None
        return done.result()

    def _started(self, image: np.ndarray) -> Future[_Found]:
        if self._worker is not None:
            return self._worker.submit(self._propose, image)
        search: Future[_Found] = Future()
        search.set_result(self._propose(image))
        return search


def _hung() -> HangError:
    return HangError(f"the search for hands has not ended in {HUNG_S:g} s.")
