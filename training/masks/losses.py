"""The four networks as one that gives its own loss, since the heads' targets depend on what the RPN proposes."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines import pyramid
from signloop.edge.perception.engines.mask_rcnn import CLASSES, DELTAS, PRESENCE
from signloop.edge.perception.engines.pyramid import BOX_CELLS, GAIN, MASK_CELLS
from signloop.training.masks.aligning import pyramid_align, roi_align
from signloop.training.masks.networks import ROI_DROPOUT, RPN_DROPOUT, Backbone, BoxHead, MaskHead, MaskIouHead
from signloop.training.masks.scenes import IGNORED, UNSTATED

# For each image: the RPN's boxes and shaken true ones for the box head, and boxes for the mask head.
_PROPOSED, _SHAKEN, _MASKED = 7, 5, 2


class MaskRcnn(nn.Module):
    def __init__(self, backbone: Backbone, boxes: BoxHead, masks: MaskHead, mask_iou: MaskIouHead | None) -> None:
        super().__init__()
        self.backbone, self.boxes, self.masks, self.mask_iou = backbone, boxes, masks, mask_iou
        # With twice the proposals and the box head's second pass, which moves a box to whatever is most like a hand.
        self.is_thorough = True

    def use_dropout(self, is_used: bool) -> None:
        """Dropout in the RPN and the box head is the paper's second change to Mask R-CNN."""
        self.backbone.dropout.p, self.boxes.dropout.p = RPN_DROPOUT * is_used, ROI_DROPOUT * is_used

    def forward(
        self, images: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor, masks: torch.Tensor
    ) -> torch.Tensor:
        """Takes a batch of `Scenes`."""
        levels, by_level = self.backbone.parts(images)
        said = torch.cat([values.reshape(len(images), -1, 5) for values in by_level], dim=1).float()
        anchors, extent = pyramid.anchors(*images.shape[1:3]), np.array(images.shape[2:0:-1], np.float64)
        loss = _rpn_loss(said, boxes.new_tensor(anchors), boxes, labels)
        count = _PROPOSED * (2 if self.is_thorough else 1)
        proposed = [pyramid.proposals(one, anchors, extent, count) for one in said.detach().cpu().numpy()]
        rois = boxes.new_tensor(np.stack([np.resize(one, (count, 4)) for one in proposed]))
        rois = torch.cat([rois, _shaken(_of(boxes, _drawn(labels != IGNORED, _SHAKEN)))], dim=1)
        named = self._named(levels, rois)
        loss = loss + _box_loss(named, rois, boxes, labels)
        deltas = named[..., DELTAS].flatten(0, 1).detach().cpu().numpy()
        refined = boxes.new_tensor(pyramid.moved(rois.flatten(0, 1).double().cpu().numpy(), deltas, extent)).view_as(
            rois
        )
        if self.is_thorough:
            loss = loss + _box_loss(self._named(levels, refined[:, :count]), refined[:, :count], boxes, labels)
        return loss + self._mask_loss(levels, refined, boxes, labels, masks)

    def _named(self, levels: list[torch.Tensor], rois: torch.Tensor) -> torch.Tensor:
        return self.boxes(pyramid_align(levels, rois, BOX_CELLS)).float().unflatten(0, rois.shape[:2])

    def _mask_loss(
        self,
        levels: list[torch.Tensor],
        rois: torch.Tensor,
        boxes: torch.Tensor,
        labels: torch.Tensor,
        masks: torch.Tensor,
    ) -> torch.Tensor:
        """On boxes as the box head gives them. A hand with an empty mask has only a box."""
        areas = masks.sum((2, 3)) / 255
        overlap, hands = (_overlaps(rois, boxes) * ((labels != IGNORED) & (areas > 0))[:, None]).max(dim=2)
        chosen = _drawn(overlap > 0.35, _MASKED)
        hands, is_used = _of(hands, chosen), (_of(overlap, chosen) > 0.35).flatten()
        rois = rois.new_tensor(pyramid.widened(_of(rois, chosen).cpu().numpy()))
        with torch.autocast(rois.device.type, enabled=False):
            # The rim keeps a hand at the image's edge from being drawn on past it.
            whole = functional.pad(_of(masks, hands).flatten(0, 1) / 255, (1, 1, 1, 1))[..., None]
            wanted = roi_align(whole, rois.view(-1, 1, 4) + 1, 2 * MASK_CELLS)
        wanted = wanted.reshape(-1, MASK_CELLS, 2, MASK_CELLS, 2).transpose(2, 3).flatten(1)
        features, own = pyramid_align(levels, rois, MASK_CELLS), _of(labels, hands).flatten()
        scores = _of_label(self.masks(features).float(), own)
        missed = functional.binary_cross_entropy_with_logits(scores, 0.001 + 0.998 * wanted, reduction="none").mean(1)
        loss = 6 * _mean(missed, is_used)
        if self.mask_iou is None:
            return loss
        scores, cell_px = scores.detach(), (rois[..., 2:] - rois[..., :2]).prod(-1).flatten() / scores.shape[1]
        shared = ((scores > 0) * wanted).sum(1)
        true_iou = shared / ((scores > 0).sum(1) + _of(areas, hands).flatten() / cell_px - shared).clamp(1)
        pooled = GAIN * scores.view(-1, MASK_CELLS, MASK_CELLS, 4).amax(-1, keepdim=True).sigmoid()
        said = self.mask_iou(torch.cat([features, pooled.to(features.dtype)], dim=-1)).float()
        return loss + 4 * _mean((_of_label(said, own) / GAIN - true_iou.clamp(max=1)).square(), is_used)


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


def _box_loss(said: torch.Tensor, rois: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    overlap, hands = (_overlaps(rois, boxes) * (labels != IGNORED)[:, None]).max(dim=2)
    own, presence = _of(labels, hands), ((overlap - 0.35) / 0.3).clamp(0.002, 0.998)
    missed = functional.binary_cross_entropy_with_logits(said[..., PRESENCE], presence, reduction="none")
    misplaced = (said[..., DELTAS] / GAIN - _deltas(rois, _of(boxes, hands))).abs().sum(-1)
    misnamed = functional.cross_entropy(said[..., CLASSES].mT, own.clamp(0), reduction="none", label_smoothing=0.01)
    return (
        2 * _mean(missed, (overlap > 0.5) | ~_is_ignored(rois, boxes, labels))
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
