"""The starter pack `masks`, from the open photos and renders that the hand networks learn from."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.pack import PackLike, TrainingRecord, as_pack, load_starter
from signloop.edge.perception.engines.mask_rcnn import PRESENCE
from signloop.edge.perception.engines.pose import PoseEngine
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.training.hands.data import Steps
from signloop.training.hands.decoys import with_drawn_decoys
from signloop.training.hands.labelling import Teacher, mediapipe_models
from signloop.training.hands.mining import mine
from signloop.training.hands.photos import Photo
from signloop.training.hands.pools import Pool, TrainingData
from signloop.training.hands.sets import Sets, labelled_sets, training_data
from signloop.training.loop import Trainer, check_limits, open_trainer
from signloop.training.masks.backbones import Tuned
from signloop.training.masks.cells import teach_cells
from signloop.training.masks.composing import ComposedScenes, outlines
from signloop.training.masks.heads import RoiFeatures
from signloop.training.masks.scenes import Sample
from signloop.training.masks.task import sample_trial
from signloop.training.masks.teaching import Design, Networks
from signloop.training.trained import TrainedPack
from signloop.training.weights import round_to_half

LABELS = ("call", "dislike", "fist", "like", "ok", "one", "palm", "peace", "rock", "stop", NO_SIGN)
VIEW = (192, 256)
# Gestures that are neither here nor among the labels are too like one of those to be called none.
MEANINGS = {label: number for number, label in enumerate(LABELS)} | dict.fromkeys(
    ("three", "three2", "four"), LABELS.index(NO_SIGN)
)
# Each set's share of the hands. Within a set, a hand that shows one of the gestures counts several times.
_SHARES = {
    "hagrid_frames": 0.24,
    "hagrid_cuts": 0.3,
    "hagrid_crops": 0.1,
    "asl_letters": 0.03,
    "finger_counts": 0.01,
    "signing": 0.12,
    "gloves_near": 0.02,
    "gesture_renders": 0.09,
    "glove_renders": 0.04,
    "signing_renders": 0.05,
}
_GESTURE_REPEATS = 3
_MINED_PHOTOS = 2000
# The backbone learns first: its updates, and its shares of each kind of scene.
_CELL_UPDATES, _CELL_SHARES = 4400, (0.45, 0.12, 0.17)
# Then the other networks learn together, and then each head alone.
_UPDATES, _RATE, _BOX_UPDATES, _MASK_UPDATES, _CORRECTING_UPDATES = 450, 0.014, 1500, 1000, 3200
# The batches whose features the heads learn from, and their shares of each kind of scene.
_FEATURES = (range(1200), (0.4, 0.14, 0.1))
_MINED_FEATURES = ((range(700), (0.2, 0.28, 0.06)), (range(700, 1400), (0.0, 0.15, 0.8)))
# Taken off the logit of presence. More than this costs many hands, and spares few of the empty scenes of nus2.
_CAUTION = 0.3
# Two runs of the networks take up to two frames.
_TAKES_S = 0.06
_SCENE_PX, _BATCH, _GATE_PHOTOS = 192, 4, 60


def train_starter_masks(
    data: Path,
    labeller: PackLike | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    checkpoints: str | os.PathLike[str] | None = None,
) -> TrainedPack:
    """`data` is as for the starter pack `pose`, whose locator is the start of this one's backbone."""
    check_limits(effort=effort, seed=seed)
    with open_trainer(seed, device, True) as trainer:
        lent = load_starter("pose").manifest.networks
        trainer = trainer.resuming(
            checkpoints, (_CELL_UPDATES, _UPDATES, lent, effort, labeller and as_pack(labeller).manifest)
        )
        sets, drawn = starter_data(data, labeller, effort, trainer)
        return packed(taught(drawn, effort, trainer), sets, trainer)


def starter_data(data: Path, labeller: PackLike | None, effort: float, trainer: Trainer) -> tuple[Sets, TrainingData]:
    lite, full = mediapipe_models(data, labeller or None)
    judge, steps = load_pose_engine(lite, "litert"), Steps(trainer.checkpoints, trainer.console)
    sets = labelled_sets(data, Teacher(judge, load_pose_engine(full, "litert")), effort, trainer.seed, steps)
    return sets, _pooled(sets, judge, effort, trainer.seed, steps)


def _pooled(sets: Sets, judge: PoseEngine, effort: float, seed: int, steps: Steps) -> TrainingData:
    """With drawn bottles among the decoys, and the places that tempt the detector."""
    pools = []
    for name, share in _SHARES.items():
        hands = [(photo, hand) for photo in sets[name] if not photo.is_validation for hand in photo.hands]
        hands = [one for one in hands if one[1].landmarks is not None]
        hands += [one for one in hands if one[1].gesture in LABELS[:-1]] * (_GESTURE_REPEATS - 1)
        pools.append(Pool(hands, 0, share))
    drawn, rng = replace(training_data(sets, seed), pools=pools), np.random.default_rng(seed)
    engine = load_pose_engine(load_starter("gestures"), "litert")
    mined = steps.run("decoys", partial(mine, drawn.backdrops, math.ceil(effort * _MINED_PHOTOS), engine, judge, rng))
    return mined.added_to(with_drawn_decoys(drawn, effort, seed))


def taught(drawn: TrainingData, effort: float, trainer: Trainer) -> Networks:
    torch.manual_seed(trainer.seed)
    # No scene is seen twice, so dropout would only slow the learning.
    networks = Networks(Design(dropout=False), LABELS)
    networks.start_from_starters()
    body = networks.whole.backbone.body
    assert isinstance(body, Tuned)
    teach_cells(body, ComposedScenes(drawn, MEANINGS, _SCENE_PX, _CELL_SHARES), effort * _CELL_UPDATES, trainer)
    batches = partial(ComposedScenes(drawn, MEANINGS, _SCENE_PX).batch, _BATCH)
    networks.teach("hands 1", batches, effort * _UPDATES, _RATE, trainer)
    # Of all decoys, bottles tempt the box head most.
    decoys = [*drawn.decoys, *[one for one in drawn.decoys if one[0].name == "bottle"] * 2]
    whole, drawn = networks.whole, replace(drawn, decoys=decoys)

    def features(numbers: range, shares: tuple[float, float, float], is_mined: bool) -> RoiFeatures:
        scenes = ComposedScenes(drawn, MEANINGS, _SCENE_PX, shares)
        some = numbers[: math.ceil(effort * len(numbers))]
        return RoiFeatures.of(whole, partial(scenes.batch, _BATCH), some, trainer, is_mined)

    first = features(*_FEATURES, is_mined=False)
    first.teach_boxes(whole, effort * _BOX_UPDATES, trainer)
    first.teach_masks(whole, effort * _MASK_UPDATES, trainer)
    mined = [features(*one, is_mined=True) for one in _MINED_FEATURES]
    first.correct_boxes(mined, whole, effort * _CORRECTING_UPDATES, trainer)
    return networks


def packed(networks: Networks, sets: Sets, trainer: Trainer) -> TrainedPack:
    networks.whole.get_parameter("boxes.say.bias").data[PRESENCE] -= _CAUTION
    round_to_half(networks.whole)
    terms = load_starter("pose").manifest.training.terms
    record = TrainingRecord(
        data="open photos and renders",
        terms=f"The photos' masks are model-labelled. Started from 'pose', and trained on its data: {terms}",
        clips=sum(len(sets[name]) for name in _SHARES),
        people=0,
        seed=trainer.seed,
    )
    val = _samples([one for one in sets["hagrid_frames"] if one.is_validation], _GATE_PHOTOS)
    shown = [one.image for name in ("hagrid_crops", "hagrid_frames", "signing") for one in _samples(sets[name], 10)]
    pack = networks.packed(VIEW, shown, record, lambda manifest: sample_trial(manifest, val), trainer)
    assert pack.masks is not None
    return replace(pack, masks=pack.masks.model_copy(update={"takes_s": _TAKES_S, "second_look": True}))


def outlined_photo(photo: Photo) -> Sample:
    return Sample(photo.image[..., :3].copy(), tuple(outlines(photo.image[..., 3].copy(), photo.hands, MEANINGS)))


def _samples(photos: Sequence[Photo], count: int) -> list[Sample]:
    return [outlined_photo(one) for one in photos[:: max(len(photos) // count, 1)][:count]]
