"""Events that are sent now or never: commands, and what only tells of the moment."""

import json
import math
import time
from collections import deque

from signloop.edge.commands.gate import LEASE_S
from signloop.edge.core.events import STOP, Event, QueuedEvent, aged
from signloop.edge.sinks.mqtt.link import ANSWER_S, Link, Request

MOST_WAITING = 256
NEWS_S = 5


class ExpiringQueue:
    """Bytes that were written to a stalled broker can't be taken back, and it would pass them on when it wakes.

    So they are written only in the moment after it has answered a probe.
    """

    def __init__(self) -> None:
        self._waiting: deque[QueuedEvent] = deque(maxlen=MOST_WAITING)
        self._is_slow = False

    def add(self, event: Event) -> None:
        self._waiting.append(QueuedEvent(event))

    def step(self, link: Link, probe: Request | None) -> Request | None:
        """Send what is due. `probe` is what the last step returned: the probe that is under way, or None."""
        if probe is not None and probe.answer is None:
            return probe
        if probe is not None:
            way_s = time.monotonic() - probe.sent_at
            was_slow, self._is_slow = self._is_slow, way_s > LEASE_S / 2
            # A first slow answer may be old news. It may also end a stall, and then a fresh stop is worth sending.
            if self._is_slow and not was_slow:
                return link.probe(ANSWER_S)
            due = [self._waiting.popleft() for _ in range(len(self._waiting))]
            sent = [queued.event["type"] for queued in due if _send(link, queued, way_s)]
            if "command" in sent:
                # If the network has swallowed it, the link is dropped before the kernel can send it much later.
                return link.probe(LEASE_S)
        return link.probe(ANSWER_S) if self._waiting else None


def _send(link: Link, queued: QueuedEvent, way_s: float) -> bool:
    """Send the event, unless it would expire in the `way_s` that it takes to arrive. Returns whether it was sent."""
    # The wall clock may have been set meanwhile, so it is read only now. In this order, a pause shortens the lease.
    now, waited_s = time.time(), queued.waited_s
    event, is_command = queued.event, queued.event["type"] == "command"
    left_s = (_life_s(event) if is_command else NEWS_S) - waited_s
    if left_s <= way_s:
        return False
    event = aged(event, waited_s) | {"at": round(now - waited_s, 3)}
    if is_command:
        event["expires_at"] = round(now + left_s, 3)
    link.send("command" if is_command else "event", json.dumps(event).encode(), math.ceil(left_s))
    return True


def _life_s(command: Event) -> float:
    """What halts a vehicle is of use for as long as an earlier lease may still run."""
    return LEASE_S if command["phase"] == "end" or command["name"] == STOP else command["valid_for_s"]
