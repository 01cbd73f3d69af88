"""From the model's probabilities for the pieces of an utterance to its likeliest sentences.

The model names one sign in whatever it is given, and would pass over the others. So an utterance is also cut into
even pieces, for each of the few numbers of signs that its length allows, and these cuts compete.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from signloop.edge.formats.settings.signs import SignSettings
from signloop.edge.recognisers.signs.decoder import Hypothesis, Word

# A sign's length is taken to be log-normal.
_USUAL_SIGN_S, _LOG_LENGTH_SD = 1.0, 0.5
_SHORTEST_PIECE_S = 0.45
_CUTS = 3
_HYPOTHESES = 5
# Such a model has no class for unknown signs. It spreads them thinly, where a known sign has one rival at most.
_RIVALS = 2


class Piece(NamedTuple):
    """`start` and `end` are steps from the utterance's first, and `prob` is of each sign."""

    start: int
    end: int
    prob: np.ndarray


def sign_counts(length_s: float) -> list[int]:
    """The likeliest numbers of signs in that much signing."""
    counts = range(1, max(int(length_s / _SHORTEST_PIECE_S), 1) + 1)
    return sorted(counts, key=lambda count: -_log_prior(length_s / count))[:_CUTS]


class Readings:
    def __init__(self, labels: Sequence[str], settings: SignSettings) -> None:
        self._labels, numbers = labels, {label: number for number, label in enumerate(labels)}
        by_length = defaultdict(list)
        for sentence in settings.sentences:
            by_length[len(sentence)].append([numbers[gloss] for gloss in sentence])
        allowed = {length: np.array(sentences) for length, sentences in by_length.items()}
        self._allowed = allowed if settings.only_sentences else None

    def hypotheses(self, cuts: Sequence[Sequence[Piece]], length_s: float) -> list[Hypothesis]:
        """Best first. A confidence is the share of the cuts that agree, times the probability of each word."""
        weights = [sum(math.log(one.prob.max()) for one in cut) + _log_prior(length_s / len(cut)) for cut in cuts]
        merged, shares = [_merged(cut) for cut in cuts], defaultdict[tuple[int, ...], float](float)
        for pieces, weight in zip(merged, weights, strict=True):
            shares[_signs(pieces)] += math.exp(weight - np.logaddexp.reduce(weights))
        found = [one for pieces in merged for one in self._of_cut(pieces, shares[_signs(pieces)])]
        distinct: dict[tuple[str, ...], Hypothesis] = {}
        for one in sorted(found, key=lambda one: -one.confidence):
            distinct.setdefault(tuple(word.gloss for word in one.words), one)
        return list(distinct.values())[:_HYPOTHESES]

    def _of_cut(self, pieces: Sequence[Piece], share: float) -> list[Hypothesis]:
        prob, rows = np.stack([piece.prob for piece in pieces]), np.arange(len(pieces))
        ranked = np.argsort(-prob, axis=1, kind="stable")[:, :_HYPOTHESES]
        if self._allowed is not None:
            sentences = self._allowed.get(len(pieces), np.zeros((0, len(pieces)), np.int64))
        else:
            # The best sign of each piece, and the same with one of them exchanged.
            others = [np.where(rows == row, sign, ranked[:, 0]) for row in rows for sign in ranked[row, 1:]]
            sentences = np.array([ranked[:, 0], *others])
        known = prob[rows[:, None], ranked[:, :_RIVALS]].sum(axis=1).prod()
        confidences, hypotheses = share * prob[rows, sentences].prod(axis=1), []
        for best in np.argsort(-confidences, kind="stable")[:_HYPOTHESES]:
            words = tuple(
                Word(self._labels[sign], piece.start, piece.end, float(piece.prob[sign]))
                for sign, piece in zip(sentences[best], pieces, strict=True)
            )
            unknown = 1 - (known if self._allowed is None else min(known, prob[rows, sentences].prod(axis=1).sum()))
            hypotheses.append(Hypothesis(words, float(confidences[best]), max(float(unknown), 0.0)))
        return hypotheses


def _log_prior(sign_s: float) -> float:
    return -0.5 * (math.log(max(sign_s, 1e-3) / _USUAL_SIGN_S) / _LOG_LENGTH_SD) ** 2


def _signs(pieces: Sequence[Piece]) -> tuple[int, ...]:
    return tuple(int(piece.prob.argmax()) for piece in pieces)


def _merged(cut: Sequence[Piece]) -> list[Piece]:
    """Neighbours that show the same sign are one slow or repeated sign."""
    runs = [list(run) for _, run in groupby(cut, lambda piece: piece.prob.argmax())]
    return [Piece(run[0].start, run[-1].end, max((piece.prob for piece in run), key=np.max)) for run in runs]
