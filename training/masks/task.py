"""A masks pack before the export gate: its networks, and how much of the hands it misses."""

import os
from collections.abc import Sequence

import numpy as np
from torch import nn

from signloop.edge.formats.pack import Manifest, Pack
from signloop.edge.perception.engines.mask_rcnn import FAINT, Instance
from signloop.edge.perception.loading.masks import check_masks_pack, detector_of, view_of
from signloop.kernels.boxes import overlaps
from signloop.training.masks.samples import as_sample
from signloop.training.masks.scenes import IGNORED, UNSTATED, Hand, Sample
from signloop.training.masks.sets import load_mask_set
from signloop.training.masks.sets.annotated import Annotated
from signloop.training.masks.teaching import KINDS
from signloop.training.task import Drift, Networks, Task, Trial
from signloop.training.trained import relative_drift


def _networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    check_masks_pack(pack)
    return {name: (KINDS[name](**files.settings), relative_drift) for name, files in pack.manifest.networks.items()}


def _entries(manifest: Manifest, dataset: str | os.PathLike[str]) -> list[Annotated]:
    return [one for one in load_mask_set(dataset).images if not all(outline.is_crowd for outline in one.outlines)]


def _trial(manifest: Manifest, entries: Sequence[Annotated], count: int) -> Trial:
    return sample_trial(manifest, [as_sample(one, manifest.labels, view_of(manifest)) for one in entries[:count]])


def sample_trial(manifest: Manifest, samples: Sequence[Sample]) -> Trial:
    """On a few images AP moves in steps of several points, so each hand counts by how well and surely it is found."""

    def share_missed(networks: Networks) -> float:
        detector, credits = detector_of(manifest, networks), []
        for sample in samples:
            found = detector.find(sample.image, FAINT)
            hands = (hand for hand in sample.hands if hand.label != IGNORED)
            credits += [max((_credit(one, hand) for one in found), default=0.0) for hand in hands]
        return 1 - float(np.mean(credits or 0))

    return Trial(len(samples), share_missed)


def _credit(found: Instance, hand: Hand) -> float:
    mask, true = found.mask(*hand.mask.shape) > 0, hand.mask > 127
    iou = (
        (mask & true).sum() / max((mask | true).sum(), 1)
        if hand.is_outlined
        else overlaps(found.box, hand.box[None])[0]
    )
    return float(iou * found.presence * (1 if hand.label == UNSTATED else found.probabilities[hand.label]))


MASKS = Task("masks missed", "pictures with outlined or boxed hands", 80, _networks, _entries, _trial)
