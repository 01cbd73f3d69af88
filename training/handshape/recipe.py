"""From labelled depth images to a trained hand-shape network."""

import math
import os
import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.formats.pack import Pack, PackLike, as_pack
from signloop.edge.formats.settings.signs import MAX_GLOSSES
from signloop.edge.recognisers.handshape.model import FOCAL_PX, SHAPES, check_shape_pack
from signloop.training.handshape.augment import varied
from signloop.training.handshape.evaluation import NO_SHAPE, score_images
from signloop.training.handshape.images import read_depth, still_crop, usual_focal_px
from signloop.training.handshape.network import ShapeNetwork, ShapeNetworkShape
from signloop.training.handshape.task import HANDSHAPE
from signloop.training.loop import Stage, Trainer, check_limits, open_trainer
from signloop.training.task import shuffled
from signloop.training.trained import TrainedNetwork, TrainedPack, training_record
from signloop.training.weights import load_weights

_WIDTHS = (4, 128)
_UPDATES_PER_ROOT_IMAGE = 60
_BATCH, _RATE = 64, 6e-3
_RANGE_SAMPLES = 200


@checks_flags
def train_handshape(
    dataset: str | os.PathLike[str],
    *,
    start_from: PackLike | None = None,
    width: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    terms: str = "not stated",
    checkpoints: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> TrainedPack:
    """Train on the train split. `signloop.export.save_pack` makes a pack of the result.

    With a `checkpoints` folder, the same call goes on where an earlier one stopped. The other options are
    those of `signloop train handshape`.
    """
    check_limits(_WIDTHS, width=width, effort=effort, seed=seed)
    entries, parent = load_image_set(dataset), None if start_from is None else as_pack(start_from)
    taught, val, test = ([entry for entry in entries if entry.split == split] for split in ("train", "val", "test"))
    labels = tuple(sorted({entry.label for entry in taught}))
    if not 2 <= len(labels) <= MAX_GLOSSES:
        cause = f"the number of labels in its train split is {len(labels)}"
        raise InputError(dataset, cause, f"Give images of 2 to {MAX_GLOSSES} shapes to train on.")
    shape = _shape(len(labels), width, parent)
    with open_trainer(seed, device, progress) as trainer:
        torch.manual_seed(seed)
        network = ShapeNetwork(shape)
        if parent is not None:
            load_weights(parent, SHAPES, network, labels)
        trainer.console.print(f"Reading {len(entries)} images with {len(labels)} labels.")
        for entry in (*val, *test):
            read_depth(entry)  # A damaged one is refused now, not after training.
        focal_px = usual_focal_px(taught)
        crops, classes = _examples(taught, labels, focal_px, trainer)
        data = (zlib.crc32(crops.data), zlib.crc32(classes.data), labels)
        trainer = trainer.resuming(checkpoints, (data, shape, effort, parent and parent.manifest.files()))
        stage = Stage("shapes", math.ceil(effort * _UPDATES_PER_ROOT_IMAGE * math.sqrt(len(crops))), _RATE)
        batches = partial(_batch, crops, classes, _BATCH)
        trainer.fit(network, stage, batches, partial(nn.functional.cross_entropy, label_smoothing=0.1))
    inputs, _ = _batch(crops, classes, 2 * _RANGE_SAMPLES, np.random.default_rng(seed), 1)
    settings = asdict(shape) | {FOCAL_PX: focal_px}
    return TrainedPack(
        "handshape",
        "hand-crop-1",
        labels,
        Modalities(depth=True),
        {SHAPES: TrainedNetwork(network.cpu(), settings, range_samples(inputs[:, None], _RANGE_SAMPLES))},
        training_record(dataset, [entry.person for entry in taught], terms, parent, seed),
        lambda manifest: HANDSHAPE.trial(manifest, shuffled(val or taught), HANDSHAPE.usual_examples),
        is_first_process=trainer.rank == 0,
        score=partial(_test_scores, test) if test else None,
    )


def _shape(classes: int, width: int | None, parent: Pack | None) -> ShapeNetworkShape:
    shape = ShapeNetworkShape(classes)
    if parent is None:
        return replace(shape, width=width or shape.width)
    check_shape_pack(parent)
    stored = parent.manifest.networks[SHAPES].settings
    shape = replace(shape, width=stored.get("width", shape.width), expansion=stored.get("expansion", shape.expansion))
    if width not in (None, shape.width):
        raise InputError(parent.folder, f"its width is {shape.width}, not {width}", "Leave the width out.")
    return shape


def _examples(
    entries: Sequence[ImageEntry], labels: Sequence[str], focal_px: int, trainer: Trainer
) -> tuple[np.ndarray, np.ndarray]:
    """Each hand's crops without and with a forearm, (N, 2, S, S), and its class."""
    crops = np.array(
        [[still_crop(depth_mm, focal_px, arm) for arm in (False, True)] for depth_mm in map(read_depth, entries)]
    )
    classes = np.array([labels.index(entry.label) for entry in entries])
    usable = crops[:, 0].any(axis=(1, 2)) | [name_key(entry.label) == NO_SHAPE for entry in entries]
    for missing in sorted(set(classes) - set(classes[usable])):
        raise InputError(
            entries[int(np.argmax(classes == missing))].path,
            f"no hand was found in it, nor in any other image of '{labels[missing]}'",
            "Give depth in millimetres, cut or boxed so that the hand is the nearest thing.",
        )
    if not usable.all():
        first = entries[int(usable.argmin())].file
        trainer.console.print(f"Leaving out {(~usable).sum()} images in which no hand was found, such as {first!r}.")
    return crops[usable], classes[usable]


def _batch(
    crops: np.ndarray, classes: np.ndarray, size: int, rng: np.random.Generator, processes: int
) -> tuple[np.ndarray, np.ndarray]:
    count = max(size // processes, 2)
    weights = np.bincount(classes)[classes] ** -0.5
    rows = rng.choice(len(crops), count, p=weights / weights.sum())
    drawn = crops[rows, rng.integers(crops.shape[1], size=count)]
    # An image does not say which hand it shows, or whether its camera mirrors.
    mirrored = rng.random(count) < 0.5
    drawn[mirrored] = drawn[mirrored, :, ::-1]
    return varied(drawn, rng), classes[rows]


def _test_scores(entries: Sequence[ImageEntry], pack: Pack, backend: str) -> dict[str, Any]:
    report = score_images(pack, entries, backend)
    return {key: report[key] for key in ("images", "accuracy")}
