"""`train signs` with the frame network, the paper's BiLSTM and the discriminant."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Dataset
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.settings.signs import SignSettings
from signloop.edge.perception.perception import Perception
from signloop.edge.recognisers.signs.features import WINDOW_STEPS, WORD_SLOTS, feature_widths, frame_input, with_context
from signloop.edge.recognisers.signs.model import FRAMES, SHAPES, SUMMARY, WORDS, mirrored_words
from signloop.edge.recognisers.signs.tracks import PoseLayout
from signloop.training.loop import Trainer
from signloop.training.signs.batches import word_batch
from signloop.training.signs.data import TrainingData, choose_layout, gather_data
from signloop.training.signs.discriminant import Discriminant
from signloop.training.signs.examples import Examples
from signloop.training.signs.networks import FrameNetwork, NetworkShape, WordNetwork
from signloop.training.signs.recordings import checksum, read_recordings
from signloop.training.signs.shapes import ShapeDescriber, network_shape, teach_shapes
from signloop.training.signs.stages import teach
from signloop.training.signs.takes import load_takes
from signloop.training.signs.task import GATE_CLIPS, recorded_trial
from signloop.training.signs.transfer import copy_weights
from signloop.training.task import shuffled
from signloop.training.trained import TrainedNetwork, TrainedPack, relative_drift, training_record

_RANGE_SAMPLES = 100


def train_bilstm(
    dataset: Dataset,
    labels: tuple[str, ...],
    settings: SignSettings,
    parent: Pack | None,
    perception: Perception,
    trainer: Trainer,
    effort: float,
    terms: str,
    checkpoints: str | os.PathLike[str] | None,
    hand_shape: str | None,
    width: int | None,
) -> TrainedPack:
    """The pack has the threshold that suits held-out clips, and no test score yet."""
    inherited = {} if parent is None else {SHAPES: parent.signs.hand_shape != "off", FRAMES: True, WORDS: True}
    seed = trainer.seed
    recordings, held = read_recordings(dataset.entries, perception, trainer.console)
    layout, use = choose_layout(dataset, recordings, held, parent, hand_shape)
    settings, shape = settings.model_copy(update={"hand_shape": use}), _shape(layout, labels, width, parent)
    torch.manual_seed(seed)
    networks: dict[str, nn.Module] = {FRAMES: FrameNetwork(shape), WORDS: WordNetwork(shape)}
    describer = ShapeDescriber(network_shape(labels)) if layout.has_crops else None
    for name, network in {**networks, SHAPES: describer}.items():
        if parent is not None and network is not None and inherited[name]:
            copy_weights(parent, name, network, labels, layout)
    networks[SUMMARY] = Discriminant(shape)
    run = (checksum(recordings), settings.mirror_pairs, shape, effort, parent and parent.manifest.files())
    trainer = trainer.resuming(checkpoints, run)
    typical_crops = None if describer is None else teach_shapes(describer, recordings, labels, trainer, effort)
    takes = load_takes(recordings, describer, layout, labels, mirrored_words(labels, settings.mirror_pairs), seed)
    data = gather_data(dataset, labels, settings, layout, takes)
    settings = teach(networks, data, trainer, effort)
    samples = _typical_inputs(data, np.random.default_rng(seed))
    trained = {name: TrainedNetwork(network.cpu(), asdict(shape), samples[name]) for name, network in networks.items()}
    if describer is not None and typical_crops is not None:
        crops = range_samples(typical_crops[:, None], 2 * _RANGE_SAMPLES)
        trained[SHAPES] = TrainedNetwork(describer.cpu(), asdict(network_shape(labels)), crops, relative_drift)
    val = [one for one in recordings if one.entry.split == "val"]
    gated = shuffled(val if any(one.entry.glosses for one in val) else recordings)
    return TrainedPack(
        "signs",
        "tracks-1",
        labels,
        layout.inputs,
        trained,
        training_record(dataset.folder, [take.entry.person for take in takes], terms, parent, seed),
        partial(recorded_trial, recordings=gated, count=GATE_CLIPS),
        is_first_process=trainer.rank == 0,
        signs=settings,
    )


def _shape(layout: PoseLayout, labels: Sequence[str], width: int | None, parent: Pack | None) -> NetworkShape:
    shape = NetworkShape(*feature_widths(layout), len(labels))
    if parent is None:
        return replace(shape, width=width or shape.width)
    stored = parent.manifest.networks[WORDS].settings
    shape = replace(shape, width=stored.get("width", shape.width), fold=stored.get("fold", shape.fold))
    if width not in (None, shape.width):
        raise InputError(parent.folder, f"its width is {shape.width}, not {width}", "Leave the width out.")
    return shape


def _typical_inputs(data: TrainingData, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Inputs of each exported network's shape, varied as in training so that new people stay in range."""
    examples = Examples(data.takes, data.layout, len(data.labels), invents=True)
    windows = []
    for _ in range(4 * _RANGE_SAMPLES):
        poses = with_context(examples.draw(rng).poses)
        first = int(rng.integers(max(len(poses) - WINDOW_STEPS, 0) + 1))
        windows.append(frame_input(data.layout, poses.take(range(first, first + WINDOW_STEPS), 0, mode="clip")))
    runs = np.concatenate([word_batch(examples, rng, 1)[0] for _ in range(4)])
    return {
        FRAMES: range_samples(np.stack(windows), _RANGE_SAMPLES),
        WORDS: range_samples(runs[:, None], _RANGE_SAMPLES),
        SUMMARY: range_samples(runs[:, None, WORD_SLOTS:], _RANGE_SAMPLES),
    }
