"""What each hand and each person is showing, and for how long it has been held."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from signloop.edge.core.events import STOP
from signloop.edge.formats.files import name_key
from signloop.firmware_config.schema import Commands

# A gesture that is unseen for this long is over. That leaves time to say so before the lease runs out.
RELEASE_S = 0.2
CLOCK_NOISE_S = 1e-3
# A spot from a shorter look at the arm is too far off.
POINTING_S = 0.6
# The meaning of the gesture that arms. No command has this name.
ARMING = ""
# A gesture that has begun goes on down to this share of its threshold.
_KEPT_SHARE = 0.6
# Whatever the threshold, a meaning must be likelier than not.
_LEAST_CONFIDENCE = 0.5
# A stricter threshold must not make stopping harder.
_SUREST_STOP = 0.9
_SURE_TICKS = 0.6
# A hand that travels further than this, in its own sizes, within the hold time is signing or working. A distant
# one may travel this share of the image's width, which is a camera's shake.
_STILL_SIZES, _SHAKE_WIDTHS = 0.5, 0.04

# A pack's name, and the id of a hand, which is the same in every pack. For an arm signal it is the person's id.
Giver = tuple[str, int]


@dataclass(frozen=True)
class Place:
    """A hand's middle and longer side, and its owner's neck if that is known, all in pixels."""

    x: float
    y: float
    size: float
    neck: tuple[float, float] | None = None
    image_width: float = 0.0


@dataclass(frozen=True)
class Shown:
    """The gestures that one hand may be showing in this frame, or the arm signals that one person may be giving."""

    giver: Giver
    confidences: Mapping[str, float]
    threshold: float
    person: int | None = None
    place: Place | None = None
    is_signal: bool = False
    # A steering value that the recogniser has read itself.
    value: float | None = None


@dataclass(eq=False)
class Hold:
    # A command's name, or ARMING.
    meaning: str
    since: float
    seen_at: float
    shown: Shown
    confidence: float = 0.0
    # The time of each recent tick, and what it showed if it was sure of the gesture.
    ticks: deque[tuple[float, Shown | None]] = field(default_factory=deque)

    def has_lasted(self, seconds: float, t: float) -> bool:
        if t - self.since < seconds - CLOCK_NOISE_S or self.ticks[-1][0] != t or self.ticks[-1][1] is None:
            return False
        recent = [shown for at, shown in self.ticks if t - at <= max(seconds, RELEASE_S)]
        sure = [shown for shown in recent if shown is not None]
        is_steady = len(sure) >= max(_SURE_TICKS * len(recent), 2)
        return is_steady and (self.meaning == STOP or _is_still([one.place for one in sure if one.place]))


class Holds:
    def __init__(self, rules: Commands) -> None:
        self._by_gesture = _meanings(rules.gestures, rules.stop, rules.arm)
        self._by_signal = _meanings(rules.signals, rules.stop_signals, rules.arm_signal)
        self._longest_s = max(rules.hold_s, rules.arm_hold_s, rules.unarmed_hold_s, POINTING_S)
        self._stop_confidence = rules.stop_confidence
        self._holds: dict[Giver, Hold] = {}
        # When a stop was last likelier than not.
        self.doubt_at = -math.inf

    def note(self, t: float, all_shown: Sequence[Shown]) -> None:
        sure = {shown.giver: shown for shown in all_shown if self._note(t, shown)}
        for giver, hold in self._holds.items():
            hold.ticks.append((t, sure.get(giver)))
            while t - hold.ticks[0][0] > self._longest_s:
                hold.ticks.popleft()

    def expire(self, t: float) -> None:
        self._holds = {giver: hold for giver, hold in self._holds.items() if t - hold.seen_at < RELEASE_S}

    def keep_only_stops(self) -> None:
        self._holds = {giver: hold for giver, hold in self._holds.items() if hold.meaning == STOP}

    def seen(self, t: float) -> list[Hold]:
        """Those that the frame at `t` shows."""
        return [hold for hold in self._holds.values() if hold.seen_at == t]

    def _note(self, t: float, shown: Shown) -> bool:
        """Returns whether it surely shows something that has a meaning."""
        meanings = self._by_signal if shown.is_signal else self._by_gesture
        # A hand between two gestures that both mean stop must not be too unsure for either.
        hold, meant = self._holds.get(shown.giver), defaultdict[str, float](float)
        for label, confidence in shown.confidences.items():
            if (meaning := meanings.get(name_key(label))) is not None:
                meant[meaning] += confidence
        best = max(meant, key=meant.__getitem__, default=None)
        surest_stop = _SUREST_STOP if shown.is_signal else self._stop_confidence
        threshold = min(shown.threshold, surest_stop) if best == STOP else shown.threshold
        if meant.get(STOP, 0) >= _LEAST_CONFIDENCE:
            self.doubt_at = t
        is_sure = best is not None and meant[best] >= max(threshold, _LEAST_CONFIDENCE)
        if best is not None and is_sure and (hold is None or hold.meaning != best):
            hold = self._holds[shown.giver] = Hold(best, t, t, shown)
        if hold is not None and meant[hold.meaning] >= max(_KEPT_SHARE * threshold, _LEAST_CONFIDENCE):
            hold.seen_at, hold.shown, hold.confidence = t, shown, round(min(meant[hold.meaning], 1), 3)
        return is_sure


def command_name(name: str) -> str:
    return STOP if name_key(name.strip()) == STOP else name


def _meanings(commands: Mapping[str, str], stops: Sequence[str], arm: str) -> dict[str, str]:
    meanings = {name_key(label): command_name(name) for label, name in commands.items()}
    return meanings | dict.fromkeys(map(name_key, stops), STOP) | ({name_key(arm): ARMING} if arm else {})


def _is_still(places: Sequence[Place]) -> bool:
    """In the image, or beside its owner's body, which is what counts when the camera moves."""
    if not places:
        return True
    paths = [[(one.x, one.y) for one in places]]
    if len(on_body := [(one.x - one.neck[0], one.y - one.neck[1]) for one in places if one.neck]) == len(places):
        paths.append(on_body)
    allowed_px = max(_STILL_SIZES * places[-1].size, _SHAKE_WIDTHS * places[-1].image_width)
    return any(max(math.dist(point, path[-1]) for point in path) <= allowed_px for path in paths)
