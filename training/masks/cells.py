"""Training the tuned backbone alone. Each cell on a hand names its gesture, which costs far less than a box."""

import math
from functools import partial

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines.cascade import MASK_CELL_PX
from signloop.edge.perception.engines.tuned_cascade import LOCATOR_VALUES
from signloop.edge.perception.engines.tuned_format import CELL_PX
from signloop.edge.perception.regions import square
from signloop.kernels.colour import standardise
from signloop.training.hands import photos
from signloop.training.hands.alterations import Rng
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.hands.scenes import Scene
from signloop.training.loop import Stage, Trainer
from signloop.training.masks.backbones import Tuned
from signloop.training.masks.composing import ComposedScenes
from signloop.training.masks.scenes import IGNORED, Hand
from signloop.training.pose.batches import locator_target, mask_target
from signloop.training.pose.losses import locator_loss

_BATCH, _RATE, _LEAST_NAMED_PX = 10, 6e-3, 22


class _Cells(nn.Module):
    def __init__(self, body: Tuned) -> None:
        super().__init__()
        self.locator, self.names = body.locator, body.names

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        placed = self.locator.pyramid.features(self.locator.trunk(images))[-1]
        return torch.cat([self.locator.pyramid.out(placed), self.names(placed)], 1).permute(0, 2, 3, 1)


def teach_cells(body: Tuned, scenes: ComposedScenes, updates: float, trainer: Trainer) -> None:
    def batch(rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        images, hands = zip(*(scenes.scene(rng) for _ in range(math.ceil(_BATCH / processes))), strict=True)
        return standardise(np.stack(images)), np.stack(list(map(_targets, images, hands)))

    body.thaw()
    stage = Stage("cells", math.ceil(updates), _RATE, optimiser=partial(RelativeMuon, boost=2))
    trainer.fit(_Cells(body), stage, batch, _loss)
    body.requires_grad_(False)


def _targets(image: np.ndarray, hands: list[Hand]) -> np.ndarray:
    """The locator's, and then each cell's label and its weight. A hand's weights add up to 1."""
    cells, scene = len(image) // CELL_PX, Scene(image)
    mask, named = (np.zeros((side, side, 2), np.float32) for side in (len(image) // MASK_CELL_PX, cells))
    for hand in hands:
        box, own = hand.box, mask_target(hand.mask)
        if hand.label == IGNORED:
            scene.doubts.append(box)
        else:
            scene.hands.append(photos.Hand(box))
        if hand.label == IGNORED or not hand.is_outlined:
            mask[own[..., 0] > 0, 1] = -1
        else:
            mask = np.maximum(mask, own)
        if hand.label >= 0 and square(box, 1)[1] >= _LEAST_NAMED_PX:
            cover = cv2.resize(own[..., 0], (cells, cells), interpolation=cv2.INTER_AREA) ** 2
            is_own = cover > 0.1 * cover.max()
            named[is_own, 0], named[is_own, 1] = hand.label, cover[is_own] / cover[is_own].sum()
    return np.dstack([locator_target(scene, mask), named])


def _loss(cells: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    said, labels = cells[..., LOCATOR_VALUES:].flatten(0, 2), targets[..., -2].long().flatten()
    misnamed = functional.cross_entropy(said, labels, reduction="none", label_smoothing=0.02)
    named = (misnamed * targets[..., -1].flatten()).sum() / len(cells)
    return locator_loss(cells[..., :LOCATOR_VALUES], targets[..., :-2]) + 2 * named
