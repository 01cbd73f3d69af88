"""The starter packs `gestures` and `landmarks`. The second adds the refiner to the two networks of the first."""

import math
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from signloop.edge.formats.pack import Pack, TrainingRecord
from signloop.edge.formats.settings.pose import LANDMARKER
from signloop.edge.perception.engines import mediapipe
from signloop.edge.perception.engines.pose import PoseEngine
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.training.gestures.starter import TERMS as SMALL_TERMS
from signloop.training.hands.crops import crop_batch
from signloop.training.hands.data import Steps
from signloop.training.hands.decoys import with_drawn_decoys
from signloop.training.hands.distilling import RefinerLoss, pair_batch
from signloop.training.hands.labelling import Teacher, mediapipe_models
from signloop.training.hands.losses import LandmarkerLoss, detector_loss
from signloop.training.hands.mining import mine
from signloop.training.hands.networks import Detector, Landmarker
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.hands.packing import engine_of, gestures_pack, landmarks_pack
from signloop.training.hands.photos import Photo
from signloop.training.hands.pools import TrainingData
from signloop.training.hands.pretrained import pretrained_landmarker
from signloop.training.hands.sets import Sets, labelled_sets, training_data
from signloop.training.hands.views import view_batch
from signloop.training.loop import Stage, check_limits, open_trainer
from signloop.training.trained import TrainedPack

TERMS = (
    "Tuned from MediaPipe's lite hand landmark model, and model-labelled by MediaPipe's hand models (Google, "
    f"Apache-2.0). {SMALL_TERMS}; renders of MakeHuman's hand, CC0; the glove photos glove-absoo and glove-q7czq "
    "(Roboflow Universe), MIT; French Sign Language videos by Elix (Signes de sens), CC BY-SA 4.0, and by Laura "
    "Jauvert, CC BY 3.0; photos of signs by Rhio Sutoyo and by Nicholas Renotte, MIT; the hand-free photos "
    "class-objects-v2 (Arka Haldi, Khushi Jashnani, Rishi Kaul), parking-space-uffuo (Roboflow Universe) and bottles "
    "and cups (DataCluster Labs), CC BY 4.0, TensorFlow's flower photos (the Flickr photographers that its licence "
    "file lists), CC BY 2.0, and clothes (Alexey Grigorev and contributors), CC0"
)
# Each stage's name, updates and rate, the boost of the new layers, and whether decoys are mined before it.
_STAGES = (
    ("landmarker 1", 1200, 6e-3, 5, False),
    ("detector 1", 800, 8e-3, 4, False),
    ("landmarker 2", 2800, 6e-3, 2, True),
    ("detector 2", 2000, 8e-3, 2, False),
    ("landmarker 3", 3800, 4e-3, 1.5, True),
    ("detector 3", 3200, 6e-3, 1.5, False),
    ("landmarker 4", 1400, 2.5e-3, 1.5, False),
    ("detector 4", 1900, 3e-3, 1.5, False),
    ("landmarker 5", 4200, 2.5e-3, 1.5, False),
    ("detector 5", 4000, 3e-3, 1.5, False),
)
_REFINING = Stage("refiner", 500, 2.5e-4, optimiser=partial(RelativeMuon, boost=1))
_MINED_PHOTOS, _CENTRES, _STATISTICS_CROPS = 3800, 1100, 48


def train_starter_hands(
    data: Path,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    checkpoints: str | os.PathLike[str] | None = None,
) -> TrainedPack:
    """`data` holds the folders that docs/starter-packs.md lists."""
    check_limits(effort=effort, seed=seed)
    lite, full = mediapipe_models(data)
    judge = load_pose_engine(lite, "litert")
    with open_trainer(seed, device, True) as trainer:
        trainer = trainer.resuming(checkpoints, (_STAGES, effort))
        steps = Steps(trainer.checkpoints, trainer.console)
        sets = labelled_sets(data, Teacher(judge, load_pose_engine(full, "litert")), effort, seed, steps)
        drawn = unmined = with_drawn_decoys(training_data(sets, seed), effort, seed)
        torch.manual_seed(seed)
        detector, landmarker = Detector(), LandmarkerLoss(_first_landmarker(lite, judge, drawn, seed))
        for number, (name, updates, rate, boost, is_mined) in enumerate(_STAGES):
            rng = np.random.default_rng([seed, number])
            if is_mined:
                engine = engine_of(detector, landmarker)
                step = partial(mine, drawn.backdrops, math.ceil(effort * _MINED_PHOTOS), engine, judge, rng)
                drawn = steps.run(f"decoys for {name}", step).added_to(unmined)
            stage = Stage(name, math.ceil(effort * updates), rate, optimiser=partial(RelativeMuon, boost=boost))
            if name == "detector 1":
                detector.trunk.load_state_dict(landmarker.landmarker.trunk.state_dict())
            if name.startswith("detector"):
                trainer.fit(detector, stage, partial(view_batch, drawn), detector_loss)
                detector.trunk.freeze_first_layers()
            else:
                trainer.fit(landmarker, stage, partial(crop_batch, drawn), None)
                landmarker.landmarker.trunk.freeze_first_layers()
    centres = math.ceil(_CENTRES * min(effort, 1))
    pack = gestures_pack(detector, landmarker, drawn, _validation(sets), _record(sets, seed), centres)
    return replace(pack, is_first_process=trainer.rank == 0)


def train_starter_landmarks(
    data: Path,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    checkpoints: str | os.PathLike[str] | None = None,
) -> TrainedPack:
    """`data` is as for `train_starter_hands`."""
    check_limits(effort=effort, seed=seed)
    lite, full = mediapipe_models(data)
    teacher = Teacher(*(load_pose_engine(one, "litert") for one in (lite, full)))
    stage = replace(_REFINING, updates=math.ceil(effort * _REFINING.updates))
    with open_trainer(seed, device, True) as trainer:
        trainer = trainer.resuming(checkpoints, (stage.name, stage.rate, effort))
        sets = labelled_sets(data, teacher, effort, seed, Steps(trainer.checkpoints, trainer.console))
        drawn = with_drawn_decoys(training_data(sets, seed), effort, seed)
        trainer.fit(trained := RefinerLoss(_landmark_model(lite)), stage, partial(pair_batch, drawn), None)
    pack = landmarks_pack(trained.refiner, drawn, _validation(sets), _record(sets, seed))
    return replace(pack, is_first_process=trainer.rank == 0)


def _landmark_model(pack: Pack) -> bytes:
    return pack.contents[pack.manifest.networks[LANDMARKER].weights.name]


def _validation(sets: Sets) -> list[Photo]:
    return [one for one in sets["hagrid_frames"] if one.is_validation]


def _record(sets: Sets, seed: int) -> TrainingRecord:
    images = sum(map(len, sets.values()))
    return TrainingRecord(data="open photos and renders", terms=TERMS, clips=images, people=0, seed=seed)


def _first_landmarker(lite: Pack, engine: PoseEngine, drawn: TrainingData, seed: int) -> Landmarker:
    hands = [(photo, hand.landmarks) for photo, hand in drawn.pools[0].hands if hand.landmarks is not None]
    crops = [
        mediapipe.sampled(photo.image[..., :3], engine.around(landmarks), mediapipe.CROP_PX, cv2.BORDER_REPLICATE)
        for photo, landmarks in hands[:: math.ceil(len(hands) / _STATISTICS_CROPS)]
    ]
    return pretrained_landmarker(_landmark_model(lite), np.concatenate(crops))
