"""The starter pack `isl`, whose encoder every other encoder pack starts from."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from signloop.edge.core.clip import Modalities
from signloop.edge.formats.dataset import Dataset, load_dataset
from signloop.edge.formats.settings.signs import EncoderSettings
from signloop.edge.recognisers.signs.encoder import SUMMARY_VALUES
from signloop.edge.sources import read_clip
from signloop.training.loop import Stage, check_limits, open_trainer
from signloop.training.signs.data import training_entries, vocabulary
from signloop.training.signs.encoder.batches import RunBatches
from signloop.training.signs.encoder.calibration import Calibration, calibrate, held_out_entries, split_takes
from signloop.training.signs.encoder.discriminant import DIMENSIONS
from signloop.training.signs.encoder.learner import Learner
from signloop.training.signs.encoder.network import EncoderShape, SignEncoder
from signloop.training.signs.encoder.pretraining import mixed, store_invented
from signloop.training.signs.encoder.reading import store_clip
from signloop.training.signs.encoder.store import StoredTake, TakeStore
from signloop.training.signs.encoder.tuning import trained_pack, tune
from signloop.training.signs.recipe import scores_on
from signloop.training.signs.recordings import Recording
from signloop.training.signs.task import GATE_CLIPS
from signloop.training.task import shuffled
from signloop.training.trained import TrainedPack, training_record

_INVENTED_SIGNS = 4000
_FIRST_UPDATES = 6000
# The encoder goes on with the other signs while it learns the Indian ones, so it gets more updates than usual.
_MORE_EFFORT = 3.6
_FIRST_GUESS = Calibration(sharpness=20.0, floor=0.4)
_TERMS = (
    "INCLUDE (Sridhar, Ganesan, Kumar, Khapra), CC BY 4.0; German Sign Language words from gebaerdenfutter.de, "
    "Apache-2.0; and Signloop's own simulated signs"
)


def train_starter_signs(
    data: Path,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    checkpoints: str | os.PathLike[str] | None = None,
) -> TrainedPack:
    """`data` holds `dgs_words` and `include_words`. The first stage sees nothing of the second."""
    check_limits(effort=effort, seed=seed)
    german_set, indian_set = (load_dataset(data / name) for name in ("dgs_words", "include_words"))
    with open_trainer(seed, device, progress=True) as trainer:
        store, signs = TakeStore(), max(round(_INVENTED_SIGNS * min(effort, 1)), 20)
        invented = store_invented(store, signs, seed, trainer.console)
        german = _store_set(store, german_set, signs)
        first_indian = max(take.word for take in german) + 1
        torch.manual_seed(seed)
        blank = np.zeros((SUMMARY_VALUES + 1, DIMENSIONS), np.float32)
        learner = Learner(
            SignEncoder(EncoderShape()), blank, store, trainer.resuming(checkpoints, (store.checksum, effort))
        )
        learner.fit_discriminant(RunBatches(store, invented), signs, 60)
        learner.orient(german)
        batches = mixed(store, (invented, 0.85), (german, 0.15))
        stage = Stage("invented signs", math.ceil(effort * _FIRST_UPDATES), 4e-3)
        rows = learner.tune(stage, batches, learner.class_means([], first_indian))
        learner.fit_discriminant(batches, first_indian, 200)

        (labels, settings), entries = vocabulary(indian_set), training_entries(indian_set)
        indian = _store_set(store, indian_set, first_indian)
        learner.trainer = trainer.resuming(checkpoints, (store.checksum, effort))
        learner.orient(indian)
        people = {entry.person for entry in held_out_entries(entries)}
        split = split_takes(indian, {take.offset for take in indian if take.person in people})
        # So far the Indian signs are as new to the encoder as any that `teach` will get.
        taught = calibrate(learner, *split, _FIRST_GUESS, linear_gains=[1.0])

        def batches_of(takes: Sequence[StoredTake]) -> RunBatches:
            return mixed(store, (invented, 0.58), (german, 0.08), (takes, 0.34), near_miss_share=0.15)

        fitted = tune(
            learner, indian, split, first_indian + len(labels), taught, _MORE_EFFORT * effort, batches_of, rows
        )
    pack = trained_pack(
        learner,
        [*indian, *invented[: len(indian)]],
        learner.vocabulary(indian, [""] * first_indian + list(labels), fitted.floor, fitted.linear_gain),
        Modalities(hand_dims=2),
        settings.model_copy(update={"min_confidence": fitted.min_confidence}),
        EncoderSettings(sharpness=fitted.sharpness, taught_floor=taught.floor, reads_body=True),
        training_record(indian_set.folder, [entry.person for entry in entries], _TERMS, None, seed),
        [Recording(entry, read_clip(entry.path)) for entry in shuffled(entries)[:GATE_CLIPS]],
    )
    return replace(pack, score=partial(scores_on, test, False)) if (test := indian_set.split("test")) else pack


def _store_set(store: TakeStore, dataset: Dataset, first_word: int) -> list[StoredTake]:
    number = {label: first_word + word for word, label in enumerate(vocabulary(dataset)[0])}
    return [
        take for entry in training_entries(dataset) for take in store_clip(store, entry, read_clip(entry.path), number)
    ]
