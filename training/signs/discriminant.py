"""A second opinion on each word: a linear discriminant on a run's statistics.

It is fitted in closed form, so it learns a word from very few takes, and unlike the networks it
is seldom sure of a sign that it has never seen.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from signloop.edge.recognisers.signs.features import WORD_ROWS, WORD_SLOTS, step_features, word_features
from signloop.edge.recognisers.signs.tracks import PoseLayout
from signloop.training.signs import augment
from signloop.training.signs.augment import Example
from signloop.training.signs.networks import NetworkShape
from signloop.training.signs.takes import UNKNOWN_WORD, Take

_VARIED_RUNS = 5_000
_VARIED_WEIGHT = 0.5
_SHRINKAGE = 0.05
# Keeps a value that hardly varies from magnifying INT8 rounding.
_LEAST_SD = 0.05
# The statistics are far from independent Gaussians, so the textbook scores are much too sure.
_TEMPERATURE = 10.0


class Discriminant(nn.Module):
    """From the word classifier's rows of statistics to a score for each word."""

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.classify = nn.Linear((WORD_ROWS - WORD_SLOTS) * shape.slot_width, shape.words)
        # Each word's mean probability on its own examples.
        self.usual: tuple[float, ...] = (1.0,) * shape.words

    def forward(self, summary: torch.Tensor) -> torch.Tensor:
        return self.classify(summary.flatten(1))

    def fit(self, takes: Sequence[Take], layout: PoseLayout, rng: np.random.Generator) -> None:
        words, summaries, weights = _runs(takes, layout, rng)
        scale = summaries.std(axis=0) + _LEAST_SD
        summaries /= scale
        membership = (words == np.arange(self.classify.out_features)[:, None]) * weights
        means = membership @ summaries / membership.sum(axis=1, keepdims=True).clip(1e-9)
        within = np.cov(summaries - means[words], rowvar=False, aweights=weights)
        within += _SHRINKAGE * (np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
        centre = means.mean(axis=0)
        slopes = np.linalg.solve(within, (means - centre).T).T / _TEMPERATURE
        offsets = -(slopes * (means + centre) / 2).sum(axis=1)
        prob = torch.from_numpy(summaries @ slopes.T + offsets).softmax(1).numpy()
        usual = (membership * prob.T).sum(axis=1) / membership.sum(axis=1).clip(1e-9)
        self.usual = tuple(usual.clip(0.001, 1).round(3).tolist())
        with torch.no_grad():
            self.classify.weight.copy_(torch.from_numpy(slopes / scale))
            self.classify.bias.copy_(torch.from_numpy(offsets))


def _runs(takes: Sequence[Take], layout: PoseLayout, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each word as recorded and as other people might sign it: its number, its statistics and its weight."""
    worse_views = len(takes[0].views) - 1
    copies = max(math.ceil(_VARIED_RUNS / sum(len(take.words) for take in takes)), worse_views)
    runs = []
    for take in takes:
        for copy in range(1 + copies):
            example = Example(take.views[copy % len(take.views)].astype(np.float32), take.words, take.bounds)
            if copy:
                example = augment.reshape(augment.warp_time(example, rng), layout, rng)
            features = step_features(layout, example.poses)
            for word, (start, end) in zip(example.words, example.bounds[:, [0, -1]], strict=True):
                if word != UNKNOWN_WORD and start < end:
                    summary = word_features(layout, features[start:end])[WORD_SLOTS:].ravel().astype(np.float64)
                    runs.append((word, summary, _VARIED_WEIGHT * worse_views / copies if copy else 1.0))
    return tuple(map(np.array, zip(*runs, strict=True)))
