"""Training the heads alone, on RoI features that are computed once. It takes a tenth of the time for each box."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from signloop.edge.core.probabilities import sigmoid
from signloop.edge.perception.engines.mask_rcnn import PRESENCE
from signloop.training.hands.data import Steps
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.loop import Batches, Stage, Trainer, as_function
from signloop.training.masks.losses import MaskHeads, MaskRcnn, box_loss

# Arrays with a row for each example.
Examples = list[np.ndarray]
_BATCHES_A_STEP, _BOXES_BATCH, _MASKS_BATCH = 100, 96, 10
_BOXES_RATE, _CORRECTING_RATE, _MASKS_RATE = 0.02, 0.012, 0.015


@dataclass(frozen=True)
class RoiFeatures:
    for_boxes: Examples
    for_masks: Examples

    @classmethod
    def of(
        cls, whole: MaskRcnn, batches: Batches, numbers: range, trainer: Trainer, is_mined: bool = False
    ) -> "RoiFeatures":
        """From a batch of scenes for each of `numbers`, which seeds it."""
        steps, parts = Steps(trainer.checkpoints, trainer.console), []
        for first in numbers[::_BATCHES_A_STEP]:
            step = partial(
                _examples, whole, batches, range(first, min(first + _BATCHES_A_STEP, numbers.stop)), is_mined, trainer
            )
            parts.append(steps.run(f"{'mined ' * is_mined}features {first}", step))
        return cls(*_joined(parts))

    def teach_boxes(self, whole: MaskRcnn, updates: float, trainer: Trainer) -> None:
        stage = Stage("box head", math.ceil(updates), _BOXES_RATE, optimiser=partial(RelativeMuon, boost=1))
        trainer.fit(whole.boxes, stage, partial(_batch, self.for_boxes, _BOXES_BATCH), box_loss)

    def correct_boxes(self, mined: list["RoiFeatures"], whole: MaskRcnn, updates: float, trainer: Trainer) -> None:
        """Train the box head again with the `mined` features too, mostly on what it wrongly takes for hands."""
        ((features, targets),) = _joined([[one.for_boxes] for one in (self, *mined)])
        head = as_function(whole.boxes, trainer.device)
        parts = np.array_split(features, math.ceil(len(features) / _BOXES_BATCH))
        presence = sigmoid(np.concatenate([head(_widened(part))[:, PRESENCE] for part in parts]))
        # A hand that glare or its size has erased teaches only that anything may be a hand.
        as_hand = (presence / 0.85).clip(0.55, 1) ** 2
        weights = np.where(targets[:, 0] < 0.3, 0.15 + 3 * presence, as_hand).astype(np.float64)
        rows = np.random.default_rng(trainer.seed).choice(len(weights), 20 * len(weights), p=weights / weights.sum())
        stage = Stage("hard negatives", math.ceil(updates), _CORRECTING_RATE, optimiser=partial(RelativeMuon, boost=1))
        trainer.fit(whole.boxes, stage, partial(_batch, [features, targets], _BOXES_BATCH, among=rows), box_loss)

    def teach_masks(self, whole: MaskRcnn, updates: float, trainer: Trainer) -> None:
        """A data set with only boxes teaches no masks."""
        stage = Stage("mask heads", math.ceil(updates), _MASKS_RATE, optimiser=partial(RelativeMuon, boost=1))
        if len(self.for_masks[0]):
            trainer.fit(MaskHeads(whole), stage, partial(_batch, self.for_masks, _MASKS_BATCH), None)


def _examples(whole: MaskRcnn, batches: Batches, numbers: range, is_mined: bool, trainer: Trainer) -> list[Examples]:
    # In training mode the frozen backbone gives the same, sooner.
    whole.eval().backbone.body.train()
    parts = []
    for number in numbers:
        rng = np.random.default_rng([trainer.seed, number, is_mined])
        torch.manual_seed(int(rng.integers(2**62)))
        with torch.no_grad():
            images, boxes, labels, masks = (torch.from_numpy(one).to(trainer.device) for one in batches(rng, 1))
            made = whole.examples(images, boxes, labels, masks, is_mined)
        parts.append([[(one.half() if one.is_floating_point() else one).cpu().numpy() for one in own] for own in made])
    whole.eval()
    return _joined(parts)


def _joined(parts: list[list[Examples]]) -> list[Examples]:
    return [[np.concatenate(arrays) for arrays in zip(*own, strict=True)] for own in zip(*parts, strict=True)]


def _batch(
    examples: Examples, count: int, rng: np.random.Generator, processes: int, among: np.ndarray | None = None
) -> tuple[np.ndarray, ...]:
    rows = rng.choice(len(examples[0]) if among is None else among, max(count // processes, 2))
    return tuple(_widened(one[rows]) for one in examples)


def _widened(values: np.ndarray) -> np.ndarray:
    """NumPy is many times slower than PyTorch at this."""
    return torch.from_numpy(values).float().numpy() if values.dtype == np.float16 else values
