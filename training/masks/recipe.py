"""From outlined images to a trained masks pack."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.core.options import File
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import STARTER_PACKS, Pack, PackLike, as_pack, load_pack
from signloop.edge.formats.settings.masks import BACKBONE
from signloop.edge.perception.loading.masks import VIEW_PX, check_masks_pack, load_detector
from signloop.simulation.hands.rig import built_rig
from signloop.training.loop import Batches, Trainer, check_limits, open_trainer
from signloop.training.masks.backbones import DEPTHS, SLIM, TUNED, Tuned
from signloop.training.masks.evaluation import predictions, scores
from signloop.training.masks.heads import RoiFeatures
from signloop.training.masks.samples import as_sample, labels_of, scene_px, view_for
from signloop.training.masks.scenes import Pool, Scenes
from signloop.training.masks.sets import load_mask_set
from signloop.training.masks.sets.annotated import Annotated
from signloop.training.masks.task import MASKS
from signloop.training.masks.teaching import Design, Networks, rendered
from signloop.training.task import shuffled
from signloop.training.trained import TrainedPack, training_record

_WIDTHS, _RESNET_WIDTH, _MOST_LABELS = (8, 256), 64, 200
_PRETRAINING_UPDATES, _RENDERS, _RENDER_SCENE_PX, _RENDER_HAND_PX = 600, 1500, 128, (16, 115)
# Beyond so many images, how long to train is the user's choice. Larger scenes get fewer updates.
_UPDATES_PER_ROOT_IMAGE, _MOST_IMAGES, _USUAL_SCENE_PX = 170, 150, 128
# The rate, and the scenes in a batch. The tuned backbone's optimiser moves each weight by that share of its size.
_STEPS, _RESNET_STEPS = {TUNED: (0.008, 4), SLIM: (1.5e-3, 8)}, (7e-4, 8)
# With the tuned backbone, as shares of those updates: all networks together, batches of features, and each head alone.
_TOGETHER_SHARE, _FEATURES_SHARE, _BOXES_SHARE, _MASKS_SHARE = 0.5, 0.35, 2.0, 0.9
# Batches times channels. So many features take about 1 GB.
_MOST_FEATURES = 40_000
_GATE_IMAGES, _TEST_IMAGES = 50, 500


@checks_flags
def train_masks(
    dataset: File,
    *,
    start_from: PackLike | None = None,
    fresh: bool = False,
    backbone: str | None = None,
    weights: File | None = None,
    width: int | None = None,
    view: int | None = None,
    bottom_up: bool | None = None,
    dropout: bool = True,
    mask_iou: bool = True,
    flip: bool = True,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    terms: str = "not stated",
    checkpoints: File | None = None,
    progress: bool = True,
) -> TrainedPack:
    """Train the improved Mask R-CNN on a data set's train split. The options are those of `signloop train masks`."""
    check_limits(_WIDTHS, width=width, effort=effort, seed=seed)
    if view is not None and not VIEW_PX[0] <= view <= VIEW_PX[1]:
        raise InputError(f"view {view}", "it is out of range", "Give from {} to {} pixels.".format(*VIEW_PX))
    parent, design = _origin(start_from, fresh, backbone, weights, width, bottom_up)
    design, data = replace(design, dropout=dropout, mask_iou=mask_iou), load_mask_set(dataset)
    taught, val, test = (shuffled(data.split(split)) for split in ("train", "val", "test"))
    labels = _checked_labels(dataset, taught)
    size = view_for(taught, view)
    with open_trainer(seed, device, progress) as trainer:
        trainer.console.print(f"Learning {len(labels)} labels from {len(taught)} images, seen at {size[1]}x{size[0]}.")
        samples = [as_sample(one, labels, size) for one in taught]
        for one in (*val, *test):
            one.image()  # A damaged one is refused now, not after training.
        facts = [(one.name, one.outlines) for one in taught]
        trainer = trainer.resuming(
            checkpoints, (facts, design, size, flip, effort, weights, parent and parent.manifest)
        )
        torch.manual_seed(seed)
        networks, rng = Networks(design, labels), np.random.default_rng(seed)
        (rate, batch), lender = _STEPS.get(design.depth, _RESNET_STEPS), parent
        if parent is not None:
            networks.start_from(parent)
        else:
            if _is_resnet(design.depth):
                networks.start_from_imagenet(weights := weights or f"timm/resnet{design.depth}.a1_in1k")
            else:
                lender = networks.start_from_starters()
            meanings = {name_key(label): number for number, label in enumerate(labels)}
            renders = rendered([built_rig()], math.ceil(_RENDERS * min(effort, 4)), meanings, trainer)
            # With a share of 0 the photos are only backdrops.
            scenes = Scenes([Pool(renders, 1), Pool(samples, 0)], _RENDER_SCENE_PX, _RENDER_HAND_PX, rng, flip)
            networks.teach("renders", partial(scenes.batch, batch), effort * _PRETRAINING_UPDATES, rate, trainer)
        scene = scene_px(taught, size)
        updates = effort * _UPDATES_PER_ROOT_IMAGE * math.sqrt(min(len(taught), _MOST_IMAGES))
        scenes = Scenes([Pool(samples, 1)], scene, _RENDER_HAND_PX, rng, flip)
        _tune(networks, design, partial(scenes.batch, batch), updates * _USUAL_SCENE_PX / scene, rate, trainer)
        if lender is None:
            terms = f"{terms}; started from the ImageNet weights '{os.path.basename(os.path.normpath(weights or ''))}'"
        record = training_record(dataset, [""] * len(taught), terms, lender, seed)
        gated = [one for one in val if one.outlines] or [one for one in taught if one.outlines]
        shown = [sample.image for sample in samples if sample.hands]
        trained = networks.packed(size, shown, record, lambda own: MASKS.trial(own, gated, _GATE_IMAGES), trainer)
    return replace(trained, score=partial(_test_scores, test[:_TEST_IMAGES]) if test else None)


def _tune(networks: Networks, design: Design, batches: Batches, updates: float, rate: float, trainer: Trainer) -> None:
    """The tuned backbone's features soon settle, and the heads then learn faster alone."""
    if not isinstance(body := networks.whole.backbone.body, Tuned):
        networks.teach("photos", batches, updates, rate, trainer)
        return
    body.thaw()
    networks.teach("photos", batches, _TOGETHER_SHARE * updates, rate, trainer)
    count = min(_FEATURES_SHARE * updates, _MOST_FEATURES / design.width)
    features = RoiFeatures.of(networks.whole, batches, range(math.ceil(count)), trainer)
    features.teach_boxes(networks.whole, _BOXES_SHARE * updates, trainer)
    features.teach_masks(networks.whole, _MASKS_SHARE * updates, trainer)


def _is_resnet(depth: int | None) -> bool:
    return depth not in (None, TUNED, SLIM)


def _checked_labels(dataset: File, taught: Sequence[Annotated]) -> tuple[str, ...]:
    if not (labels := labels_of(taught)):
        raise InputError(dataset, "its train split has no hands", "Put more images in it, or name its file train.json.")
    if len(labels) > _MOST_LABELS:
        raise InputError(dataset, f"it has {len(labels)} labels", f"Give at most {_MOST_LABELS}.")
    return labels


def _origin(
    start_from: PackLike | None,
    fresh: bool,
    backbone: str | None,
    weights: File | None,
    width: int | None,
    bottom_up: bool | None,
) -> tuple[Pack | None, Design]:
    """With no pack named, the starter pack is taken where it has the design that is asked for."""
    if backbone is not None and backbone.casefold() not in DEPTHS:
        raise InputError(f"backbone '{backbone}'", "there is none by that name", f"Use one of {', '.join(DEPTHS)}.")
    depth = None if backbone is None else DEPTHS[backbone.casefold()]
    asked: dict[str, Any] = {"depth": depth, "width": width, "bottom_up": bottom_up}
    asked = {name: value for name, value in asked.items() if value is not None}
    if weights is not None and (not _is_resnet(depth) or start_from is not None):
        raise InputError(weights, "only a new ResNet takes ImageNet weights", "Give --backbone, and no --from.")
    if start_from is None:
        design = replace(Design(width=_RESNET_WIDTH) if _is_resnet(depth) else Design(), **asked)
        return load_pack(STARTER_PACKS / "masks") if design == Design() and not fresh else None, design
    parent = as_pack(start_from)
    if fresh:
        raise InputError(parent.folder, "--fresh starts from no pack", "Give --from or --fresh.")
    check_masks_pack(parent)
    own = parent.manifest.networks[BACKBONE].settings
    for name in (name for name, value in asked.items() if own.get(name) != value):
        option = "backbone" if name == "depth" else name.replace("_", "-")
        raise InputError(parent.folder, f"its {option} is not the one that is asked for", f"Leave --{option} out.")
    return parent, Design(own["depth"], own["width"], bool(own["bottom_up"]))


def _test_scores(images: Sequence[Annotated], pack: Pack, backend: str) -> dict[str, Any]:
    report = scores(images, predictions(load_detector(pack, backend), pack.labels, images), pack.labels)
    return {key: report[key] for key in ("images", "mask_ap", "mask_ap50", "best_mask_iou", "gestures_right")}
