"""Events, the statuses that become events, and how a lease ages while it waits."""

from collections.abc import Callable
from dataclasses import dataclass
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


def aged(event: Event, age_s: float) -> Event:
    """`event` as it stands `age_s` later. A command's lease is shorter by that time, and nothing else changes."""
    if event["type"] != "command":
        return event
    return {**event, "valid_for_s": max(round(event["valid_for_s"] - age_s, 3), 0.0)}


def after_waiting(event: Event, waited_s: float) -> Event | None:
    """A lease runs while it waits for its reader. One that has run out must move nothing."""
    if event["type"] != "command" or event["phase"] == "end":
        return event
    left = aged(event, waited_s)
    return left if left["valid_for_s"] or (event["name"], event["phase"]) == (STOP, "start") else None


@dataclass(frozen=True)
class Status:
    """What a camera, or another part beside the loop, says between frames. The loop makes a `status` event of it."""

    state: str
    detail: str


Report = Callable[[Status], None]
