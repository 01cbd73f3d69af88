"""Teaching the refiner to read a hard crop as MediaPipe's model reads the clean one.

Only its first layers learn. The others hold what MediaPipe knows of poses, which no open set of photos could restore.
"""

import math

import numpy as np
import torch
from torch import nn

from signloop.edge.perception.engines.mediapipe import crop_region
from signloop.edge.perception.engines.tuned_format import FINE_CROP_PX, FINE_VALUES
from signloop.kernels.colour import standardise
from signloop.training.hands.alterations import Rng, filmed
from signloop.training.hands.networks import Refiner
from signloop.training.hands.pools import TrainingData, shaken
from signloop.training.hands.pretrained import load_trunk, take_standardised
from signloop.training.hands.scenes import plain_scene

_BATCH, _EMPTY_SHARE, _UNALTERED_SHARE, _LEAST_DETAIL_PX = 8, 0.15, 0.4, 40


def pair_batch(data: TrainingData, rng: Rng, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Crops as the refiner takes them, and the clean ones as MediaPipe does."""
    pairs = [_pair(data, rng) for _ in range(math.ceil(_BATCH / processes))]
    hard, clean = (np.stack(images) for images in zip(*pairs, strict=True))
    return standardise(hard), clean[..., ::-1] * np.float32(1 / 255)


def _pair(data: TrainingData, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    if rng.random() < _EMPTY_SHARE:
        clean = hard = data.backdrop(rng, FINE_CROP_PX, 0.9).image
    else:
        photo, hand = data.landmarker_hand(rng)
        while photo.kind != "scene" or hand.is_glove or hand.landmarks is None:
            photo, hand = data.landmarker_hand(rng)
        scene = plain_scene(photo, region := shaken(crop_region(hand.landmarks), rng, 1.0), FINE_CROP_PX)
        clean = scene.image.copy()
        scene.add(photo, region, rng)
        hard = scene.image
    if rng.random() >= _UNALTERED_SHARE:
        hard = filmed(hard, rng, FINE_CROP_PX / 2, _LEAST_DETAIL_PX)
    step = rng.choice((-1, 1))
    return hard[:, ::step], clean[:, ::step]


class RefinerLoss(nn.Module):
    """`model` is MediaPipe's lite landmark model, as a TFLite file."""

    def __init__(self, model: bytes) -> None:
        super().__init__()
        self.refiner, self._teacher = Refiner(), Refiner()
        for network in (self.refiner, self._teacher):
            load_trunk(network.requires_grad_(False), model)
        take_standardised(self.refiner.trunk)
        for name in ("stem", "stages.0"):
            self.refiner.trunk.get_submodule(name).requires_grad_(True)

    def forward(self, hard: torch.Tensor, clean: torch.Tensor) -> torch.Tensor:
        (*_, middle, top), (*_, wanted_middle, wanted_top) = self.refiner.trunk(hard), self._teacher.trunk(clean)
        said, wanted = (self.refiner.values(maps.mean((2, 3))).split(FINE_VALUES, 1) for maps in (top, wanted_top))
        # Where there is no hand, the landmarks mean nothing.
        is_hand = wanted[2].sigmoid()
        points = sum((is_hand * (said[part] - wanted[part]).abs()).mean() for part in (0, 1))
        logits = torch.cat(said[2:], 1), torch.cat(wanted[2:], 1).sigmoid()
        maps = sum((one - goal).abs().mean() / goal.std() for one, goal in ((middle, wanted_middle), (top, wanted_top)))
        return points + nn.functional.binary_cross_entropy_with_logits(*logits) + maps
