"""Carrying events away from the loop without ever making it wait."""

import threading
from collections.abc import Iterator

from signloop.edge.core.dropping_queue import DroppingQueue
from signloop.edge.core.events import RESULTS, Event, QueuedEvent, halts

MAX_WAITING_EVENTS = 1_000


class Outbox(DroppingQueue[QueuedEvent]):
    """When it is full, it drops the oldest of the events that matter least."""

    def __init__(self) -> None:
        super().__init__(MAX_WAITING_EVENTS)

    def _trim(self) -> None:
        if len(self._waiting) > self._capacity:
            oldest = (i for worth in range(3) for i, old in enumerate(self._waiting) if _worth(old.event) == worth)
            del self._waiting[next(oldest)]


def _worth(event: Event) -> int:
    """Whatever halts a vehicle is kept longest, then final results."""
    return 2 * halts(event) if event["type"] == "command" else event["type"] in RESULTS


def detached(events: Iterator[Event], stop: threading.Event) -> Iterator[Event]:
    """Produce `events` on a thread of their own, however slowly they are read. Leaving early sets `stop`."""
    outbox = Outbox()
    thread = outbox.fill_on_thread(map(QueuedEvent, events), "signloop-loop")
    try:
        yield from (event for queued in outbox if (event := queued.current()) is not None)
    except BaseException:
        stop.set()
        raise
    finally:
        thread.join(timeout=5)
