"""Making a confidence of 0.9 right nine times in ten, on people and signs that the encoder has not learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from signloop.edge.core.probabilities import softmax
from signloop.edge.formats.dataset import Entry, hold_out
from signloop.edge.recognisers.signs.prototypes import floor_share
from signloop.edge.recognisers.signs.vocabulary import form_priors
from signloop.training.signs.encoder.learner import Learner, by_word
from signloop.training.signs.encoder.store import StoredTake

# The share of unknown signs that a confidence allows for.
_UNKNOWN_SHARE = 0.15
# With many takes of each sign the network needs less help from the discriminant.
LINEAR_GAINS = (1.0, 0.5, 0.2)
_HELD_OUT_SHARE = 0.22
_MOST_TAKES = 1000
# The first guess counts as this many takes, so that a few easy ones can't set a wild scale.
_GUESS_WEIGHT = 10.0
# The share of takes that may be mislabelled.
_SLIPS = 0.01
# The threshold loses at most this share of the right answers, within these limits.
_LOST_SHARE, _THRESHOLDS = 0.05, (0.2, 0.5)


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    floor: float
    min_confidence: float = _THRESHOLDS[0]
    linear_gain: float = 1.0


def held_out_entries(entries: Sequence[Entry]) -> set[Entry]:
    """The validation split. Without one, people who make up about a fifth of the clips."""
    val = {entry for entry in entries if entry.split == "val"}
    if val and len(val) < len(entries):
        return val
    people, counts = np.unique([entry.person for entry in entries], return_counts=True)
    chosen, room = set(), _HELD_OUT_SHARE * len(entries)
    for number in np.random.default_rng(0).permutation(len(people)):
        if counts[number] <= room:
            chosen.add(str(people[number]))
            room -= counts[number]
    enough = room < _HELD_OUT_SHARE * len(entries) / 2
    return {entry for entry in entries if entry.person in chosen} if enough else set(hold_out(entries))


def split_takes(takes: Sequence[StoredTake], held_out: set[int]) -> tuple[list[StoredTake], list[StoredTake]]:
    """Takes to learn from, and to calibrate on: those at the `held_out` offsets, and all of a tenth of the words."""
    words = list(by_word(takes))
    unknown = set(np.random.default_rng(0).permutation(words)[: (len(words) + 4) // 10].tolist())
    learnt = [take for take in takes if take.offset not in held_out and take.word not in unknown]
    tried = [take for take in takes if take.word in unknown or (take.offset in held_out and take.word >= 0)]
    return (learnt, tried[:: len(tried) // _MOST_TAKES + 1]) if by_word(learnt) else (list(takes), [])


def calibrate(
    learner: Learner,
    learnt: Sequence[StoredTake],
    tried: Sequence[StoredTake],
    guess: Calibration,
    linear_gains: Sequence[float] = LINEAR_GAINS,
) -> Calibration:
    """Fit the sharpness and the floor so that the best sign's probability is the chance that it is right."""
    words = list(by_word(learnt))
    is_known = np.isin([take.word for take in tried], words)
    if not is_known.any():
        return guess
    vocabulary = learner.vocabulary(learnt, [""] * (words[-1] + 1), 0.0)
    encodings = list(learner.encode(tried))
    priors = np.array([form_priors(one) for one in encodings])[..., None] - np.log(len(words))
    shares = floor_share(np.array([sign.takes for sign in vocabulary.signs]))
    is_right = np.equal.outer([take.word for take in tried], words)
    fits = []
    for gain in linear_gains:
        weighted = learner.weighted(vocabulary, gain)
        similarities = np.array([weighted.similarities(one.forms) for one in encodings])
        loss, fitted = _fit(similarities, priors, shares, is_right, guess)
        fits.append((loss, replace(fitted, linear_gain=gain)))
    return min(fits, key=lambda fit: fit[0])[1]


def _fit(
    similarities: np.ndarray, priors: np.ndarray, shares: np.ndarray, truth: np.ndarray, guess: Calibration
) -> tuple[float, Calibration]:
    """`truth` (takes, words) marks each take's word. Also gives how badly the true words are predicted."""
    is_known = truth.any(axis=1)
    unknown_weight = _UNKNOWN_SHARE / (1 - _UNKNOWN_SHARE) * is_known.sum() / max((~is_known).sum(), 1)
    weights, truth = np.where(is_known, 1.0, unknown_weight), np.column_stack([truth, ~is_known])

    def probabilities(change: np.ndarray) -> np.ndarray:
        sharpness, floor = scale(change)
        odds = (sharpness * (similarities - floor * shares) + priors).max(axis=1)
        return softmax(np.column_stack([odds, np.zeros(len(odds))]))

    def answers(change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prob = probabilities(change)[:, :-1]
        return prob.max(axis=1), truth[np.arange(len(prob)), prob.argmax(axis=1)]

    def scale(change: np.ndarray) -> tuple[float, float]:
        sharpness = guess.sharpness * float(np.exp(change[0]))
        return round(min(sharpness, 100.0), 3), round(float(np.clip(guess.floor + change[1] / 5, -1, 1)), 4)

    def loss(change: np.ndarray) -> float:
        confidence, is_right = answers(change)
        surprise = -np.log(np.where(is_right, confidence, 1 - confidence) + _SLIPS)
        return float(weights @ surprise + _GUESS_WEIGHT * change @ change / 2)

    steps = {"initial_simplex": [(0, 0), (0.3, 0), (0, 0.3)], "xatol": 0.01}
    change = minimize(loss, np.zeros(2), method="Nelder-Mead", options=steps).x
    confidence, is_right = answers(change)
    lowest = np.quantile(confidence[is_right], _LOST_SHARE) if is_right.any() else 0.0
    fitted = Calibration(*scale(change), round(float(np.clip(lowest, *_THRESHOLDS)), 2))
    return float(-weights @ np.log(probabilities(change)[truth] + _SLIPS)), fitted
