"""Handing items from one thread to another without ever making the first wait."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class TimedOut(Exception):
    """No item came in time. It is not queue.Empty, which a writer might raise as its own error."""


class Closed(Exception):
    """No item waits, and none will come."""


class DroppingQueue(Generic[_Item]):
    """A bounded queue whose `put` never blocks. When it is full it drops the oldest item."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._waiting: deque[_Item] = deque()
        self._changed = threading.Condition()
        self._is_closed = False
        self._error: Exception | None = None

    def put(self, item: _Item) -> None:
        with self._changed:
            self._waiting.append(item)
            self._trim()
            self._changed.notify()

    def close(self, error: Exception | None = None) -> None:
        """The reader gets the items that still wait, and then `error`."""
        with self._changed:
            self._is_closed, self._error = True, error
            self._changed.notify()

    def get(self, timeout_s: float | None = None) -> _Item:
        """Raises TimedOut after the timeout, and Closed or the writer's error at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closed, timeout_s)
            if self._waiting:
                return self._waiting.popleft()
            raise (self._error or Closed()) if self._is_closed else TimedOut()

    def __iter__(self) -> Iterator[_Item]:
        with suppress(Closed):
            while True:
                yield self.get()

    def fill_on_thread(self, items: Iterable[_Item], name: str) -> threading.Thread:
        """Start a thread that puts each of `items` here, and then closes the queue."""

        def fill() -> None:
            try:
                for item in items:
                    self.put(item)
            except Exception as error:  # raised again in the reader's thread
                self.close(error)
            except BaseException as error:
                # A library may call sys.exit, which would end only this thread, and leave the reader waiting for it.
                failure = RuntimeError(f"a thread was ended by {error!r}")
                failure.__cause__ = error
                self.close(failure)
            else:
                self.close()

        thread = threading.Thread(target=fill, name=name, daemon=True)
        thread.start()
        return thread

    def _trim(self) -> None:
        """Called after each `put`. A subclass may choose other items to drop."""
        if len(self._waiting) > self._capacity:
            self._waiting.popleft()
