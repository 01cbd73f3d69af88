"""The newest frame, and whether the visitor in it is still the same. The loop writes this, and the server reads it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from signloop.edge.core.events import Event
from signloop.edge.core.frames import Frame, any_seen
from signloop.edge.sources import Stream
from signloop.kernels.body_frame import FORGET_S

# The tracker shows nobody for FORGET_S when it goes over to another person. A frame or two may be dropped from that.
_ANOTHER_AFTER_S = 0.8 * FORGET_S
# An idle loop may tick only every 2 s.
SILENT_S = 5.0


@dataclass(frozen=True)
class Tick:
    """One perceived frame. `hands` has each pack's `hands` result by its name, and `at` is on the monotonic clock."""

    stream: Stream
    frame: Frame
    hands: dict[str, Event]
    at: float


class Presence:
    """Only a body shows that someone left. Hands that are out of view may just be resting."""

    def __init__(self, clear_after_s: float) -> None:
        self._clear_after_s = clear_after_s
        self.tick: Tick | None = None
        # Rises when a visitor leaves, and when one comes.
        self.visit = 0
        # What was signed before this time of the stream was not by this visitor.
        self.began_t = -math.inf
        self.is_gone = False
        # On the monotonic clock.
        self.seen_at = -math.inf
        self._seen_t = self._unseen_s = 0.0

    def newest(self) -> Tick | None:
        """The newest tick, or None if the frames have stopped."""
        tick = self.tick
        return tick if tick is not None and time.monotonic() - tick.at < SILENT_S else None

    def on_tick(self, stream: Stream, frame: Frame, results: Sequence[Event] = ()) -> None:
        last, hands = self.tick, {result["pack"]: result for result in results if result["type"] == "hands"}
        self.tick = Tick(stream, frame, hands, time.monotonic())
        if last is None or last.stream is not stream:
            self.began_t, self._seen_t, self._unseen_s = -math.inf, frame.t, 0.0
        has_body, has_hands = any_seen(frame.joints), any_seen(frame.hands)
        if frame.joints is not None:
            # A webcam may show only a visitor's hands.
            self._follow(frame.t, has_body or (has_hands and frame.joints.shape[1] == 2))
        if has_body or has_hands or any(result["hands"] for result in hands.values()):
            self.seen_at = self.tick.at

    def _follow(self, t: float, has_body: bool) -> None:
        is_over = t - self._seen_t >= self._clear_after_s
        if has_body:
            if is_over or self._unseen_s >= _ANOTHER_AFTER_S:
                self.began_t, self.visit = (self._seen_t + t) / 2, self.visit + 1
            self.is_gone, self._seen_t, self._unseen_s = False, t, 0.0
            return
        self._unseen_s = t - self._seen_t
        if is_over and not self.is_gone:
            self.is_gone, self.visit = True, self.visit + 1
