"""The weights that ss-roi's LeNet starts from: python -m signloop.training.gestures.lenet_pretraining DATA."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.perception.engines.ss_roi import FORMS
from signloop.edge.perception.images import cut
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import box_of, square
from signloop.kernels.colour import standardise
from signloop.simulation.hands.poses import GESTURES
from signloop.training.gestures.augment import Rng
from signloop.training.gestures.published import PATCH_PX, PATCH_ROOM, varied_crop
from signloop.training.gestures.published_networks import WIDTHS, LeNet, save_first_lenet
from signloop.training.hands.data import Steps
from signloop.training.hands.labelling import Teacher, mediapipe_models
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.hands.sets import Sets, labelled_sets
from signloop.training.loop import Stage, Trainer, open_trainer

_SETS = (
    *("hagrid_frames", "hagrid_cuts", "hagrid_crops", "asl_letters", "finger_counts", "digits", "signing"),
    *("signing_renders", "gesture_renders"),
)
_LABELS, _UNNAMED, _COORDINATES = (*GESTURES, NO_SIGN), -100, 42
_UPDATES, _BATCH, _RATE = 2600, 64, 0.04
_MARGIN, _SMALLEST_PX = 1.15, 30
# So many of the photos get a plain wall behind the hand.
_PLAIN_SHARE = 0.3


@dataclass(frozen=True)
class Patch:
    """A hand, with its mask as the fourth channel. A render's colours are already multiplied by that."""

    image: np.ndarray
    landmarks: np.ndarray
    gesture: str
    is_render: bool


def patches(sets: Sets) -> Iterator[Patch]:
    for photo in (photo for name in _SETS for photo in sets[name] if not photo.is_validation):
        for hand in photo.hands:
            if hand.landmarks is not None and (around := square(box_of(hand.landmarks), _MARGIN))[1] >= _SMALLEST_PX:
                middle, side = around[0], PATCH_ROOM * around[1]
                landmarks = ((hand.landmarks - middle) / side + 0.5) * PATCH_PX
                yield Patch(cut(photo.image, middle, side, PATCH_PX), landmarks, hand.gesture, photo.kind == "render")


def pretrained(hands: Sequence[Patch], trainer: Trainer) -> LeNet:
    """It learns each hand's landmarks beside its gesture, since they say far more of a hand than a label does."""
    size, rng = FORMS["colour-2"].crop_px, np.random.default_rng(trainer.seed)
    images = [_backed(hand, rng) for hand in hands]

    def batch(rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        crops, targets = [], []
        for number in rng.integers(len(hands), size=_BATCH // processes):
            hand, (crop, place) = hands[number], varied_crop(images[number], size, 0.05, rng)
            label = _LABELS.index(hand.gesture) if hand.gesture in _LABELS else _UNNAMED
            crops.append(crop)
            targets.append(np.append(4 * ((hand.landmarks @ place[:, :2].T + place[:, 2]) / size - 0.5), label))
        return standardise(np.stack(crops)), np.array(targets, np.float32)

    torch.manual_seed(trainer.seed)
    network = LeNet(_COORDINATES + len(_LABELS), WIDTHS["ss-roi"], 2)
    trainer.fit(network, Stage("LeNet", _UPDATES, _RATE, optimiser=partial(RelativeMuon, boost=1)), batch, _loss)
    return network


def _backed(hand: Patch, rng: Rng) -> np.ndarray:
    colours, mask = hand.image[..., :3], hand.image[..., 3:] / np.float32(255)
    if not hand.is_render and rng.random() > _PLAIN_SHARE:
        return np.ascontiguousarray(colours)
    return ((colours if hand.is_render else colours * mask) + (1 - mask) * 255 * rng.random() ** 2).astype(np.uint8)


def _loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    named = functional.cross_entropy(outputs[:, _COORDINATES:], wanted[:, -1].long(), reduction="none")
    return named.mean() + 8 * functional.l1_loss(outputs[:, :_COORDINATES], wanted[:, :-1])


def _rebuild(data: Path) -> None:
    packs = mediapipe_models(data)
    teacher = Teacher(*(load_pose_engine(pack, "litert") for pack in packs))
    with open_trainer(0, "auto", True) as trainer:
        sets = labelled_sets(data, teacher, 1.0, 0, Steps(None, trainer.console))
        save_first_lenet(pretrained(list(patches(sets)), trainer).cpu())


if __name__ == "__main__":
    _rebuild(Path(sys.argv[1]))
