"""The weights that the published classifiers start from: python -m signloop.training.gestures.pretraining DATA."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from signloop.calibration.skin import SKIN
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.perception.engines.skin_cnn import network_input, soft_mask
from signloop.edge.perception.engines.ss_roi import FORMS
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import Region, box_of, square
from signloop.simulation.hands.poses import GESTURES
from signloop.training.gestures.augment import Rng
from signloop.training.gestures.published import PATCH_PX, PATCH_ROOM, SQUARE_PX, varied_crop, varied_square
from signloop.training.gestures.published_networks import WIDTHS, LeNet, SkinCnn, save_first_weights
from signloop.training.hands.alterations import cloth_colour
from signloop.training.hands.data import Steps
from signloop.training.hands.labelling import Teacher, mediapipe_models
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.hands.pools import TrainingData
from signloop.training.hands.sets import labelled_sets, training_data
from signloop.training.loop import Stage, Trainer, open_trainer
from signloop.training.pose.starter_batches import free_renders, open_rigs, pools_of

_LABELS, _UNNAMED, _COORDINATES = (*GESTURES, NO_SIGN, "no hand"), -100, 42
_PATCHES, _RENDERS, _EMPTY_SHARE, _BATCH, _RATE = 60_000, 20_000, 0.07, 64, 0.03


@dataclass(frozen=True)
class _Lesson:
    """A patch is `rooms` times as wide as its hand. `seen` gives the network's input, and the map from the patch."""

    network: Callable[[int], LeNet | SkinCnn]
    patch_px: int
    rooms: tuple[float, float]
    plain_share: float
    seen: Callable[[np.ndarray, Rng], tuple[np.ndarray, np.ndarray]]
    updates: int


def _skin_input(patch: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    image, place = varied_square(patch, rng)
    return soft_mask(image, SKIN)[0], place


_LESSONS = {
    "skin-cnn": _Lesson(
        lambda outputs: SkinCnn(outputs, WIDTHS["skin-cnn"], 2, 2), SQUARE_PX, (1.25, 2.4), 0.15, _skin_input, 5000
    ),
    "ss-roi": _Lesson(
        lambda outputs: LeNet(outputs, WIDTHS["ss-roi"], 2),
        PATCH_PX,
        (1.1 * PATCH_ROOM, 1.45 * PATCH_ROOM),
        0.6,
        lambda patch, rng: varied_crop(patch, FORMS["colour-2"].crop_px, 0.05, rng),
        6000,
    ),
}


def pretrained(method: str, data: TrainingData, trainer: Trainer, effort: float = 1.0) -> LeNet | SkinCnn:
    """It learns each hand's landmarks beside its gesture, since they say far more of a hand than a label does."""
    lesson, rng = _LESSONS[method], np.random.default_rng(trainer.seed)
    patches = [_patch(data, lesson, rng) for _ in range(round(effort * _PATCHES))]

    def batch(rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        images, targets = [], []
        for number in rng.integers(len(patches), size=_BATCH // processes):
            patch, landmarks, label = patches[number]
            image, place = lesson.seen(patch, rng)
            points = landmarks @ place[:, :2].T
            images.append(image)
            targets.append(np.append(4 * (points - points.mean(axis=0)) / np.ptp(points, axis=0).max(), label))
        return network_input(np.stack(images)), np.array(targets, np.float32)

    torch.manual_seed(trainer.seed)
    network = lesson.network(_COORDINATES + len(_LABELS))
    stage = Stage(method, round(effort * lesson.updates), _RATE, optimiser=partial(RelativeMuon, boost=1))
    trainer.fit(network, stage, batch, _loss)
    return network


def _patch(data: TrainingData, lesson: _Lesson, rng: Rng) -> tuple[np.ndarray, np.ndarray, int]:
    """With its hand's landmarks and label."""
    scene = data.backdrop(rng, lesson.patch_px, 0.3)
    if rng.random() < _EMPTY_SHARE:
        return scene.image, np.full((21, 2), np.nan), len(_LABELS) - 1
    if rng.random() < lesson.plain_share:
        scene.image[:] = np.multiply(cloth_colour(rng), rng.random())
    photo, source = data.landmarker_hand(rng)
    assert source.landmarks is not None
    scene.add(photo, Region(*square(box_of(source.landmarks), rng.uniform(*lesson.rooms))), rng)
    hand = scene.hands[[one is source for one in photo.hands].index(True)]
    assert hand.landmarks is not None
    return scene.image, hand.landmarks, _LABELS.index(hand.gesture) if hand.gesture in _LABELS else _UNNAMED


def _loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    named = functional.cross_entropy(outputs[:, _COORDINATES:], wanted[:, -1].long(), reduction="none")
    apart = (outputs[:, :_COORDINATES] - wanted[:, :-1].nan_to_num()).abs() * wanted[:, :-1].isfinite()
    return named.mean() + 6 * apart.mean()


def _rebuild(folder: Path) -> None:
    teacher = Teacher(*(load_pose_engine(pack, "litert") for pack in mediapipe_models(folder)))
    with open_trainer(0, "auto", True) as trainer:
        sets = labelled_sets(folder, teacher, 1.0, 0, Steps(None, trainer.console))
        renders = free_renders(open_rigs(folder), _RENDERS, np.random.default_rng(0))
        data = replace(training_data(sets, 0), pools=pools_of(sets | {"free_renders": renders}))
        for method in _LESSONS:
            save_first_weights(pretrained(method, data, trainer).cpu())


if __name__ == "__main__":
    _rebuild(Path(sys.argv[1]))
