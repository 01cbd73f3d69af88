"""What the loop asks of each kind of pack."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

from signloop.calibration.lens import Rig
from signloop.edge.core.clip import Clip, Modalities
from signloop.edge.core.frames import Frame

Result = dict[str, Any]
# A longer hole in the timestamps is not bridged: signs may have been missed in it.
BREAK_S = 0.6


class Recogniser(Protocol):
    @property
    def needs(self) -> Modalities: ...

    def push(self, frame: Clip) -> list[Result]:
        """Take one frame, as a clip of that length."""

    def finish(self, broken: bool = False) -> list[Result]:
        """End the stream and get ready for another. `broken` says that it was cut short."""

    def shed(self, provisional_words: bool, second_choices: bool) -> None:
        """Leave out the optional work that is named."""


class Watcher(ABC):
    """As a Recogniser, for colour, which is in no clip. It may hold a stop, so none of its work is shed."""

    needs = Modalities(colour=True)

    def __init__(self, every_frame: bool) -> None:
        self._every_frame = every_frame
        self._told: dict[int, tuple[str | None, str | None]] | None = None
        # For the id of each hand in the last frame, its confidence in each gesture.
        self.confidences: dict[int, dict[str, float]] = {}
        # For an overlay: gets each frame's hands.
        self.on_hands: Callable[[Result], None] | None = None

    @abstractmethod
    def watch(self, frame: Frame, rig: Rig | None, frame_events: bool = True) -> list[Result]:
        """Take one frame. Without `frame_events`, tell only of changes."""

    def finish(self, broken: bool = False) -> list[Result]:
        self._told, self.confidences = None, {}
        return []

    def _tell(self, hands: list[Result], frame_events: bool) -> list[Result]:
        """A `hands` result for a stream's first frame and when a hand changes, or with `every_frame` always."""
        result = {"type": "hands", "hands": hands}
        if self.on_hands is not None:
            self.on_hands(result)
        told, self._told = self._told, {hand["id"]: (hand.get("label"), hand.get("side")) for hand in hands}
        return [result] if told != self._told or (self._every_frame and frame_events) else []
