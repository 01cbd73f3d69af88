"""Server-sent events. Only the server's thread uses these, and a client that falls behind holds up nobody."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator
from functools import cached_property

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from signloop.edge.core.events import Event, QueuedEvent
from signloop.edge.core.outbox import MAX_WAITING_EVENTS
from signloop.edge.kiosk.http.access import refusal

_RETRY = b"retry: 1000\n\n"
_PING, _PING_S = b": ping\n\n", 5.0


class Message(QueuedEvent):
    def encoded(self) -> bytes:
        """A command's lease runs while it waits here. One that has run out is not sent."""
        if self.event.get("type") != "command":
            return self._unchanging
        left = self.current()
        return b"" if left is None else _encode(left | {"expires_at": round(time.time() + left["valid_for_s"], 3)})

    @cached_property
    def _unchanging(self) -> bytes:
        return _encode(self.event)


def _encode(event: Event) -> bytes:
    """JSON escapes every line end, so nothing in a gloss can start a field of its own."""
    return ((f"id: {event['seq']}\n" if "seq" in event else "") + f"data: {json.dumps(event)}\n\n").encode()


class _Client:
    def __init__(self) -> None:
        self.waiting: deque[Message] = deque()
        self.changed = asyncio.Event()
        self.is_ending = False


class SseBroadcaster:
    """An ASGI endpoint that sends each message to all its clients. With `newest_only`, one replaces the last."""

    def __init__(self, most: int, newest_only: bool = False) -> None:
        self._most, self._newest_only = most, newest_only
        self._clients: set[_Client] = set()
        self._newest: Message | None = None
        self._pinged_at = time.monotonic()

    def __len__(self) -> int:
        return len(self._clients)

    def publish(self, message: Message) -> None:
        self._newest = message if self._newest_only else None
        for client in self._clients:
            if self._newest_only:
                client.waiting.clear()
            if len(client.waiting) >= MAX_WAITING_EVENTS:
                # To go on would be to leave out events in silence. It finds the gap in `seq` when it is back.
                client.waiting.clear()
                client.is_ending = True
            if not client.is_ending:
                client.waiting.append(message)
            client.changed.set()

    def keep_alive(self, now: float) -> None:
        """Only by writing do we learn that a client is gone."""
        if now - self._pinged_at >= _PING_S:
            self._pinged_at = now
            for client in self._clients:
                client.changed.set()

    def end(self) -> None:
        for client in self._clients:
            client.is_ending = True
            client.changed.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._clients) >= self._most:
            await refusal(503, f"All {self._most} places are taken. Close another client.")(scope, receive, send)
            return
        self._clients.add(client := _Client())
        client.waiting.extend(filter(None, [self._newest]))
        try:
            headers = {"X-Accel-Buffering": "no"}
            await StreamingResponse(_chunks(client), 200, headers, "text/event-stream")(scope, receive, send)
        finally:
            self._clients.discard(client)


async def _chunks(client: _Client) -> AsyncIterator[bytes]:
    yield _RETRY
    while client.waiting or not client.is_ending:
        if not client.waiting:
            client.changed.clear()
            await client.changed.wait()
        yield b"".join(client.waiting.popleft().encoded() for _ in range(len(client.waiting))) or _PING
