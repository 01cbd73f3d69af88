"""What one visitor and the staff have said. It is only in memory, and only the server's thread uses it."""

import itertools
import math
import time
from collections import deque
from typing import Any

from signloop.edge.core.errors import InputError
from signloop.edge.core.events import Event
from signloop.edge.kiosk.visitor.phrases import Phrases
from signloop.edge.kiosk.visitor.presence import Presence
from signloop.edge.recognisers.signs.grammar import MAX_SENTENCE_WORDS

MOST_TURNS, MOST_CHOICES = 20, 3
# Where nobody is seen but nobody was seen to leave, as with a webcam or a camera that failed.
UNSEEN_S = 30.0
# A movement that turns out to be no sentence gets no final result.
_WORDS_S = 6.0


class Conversation:
    def __init__(self, phrases: Phrases, presence: Presence, quiet_s: float) -> None:
        self._phrases, self._presence, self._quiet_s = phrases, presence, quiet_s
        # From the clock, so that a page which outlives a restart never takes a new turn for one that it has.
        self._ids = itertools.count(time.time_ns() // 1_000_000)
        self._visit = presence.visit
        self.clear()

    def clear(self) -> None:
        self._turns: deque[dict[str, Any]] = deque(maxlen=MOST_TURNS)
        self._words: deque[str] = deque(maxlen=MAX_SENTENCE_WORDS)
        # After a rejection: its id, the glosses of each text that is offered, and its reason.
        self._question: tuple[int, dict[str, list[str]], str] | None = None
        self._active_at = self._word_at = math.inf
        # A page also forgets what was half typed, and stops speaking.
        self._id = next(self._ids)

    def expire(self, now: float) -> None:
        unseen_s = now - max(self._presence.seen_at, self._active_at)
        if self._visit != self._presence.visit or now - self._active_at > self._quiet_s or unseen_s > UNSEEN_S:
            self._visit = self._presence.visit
            self.clear()
        if now - self._word_at > _WORDS_S:
            self._words.clear()

    def hear(self, event: Event, now: float) -> None:
        if event["type"] not in ("word", "sentence", "rejected"):
            return
        self.expire(now)
        # A final result may land after its signer has left.
        if self._presence.is_gone or event["end"] < self._presence.began_t:
            return
        self._active_at, self._question = now, None
        if event["type"] == "word":
            self._words.append(event["gloss"])
            self._word_at = now
            return
        self._words.clear()
        if event["type"] == "sentence":
            self._add("visitor", self._phrases.text(event["glosses"]), now)
            return
        offered: dict[str, list[str]] = {}
        for alternative in event["alternatives"]:
            offered.setdefault(self._phrases.text(alternative["glosses"]), alternative["glosses"])
        self._question = next(self._ids), dict(itertools.islice(offered.items(), MOST_CHOICES)), event["reason"]

    def choose(self, question: int, choice: int, now: float) -> list[str]:
        """Gives the glosses of the alternative that was tapped."""
        if self._question is None or self._question[0] != question or not 0 <= choice < len(self._question[1]):
            raise InputError(f"choice {choice}", "it is no longer offered", "Sign again.")
        (text, glosses), self._question = list(self._question[1].items())[choice], None
        self._add("visitor", text, now)
        return glosses

    def reply(self, text: str, now: float) -> None:
        self._add("staff", text, now)

    def signed(self, turn: int) -> str | None:
        return next((one["text"] for one in self._turns if (one["id"], one["who"]) == (turn, "visitor")), None)

    def shown(self) -> dict[str, Any]:
        question = None
        if self._question is not None:
            number, offered, reason = self._question
            question = {"id": number, "choices": list(offered), "reason": reason}
        words = self._phrases.pieces(list(self._words))
        return {"conversation": self._id, "turns": list(self._turns), "words": words, "question": question}

    def _add(self, who: str, text: str, now: float) -> None:
        self._turns.append({"id": next(self._ids), "who": who, "text": text})
        self._active_at = now
