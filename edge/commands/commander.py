"""Passing the packs' gestures and sentences to the command gate."""

import math
from collections.abc import Mapping, Sequence

from signloop.edge.commands.gate import RELEASE_S, CommandGate, Said, Shown
from signloop.edge.core.errors import InputError
from signloop.edge.core.events import NOT_APPLIED, Report, Status
from signloop.edge.core.recogniser import SHOWN, Result
from signloop.edge.core.slowness import Slowness
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import Pack
from signloop.firmware_config.schema import Commands

_SLOW = "gesture commands, stop among them, need at least 6 frames a second. Add light, or shed load"
_GESTURE_KINDS = ("gestures", "masks")


class Commander:
    """`thresholds` has one for each pack that names gestures."""

    def __init__(self, rules: Commands, thresholds: Mapping[str, float]) -> None:
        self._gate, self._thresholds, self.watches_for_stop = CommandGate(rules), thresholds, bool(rules.stop)
        self._last_t, self._slowness = math.inf, Slowness(_SLOW, ticks=5)
        self._put_off: list[Said] = []

    def tick(self, t: float, results: Sequence[Result], is_read: bool) -> list[Result]:
        """Take the recognisers' `results` for a new frame. `is_read` is false while idle, when they did not run."""
        hands = [
            Shown((result["pack"], hand), confidences, self._thresholds[result["pack"]])
            for result in results
            if result["type"] == SHOWN
            for hand, confidences in result["confidences"].items()
        ]
        sentences, self._put_off = [*self._put_off, *_sentences(results)], []
        events = self._gate.tick(t, hands, sentences)
        if self._thresholds:
            events += self._slowness.note(is_read and t - self._last_t >= 0.95 * RELEASE_S)
        self._last_t = t
        return events

    def wait(self, t: float, results: Sequence[Result] = ()) -> list[Result]:
        """Time passes with no new frame. Only a new one starts a command, so a sentence in `results` waits for it."""
        self._put_off = _sentences(results) or self._put_off
        return self._gate.wait(t)

    def halt(self, cause: str) -> list[Result]:
        self._last_t, self._put_off = math.inf, []
        return self._gate.halt(cause)


def _sentences(results: Sequence[Result]) -> list[Said]:
    return [
        Said(result["pack"], result["glosses"], result["confidence"], result["start"], result["end"])
        for result in results
        if result["type"] == "sentence"
    ]


def open_commander(rules: Commands, packs: Sequence[Pack], report: Report) -> Commander | None:
    check_commands(rules, packs)
    thresholds = {
        pack.name: rules.min_confidence or (pack.manifest.masks or pack.gestures).min_confidence
        for pack in packs
        if pack.manifest.kind in _GESTURE_KINDS
    }
    if not thresholds and (rules.arm or rules.stop):
        report(Status(NOT_APPLIED, "commands are off, since no gestures pack is there to arm or stop them"))
        return None
    return Commander(rules, thresholds) if rules.stop or rules.gestures or rules.sentences else None


def check_commands(rules: Commands, packs: Sequence[Pack]) -> None:
    """A misspelt stop must not go unnoticed until it is needed."""
    gestures = [*filter(None, [rules.arm]), *rules.stop, *rules.gestures]
    glosses = [gloss for sentence in rules.sentences for gloss in sentence.split()]
    for kinds, wanted in ((_GESTURE_KINDS, gestures), (("signs",), glosses)):
        labels = [label for pack in packs if pack.manifest.kind in kinds for label in pack.labels]
        for name in wanted if labels else ():
            if name_key(name) not in map(name_key, labels):
                remedy = f"Under [commands] in the profile, use any of: {', '.join(labels[:40])}."
                raise InputError(f"the profile's command on '{name}'", f"no {kinds[0]} pack knows it", remedy)
