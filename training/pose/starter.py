"""The starter pack `pose`. It starts from the networks of `gestures`, and learns from the same open data."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from signloop.edge.formats.pack import Pack, PackLike, TrainingRecord, load_starter
from signloop.edge.formats.settings.pose import LANDMARKER, POSE_DETECTOR
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.rig import built_rig
from signloop.training.hands.data import Steps
from signloop.training.hands.decoys import drawn_bottle
from signloop.training.hands.labelling import Teacher, mediapipe_models
from signloop.training.hands.mining import mine
from signloop.training.hands.networks import Detector, Landmarker
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.hands.photos import fitted
from signloop.training.hands.pools import TrainingData
from signloop.training.hands.sets import labelled_sets, training_data
from signloop.training.loop import Loss, Stage, check_limits, open_trainer
from signloop.training.pose.inheriting import Weights, inherited_cascade, inherited_locator
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.losses import TrainingModel, cascade_loss, locator_loss, pose_loss
from signloop.training.pose.recipe import pose_pack
from signloop.training.pose.skeletons import Skeletons
from signloop.training.pose.starter_batches import crop_batch, free_renders, pools_of, scene_batch
from signloop.training.pose.teaching import TunedNetworks
from signloop.training.trained import TrainedPack
from signloop.training.weights import load_weights, round_to_half

# Each stage's name, updates and rate, the boost of the layers after the trunk, and whether decoys are mined before it.
_STAGES = (
    ("points", 2200, 1.2e-2, 2, False),
    ("cascade 1", 900, 7e-3, 3, False),
    ("locator", 400, 3e-3, 3, False),
    ("cascade 2", 1100, 3.5e-3, 2, True),
    ("cascade 3", 160, 2e-3, 2, False),
)
# A larger photo would be searched in tiles, which makes the export gate slow.
_GATE_PX = 400
_RENDERS, _BOTTLES, _MINED_PHOTOS, _PRUNING_BATCHES = 9000, 400, 900, 30


def train_starter_pose(
    data: Path,
    labeller: PackLike | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    checkpoints: str | os.PathLike[str] | None = None,
) -> TrainedPack:
    """`data` holds the folders that docs/starter-packs.md lists. `labeller` stands in for MediaPipe's full model."""
    check_limits(effort=effort, seed=seed)
    lite, reader = mediapipe_models(data, labeller)
    parent, judge = load_starter("gestures"), load_pose_engine(lite, "litert")
    rigs = [built_rig(), load_rig(data / "meshes/makehuman"), load_rig(data / "meshes")]
    with open_trainer(seed, device, True) as trainer:
        trainer = trainer.resuming(checkpoints, (_STAGES, effort, parent.manifest.networks, reader.manifest.networks))
        steps, rng = Steps(trainer.checkpoints, trainer.console), np.random.default_rng(seed)
        sets = labelled_sets(data, Teacher(judge, load_pose_engine(reader, "litert")), effort, seed, steps)
        count = math.ceil(_RENDERS * min(effort, 4))
        renders = steps.run("free_renders", partial(free_renders, rigs, count, np.random.default_rng([seed, 9])))
        drawn = replace(training_data(sets, seed), pools=pools_of(sets | {"free_renders": renders}))
        bottles = [drawn_bottle(drawn, rng) for _ in range(math.ceil(effort * _BOTTLES))]
        drawn = replace(drawn, decoys=[*drawn.decoys, *bottles * 2])
        skeletons = Skeletons(np.array([rig.landmarks for rig in rigs]), rng)
        torch.manual_seed(seed)
        networks = TunedNetworks()
        locator, cascade = steps.run("pruning", partial(_inherited, parent, drawn, effort, seed))
        networks.detector.load_state_dict(locator)
        networks.cascade.load_state_dict(cascade)
        lessons: dict[str, tuple[torch.nn.Module, Callable[..., tuple[np.ndarray, ...]], Loss]] = {
            "points": (networks.cascade.lifter, skeletons.batch, pose_loss),
            "cascade": (TrainingModel(networks.cascade), crop_batch, cascade_loss),
            "locator": (networks.detector, scene_batch, locator_loss),
        }
        for number, (name, updates, rate, boost, is_mined) in enumerate(_STAGES):
            if is_mined:
                rng, count = np.random.default_rng([seed, number]), math.ceil(effort * _MINED_PHOTOS)
                step = partial(mine, drawn.backdrops, count, networks.engine(trainer), judge, rng)
                drawn = steps.run(f"decoys for {name}", step).added_to(drawn)
            network, batches, loss = lessons[name.split()[0]]
            stage = Stage(name, math.ceil(effort * updates), rate, optimiser=partial(RelativeMuon, boost=boost))
            trainer.fit(network, stage, batches if name == "points" else partial(batches, drawn), loss)
            if name == "cascade 1":
                networks.freeze_fine_layers()
            elif name == "cascade 2":
                networks.cascade.trunk.requires_grad_(False)
    for network in (networks.detector, networks.cascade):
        round_to_half(network)
    terms = parent.manifest.training.terms
    terms += "" if labeller is None else f". Model-labelled by '{reader.name}': {reader.manifest.training.terms}"
    images = len({id(photo) for pool in drawn.pools for photo, _ in pool.hands})
    record = TrainingRecord(data="open photos and renders", terms=terms, clips=images, people=0, seed=seed)
    held_out = [fitted(one, _GATE_PX) for one in sets["hagrid_frames"] if one.is_validation]
    gate = [
        Labelled(one.image[..., :3].copy(), tuple(HandLabel(hand.landmarks) for hand in one.hands)) for one in held_out
    ]
    views, crops = (np.concatenate([draw(drawn, rng)[0] for _ in range(3)]) for draw in (scene_batch, crop_batch))
    return pose_pack(networks.with_samples(views, crops), record, gate, (), trainer.rank == 0)


def _inherited(parent: Pack, drawn: TrainingData, effort: float, seed: int) -> tuple[Weights, Weights]:
    rng, batches = np.random.default_rng(seed), range(math.ceil(_PRUNING_BATCHES * min(effort, 1)))
    load_weights(parent, POSE_DETECTOR, detector := Detector())
    load_weights(parent, LANDMARKER, landmarker := Landmarker())
    locator = inherited_locator(detector, (scene_batch(drawn, rng)[0] for _ in batches))
    return locator, inherited_cascade(landmarker, (crop_batch(drawn, rng)[0] for _ in batches))
