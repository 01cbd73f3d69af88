"""From a data set to trained networks."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, get_args

import numpy as np
import torch
from torch import nn

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Entry
from signloop.edge.formats.pack import Pack, PackLike, as_pack
from signloop.edge.formats.settings.signs import HandShape
from signloop.edge.formats.take_folder import open_takes
from signloop.edge.perception.perception import Perception
from signloop.edge.recognisers.signs.features import WINDOW_STEPS, WORD_SLOTS, feature_widths, frame_input, with_context
from signloop.edge.recognisers.signs.loading import TextFile, adjusted
from signloop.edge.recognisers.signs.model import FRAMES, SHAPES, SUMMARY, WORDS, grammar_of, mirrored_words
from signloop.edge.recognisers.signs.tracks import PoseLayout
from signloop.edge.recording.extraction import Extractor
from signloop.training.loop import check_limits, open_trainer
from signloop.training.signs.batches import word_batch
from signloop.training.signs.data import TrainingData, choose_layout, gather_data, vocabulary
from signloop.training.signs.discriminant import Discriminant
from signloop.training.signs.evaluation import score_entries
from signloop.training.signs.examples import Examples
from signloop.training.signs.networks import FrameNetwork, NetworkShape, WordNetwork
from signloop.training.signs.recordings import checksum, read_recordings
from signloop.training.signs.shapes import ShapeDescriber, network_shape, teach_shapes
from signloop.training.signs.stages import teach
from signloop.training.signs.takes import load_takes
from signloop.training.signs.task import recorded_trial
from signloop.training.signs.transfer import copy_weights
from signloop.training.task import shuffled
from signloop.training.trained import TrainedNetwork, TrainedPack, relative_drift, training_record

_WIDTHS = (8, 1024)
_RANGE_SAMPLES = 100
_GATE_CLIPS = 150


def train_signs(
    dataset: str | os.PathLike[str],
    *,
    start_from: PackLike | None = None,
    sentences: TextFile | None = None,
    only_sentences: TextFile | None = None,
    cutter: str | None = None,
    min_confidence: float | None = None,
    hand_shape: str | None = None,
    stored_joints: bool = False,
    pose: PackLike | None = None,
    width: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    terms: str = "not stated",
    checkpoints: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> TrainedPack:
    """Train on all but the test split. `signloop.export.save_pack` makes a pack of the result.

    With a `checkpoints` folder, the same call goes on where an earlier one stopped. The other options are
    those of `signloop train signs`.
    """
    check_limits(_WIDTHS, width=width, effort=effort, seed=seed, min_confidence=min_confidence)
    if hand_shape not in (None, *get_args(HandShape)):
        raise InputError(f"hand shape '{hand_shape}'", "there is no such use", "Choose required, optional or off.")
    opened, parent = open_takes(dataset), None if start_from is None else as_pack(start_from)
    inherited = {} if parent is None else {SHAPES: parent.signs.hand_shape != "off", FRAMES: True, WORDS: True}
    labels, settings = vocabulary(opened)
    settings = adjusted(settings, labels, sentences=sentences, only_sentences=only_sentences, cutter=cutter)
    grammar_of(settings, labels)  # One that is too large is refused now, not after training.
    with open_trainer(seed, device, progress) as trainer:
        trainer.console.print(f"Reading {len(opened.entries)} clips with {len(labels)} glosses.")
        opened = replace(opened, entries=tuple(Extractor(pose, console=trainer.console).with_landmarks(opened.entries)))
        recordings, held = read_recordings(opened.entries, Perception(stored_joints=stored_joints), trainer.console)
        layout, use = choose_layout(opened, recordings, held, parent, hand_shape)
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
        data = gather_data(opened, labels, settings, layout, takes)
        settings = teach(networks, data, trainer, effort)
    samples = _typical_inputs(data, np.random.default_rng(seed))
    trained = {name: TrainedNetwork(network.cpu(), asdict(shape), samples[name]) for name, network in networks.items()}
    if describer is not None and typical_crops is not None:
        crops = range_samples(typical_crops[:, None], 2 * _RANGE_SAMPLES)
        trained[SHAPES] = TrainedNetwork(describer.cpu(), asdict(network_shape(labels)), crops, relative_drift)
    test, val = opened.split("test"), [one for one in recordings if one.entry.split == "val"]
    gated = shuffled(val if any(one.entry.glosses for one in val) else recordings)
    return TrainedPack(
        "signs",
        "tracks-1",
        labels,
        layout.inputs,
        trained,
        training_record(opened.folder, [take.entry.person for take in takes], terms, parent, seed),
        partial(recorded_trial, recordings=gated, count=_GATE_CLIPS),
        is_first_process=trainer.rank == 0,
        score=partial(_test_scores, test, stored_joints) if test else None,
        signs=adjusted(settings, labels, min_confidence=min_confidence),
    )


def _test_scores(entries: Sequence[Entry], stored_joints: bool, pack: Pack, backend: str) -> dict[str, Any]:
    report = score_entries(pack, entries, backend, stored_joints=stored_joints)
    return {key: report[key] for key in ("clips", "wer", "sentence_accuracy", "rejected")}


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
