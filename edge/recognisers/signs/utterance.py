"""One stretch of signing from rest to rest, and the results that its hypotheses give."""

from collections.abc import Sequence
from dataclasses import dataclass

from signloop.edge.core.event_types import Reason
from signloop.edge.core.recogniser import Result
from signloop.edge.recognisers.signs.decoder import Hypothesis, Word
from signloop.edge.recognisers.signs.tracks import LAG_STEPS, STEP_HZ

# Hands that are raised for less than the first are fidgeting. For less than the second, it
# takes a word to tell that they were signing.
FIDGET_STEPS = round(0.1 * STEP_HZ)
_SURELY_SIGNED_STEPS = round(0.5 * STEP_HZ)
_PROVISIONAL_AFTER_STEPS = round(0.2 * STEP_HZ)
_MOST_HYPOTHESES = 5


@dataclass
class Utterance:
    """The steps in its fields are counted from the stream's first, which is at `stream_t`."""

    stream_t: float
    first: int
    fed: int
    last_signing: int
    last_seen: int
    # Then hands that vanish are lost. Otherwise they may have gone to rest out of view.
    rests_in_view: bool
    raised: int = 0
    stop: int | None = None
    announced: int = 0
    # How long the hands have signed since they were last unseen for long.
    found_again: int | None = None
    # Why a part of it was not seen, or not read.
    fault: Reason | None = None
    # True while it may only be hands that were at rest, as on a counter, when their owner was first seen.
    is_arrival: bool = False

    def seconds(self, step: int) -> float:
        """The time of a step that is counted from the utterance's first, as the decoder's are."""
        return round(self.stream_t + max(self.first + step - LAG_STEPS, 0) / STEP_HZ, 3)

    def new_words(self, words: Sequence[Word], searched: int, min_confidence: float) -> list[Result]:
        """Those of the leading `words` that are settled, now that the search has reached the step `searched`."""
        results = []
        for word in words if self.raised >= FIDGET_STEPS else ():
            is_new = (word.start + word.end) / 2 > self.announced
            if is_new and word.end <= searched - _PROVISIONAL_AFTER_STEPS and word.confidence >= min_confidence:
                self.announced = word.end
                extent = {"start": self.seconds(word.start), "end": self.seconds(word.end)}
                results.append({"type": "word", "gloss": word.gloss, **extent, "confidence": round(word.confidence, 4)})
        return results

    def final_result(self, hypotheses: Sequence[Hypothesis], min_confidence: float) -> Result | None:
        """None if the movement was too slight to be signing."""
        assert self.stop is not None
        best = hypotheses[0] if hypotheses else Hypothesis((), 0.0)
        doubt = _doubt(best, min_confidence)
        if self.raised < (FIDGET_STEPS if best.words else _SURELY_SIGNED_STEPS) or (self.is_arrival and doubt):
            return None
        extent = {"start": self.seconds(0), "end": self.seconds(self.stop - self.first)}
        listed = [
            {"glosses": [word.gloss for word in hypothesis.words], "confidence": round(hypothesis.confidence, 4)}
            for hypothesis in hypotheses
            if hypothesis.words
        ][:_MOST_HYPOTHESES]
        if reason := self.fault or doubt:
            return {"type": "rejected", "reason": reason, "alternatives": listed, **extent}
        return {
            "type": "sentence",
            "glosses": listed[0]["glosses"],
            "spans": [[self.seconds(word.start), self.seconds(word.end)] for word in best.words],
            "confidence": listed[0]["confidence"],
            "alternatives": listed[1:],
            **extent,
        }


def _doubt(best: Hypothesis, min_confidence: float) -> Reason | None:
    """A confidence is the chance that the signs are known, times the chance that they are these. Blame the lower."""
    if not best.words:
        return "unknown_sign"
    if best.confidence >= min_confidence:
        return None
    return "unknown_sign" if (1 - best.unknown) ** 2 <= best.confidence else "unsure"
