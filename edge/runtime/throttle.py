"""Ticking less often than frames come: while nobody is in view, and while the board is hot."""

import math
import threading
from collections.abc import Iterator

import numpy as np

from signloop.edge.core.events import Report, Status
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Observation
from signloop.edge.sources.stream import Stream
from signloop.firmware_config.schema import Idle

# Timestamps jitter, so a frame that is early by this share of a period still counts as due.
_EARLY = 0.25


class Throttle:
    """Decides which of a stream's frames get a tick. It goes by their own times, so a file behaves as a camera."""

    def __init__(self, stream: Stream, idle: Idle, hot_fps: float, report: Report) -> None:
        self._stream, self._idle, self._hot_fps, self._report = stream, idle, hot_fps, report
        self._ticked_at, self._seen_at = -math.inf, 0.0
        self._awake = threading.Event()
        self._awake.set()

    @property
    def is_idle(self) -> bool:
        return not self._awake.is_set()

    def slowed(self) -> Stream:
        """The stream, read only at the idle rate while nobody is in view. That also saves decoding its frames."""
        if not (self._stream.is_camera and self._idle.enabled):
            return self._stream
        return self._stream.with_frames(self._with_pauses())

    def _with_pauses(self) -> Iterator[Frame | Status]:
        for item in self._stream.frames:
            yield item
            if isinstance(item, Frame):
                self._awake.wait(1 / self._idle.fps)

    def admits(self, frame: Frame, is_hot: bool) -> bool:
        apart_s = 1 / self._hot_fps if is_hot else 0.0
        if self.is_idle and not self._stream.is_camera:
            apart_s = max(apart_s, 1 / self._idle.fps)
        if frame.t - self._ticked_at < apart_s - _EARLY * self._stream.period_s:
            return False
        self._ticked_at = frame.t
        return True

    def is_read(self, observation: Observation) -> bool:
        """Whether the recognisers get this frame.

        They get none while idle. To them that is a hole in time, and a sign that began in a hole is rejected.
        """
        if not self._idle.enabled:
            return True
        if observation.hands or _shows_someone(observation.frame):
            self._seen_at = observation.frame.t
            if self.is_idle:
                self._awake.set()
                self._report(Status("awake", "someone is in view"))
        if self.is_idle:
            return False
        if observation.frame.t - self._seen_at >= self._idle.after_s:
            self._awake.clear()
            self._report(Status("idle", f"nobody is in view; looking {self._idle.fps:g} times a second"))
        return True


def _shows_someone(frame: Frame) -> bool:
    """Where neither joints nor hands are followed, nobody can be known to be absent."""
    followed = [points for points in (frame.joints, frame.hands) if points is not None]
    return not followed or any(np.isfinite(points).any() for points in followed)
