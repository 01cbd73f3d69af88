"""Word error rate and its relatives."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

import jiwer

from signloop.edge.core.events import Event
from signloop.edge.formats.dataset import Entry
from signloop.edge.formats.files import name_key

_CONFUSIONS = 10


@dataclass(frozen=True)
class Outcome:
    """A clip with its `sentence` and `rejected` events."""

    entry: Entry
    events: Sequence[Event]

    @property
    def said(self) -> list[str]:
        return [gloss for event in self.events if event["type"] == "sentence" for gloss in event["glosses"]]

    @property
    def best_guess(self) -> list[str]:
        """What would have been said if nothing were rejected."""
        hypotheses = [e if e["type"] == "sentence" else next(iter(e["alternatives"]), None) for e in self.events]
        return [gloss for hypothesis in hypotheses if hypothesis for gloss in hypothesis["glosses"]]

    @property
    def rank(self) -> float:
        """The truth's place among the hypotheses before rejection, from 1. Of several utterances the longest counts."""
        if not self.events:
            return math.inf
        event = max(self.events, key=lambda one: one["end"] - one["start"])
        lines = [_line(one["glosses"]) for one in (event, *event["alternatives"]) if "glosses" in one]
        truth = _line(self.entry.glosses)
        return lines.index(truth) + 1 if truth in lines else math.inf

    @property
    def is_right(self) -> bool:
        return _line(self.said) == _line(self.entry.glosses)


def _line(glosses: Sequence[str]) -> str:
    return " ".join(map(name_key, glosses))


def word_errors(
    signed: Sequence[Sequence[str]], said: Sequence[Sequence[str]]
) -> Counter[tuple[str | None, str | None]]:
    """How often each gloss was taken for another. None stands for a missed or an extra word."""
    errors: Counter[tuple[str | None, str | None]] = Counter()
    if not signed:
        return errors
    aligned = jiwer.process_words([_line(glosses) for glosses in signed], [_line(glosses) for glosses in said])
    for truth, guess, chunks in zip(signed, said, aligned.alignments, strict=True):
        for chunk in chunks:
            wanted = truth[chunk.ref_start_idx : chunk.ref_end_idx]
            got = guess[chunk.hyp_start_idx : chunk.hyp_end_idx]
            if chunk.type != "equal":
                errors.update(zip_longest(wanted, got))
    return errors


def scores(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """A rejected sentence counts as all its words missed."""
    signed = [outcome.entry.glosses for outcome in outcomes]
    words, ranks = sum(map(len, signed)), [outcome.rank for outcome in outcomes if outcome.entry.glosses]
    share = partial(_share, total=len(outcomes))

    return {
        "clips": len(outcomes),
        "words": words,
        "wer": _share(word_errors(signed, [outcome.said for outcome in outcomes]).total(), words),
        "best_guess_wer": _share(word_errors(signed, [outcome.best_guess for outcome in outcomes]).total(), words),
        "top_1": _share(sum(rank == 1 for rank in ranks), len(ranks)),
        "top_5": _share(sum(rank <= 5 for rank in ranks), len(ranks)),
        "sentence_accuracy": share(sum(outcome.is_right for outcome in outcomes)),
        "wrong": share(sum(bool(outcome.said) and not outcome.is_right for outcome in outcomes)),
        "rejected": share(sum(not outcome.said and bool(outcome.events) for outcome in outcomes)),
    }


def _share(count: int, total: int) -> float:
    return round(count / max(total, 1), 4)


def report(every: Sequence[Outcome], labels: Sequence[str]) -> dict[str, Any]:
    """A clip in which all signs are outside `labels` is counted as unknown, and is left out of the scores."""
    known = set(map(name_key, labels))
    outcomes: list[Outcome] = []
    unknown: list[Outcome] = []
    for one in every:
        (unknown if one.entry.glosses and known.isdisjoint(map(name_key, one.entry.glosses)) else outcomes).append(one)
    people = sorted({outcome.entry.person for outcome in outcomes})
    answered = [outcome for outcome in outcomes if outcome.said]
    errors = word_errors([o.entry.glosses for o in answered], [o.said for o in answered])
    return {
        **scores(outcomes),
        "answered": _share(sum(bool(one.events) for one in every), len(every)),
        "unknown": {
            "clips": len(unknown),
            "accepted": _share(sum(bool(one.said) for one in unknown), len(unknown)),
            "glosses": sorted({gloss for one in unknown for gloss in one.entry.glosses}),
        },
        "people": {person: scores([o for o in outcomes if o.entry.person == person]) for person in people},
        "confusions": [
            {"signed": signed, "recognised": recognised, "count": count}
            for (signed, recognised), count in errors.most_common(_CONFUSIONS)
        ],
    }
