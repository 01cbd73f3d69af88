"""The paper's three changes to Mask R-CNN, on the starter pack's data: python -m benchmarks.mask_ablation OPEN_DATA.

OPEN_DATA is the folder of docs/starter-packs.md. Its labels are kept in benchmarks/out. Each design keeps the starter's
backbone, frozen, and learns its pyramid and its heads afresh.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import torch

from benchmarks.packs import OUT
from signloop.edge import load_pack
from signloop.edge.backends import onnx
from signloop.edge.perception.images import cut
from signloop.edge.perception.regions import square
from signloop.export.onnx import to_onnx
from signloop.training.coco_files import encoded
from signloop.training.hands.photos import Photo
from signloop.training.hands.pools import TrainingData
from signloop.training.loop import Trainer, open_trainer
from signloop.training.masks.composing import ComposedScenes
from signloop.training.masks.evaluation import predictions, scores
from signloop.training.masks.sets.annotated import Annotated, Outline
from signloop.training.masks.starter import LABELS, MEANINGS, outlined_photo, starter_data
from signloop.training.masks.teaching import Design, Networks

_DESIGNS = {
    "plain": Design(bottom_up=False, dropout=False),
    "bottom-up path": Design(dropout=False),
    "bottom-up path and dropout": Design(),
}
_SCENE_PX, _BATCH, _UPDATES, _RATE, _SEEDS = 128, 4, 300, 0.014, 2


def held_out(frames: Sequence[Photo]) -> list[Annotated]:
    """Frames of the HaGRID users who are not trained on, cut around a hand. The masks are model-labelled."""
    images = []
    for photo in (one for one in frames if one.is_validation and one.hands):
        sample = outlined_photo(photo)
        middle, side = square(max(photo.hands, key=lambda one: square(one.box, 1)[1]).box, 2)
        seen = partial(cut, middle=middle, side=side, size=_SCENE_PX)
        masks = [(seen(hand.mask) > 127, hand) for hand in sample.hands]
        outlines = tuple(
            Outline(LABELS[hand.label], encoded(mask), is_crowd=hand.label < 0 or not hand.is_outlined)
            for mask, hand in masks
            if mask.any()
        )
        content = cv2.imencode(".png", seen(sample.image))[1].tobytes
        images.append(Annotated(Path(), photo.name, content, (_SCENE_PX, _SCENE_PX), outlines, "test", len(images)))
    return images


def compare(title: str, networks: Networks, images: Sequence[Annotated], trainer: Trainer) -> None:
    """The MaskIoU head only rescores the masks, so one training is scored with it and without."""
    parts = networks.trained((_SCENE_PX, _SCENE_PX), [images[0].image()], trainer)
    exported = {name: onnx.load(to_onnx(one.module, one.samples[0]), "onnxruntime", 1) for name, one in parts.items()}
    found = predictions(networks.detector(exported, (_SCENE_PX, _SCENE_PX)), LABELS, images)
    unscored = [[replace(one, hand=replace(one.hand, quality=None)) for one in own] for own in found]
    for ending, own in (("", unscored), (", with MaskIoU", found)):
        report = scores(images, own, LABELS)
        told = ", ".join(f"{key} {report[key]}" for key in ("hands", "mask_ap", "mask_ap50", "mask_score_correlation"))
        print(f"{title}{ending}: {told}", flush=True)


def ablation(drawn: TrainingData, images: Sequence[Annotated], trainer: Trainer) -> None:
    batches = partial(ComposedScenes(drawn, MEANINGS, _SCENE_PX).batch, _BATCH)
    (own := Networks(Design(), LABELS)).start_from(load_pack("masks"))
    starter = own.whole
    for seed, (title, design) in product(range(_SEEDS), _DESIGNS.items()):
        torch.manual_seed(seed)
        networks = Networks(design, LABELS)
        networks.whole.backbone.body.load_state_dict(starter.backbone.body.state_dict())
        # Under one stage name, every design sees the same scenes.
        networks.teach(f"seed {seed}", batches, _UPDATES, _RATE, replace(trainer, checkpoints=None))
        compare(f"seed {seed}, {title}", networks, images, trainer)


if __name__ == "__main__":
    with open_trainer(0, "auto", True) as opened:
        resuming = opened.resuming(OUT / "mask-ablation", None)
        sets, pooled = starter_data(Path(sys.argv[1]), None, 1.0, resuming)
        ablation(pooled, held_out(sets["hagrid_frames"]), resuming)
