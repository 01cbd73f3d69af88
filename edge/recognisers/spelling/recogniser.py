"""Frames with hand landmarks in, spelled words out."""

import math
from collections import deque
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from signloop.edge.backends import Network, load_networks
from signloop.edge.core.event_types import Reason
from signloop.edge.core.observation import Observation, is_other_signer
from signloop.edge.core.options import PROVISIONAL_WORDS
from signloop.edge.core.recogniser import BREAK_S, Recogniser, Result
from signloop.edge.formats.names import MAX_LETTERS, load_names
from signloop.edge.formats.pack import Pack
from signloop.edge.recognisers.setup import Setup
from signloop.edge.recognisers.spelling.attempts import Attempt, AttemptCutter
from signloop.edge.recognisers.spelling.letters import held
from signloop.edge.recognisers.spelling.shapes import FEATURES, INPUTS, NETWORK, NONE, check_spelling_pack
from signloop.edge.recognisers.spelling.spotting import Spelling, find_spelling
from signloop.edge.recognisers.spelling.track import Track
from signloop.edge.recognisers.spelling.words import NameMatcher, Reading, free_readings

MIN_CONFIDENCE = 0.6
_PREVIEW_EVERY_S = 0.25
_REMEMBERED_WORDS = 16


class SpellingRecogniser(Recogniser):
    """`draw` gets the letters so far, for the overlay."""

    needs = INPUTS
    _cutter: AttemptCutter
    _frames: int
    _last_t: float
    _preview_at: float

    def __init__(
        self,
        network: Network,
        names: NameMatcher | None = None,
        min_confidence: float = MIN_CONFIDENCE,
        among_signs: bool = False,
        draw: Callable[[Result], None] | None = None,
    ) -> None:
        self._network, self._names, self._min_confidence = network, names, min_confidence
        self._among_signs, self._draw, self._previews = among_signs, draw, True
        self._spans = deque[tuple[float, float]](maxlen=_REMEMBERED_WORDS)
        self._signer_id: int | None = None
        self._restart()

    def shed(self, stages: Collection[str]) -> None:
        self._previews = PROVISIONAL_WORDS not in stages

    def update(self, observation: Observation) -> list[Result]:
        frame, results = observation.frame, []
        is_taken_over = is_other_signer(observation, self._signer_id) and self._spelling(self._cutter.attempt)
        self._signer_id = observation.signer_id
        if not self._frames:
            self._spans.clear()
        elif is_taken_over or not 0 <= frame.t - self._last_t <= BREAK_S:
            results = self.flush(broken=True)
            self._cutter, self._frames = AttemptCutter(self._network, "cut_short"), 1
        self._frames, self._last_t = self._frames + 1, frame.t
        if (ended := self._cutter.push(frame)) is not None:
            return results + self._results(ended, self._spelling(ended))
        if self._draw is not None and self._previews and frame.t >= self._preview_at:
            self._preview_at, spelling = frame.t + _PREVIEW_EVERY_S, self._spelling(self._cutter.attempt)
            if spelling is not None and (readings := free_readings(spelling.letters[:MAX_LETTERS])):
                self._draw({"type": "letters", "text": readings[0].word})
        return results

    def flush(self, broken: bool = False) -> list[Result]:
        attempt = self._cutter.cut("cut_short" if broken else None)
        results = self._results(attempt, _still(attempt) if self._frames == 1 else self._spelling(attempt))
        self._restart()
        return results

    def spelled_spans(self) -> list[tuple[float, float]]:
        """When the last words were spelled, understood or not, and the one that is under way."""
        spelling = self._spelling(self._cutter.attempt)
        return [*self._spans, *([] if spelling is None else [(spelling.start, spelling.end)])]

    def _restart(self) -> None:
        self._cutter = AttemptCutter(self._network)
        self._frames, self._last_t, self._preview_at = 0, 0.0, -math.inf

    def _spelling(self, attempt: Attempt) -> Spelling | None:
        spelling = find_spelling(Track.of(attempt.samples), self._among_signs) if attempt.samples else None
        return None if spelling is None or (spelling.length == 1 and attempt.may_be_rest) else spelling

    def _results(self, attempt: Attempt, spelling: Spelling | None) -> list[Result]:
        if spelling is None:
            return []
        self._spans.append((spelling.start, spelling.end))
        span = {"start": round(spelling.start, 3), "end": round(spelling.end, 3)}
        if spelling.length > MAX_LETTERS or len(spelling.letters) > 2 * MAX_LETTERS:
            return [{"type": "rejected", "reason": "too_long", "alternatives": [], **span}]
        readings, doubt = self._readings(spelling)
        hypotheses = [{"glosses": [word], "confidence": round(confidence, 4)} for word, confidence in readings]
        if reason := attempt.fault or doubt:
            return [{"type": "rejected", "reason": reason, "alternatives": hypotheses, **span}]
        best, *alternatives = hypotheses
        return [
            {"type": "word", "gloss": readings[0].word, **span, "confidence": best["confidence"]},
            {"type": "sentence", **best, "spans": [list(span.values())], "alternatives": alternatives, **span},
        ]

    def _readings(self, spelling: Spelling) -> tuple[list[Reading], Reason | None]:
        """Best first, and why the first is not to be believed."""
        if self._names is not None:
            readings, unknown = self._names.readings(spelling.letters)
        else:
            readings = [Reading(word, spelling.wholeness * sure) for word, sure in free_readings(spelling.letters)]
            unknown = max(letter.presence * float(letter.probabilities[NONE]) for letter in spelling.letters)
        if readings and readings[0].confidence >= self._min_confidence:
            return readings, None
        return readings, "unknown_sign" if unknown > 0.5 else "unsure"


def _still(attempt: Attempt) -> Spelling | None:
    """A stream of one frame is a photo, and its hand counts as held."""
    letters = [held(Track.of([sample]), slice(0, 1)) for sample in attempt.samples]
    if not letters or letters[0].shape == NONE:
        return None
    return Spelling(letters, attempt.samples[0].t, attempt.samples[0].t, 1.0)


def load(pack: Pack, setup: Setup) -> Recogniser:
    check_spelling_pack(pack)
    options, among_signs = setup.options, "signs" in setup.kinds
    # Beside a signs pack the option is for that.
    min_confidence = MIN_CONFIDENCE if options.min_confidence is None or among_signs else options.min_confidence
    names = None if options.names is None else NameMatcher(load_names(Path(options.names)))
    network = load_networks(pack, setup.backend)[NETWORK]
    network(np.zeros((1, FEATURES), np.float32))
    return SpellingRecogniser(network, names, min_confidence, among_signs, setup.draw)
