"""The rules by which what is seen becomes a command. All times are the stream's."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from signloop.edge.commands.holds import (
    ARMING,
    CLOCK_NOISE_S,
    POINTING_S,
    RELEASE_S,
    Giver,
    Hold,
    Holds,
    Shown,
    command_name,
)
from signloop.edge.commands.operator import Operator
from signloop.edge.core.event_types import FeedbackReason, FeedbackState
from signloop.edge.core.events import STOP
from signloop.edge.core.recogniser import BREAK_S, Result
from signloop.edge.formats.files import name_key
from signloop.firmware_config.schema import Commands

LEASE_S = 0.3
STOP_HOLD_S = 0.06
# A sentence that ended longer ago than this is too old to act on.
STALE_S = 1.5
# It disarms when the person who armed has not been known for sure for this long.
OPERATOR_LOST_S = 3.5
# Whatever `armed_s` is, an operator who was disarmed and never comes back keeps the others out no longer than this.
_LONGEST_RESERVED_S = 30.0
# A lamp must not flicker with a hand or a body that is missed in a few frames.
_OUT_OF_VIEW_S = 0.5


@dataclass(frozen=True)
class Said:
    """A sentence that a signs pack has recognised."""

    pack: str
    glosses: Sequence[str]
    confidence: float
    start: float
    end: float = math.inf
    person: int | None = None


@dataclass(frozen=True)
class Request:
    """A command as one frame asks for it. That of a sentence has no hold, so nothing renews it."""

    name: str
    pack: str
    confidence: float
    person: int | None
    hold: Hold | None = None

    @classmethod
    def of(cls, hold: Hold) -> "Request":
        return cls(hold.meaning, hold.shown.giver[0], hold.confidence, hold.shown.person, hold)


# Gives a command's target and value, or None if it needs a target and has none.
Describe = Callable[[Request], Result | None]


class CommandGate:
    """At most one command is active. Each has one `start`, a `hold` for each tick that still sees it, and one `end`.

    `rules` must hold only the gestures and signals of packs that run.
    """

    def __init__(self, rules: Commands, describe: Describe = lambda request: {}) -> None:
        self._rules, self._describe, self._needs_arming = rules, describe, bool(rules.arm or rules.arm_signal)
        self._by_sentence = {_words(text.split()): command_name(name) for text, name in rules.sentences.items()}
        self._told: Result = {}
        self._forget()

    def _forget(self) -> None:
        """All state is set here, because the next stream's time may begin again at 0."""
        self._holds = Holds(self._rules)
        self._active: Request | None = None
        # The operator is remembered after a disarming that was not their wish, so that nobody takes over that way.
        self._operator: Operator | None = None
        self._own: Collection[Giver] = ()
        self._is_armed = self._is_arming = False
        # Why something that this tick saw is not obeyed, and why it was last disarmed.
        self._refusal: FeedbackReason | None = None
        self._disarmed_by: FeedbackReason | None = None
        self._armed_at = self._used_at = self._renewed_at = self._anyone_at = self._refused_at = -math.inf
        self._ticked_at = self._unbroken_since = -math.inf

    def tick(
        self, t: float, shown: Sequence[Shown], sentences: Sequence[Said] = (), people: Collection[int] = ()
    ) -> list[Result]:
        """Take a new frame. `people` are the ids of all who are in view."""
        results = self._expire(t)
        if t - self._ticked_at > BREAK_S:
            self._unbroken_since = t
        self._ticked_at, self._anyone_at = t, t if shown or people else self._anyone_at
        self._holds.note(t, shown)
        held = self._holds.seen(t)
        if self._operator is not None:
            self._own = self._operator.recognise(t, shown, people)
            for hold in filter(self._is_own, held):
                self._operator.note_gesture(t, hold.shown)
        self._is_arming = False
        return results + self._decide(t, held, sentences) + self._feedback(t)

    def wait(self, t: float) -> list[Result]:
        """What ends by `t` if nothing more is seen."""
        return self._expire(t) + self._feedback(t)

    def halt(self, cause: str) -> list[Result]:
        """End everything, and forget what was seen."""
        was_armed, results = self._is_armed, self._end() + self._disarm("halted", cause)
        self._forget()
        self._disarmed_by = "halted" if was_armed else None
        return results + (self._feedback(0.0) if self._told else [])

    def _expire(self, t: float) -> list[Result]:
        self._holds.expire(t)
        results = self._end() if t - self._renewed_at >= RELEASE_S else []
        if self._active is not None or self._operator is None:
            return results
        if self._is_armed and self._operator.person is not None and t - self._operator.seen_at >= OPERATOR_LOST_S:
            results += self._disarm("operator_lost", "unsure who the operator is")
            self._used_at = t
        if t - self._used_at >= min(self._rules.armed_s, math.inf if self._is_armed else _LONGEST_RESERVED_S):
            results += self._disarm("timed_out", f"no command for {self._rules.armed_s:g} s")
            self._operator, self._own = None, ()
        return results

    def _decide(self, t: float, held: Sequence[Hold], sentences: Sequence[Said]) -> list[Result]:
        stops = [Request.of(hold) for hold in held if hold.meaning == STOP and hold.has_lasted(STOP_HOLD_S, t)]
        stops += [said for said in self._said(t, sentences) if said.name == STOP]
        if stops:
            return self._stop(t, stops, held)
        if self._active is not None and self._active.name == STOP:
            return self._renew(t, self._active, held)
        # A stop that is too doubtful to be given still keeps anything else from going on.
        if t - self._holds.doubt_at < (RELEASE_S if self._active is None else CLOCK_NOISE_S):
            return self._refuse(t, "doubtful_stop")
        armings = [hold for hold in held if hold.meaning == ARMING]
        asked = [Request.of(one) for one in held if one not in armings and one.has_lasted(self._hold_s(one), t)]
        results = self._take_arming(t, armings)
        asked += self._said(t, [said for said in sentences if said.start >= self._armed_at])
        obeyed = [one for one in asked if self._may_command(one)]
        if len(obeyed) < len(asked):
            self._refuse(t, "not_operator" if self._is_armed else "not_armed")
        if self._active is not None:
            return self._renew(t, self._active, held)
        # Two hands that ask for different things get neither.
        if len({one.name for one in obeyed}) > 1:
            return results + self._refuse(t, "disagreement")
        return results + (self._lease(t, obeyed[0], "start") if obeyed else [])

    def _stop(self, t: float, stops: Sequence[Request], held: Sequence[Hold]) -> list[Result]:
        is_released = any(map(self._may_command, stops)) or any(one.hold and self._is_own(one.hold) for one in stops)
        if self._active is not None and self._active.name == STOP:
            results = self._renew(t, self._active, held)
        else:
            results = self._end() + self._lease(t, stops[0], "start") + self._disarm("stop", "stop was given")
        if is_released:
            self._operator, self._own = None, ()
        return results

    def _said(self, t: float, sentences: Sequence[Said]) -> list[Request]:
        """Only a recent sentence counts, and only if no hole or halt has come since it began."""
        named = (
            (self._by_sentence.get(_words(said.glosses)), said)
            for said in sentences
            if said.start >= self._unbroken_since - CLOCK_NOISE_S and t - said.end <= STALE_S
        )
        return [Request(name, said.pack, said.confidence, said.person) for name, said in named if name]

    def _hold_s(self, hold: Hold) -> float:
        """With no arming, only how long it is held tells a command from a sign with that handshape, or that arm."""
        is_pointed = self._rules.targets.get(hold.meaning) == "pointed"
        is_wary = not self._needs_arming and (is_pointed or not hold.shown.is_signal)
        return max(self._rules.hold_s, self._rules.unarmed_hold_s * is_wary, POINTING_S * is_pointed)

    def _is_own(self, hold: Hold) -> bool:
        return hold.shown.giver in self._own

    def _may_command(self, request: Request) -> bool:
        if self._operator is None or not self._is_armed:
            return not self._needs_arming
        return self._is_own(request.hold) if request.hold else self._operator.person in (None, request.person)

    def _take_arming(self, t: float, armings: Sequence[Hold]) -> list[Result]:
        allowed = [hold for hold in armings if self._operator is None or self._is_own(hold)]
        if any(hold not in allowed and hold.has_lasted(self._rules.hold_s, t) for hold in armings):
            self._refuse(t, "reserved")
        self._is_arming = bool(allowed)
        done = next((hold for hold in allowed if hold.has_lasted(self._rules.arm_hold_s, t)), None)
        if done is None:
            return []
        self._used_at = t
        if self._is_armed:
            return []
        self._operator, self._own = Operator(t, done.shown), {done.shown.giver}
        self._is_armed, self._armed_at, self._disarmed_by = True, t, None
        return [{"type": "status", "state": "armed", "detail": f"by {self._operator}"}]

    def _renew(self, t: float, active: Request, held: Sequence[Hold]) -> list[Result]:
        for request in (Request.of(hold) for hold in held if hold.meaning == active.name):
            if active.name == STOP or (request.hold is active.hold and self._may_command(request)):
                return self._lease(t, request, "hold")
        return []

    def _lease(self, t: float, request: Request, phase: str) -> list[Result]:
        if (details := {} if request.name == STOP else self._describe(request)) is None:
            return self._refuse(t, "no_target")
        self._active, self._renewed_at, self._used_at = request, t, t
        return [_event(request, phase) | details]

    def _end(self) -> list[Result]:
        active, self._active = self._active, None
        if active is None:
            return []
        # Whatever was held meanwhile must be held afresh, so that nothing starts the moment a stop ends.
        if active.name == STOP:
            self._holds.keep_only_stops()
        return [_event(active, "end")]

    def _disarm(self, reason: FeedbackReason, detail: str) -> list[Result]:
        if not self._is_armed:
            return []
        self._is_armed, self._disarmed_by = False, reason
        return [{"type": "status", "state": "disarmed", "detail": detail}]

    def _refuse(self, t: float, reason: FeedbackReason) -> list[Result]:
        self._refusal, self._refused_at = reason, t
        return []

    def _feedback(self, t: float) -> list[Result]:
        """An event if what a lamp should show has changed."""
        reason = self._refusal if t - self._refused_at < RELEASE_S else None
        operator = self._operator if self._is_armed else None
        state: FeedbackState
        if self._active is not None:
            state, reason = ("stopped", "stop") if self._active.name == STOP else ("obeying", reason)
        elif operator is not None:
            state, reason = "armed", reason or ("operator_hidden" if t - operator.seen_at >= _OUT_OF_VIEW_S else None)
        elif t - self._anyone_at < _OUT_OF_VIEW_S:
            state, reason = ("arming", None) if self._is_arming else ("seen", reason or self._disarmed_by)
        else:
            state, reason = "nobody", self._disarmed_by
        told, self._told = self._told, {"state": state, "reason": reason, "person": operator and operator.person}
        return [{"type": "feedback", **self._told}] if self._needs_arming and self._told != told else []


def _words(glosses: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(name_key, glosses))


def _event(request: Request, phase: str) -> Result:
    return {
        "type": "command",
        "name": request.name,
        "phase": phase,
        "confidence": request.confidence,
        "valid_for_s": 0.0 if phase == "end" else LEASE_S,
        "pack": request.pack,
        "person": request.person,
    }
