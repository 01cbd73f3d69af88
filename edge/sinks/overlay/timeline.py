"""The last seconds of one stream: how fast the palms moved, where words may begin or end, and what was read."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from signloop.edge.core.events import REASONS, Event
from signloop.edge.core.frames import Frame
from signloop.edge.core.recogniser import BREAK_S
from signloop.edge.recognisers.signs.tracks import LAG_STEPS, STEP_HZ, PoseLayout, TrackCleaner

SHOWN_S = 8.0
_CAPTION_S = 5.0
_MOST_MARKS = 256


class Timeline:
    def __init__(self) -> None:
        # Each is a time, and the left and right palm's body lengths a second.
        self.speeds: deque[tuple[float, float, float]] = deque(maxlen=round(SHOWN_S * STEP_HZ))
        self.boundaries: deque[float] = deque(maxlen=_MOST_MARKS)
        self.words: deque[tuple[str, float, float]] = deque(maxlen=_MOST_MARKS)
        # The newest that each pack gave.
        self.hands: dict[str, list[Event]] = {}
        # The type of the result that the caption comes from, and its text.
        self.caption = ("", "")
        self._caption_until = 0.0
        self._provisional: list[str] = []
        self._prompt = ""
        self._last_t = -np.inf

    def follow(self, frame: Frame) -> None:
        t = frame.t
        if t > self._caption_until:
            self.caption, self._provisional = ("", ""), []
        if (frame.joints is None and frame.hands is None) or t <= self._last_t:
            return
        if t - self._last_t > BREAK_S:
            self._layout = PoseLayout(frame.clip.contents)
            self._cleaner = TrackCleaner(self._layout)
            self._palms: np.ndarray | None = None
        self._last_t = t
        steps = self._layout.palms(self._cleaner.push(frame.clip))
        for ago, palms in zip(range(len(steps) - 1, -1, -1), steps, strict=True):
            if self._palms is not None:
                left, right = np.linalg.norm(palms - self._palms, axis=-1) * STEP_HZ
                self.speeds.append((t - (ago + LAG_STEPS) / STEP_HZ, left, right))
            self._palms = palms

    def note(self, t: float, results: Iterable[Event]) -> None:
        for result in results:
            kind = result["type"]
            if kind == "boundaries":
                self.boundaries.extend(result["boundaries"])
            elif kind == "hands":
                self.hands[result["pack"]] = result["hands"]
            elif kind == "cue":
                self._prompt = result["text"] if result["role"] == "prompt" else self._prompt
                text = f"{self._prompt}   {result['text']}" if result["role"] == "count" else result["text"]
                self.caption, self._caption_until = (kind, text), np.inf
            elif kind == "word":
                self._provisional.append(result["gloss"])
                self._say(t, kind, " ".join([*self._provisional, "..."]))
            elif kind == "letters":
                self._say(t, "word", " ".join([*self._provisional, result["text"], "..."]))
            elif kind == "sentence":
                self.words.extend(
                    (gloss, *span) for gloss, span in zip(result["glosses"], result["spans"], strict=True)
                )
                self._say(t, kind, " ".join(result["glosses"]))
            elif kind == "command":
                self._say(t, kind, "" if result["phase"] == "end" else result["name"])
            elif kind == "status" and result["state"] in ("armed", "disarmed") and not self.caption[1]:
                self._say(t, "word", result["state"])
            elif kind == "rejected":
                self._say(t, kind, f"not understood: {REASONS[result['reason']]}")

    def _say(self, t: float, kind: str, text: str) -> None:
        self.caption, self._caption_until = (kind, text), t + _CAPTION_S
        if kind != "word":
            self._provisional = []
