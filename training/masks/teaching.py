"""Building the improved Mask R-CNN, and teaching it."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch
from rich.progress import track
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from signloop.calibration.int8_ranges import RangeSampler
from signloop.edge.backends import Network
from signloop.edge.core.clip import Modalities
from signloop.edge.formats.pack import (
    LEARNED_STARTER,
    Manifest,
    Pack,
    TrainingRecord,
    load_starter,
)
from signloop.edge.formats.settings.gestures import CLASSIFIER
from signloop.edge.formats.settings.masks import BACKBONE, BOXES, MASK_IOU, MASKS, MaskSettings
from signloop.edge.formats.settings.pose import POSE_DETECTOR
from signloop.edge.perception.engines.mask_rcnn import MaskDetector
from signloop.edge.perception.engines.pyramid import CELL_PIXELS
from signloop.simulation.hands.poses import GESTURES
from signloop.simulation.hands.rendering import Render, varied_hands
from signloop.simulation.hands.rig import Rig
from signloop.training.gestures.networks import Classifier
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.loop import Batches, Stage, Trainer, as_function
from signloop.training.masks.backbones import CLASSIFIER_WIDTH, TUNED, ResNet, Slim, Tuned
from signloop.training.masks.composing import without_arm
from signloop.training.masks.losses import MaskRcnn
from signloop.training.masks.networks import Backbone, BoxHead, MaskHead, MaskIouHead
from signloop.training.masks.scenes import UNSTATED, Hand, Sample
from signloop.training.task import Trial
from signloop.training.trained import TrainedNetwork, TrainedPack, relative_drift
from signloop.training.weights import load_weights

KINDS: dict[str, type[nn.Module]] = {BACKBONE: Backbone, BOXES: BoxHead, MASKS: MaskHead, MASK_IOU: MaskIouHead}
_RENDER_PX, _KIND_SHARES = 160, (0.76, 0.16, 0.08)
_RANGE_SAMPLES, _MIN_CONFIDENCE = 30, 0.9
# What one core does in a second with INT8. No result lands sooner than the next frame.
_FLOPS, _LEAST_TAKES_S = 6e10, 0.03


@dataclass(frozen=True)
class Design:
    """`depth` is as in DEPTHS, and `width` is the pyramid's channels. The others are the paper's three changes."""

    depth: int = TUNED
    width: int = 32
    bottom_up: bool = True
    dropout: bool = True
    mask_iou: bool = True


class Networks:
    def __init__(self, design: Design, labels: Sequence[str]) -> None:
        self._design, self._labels = design, labels
        head = {"width": design.width, "labels": len(labels)}
        body = {"depth": design.depth, "width": design.width, "bottom_up": int(design.bottom_up)}
        # A starter pack has little room for heads, and the tuned backbone has few fine features.
        light, fine = (head | {"light": 1}, head | {"pixels": CELL_PIXELS}) if design.depth == TUNED else (head, head)
        self._settings = {BACKBONE: body, BOXES: light, MASKS: fine} | ({MASK_IOU: light} if design.mask_iou else {})
        scorer = MaskIouHead(**light) if design.mask_iou else None
        self.whole = MaskRcnn(Backbone(**body), BoxHead(**light), MaskHead(**fine), scorer)
        self.parts = dict(zip(self._settings, self.whole.children(), strict=True))

    def start_from(self, parent: Pack) -> None:
        for name in self.parts.keys() & parent.manifest.networks.keys():
            load_weights(parent, name, self.parts[name], None if name == BACKBONE else self._labels)

    def start_from_starters(self) -> Pack:
        """Gives the starter pack that lent its layers."""
        if isinstance(body := self.whole.backbone.body, Tuned):
            load_weights(lender := load_starter("pose"), POSE_DETECTOR, body.locator)
        else:
            load_weights(lender := load_starter(LEARNED_STARTER), CLASSIFIER, named := Classifier(CLASSIFIER_WIDTH))
            self.whole.backbone.body = Slim(named)
        return lender

    def start_from_imagenet(self, origin: str | os.PathLike[str]) -> None:
        body = self.whole.backbone.body
        assert isinstance(body, ResNet)
        body.load_imagenet(origin)
        body.freeze_first_layers()

    def teach(self, name: str, batches: Batches, updates: float, rate: float, trainer: Trainer) -> None:
        self.whole.use_dropout(self._design.dropout)
        if self._design.depth == TUNED:
            stage = Stage(name, math.ceil(updates), rate, optimiser=partial(RelativeMuon, boost=1))
        else:
            stage = Stage(name, math.ceil(updates), rate, bfloat16=True)
        trainer.fit(self.whole, stage, batches, None)

    def detector(self, networks: Mapping[str, Network], view: tuple[int, int]) -> MaskDetector:
        """With `networks` in place of the parts."""
        return MaskDetector(networks, view, "pixels" in self._settings[MASKS])

    def trained(
        self, view: tuple[int, int], images: Sequence[np.ndarray], trainer: Trainer
    ) -> dict[str, TrainedNetwork]:
        """With the inputs that each network gets from `images`, for its INT8 ranges."""
        samplers = {name: RangeSampler(_RANGE_SAMPLES) for name in self.parts}

        def watched(name: str) -> Network:
            def run(values: np.ndarray) -> np.ndarray:
                samplers[name].add(values)
                return as_function(self.parts[name], trainer.device)(values)

            return run

        detector = self.detector({name: watched(name) for name in self.parts}, view)
        for image in images[:_RANGE_SAMPLES]:
            detector.find(image, least_presence=0)
        return {
            name: TrainedNetwork(part.cpu(), self._settings[name], samplers[name].samples(), relative_drift)
            for name, part in self.parts.items()
        }

    def packed(
        self,
        view: tuple[int, int],
        images: Sequence[np.ndarray],
        record: TrainingRecord,
        trial: Callable[[Manifest], Trial],
        trainer: Trainer,
    ) -> TrainedPack:
        networks = self.trained(view, images, trainer)
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            for network in networks.values():
                network.module(torch.from_numpy(network.samples[0]))
        takes_s = min(max(round(counter.get_total_flops() / _FLOPS, 3), _LEAST_TAKES_S), 10)
        return TrainedPack(
            "masks",
            "colour-1",
            tuple(self._labels),
            Modalities(colour=True),
            networks,
            record,
            trial,
            is_first_process=trainer.rank == 0,
            masks=MaskSettings(min_confidence=_MIN_CONFIDENCE, takes_s=takes_s),
        )


def cut_out(hand: Render, label: int) -> Sample:
    """Its mask leaves the arm out."""
    return Sample(hand.image, (Hand(without_arm(hand.image[..., 3], hand.landmarks), label),))


def rendered(rigs: Sequence[Rig], count: int, meanings: Mapping[str, int], trainer: Trainer) -> list[Sample]:
    """`meanings` has the label for some of the renderer's gestures. With none, they teach only hands and masks."""
    gestures = {name: gesture for name, gesture in GESTURES.items() if name in meanings}
    rng = np.random.default_rng(trainer.seed)
    hands = islice(varied_hands(rigs, rng, gestures or GESTURES, size=_RENDER_PX, kind_shares=_KIND_SHARES), count)
    return [
        cut_out(hand, meanings.get(name, UNSTATED) if gestures else UNSTATED)
        for name, hand in track(hands, f"{'rendering':<22}", count, console=trainer.console)
    ]
