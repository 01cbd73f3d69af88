"""The rules by which what is seen becomes a command. All times are the stream's."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from signloop.edge.core.events import STOP
from signloop.edge.core.recogniser import BREAK_S, Result
from signloop.edge.formats.files import name_key
from signloop.firmware_config.schema import Commands

LEASE_S = 0.3
# A gesture that is unseen for this long is over. That leaves time to say so before the lease runs out.
RELEASE_S = 0.2
STOP_HOLD_S = 0.06
# Another hand may arm once the operator's has been gone this long.
OPERATOR_GONE_S = 1.0
# A sentence that ended longer ago than this is too old to act on.
STALE_S = 1.5
# A gesture that has begun goes on down to this share of its threshold.
KEPT_SHARE = 0.6
# Whatever the threshold, a meaning must be likelier than not.
_LEAST_CONFIDENCE = 0.5
# A stricter threshold must not make stopping harder.
_SUREST_STOP = 0.9
_SURE_TICKS = 0.6
_CLOCK_NOISE_S = 1e-3
_ARMING = ""

# A pack's name, and a hand's id, which is the same in every pack.
Hand = tuple[str, int]


@dataclass(frozen=True)
class Shown:
    """The gestures that one hand may be showing in this frame."""

    hand: Hand
    confidences: Mapping[str, float]
    threshold: float


@dataclass(frozen=True)
class Said:
    """A sentence that a signs pack has recognised."""

    pack: str
    glosses: Sequence[str]
    confidence: float
    start: float
    end: float = math.inf


@dataclass
class _Hold:
    # A command's name, or _ARMING.
    meaning: str
    since: float
    seen_at: float
    confidence: float
    # The time of each recent tick, and whether it was sure of the gesture.
    ticks: deque[tuple[float, bool]] = field(default_factory=deque)

    def has_lasted(self, seconds: float, t: float) -> bool:
        sure = [is_sure for at, is_sure in self.ticks if t - at <= max(seconds, RELEASE_S)]
        is_steady = sum(sure) >= max(_SURE_TICKS * len(sure), 2)
        return t - self.since >= seconds - _CLOCK_NOISE_S and is_steady and self.ticks[-1] == (t, True)


@dataclass
class _Active:
    """A sentence's command has no hand, so nothing renews it."""

    name: str
    pack: str
    hand: Hand | None
    seen_at: float
    confidence: float


class CommandGate:
    """At most one command is active. Each has one `start`, a `hold` for each tick that still sees it, and one `end`."""

    def __init__(self, rules: Commands) -> None:
        self._rules, self._arm = rules, name_key(rules.arm)
        self._by_gesture = {name_key(label): _name(command) for label, command in rules.gestures.items()}
        self._by_gesture |= dict.fromkeys(map(name_key, rules.stop), STOP)
        self._by_gesture |= {self._arm: _ARMING} if self._arm else {}
        self._by_sentence = {_words(text.split()): _name(command) for text, command in rules.sentences.items()}
        self._forget()

    def _forget(self) -> None:
        """All state is set here, because the next stream's time may begin again at 0."""
        self._holds: dict[Hand, _Hold] = {}
        self._active: _Active | None = None
        self._operator: int | None = None
        self._armed_at = self._used_at = self._operator_seen_at = self._doubt_at = -math.inf
        self._ticked_at = self._unbroken_since = -math.inf

    def tick(self, t: float, hands: Sequence[Shown], sentences: Sequence[Said] = ()) -> list[Result]:
        results = self.wait(t)
        if t - self._ticked_at > BREAK_S:
            self._unbroken_since = t
        self._ticked_at = t
        self._note(t, hands)
        stops = self._held(t, STOP_HOLD_S, wanted=STOP) + [one for one in self._said(t, sentences) if one.name == STOP]
        if stops and (self._active is None or self._active.name != STOP):
            return results + self._end() + self._start(stops[0]) + self._disarm("stop was given")
        # A stop that is too doubtful to be given still keeps anything else from going on.
        if self._active is not None:
            return results + (self._renew(self._active, t) if self._active.name == STOP or self._doubt_at < t else [])
        if t - self._doubt_at < RELEASE_S:
            return results
        results += self._take_arming(t)
        if self._arm and self._operator is None:
            return results
        held = self._held(t, self._rules.hold_s)
        asked = [one for one in held if not self._arm or (one.hand and one.hand[1] == self._operator)]
        asked += self._said(t, [said for said in sentences if not self._arm or said.start >= self._armed_at])
        # Two hands that ask for different things get neither.
        return results + (self._start(asked[0]) if len({one.name for one in asked}) == 1 else [])

    def wait(self, t: float) -> list[Result]:
        """What ends by `t` if nothing more is seen."""
        self._holds = {hand: hold for hand, hold in self._holds.items() if t - hold.seen_at < RELEASE_S}
        results = self._end() if self._active is not None and t - self._active.seen_at >= RELEASE_S else []
        if self._active is None and t - self._used_at >= self._rules.armed_s:
            results += self._disarm(f"no command for {self._rules.armed_s:g} s")
        return results

    def halt(self, cause: str) -> list[Result]:
        """End everything, and forget what was seen."""
        results = self._end() + self._disarm(cause)
        self._forget()
        return results

    def _note(self, t: float, hands: Sequence[Shown]) -> None:
        sure = set()
        for shown in hands:
            # A hand between two gestures that both mean stop must not be too unsure for either.
            hold, meant = self._holds.get(shown.hand), defaultdict[str, float](float)
            for label, confidence in shown.confidences.items():
                if (meaning := self._by_gesture.get(name_key(label))) is not None:
                    meant[meaning] += confidence
            if shown.hand[1] == self._operator:
                self._operator_seen_at = t
            best = max(meant, key=meant.__getitem__, default=None)
            threshold = min(shown.threshold, _SUREST_STOP) if best == STOP else shown.threshold
            if meant.get(STOP, 0) >= _LEAST_CONFIDENCE:
                self._doubt_at = t
            if best is not None and meant[best] >= max(threshold, _LEAST_CONFIDENCE):
                sure.add(shown.hand)
                if hold is None or hold.meaning != best:
                    hold = self._holds[shown.hand] = _Hold(best, t, t, 0.0)
            if hold is not None and meant[hold.meaning] >= max(KEPT_SHARE * threshold, _LEAST_CONFIDENCE):
                hold.seen_at, hold.confidence = t, round(min(meant[hold.meaning], 1), 3)
        for hand, hold in self._holds.items():
            hold.ticks.append((t, hand in sure))
            while t - hold.ticks[0][0] > max(self._rules.hold_s, self._rules.arm_hold_s, RELEASE_S):
                hold.ticks.popleft()

    def _held(self, t: float, seconds: float, wanted: str | None = None) -> list[_Active]:
        return [
            _Active(hold.meaning, hand[0], hand, t, hold.confidence)
            for hand, hold in self._holds.items()
            if hold.meaning != _ARMING and wanted in (None, hold.meaning) and hold.has_lasted(seconds, t)
        ]

    def _said(self, t: float, sentences: Sequence[Said]) -> list[_Active]:
        """Only a recent sentence counts, and only if no hole or halt has come since it began."""
        named = (
            (self._by_sentence.get(_words(said.glosses)), said)
            for said in sentences
            if said.start >= self._unbroken_since - _CLOCK_NOISE_S and t - said.end <= STALE_S
        )
        return [_Active(name, said.pack, None, t, said.confidence) for name, said in named if name]

    def _take_arming(self, t: float) -> list[Result]:
        is_free = self._operator is None or t - self._operator_seen_at >= OPERATOR_GONE_S
        for (_, hand), hold in self._holds.items():
            if hold.meaning != _ARMING or not hold.has_lasted(self._rules.arm_hold_s, t):
                continue
            if hand == self._operator:
                self._used_at = t
            elif is_free:
                self._operator, self._armed_at, self._used_at, self._operator_seen_at = hand, t, t, t
                return [{"type": "status", "state": "armed", "detail": f"by hand {hand}"}]
        return []

    def _renew(self, active: _Active, t: float) -> list[Result]:
        for hand, hold in self._holds.items():
            is_its_own = active.name == STOP or hand == active.hand
            if is_its_own and hold.seen_at == t and hold.meaning == active.name:
                active.seen_at, active.confidence, self._used_at = t, hold.confidence, t
                return [_event(active, "hold")]
        return []

    def _start(self, active: _Active) -> list[Result]:
        self._active, self._used_at = active, active.seen_at
        return [_event(active, "start")]

    def _end(self) -> list[Result]:
        active, self._active = self._active, None
        if active is None:
            return []
        # Whatever was held meanwhile must be held afresh, so that nothing starts the moment a stop ends.
        if active.name == STOP:
            self._holds = {hand: hold for hand, hold in self._holds.items() if hold.meaning == STOP}
        return [_event(active, "end")]

    def _disarm(self, cause: str) -> list[Result]:
        operator, self._operator = self._operator, None
        return [] if operator is None else [{"type": "status", "state": "disarmed", "detail": cause}]


def _name(command: str) -> str:
    return STOP if name_key(command.strip()) == STOP else command


def _words(glosses: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(name_key, glosses))


def _event(active: _Active, phase: str) -> Result:
    return {
        "type": "command",
        "name": active.name,
        "phase": phase,
        "confidence": active.confidence,
        "valid_for_s": 0.0 if phase == "end" else LEASE_S,
        "pack": active.pack,
    }
