"""The linear half of the encoder: a discriminant on a run's summary, fitted in closed form."""

import numpy as np

from signloop.edge.recognisers.signs.encoder import SUMMARY_VALUES, summarise
from signloop.training.signs.encoder.batches import RunBatches

DIMENSIONS = 128
_SHRINKAGE = 0.15
# With few signs, the directions that they leave free go to those in which any run varies most.
_SPARE = 0.01


def fit_projection(batches: RunBatches, words: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """From `count` batches. It evens out how takes of one sign vary, and keeps the directions in which signs differ."""
    sums, counts = np.zeros((words, SUMMARY_VALUES)), np.zeros(words)
    squares = np.zeros((SUMMARY_VALUES, SUMMARY_VALUES))
    for _ in range(count):
        runs, signed = batches(rng, 1)
        summaries, signed = summarise(runs[signed >= 0]), signed[signed >= 0]
        np.add.at(sums, signed, summaries)
        np.add.at(counts, signed, 1)
        squares += summaries.T @ summaries
    centre, means = sums.sum(axis=0) / counts.sum(), sums[counts > 0] / counts[counts > 0, None]
    within = (squares - means.T @ sums[counts > 0]) / counts.sum()
    spreads, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(spreads.clip(0) + _SHRINKAGE * spreads.mean() + 1e-9)
    apart = (means - centre) @ whitening
    _, directions = np.linalg.eigh(apart.T @ apart / len(apart) + _SPARE * whitening.T @ within @ whitening)
    slopes = whitening @ directions[:, -DIMENSIONS:]
    return np.vstack([slopes, -centre @ slopes]).astype(np.float32)
