"""The four networks as one that gives its own loss, since the heads' targets depend on what the RPN proposes."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines import pyramid
from signloop.edge.perception.engines.mask_rcnn import CLASSES, DELTAS, PRESENCE, PROPOSALS
from signloop.edge.perception.engines.pyramid import BOX_CELLS, CELL_PIXELS, GAIN, MASK_CELLS
from signloop.training.masks.aligning import pyramid_align, roi_align
from signloop.training.masks.networks import ROI_DROPOUT, RPN_DROPOUT, Backbone, BoxHead, MaskHead, MaskIouHead
from signloop.training.masks.scenes import IGNORED, UNSTATED

# For each image: the RPN's boxes and shaken true ones for the box head, and boxes for the mask head.
_PROPOSED, _SHAKEN, _MASKED = 10, 5, 2
# Those that are kept of each image for training the box head alone.
_KEPT_PROPOSED, _KEPT_SHAKEN = 6, 8


class MaskRcnn(nn.Module):
    def __init__(self, backbone: Backbone, boxes: BoxHead, masks: MaskHead, mask_iou: MaskIouHead | None) -> None:
        super().__init__()
        self.backbone, self.boxes, self.masks, self.mask_iou = backbone, boxes, masks, mask_iou

    def use_dropout(self, is_used: bool) -> None:
        """Dropout in the RPN and the box head is the paper's second change to Mask R-CNN."""
        self.backbone.dropout.p, self.boxes.dropout.p = RPN_DROPOUT * is_used, ROI_DROPOUT * is_used

    def forward(
        self, images: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor, masks: torch.Tensor
    ) -> torch.Tensor:
        """Takes a batch of `Scenes`."""
        levels, said, rois = self._proposed(images, _PROPOSED)
        loss = _rpn_loss(said, boxes.new_tensor(pyramid.anchors(*images.shape[1:3])), boxes, labels)
        rois = torch.cat([rois, _shaken(_of(boxes, _drawn(labels != IGNORED, _SHAKEN)))], dim=1)
        named = self.boxes(pyramid_align(levels, rois, BOX_CELLS)).float()
        # The box head's second pass gets boxes that have moved to whatever is most like a hand.
        refined = _moved(rois, named, images)
        renamed = self.boxes(pyramid_align(levels, refined, BOX_CELLS)).float()
        loss = loss + box_loss(named, _box_targets(rois, boxes, labels))
        loss = loss + box_loss(renamed, _box_targets(refined, boxes, labels))
        return loss + MaskHeads(self)(*self._mask_examples(images, levels, refined, boxes, labels, masks))

    def examples(
        self, images: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor, masks: torch.Tensor, is_mined: bool
    ) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """For training the heads alone: the box head's inputs and targets, and what `MaskHeads` takes.

        With `is_mined`, the proposals are those that the box head likes best of all that it gets on a device.
        """
        levels, _, rois = self._proposed(images, PROPOSALS if is_mined else _KEPT_PROPOSED)
        named = self.boxes(pyramid_align(levels, rois, BOX_CELLS))
        best = named[:, PRESENCE].view(len(images), -1).topk(_KEPT_PROPOSED).indices
        rois, refined = _of(rois, best), _of(_moved(rois, named, images), best)
        hands = _drawn(labels != IGNORED, _KEPT_SHAKEN)
        rois = torch.cat([rois, refined, shaken := _shaken(_of(boxes, hands))], dim=1)
        is_kept = functional.pad(_of(labels, hands) != IGNORED, (2 * _KEPT_PROPOSED, 0), value=True).flatten()
        for_boxes = pyramid_align(levels, rois, BOX_CELLS), _box_targets(rois, boxes, labels)
        # By the time that a mask is drawn, its box fits about twice as well as a shaken one.
        for_masks = self._mask_examples(images, levels, (shaken + _of(boxes, hands)) / 2, boxes, labels, masks)
        return [one[is_kept] for one in for_boxes], [one[for_masks[-1]] for one in for_masks]

    def _proposed(self, images: torch.Tensor, count: int) -> tuple[list[torch.Tensor], torch.Tensor, torch.Tensor]:
        """The pyramid's levels, what the RPN says of each anchor, and its best boxes."""
        levels, by_level = self.backbone.parts(images)
        said = torch.cat([values.reshape(len(images), -1, 5) for values in by_level], dim=1).float()
        anchors, extent = pyramid.anchors(*images.shape[1:3]), np.array(images.shape[2:0:-1], np.float64)
        proposed = [pyramid.proposals(one, anchors, extent, count) for one in said.detach().cpu().numpy()]
        return levels, said, said.new_tensor(np.stack([np.resize(one, (count, 4)) for one in proposed]))

    def _mask_examples(
        self,
        images: torch.Tensor,
        levels: list[torch.Tensor],
        rois: torch.Tensor,
        boxes: torch.Tensor,
        labels: torch.Tensor,
        masks: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        """For some of the `rois`. A hand with an empty mask has only a box."""
        areas = masks.sum((2, 3)) / 255
        overlap, hands = (_overlaps(rois, boxes) * ((labels != IGNORED) & (areas > 0))[:, None]).max(dim=2)
        chosen = _drawn(overlap > 0.35, _MASKED)
        hands, is_used = _of(hands, chosen), (_of(overlap, chosen) > 0.35).flatten()
        rois = rois.new_tensor(pyramid.widened(_of(rois, chosen).cpu().numpy()))
        with torch.autocast(rois.device.type, enabled=False):
            # The rim keeps a hand at the image's edge from being drawn on past it.
            whole = functional.pad(_of(masks, hands).flatten(0, 1) / 255, (1, 1, 1, 1))[..., None]
            wanted = _folded(roi_align(whole, rois.view(-1, 1, 4) + 1, 2 * MASK_CELLS)).flatten(1)
        pixels = [] if self.masks.shortcut is None else [_folded(roi_align(images, rois, 2 * MASK_CELLS))]
        seen = torch.cat([pyramid_align(levels, rois, MASK_CELLS), *pixels], dim=-1)
        cell_px = (rois[..., 2:] - rois[..., :2]).prod(-1) / wanted.shape[1]
        return seen, wanted, (_of(areas, hands) / cell_px).flatten(), _of(labels, hands).flatten(), is_used


class MaskHeads(nn.Module):
    """The mask head and the MaskIoU head, as one network that gives its own loss."""

    def __init__(self, whole: MaskRcnn) -> None:
        super().__init__()
        self.masks, self.mask_iou = whole.masks, whole.mask_iou

    def forward(
        self, seen: torch.Tensor, wanted: torch.Tensor, areas: torch.Tensor, labels: torch.Tensor, is_used: torch.Tensor
    ) -> torch.Tensor:
        """`areas` are those of the whole hands, in pixels of the `wanted` masks."""
        scores = _of_label(self.masks(seen).float(), labels)
        missed = functional.binary_cross_entropy_with_logits(scores, 0.001 + 0.998 * wanted, reduction="none").mean(1)
        loss = 6 * _mean(missed, is_used)
        if self.mask_iou is None:
            return loss
        scores = scores.detach()
        shared = ((scores > 0) * wanted).sum(1)
        true_iou = shared / ((scores > 0).sum(1) + areas - shared).clamp(1)
        pooled = GAIN * scores.view(-1, MASK_CELLS, MASK_CELLS, 4).amax(-1, keepdim=True).sigmoid()
        features = seen if self.masks.shortcut is None else seen[..., :-CELL_PIXELS]
        said = self.mask_iou(torch.cat([features, pooled.to(features.dtype)], dim=-1)).float()
        return loss + 4 * _mean((_of_label(said, labels) / GAIN - true_iou.clamp(max=1)).square(), is_used)


def _moved(rois: torch.Tensor, named: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
    deltas, extent = named[:, DELTAS].detach().cpu().numpy(), np.array(images.shape[2:0:-1], np.float64)
    return rois.new_tensor(pyramid.moved(rois.flatten(0, 1).double().cpu().numpy(), deltas, extent)).view_as(rois)


def _folded(fine: torch.Tensor) -> torch.Tensor:
    """From (N, R, 2 * MASK_CELLS, 2 * MASK_CELLS, C) to each box's cells, with their four quarters as channels."""
    return fine.reshape(-1, MASK_CELLS, 2, MASK_CELLS, 2 * fine.shape[-1]).transpose(2, 3).flatten(3)


def _rpn_loss(said: torch.Tensor, anchors: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    anchors = anchors.expand(len(boxes), -1, -1)
    overlaps = _overlaps(anchors, boxes) * (labels != IGNORED)[:, None]
    overlap, hands = overlaps.max(dim=2)
    # A hand that no anchor fits well is given to those that fit it best.
    is_hand = (overlap >= 0.5) | ((overlap >= 0.9 * _of(overlaps.amax(dim=1), hands)) & (overlap > 0.1))
    is_judged = is_hand | ((overlap < 0.35) & ~_is_ignored(anchors, boxes, labels))
    scores = said[..., 0]
    missed = functional.binary_cross_entropy_with_logits(scores, is_hand.float(), reduction="none")
    # Anchors that are already right count for little, or the empty ones would drown the few with a hand.
    missed = (missed * (scores.sigmoid() - is_hand.float()).abs() * is_judged).sum() / is_hand.sum().clamp(8)
    is_near = is_hand | (overlap > 0.4)
    misplaced = (said[is_near][:, 1:] / GAIN - _deltas(anchors[is_near], _of(boxes, hands)[is_near])).abs()
    # INT8 has no steps to spare for scores that are lower than low.
    return missed + misplaced.sum() / is_near.sum().clamp(1) + 0.01 * (scores + 9).clamp(max=0).square().mean()


def _box_targets(rois: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """For each of the `rois`: its overlap with a hand, that hand's label, whether it is judged, and four deltas."""
    overlap, hands = (_overlaps(rois, boxes) * (labels != IGNORED)[:, None]).max(dim=2)
    facts = overlap, _of(labels, hands), (overlap > 0.5) | ~_is_ignored(rois, boxes, labels)
    return torch.cat([torch.stack(facts, dim=-1), _deltas(rois, _of(boxes, hands))], dim=-1).flatten(0, 1)


def box_loss(said: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    overlap, own, is_judged = targets[:, 0], targets[:, 1].long(), targets[:, 2]
    presence = ((overlap - 0.35) / 0.3).clamp(0.002, 0.998)
    missed = functional.binary_cross_entropy_with_logits(said[:, PRESENCE], presence, reduction="none")
    misplaced = (said[:, DELTAS] / GAIN - targets[:, 3:]).abs().sum(-1)
    misnamed = functional.cross_entropy(said[:, CLASSES], own.clamp(0), reduction="none", label_smoothing=0.01)
    return (
        2 * _mean(missed, is_judged)
        + 2 * _mean(misplaced, overlap > 0.3)
        + 1.5 * _mean(misnamed, (overlap > 0.5) & (own >= 0))
    )


def _shared_areas(rois: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    width, height = (
        torch.minimum(rois[:, :, None, 2 + axis], boxes[:, None, :, 2 + axis])
        - torch.maximum(rois[:, :, None, axis], boxes[:, None, :, axis])
        for axis in range(2)
    )
    return width.clamp(0) * height.clamp(0)


def _areas(boxes: torch.Tensor) -> torch.Tensor:
    return ((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])).clamp(1)


def _overlaps(rois: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    shared = _shared_areas(rois, boxes)
    return shared / (_areas(rois)[:, :, None] + _areas(boxes)[:, None] - shared)


def _is_ignored(rois: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return (_shared_areas(rois, boxes) * (labels == IGNORED)[:, None]).amax(dim=2) > 0.4 * _areas(rois)


def _deltas(rois: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    sides, true_sides = ((one[..., 2:] - one[..., :2]).clamp(1) for one in (rois, boxes))
    ways = (boxes[..., :2] + boxes[..., 2:] - rois[..., :2] - rois[..., 2:]) / 2
    return torch.cat([ways / sides, (true_sides / sides).log()], dim=-1)


def _shaken(boxes: torch.Tensor) -> torch.Tensor:
    sides, roughness = (boxes[..., 2:] - boxes[..., :2]).clamp(4), 0.02 + 0.16 * torch.rand_like(boxes[..., :1]) ** 2
    middles = (boxes[..., :2] + boxes[..., 2:]) / 2 + sides * roughness * torch.randn_like(sides)
    halves = sides * (1.6 * roughness * torch.randn_like(sides)).exp() / 2
    return torch.cat([middles - halves, middles + halves], dim=-1)


def _drawn(is_wanted: torch.Tensor, count: int) -> torch.Tensor:
    """For each image, places where `is_wanted` holds, if there are any."""
    return torch.multinomial(is_wanted + 1e-9, count, replacement=True)


def _of(values: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """Each image's values at its own places."""
    return values[torch.arange(len(values), device=values.device)[:, None], places]


def _of_label(values: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Along the last axis. Where a hand's label is not stated, any is taught."""
    labels = torch.where(labels <= UNSTATED, torch.randint_like(labels, values.shape[-1]), labels)
    return values.movedim(-1, 1)[torch.arange(len(values), device=values.device), labels]


def _mean(values: torch.Tensor, is_counted: torch.Tensor) -> torch.Tensor:
    return (values * is_counted).sum() / is_counted.sum().clamp(1)
