"""The starter pack `pose`. It starts from the detector and the refiner, and learns from the same open data."""

import math
import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from signloop.edge.formats.pack import Pack, PackLike, TrainingRecord, load_starter
from signloop.edge.formats.settings.pose import POSE_DETECTOR, REFINER
from signloop.edge.perception.engines.pose import PoseEngine
from signloop.edge.perception.engines.tuned_format import VIEW_PX
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.training.hands.data import Steps
from signloop.training.hands.decoys import with_drawn_decoys
from signloop.training.hands.labelling import Teacher, mediapipe_models
from signloop.training.hands.mining import mine
from signloop.training.hands.networks import Detector, Refiner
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
from signloop.training.pose.starter_batches import (
    crop_batch,
    free_renders,
    open_rigs,
    pools_of,
    scene_batch,
    signer_batch,
)
from signloop.training.pose.teaching import TunedNetworks
from signloop.training.trained import TrainedPack
from signloop.training.weights import load_weights, round_to_half

# Each stage's name, updates and rate, the boost of the layers after the trunk, and whether decoys are mined before it.
_STAGES = (
    ("points", 2200, 1.2e-2, 2, False),
    ("locator", 3200, 4e-3, 2, False),
    ("cascade 1", 6200, 1.3e-3, 7, False),
    ("cascade 2", 900, 4e-4, 6, True),
    ("signers", 1200, 2.5e-3, 2, False),
)
# A larger photo would be searched in tiles, which makes the export gate slow.
_GATE_PX = 400
_RENDERS, _MINED_PHOTOS, _PRUNING_BATCHES = 26_000, 1500, 30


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
    rigs = open_rigs(data)
    with open_trainer(seed, device, True) as trainer:
        lent = [one.manifest.networks for one in (parent, load_starter("landmarks"), reader)]
        trainer = trainer.resuming(checkpoints, (_STAGES, effort, lent))
        steps, rng = Steps(trainer.checkpoints, trainer.console), np.random.default_rng(seed)
        sets = labelled_sets(data, Teacher(judge, load_pose_engine(reader, "litert")), effort, seed, steps)
        count = math.ceil(_RENDERS * min(effort, 4))
        renders = steps.run("free_renders", partial(free_renders, rigs, count, np.random.default_rng([seed, 9])))
        drawn = replace(training_data(sets, seed), pools=pools_of(sets | {"free_renders": renders}))
        drawn, finder = with_drawn_decoys(drawn, effort, seed), load_pose_engine(parent, "litert")

        def with_mined(name: str, engine: PoseEngine) -> TrainingData:
            own = np.random.default_rng([seed, len(drawn.decoys)])
            step = partial(mine, drawn.backdrops, math.ceil(effort * _MINED_PHOTOS), engine, judge, own)
            return steps.run(f"decoys for {name}", step).added_to(drawn)

        drawn = with_mined("all", finder)
        skeletons = Skeletons(np.array([rig.landmarks for rig in rigs]), rng)
        torch.manual_seed(seed)
        networks = TunedNetworks()
        locator, cascade = steps.run("pruning", partial(_inherited, parent, drawn, effort, seed))
        networks.detector.load_state_dict(locator)
        networks.cascade.load_state_dict(cascade)
        lessons: dict[str, tuple[torch.nn.Module, Callable[..., tuple[np.ndarray, ...]], Loss]] = {
            "points": (networks.cascade.lifter, skeletons.batch, pose_loss),
            "cascade": (TrainingModel(networks.cascade), crop_batch, cascade_loss),
            "signers": (networks.detector, signer_batch, locator_loss),
            "locator": (networks.detector, scene_batch, locator_loss),
        }
        for name, updates, rate, boost, is_mined in _STAGES:
            if is_mined:
                drawn = with_mined(name, networks.engine(trainer))
            network, batches, loss = lessons[name.split()[0]]
            stage = Stage(name, math.ceil(effort * updates), rate, optimiser=partial(RelativeMuon, boost=boost))
            before = deepcopy(network.state_dict())
            trainer.fit(network, stage, batches if name == "points" else partial(batches, drawn), loss)
            if name == "signers":
                _go_halfway_back(network, before)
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
    views = np.concatenate([scene_batch(drawn, rng)[0][:, : min(VIEW_PX), : min(VIEW_PX)] for _ in range(4)])
    crops = np.concatenate([crop_batch(drawn, rng)[0] for _ in range(3)])
    return pose_pack(networks.with_samples(views, crops), record, gate, (), trainer.rank == 0)


def _go_halfway_back(network: torch.nn.Module, before: Weights) -> None:
    """The mean of the two keeps most of what each knows."""
    network.load_state_dict({name: (now + before[name].to(now)) / 2 for name, now in network.state_dict().items()})


def _inherited(parent: Pack, drawn: TrainingData, effort: float, seed: int) -> tuple[Weights, Weights]:
    rng, batches = np.random.default_rng(seed), range(math.ceil(_PRUNING_BATCHES * min(effort, 1)))
    load_weights(parent, POSE_DETECTOR, detector := Detector())
    load_weights(load_starter("landmarks"), REFINER, refiner := Refiner())
    return inherited_locator(detector, (scene_batch(drawn, rng)[0] for _ in batches)), inherited_cascade(refiner)
