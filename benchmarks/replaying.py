"""Playing what the recognisers saw to the gate, so that other rules and long hours cost no networks."""

from collections.abc import Iterable

import numpy as np

from signloop.edge import Frame, Hand, Observation, Person, load_pack
from signloop.edge.commands.commander import Commander
from signloop.edge.core.recogniser import Result
from signloop.firmware_config.profile import load_profile

ROVER = load_profile("rover")
# A frame's time, its image's shape, who and which hands are in it, and what each pack says that they show.
Tick = tuple[float, tuple[int, ...] | None, tuple[Person, ...], tuple[Hand, ...], list[Result]]


def gate(needs_arming: bool, gestures: str = "gestures", least: float = 0.0) -> Commander:
    changes = {} if needs_arming else {"arm": "", "arm_signal": ""}
    least = least or load_pack("gestures").gestures.min_confidence
    return Commander(ROVER.commands.model_copy(update=changes), ROVER.mount, {gestures: least})


def replayed(commander: Commander, ticks: Iterable[Tick], from_s: float = 0.0) -> list[str]:
    """The commands that start, and `armed`."""
    told = []
    for t, shape, people, hands, shown in ticks:
        image = None if shape is None else np.broadcast_to(np.uint8(0), shape)
        for event in commander.tick(Observation(Frame(from_s + t, image), people, hands), shown):
            if event.get("phase") == "start" or (event["type"], event.get("state")) == ("status", "armed"):
                told.append(event.get("name", "armed"))
    return told
