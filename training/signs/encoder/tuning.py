"""From an encoder that knows signs in general to a pack that knows these."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import torch

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.core.clip import Modalities
from signloop.edge.formats.pack import TrainingRecord
from signloop.edge.formats.settings.signs import EncoderSettings, SignSettings
from signloop.edge.recognisers.signs.encoder import ENCODER, INPUT_SHAPE
from signloop.edge.recognisers.signs.vocabulary import Vocabulary, longest_word_s
from signloop.training.loop import Stage
from signloop.training.signs.encoder.batches import BATCH_RUNS, RunBatches
from signloop.training.signs.encoder.calibration import Calibration, calibrate
from signloop.training.signs.encoder.learner import Learner
from signloop.training.signs.encoder.store import StoredTake
from signloop.training.signs.recordings import Recording
from signloop.training.signs.task import GATE_CLIPS, recorded_trial
from signloop.training.trained import TrainedNetwork, TrainedPack, relative_drift

# The updates are this many times the square root of the number of takes.
_UPDATES_PER_ROOT_TAKE = 45
_RATE = 2e-3
_CALIBRATING_SHARE = 0.4
# The discriminant sees each take about this often, within these numbers of batches.
_DISCRIMINANT_PASSES, _DISCRIMINANT_BATCHES = 12, (40, 600)
_RANGE_SAMPLES = 200


def tune(
    learner: Learner,
    takes: Sequence[StoredTake],
    split: tuple[Sequence[StoredTake], Sequence[StoredTake]],
    words: int,
    guess: Calibration,
    effort: float,
    batches_of: Callable[[Sequence[StoredTake]], RunBatches] | None = None,
    rows: torch.Tensor | None = None,
) -> Calibration:
    """Train on the first part of `split`, calibrate on the second, and go on with all `takes`.

    `batches_of` may mix in other signs, whose classifier `rows` come first.
    """
    batches_of, (learnt, tried) = batches_of or partial(RunBatches, learner.store), split
    updates, calibration = effort * _UPDATES_PER_ROOT_TAKE * math.sqrt(len(takes)), guess
    passes = np.clip(_DISCRIMINANT_PASSES * len(takes) / BATCH_RUNS, *_DISCRIMINANT_BATCHES)
    for name, share, part in (
        ("signs", _CALIBRATING_SHARE, learnt),
        ("signs with all clips", 1 - _CALIBRATING_SHARE, takes),
    ):
        start = learner.class_means(part, words)
        if rows is not None:
            start[: len(rows)] = rows
        ended = learner.tune(Stage(name, math.ceil(share * updates), _RATE), batches_of(part), start)
        rows = None if rows is None else ended[: len(rows)]
        learner.fit_discriminant(batches_of(part), words, math.ceil(passes * max(min(effort, 3), 0.2)))
        if part is learnt:
            learner.trainer.console.print(f"Calibrating the confidence on {len(tried)} held-out takes.")
            calibration = calibrate(learner, learnt, tried, guess)
    return calibration


def trained_pack(
    learner: Learner,
    takes: Sequence[StoredTake],
    vocabulary: Vocabulary,
    inputs: Modalities,
    settings: SignSettings,
    encoder: EncoderSettings,
    record: TrainingRecord,
    gated: Sequence[Recording],
) -> TrainedPack:
    rng, batches = np.random.default_rng(learner.trainer.seed), RunBatches(learner.store, takes)
    runs = np.concatenate([batches(rng, 1)[0] for _ in range(8)]).reshape(-1, *INPUT_SHAPE)
    samples, shape = range_samples(runs, _RANGE_SAMPLES), asdict(learner.network.shape)
    longest = longest_word_s([sign.seconds for sign in vocabulary.signs])
    return TrainedPack(
        "signs",
        "sign-runs-1",
        vocabulary.labels,
        inputs,
        {ENCODER: TrainedNetwork(learner.network.cpu(), shape, samples, relative_drift)},
        record,
        partial(recorded_trial, recordings=gated, count=GATE_CLIPS, vocabulary=vocabulary),
        is_first_process=learner.trainer.rank == 0,
        signs=settings.model_copy(
            update={"encoder": encoder, "longest_word_s": longest, "usual_summary_prob": (), "grammar_weight": 1.0}
        ),
        arrays=vocabulary.arrays(),
    )
