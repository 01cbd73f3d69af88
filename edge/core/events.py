"""Events, the statuses that become events, and how a lease ages while it waits."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Event = dict[str, Any]

STOP = "stop"
# Why a sentence was rejected, in words.
REASONS = {
    "unknown_sign": "no sign that this pack knows",
    "unsure": "unsure between signs",
    "hands_lost": "the hands were lost from view",
    "cut_short": "a part was not seen",
    "too_long": "too long without a pause",
}
RESULTS = ("sentence", "rejected", "summary")
CAMERA_LOST, CAMERA_BACK, NOT_APPLIED = "camera_lost", "camera_back", "not_applied"


def halts(command: Event) -> bool:
    """Whether it halts a vehicle: the end of any command, or the start of a stop."""
    return command["phase"] == "end" or (command["name"], command["phase"]) == (STOP, "start")


def aged(event: Event, age_s: float) -> Event:
    """`event` as it stands `age_s` later. A command's lease is shorter by that time, and nothing else changes."""
    if event["type"] != "command":
        return event
    return {**event, "valid_for_s": max(round(event["valid_for_s"] - age_s, 3), 0.0)}


@dataclass(frozen=True)
class QueuedEvent:
    """An event that waits for a reader. `at` is when it was queued, on the monotonic clock."""

    event: Event
    at: float = field(default_factory=time.monotonic)

    @property
    def waited_s(self) -> float:
        return time.monotonic() - self.at

    def current(self) -> Event | None:
        """A lease runs while it waits. One that has run out must move nothing, so it gives None."""
        if self.event["type"] != "command" or self.event["phase"] == "end":
            return self.event
        left = aged(self.event, self.waited_s)
        return left if left["valid_for_s"] or halts(left) else None


@dataclass(frozen=True)
class Status:
    """What a camera, or another part beside the loop, says between frames. The loop makes a `status` event of it."""

    state: str
    detail: str


Report = Callable[[Status], None]
