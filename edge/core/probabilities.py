"""From a network's scores to probabilities."""

from typing import Any

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sigmoid(scores: np.ndarray | float) -> Any:
    """By way of tanh, which can't overflow."""
    return (1 + np.tanh(scores / 2)) / 2
