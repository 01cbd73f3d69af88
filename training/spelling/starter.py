"""The starter pack `fingerspelling`."""

import os
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.formats.pack import TrainingRecord
from signloop.edge.recognisers.spelling.shapes import INPUTS, KIND, NETWORK, NONE, SHAPES, SYMBOLS, shape_features
from signloop.training.loop import Stage, check_limits, open_trainer
from signloop.training.spelling.augment import augmented
from signloop.training.spelling.hands import TERMS, Hands, rigged_hands
from signloop.training.spelling.network import LetterNetwork
from signloop.training.spelling.task import shapes_trial
from signloop.training.trained import TrainedNetwork, TrainedPack

_WIDTH, _UPDATES, _BATCH, _RIGGED = 192, 6000, 256, 300
# How much a source counts within a shape, where it is not 1. Most show one person, and these many.
_SOURCE_WEIGHTS = {"rigged": 2.0, "digits": 2.0, "asl_letters": 1.5}
_NONE_WEIGHT = 4.0
_GATE_EXAMPLES = 2000


def train_starter_fingerspelling(
    real: Mapping[str, Hands],
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    checkpoints: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> TrainedPack:
    check_limits(effort=effort, seed=seed)
    rng = np.random.default_rng(seed)
    sources = {**real, "rigged": rigged_hands(max(round(_RIGGED * min(effort, 1)), 2), rng)}
    draw = partial(_drawn, *_pooled(sources))
    with open_trainer(seed, device, progress) as trainer:
        trainer = trainer.resuming(checkpoints, (KIND, effort))
        torch.manual_seed(seed)
        network = LetterNetwork(_WIDTH)

        def batch(rng: np.random.Generator, processes: int) -> tuple[np.ndarray, np.ndarray]:
            landmarks, shapes = draw(rng, _BATCH // processes)
            return shape_features(landmarks), shapes

        stage = Stage("letters", max(round(_UPDATES * effort), 1), 3e-3)
        trainer.fit(network, stage, batch, partial(functional.cross_entropy, label_smoothing=0.02))
    landmarks, shapes = draw(rng, _GATE_EXAMPLES)
    trained = TrainedNetwork(network.cpu(), {"width": _WIDTH}, range_samples(shape_features(landmarks)[:, None], 300))
    count = sum(len(hands.shapes) for hands in real.values())
    # Few of the sets name their people, so this counts the sources.
    record = TrainingRecord(data=", ".join(sources), terms=TERMS, clips=count, people=len(real), seed=seed)
    trial = shapes_trial(landmarks, shapes)
    return TrainedPack(
        KIND, "hand-shape-1", SYMBOLS, INPUTS, {NETWORK: trained}, record, lambda _: trial, trainer.rank == 0
    )


def _pooled(sources: Mapping[str, Hands]) -> tuple[Hands, np.ndarray]:
    """All hands, and their cumulative chances. Shapes are equally likely, however many hands a source has of each."""
    pool = Hands(
        *(np.concatenate([getattr(one, part) for one in sources.values()]) for part in ("landmarks", "shapes"))
    )
    chances = np.concatenate(
        [_SOURCE_WEIGHTS.get(name, 1.0) / np.bincount(one.shapes)[one.shapes] for name, one in sources.items()]
    )
    chances /= np.bincount(pool.shapes, chances, len(SHAPES))[pool.shapes]
    chances[pool.shapes == NONE] *= _NONE_WEIGHT
    return pool, chances.cumsum() / chances.sum()


def _drawn(pool: Hands, cumulative: np.ndarray, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    chosen = cumulative[:-1].searchsorted(rng.random(count))
    return augmented(pool.landmarks[chosen], rng), pool.shapes[chosen]
