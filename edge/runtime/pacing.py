"""When the loop gets each frame: at once, at a recording's pace, or as a live source delivers it."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import takewhile
from typing import Protocol

from signloop.edge.core.dropping_queue import Closed, DroppingQueue, TimedOut
from signloop.edge.core.errors import HangError
from signloop.edge.core.events import CAMERA_BACK, CAMERA_LOST, Status
from signloop.edge.core.frames import Frame
from signloop.edge.sources.stream import close_iterator

Arrival = tuple[Frame | Status, float]
# `newest` gives this whenever nothing has come for _SILENCE_S, so that leases still end. It never becomes an event.
SILENCE = Status("", "")
_SILENCE_S = 0.05
_MOST_WAITING = 64
# Longer than an idle camera rests; and longer than the Body Tracking SDK may take to start.
STUCK_S, HUNG_S = 5.0, 25.0


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class MonotonicClock:
    """Sleeps end early once `stop` is set."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop

    def now(self) -> float:
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        self._stop.wait(seconds)


def paced(frames: Iterator[Frame | Status], clock: Clock) -> Iterator[Arrival]:
    """Play a recording at its own pace. Each step gives the newest frame that is due, and its time on `clock`.

    Frames that arrive while the caller is busy are passed over, so lag never builds up.
    """
    recorded = (frame for frame in frames if isinstance(frame, Frame))
    upcoming = next(recorded, None)
    began = clock.now()
    while upcoming is not None:
        clock.sleep(max(began + upcoming.t - clock.now(), 0.0))
        frame, upcoming = upcoming, next(recorded, None)
        # Where decoding is slower than the recording, catching up would never end.
        now = clock.now()
        while upcoming is not None and began + upcoming.t <= now:
            frame, upcoming = upcoming, next(recorded, None)
        yield frame, began + frame.t


class _NewestFrame(DroppingQueue[Arrival]):
    """A frame replaces the one that waits. Statuses stay."""

    def _trim(self) -> None:
        *earlier, last = self._waiting
        if not isinstance(last[0], Status):
            self._waiting = deque([*(old for old in earlier if isinstance(old[0], Status)), last])
        super()._trim()


def newest(
    frames: Iterator[Frame | Status], clock: Clock, stop: threading.Event, release_s: float = 0.0
) -> Generator[Arrival, None, None]:
    """As `paced`, for frames that arrive by themselves. They are fetched on a thread, since fetching waits.

    Statuses are not passed over. At the end, that thread closes `frames`, and is given `release_s` to do so.
    """
    waiting, left = _NewestFrame(_MOST_WAITING), threading.Event()

    def fetched() -> Iterator[Arrival]:
        try:
            yield from unpaced(takewhile(lambda _: not (stop.is_set() or left.is_set()), frames), clock)
        finally:
            close_iterator(frames)

    thread = waiting.fill_on_thread(fetched(), "signloop-source")
    try:
        while not stop.is_set():
            try:
                yield waiting.get(_SILENCE_S)
            except TimedOut:
                yield SILENCE, clock.now()
            except Closed:
                return
        # The loop gets a turn to end its command before the wait for the camera's release.
        yield SILENCE, clock.now()
    finally:
        left.set()
        thread.join(release_s)


def guarded(name: str, arrivals: Generator[Arrival, None, None]) -> Iterator[Arrival]:
    """For a camera whose library may never return from a call. It is first taken for lost, and then the run fails.

    Silences are counted and not timed, so a process that was itself held up blames no camera.
    """
    silences, is_lost = 0, False
    with closing(arrivals):
        for item, arrived in arrivals:
            silences = silences + 1 if item is SILENCE else 0
            if silences * _SILENCE_S >= HUNG_S:
                raise HangError(f"{name}: the camera's library has not answered for {HUNG_S:g} s.")
            if silences * _SILENCE_S >= STUCK_S and not is_lost:
                item = Status(CAMERA_LOST, f"{name}: the camera's library has not answered for {STUCK_S:g} s.")
            if isinstance(item, Frame) and is_lost:
                yield Status(CAMERA_BACK, "the camera gives frames again"), arrived
            if item is not SILENCE:
                is_lost = isinstance(item, Status) and item.state == CAMERA_LOST
            yield item, arrived


def unpaced(frames: Iterator[Frame | Status], clock: Clock) -> Iterator[Arrival]:
    return ((frame, clock.now()) for frame in frames)
