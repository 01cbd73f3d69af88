"""From letters to the likeliest words: any string of symbols, or the names of a list."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from signloop.edge.formats.names import Name
from signloop.edge.recognisers.spelling.letters import Letter
from signloop.edge.recognisers.spelling.shapes import NONE, SHAPES, SYMBOLS, TWINS, shape_of
from signloop.kernels.spelling import spelling_likelihoods

MOST_READINGS = 5
_BEAM, _SYMBOLS_A_LETTER = 12, 5
_SHAPE_OF_SYMBOL = np.array([shape_of(symbol) for symbol in SYMBOLS])
# The odds of a change between letters and digits within a word, and of a digit alone against its twin letter.
_MIXING, _LONE_TWIN = 0.05, 0.1
# The odds that a hand's landmarks show another shape than it made.
_MISREAD = 0.1
# The odds that a name's letter was not seen, that the second of a double was not, and that a stray one was.
_MISSED, _MISSED_DOUBLE, _STRAY = 0.01, 0.2, 0.004
# A word that is not on the list has these odds against a listed one that fits the letters as well.
_UNLISTED = 0.01
_WORTH_TELLING = 1e-3


class Reading(NamedTuple):
    word: str
    confidence: float


def free_readings(letters: Sequence[Letter]) -> list[Reading]:
    """Best first. The rest of a word settles whether a shape that is both is a letter or a digit."""
    # Each word's odds, and the part of them that is trusted.
    beam = {"": np.ones(2)}
    for letter in letters:
        longer, symbols = defaultdict[str, np.ndarray](lambda: np.zeros(2)), _likeliest_symbols(letter)
        for word, odds in beam.items():
            longer[word] += odds * (1 - letter.presence)
            for symbol, chance in symbols:
                longer[word + symbol] += odds * chance * _succession(word[-1:], symbol)
        beam = dict(nlargest(_BEAM, longer.items(), key=lambda pair: pair[1][0]))
    beam = {word: odds * (_LONE_TWIN if word in TWINS else 1) for word, odds in beam.items()}
    total = max(sum(odds[0] for odds in beam.values()), 1e-300)
    return _best([Reading(word, float(odds[1] / total)) for word, odds in beam.items() if word])


def _succession(before: str, symbol: str) -> tuple[float, float]:
    """The odds of `symbol` after that one, and the part of them that is trusted."""
    if not before or before.isdigit() == symbol.isdigit():
        return 1.0, 1.0
    # A D, an R and an X often get the landmarks of a 1, so one beside a letter is never believed outright.
    return _MIXING, _MIXING / (2 if "1" in (before, symbol) else 1)


def _likeliest_symbols(letter: Letter) -> list[tuple[str, np.ndarray]]:
    """Each with its chance, and the part of that which is trusted.

    The rest of the word may force a symbol that the hand was not much like. More likely the landmarks were wrong.
    """
    chances = letter.probabilities[_SHAPE_OF_SYMBOL].clip(1e-12)
    trust = (1 - letter.probabilities[NONE]) * chances / (chances + _MISREAD * (chances.max() - chances))
    both = letter.presence * np.column_stack([chances, chances * trust])
    return [(SYMBOLS[i], both[i]) for i in np.argsort(-chances)[:_SYMBOLS_A_LETTER]]


class NameMatcher:
    def __init__(self, names: Sequence[Name]) -> None:
        spellings = [(number, spelling) for number, name in enumerate(names) for spelling in name.spellings]
        self._names, self._owners = [name.text for name in names], np.array([number for number, _ in spellings])
        self._shapes = np.array([shape_of(symbol) for _, spelling in spellings for symbol in spelling], np.int64)
        self._starts = np.cumsum([0, *(len(spelling) for _, spelling in spellings)])
        # This compiles the kernel before the first tick.
        self._likelihoods(np.ones((1, len(SHAPES))), np.ones(1))

    def readings(self, letters: Sequence[Letter]) -> tuple[list[Reading], float]:
        """The likeliest names, best first, and the probability that the word is not on the list."""
        presences = np.array([letter.presence for letter in letters])
        chances = np.array([letter.presence * letter.probabilities for letter in letters], np.float64)
        absences = np.maximum(1 - presences + chances[:, NONE] / 4, _STRAY)
        scores = np.zeros(len(self._names))
        np.maximum.at(scores, self._owners, self._likelihoods(chances, absences))
        unlisted = _UNLISTED * float(np.maximum(chances.max(axis=1), absences).prod())
        total = float(scores.sum()) + unlisted
        likeliest = np.argpartition(-scores, min(MOST_READINGS, len(scores) - 1))[:MOST_READINGS]
        return _best([Reading(self._names[i], float(scores[i]) / total) for i in likeliest]), unlisted / total

    def _likelihoods(self, chances: np.ndarray, absences: np.ndarray) -> np.ndarray:
        return spelling_likelihoods(chances, absences, self._shapes, self._starts, _MISSED, _MISSED_DOUBLE)


def _best(readings: list[Reading]) -> list[Reading]:
    possible = [reading for reading in readings if reading.confidence >= _WORTH_TELLING]
    return sorted(possible, key=lambda reading: (-reading.confidence, reading.word))[:MOST_READINGS]
