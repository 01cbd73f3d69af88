"""Carrying events away from the loop without ever making it wait."""

import threading
import time
from collections import deque
from collections.abc import Iterator

from signloop.edge.core.errors import as_failure
from signloop.edge.core.events import RESULTS, STOP, Event, after_waiting

MAX_WAITING_EVENTS = 1_000


def _worth(event: Event) -> int:
    """Whatever halts a vehicle is kept longest, then final results."""
    if event["type"] == "command":
        return 2 * (event["phase"] == "end" or (event["name"], event["phase"]) == (STOP, "start"))
    return event["type"] in RESULTS


class Outbox:
    """A bounded queue whose `put` never blocks. When it is full, results are the last to be dropped.

    Leases run while they wait in it, unless it `is_record`, on which nobody acts.
    """

    def __init__(self, is_record: bool = False) -> None:
        self._is_record = is_record
        self._waiting: deque[tuple[Event, float]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._error: Exception | None = None

    def put(self, event: Event) -> None:
        with self._changed:
            self._waiting.append((event, time.monotonic()))
            if len(self._waiting) > MAX_WAITING_EVENTS:
                oldest = (i for worth in range(3) for i, (old, _) in enumerate(self._waiting) if _worth(old) == worth)
                del self._waiting[next(oldest)]
            self._changed.notify()

    def close(self, error: Exception | None = None) -> None:
        with self._changed:
            self._closed, self._error = True, error
            self._changed.notify()

    def __iter__(self) -> Iterator[Event]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if not self._waiting:
                    break
                event, put_at = self._waiting.popleft()
            if (current := event if self._is_record else after_waiting(event, time.monotonic() - put_at)) is not None:
                yield current
        if self._error is not None:
            raise self._error


def detached(events: Iterator[Event], stop: threading.Event) -> Iterator[Event]:
    """Produce `events` on a thread of their own, however slowly they are read. Leaving early sets `stop`."""
    outbox = Outbox()

    def produce() -> None:
        try:
            for event in events:
                outbox.put(event)
        except BaseException as error:  # raised again in the reader's thread
            outbox.close(as_failure(error))
        else:
            outbox.close()

    thread = threading.Thread(target=produce, name="signloop-loop", daemon=True)
    thread.start()
    try:
        yield from outbox
    except BaseException:
        stop.set()
        raise
    finally:
        thread.join(timeout=5)
