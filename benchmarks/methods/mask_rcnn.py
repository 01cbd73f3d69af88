"""The improved Mask R-CNN, after Zhang Jikai, Zhang Ran, Zhao Jun, Lü Xiaoqi and Wang Yueming."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.methods.pictures import GREEN, RED, rendered_scene, with_boxes
from benchmarks.methods.rows import Row, tracking_cpu
from benchmarks.packs import trained
from signloop.edge import load_pack
from signloop.edge.backends import load_networks
from signloop.edge.formats.settings.masks import BACKBONE
from signloop.edge.perception.engines import pyramid
from signloop.edge.perception.images import padded
from signloop.edge.perception.loading.masks import load_detector, view_of
from signloop.kernels.colour import standardise
from signloop.training import evaluate


def row(data: Path) -> Row:
    hgr, starter = evaluate(trained(data / "hgr_masks", kind="masks"), data / "hgr_masks"), load_pack("masks")
    return Row(
        "[Improved Mask R-CNN](#improved-mask-r-cnn)",
        "Six gestures: 1.74 points over plain Mask R-CNN",
        f"Tuned on hgr_masks' 11 gestures: mask AP50 {hgr['mask_ap50']:.3f}",
        f"hgr_masks: IoU {hgr['best_mask_iou']:.3f}. "
        f"hagrid_crops, by the starter: {evaluate(starter, data / 'hagrid_crops')['gestures_right']:.1%} right",
        tracking_cpu(starter, data),
    )


def stages() -> dict[str, np.ndarray]:
    pack = load_pack("masks")
    height, width = view_of(pack.manifest)
    view, _ = padded(rendered_scene(), (width, height))
    cells = load_networks(pack, "auto")[BACKBONE](standardise(view[None]))[0].copy()
    rows, columns = pyramid.level_sizes(height, width)[0]
    features = cells[: rows * columns, : -pyramid.RPN_VALUES]
    # Their three principal components, as colours.
    components = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)[0][:, :3]
    said, extent = cells[:, -pyramid.RPN_VALUES :].reshape(-1, 5), np.array([width, height], float)
    hand, *_ = load_detector(pack).find(view)
    outlined = cv2.polylines(view.copy(), [np.array(one) for one in hand.polygons(height, width)], True, GREEN, 2)
    return {
        "Fused pyramid, stride 4": (127 + 45 * components / components.std())
        .clip(0, 255)
        .astype(np.uint8)
        .reshape(rows, columns, 3),
        "The RPN's best proposals": with_boxes(
            view, pyramid.proposals(said, pyramid.anchors(height, width), extent, 6), RED, 1
        ),
        "The mask, with snapped edges": (255 / (1 + np.exp(-hand.scores))).astype(np.uint8),
        f"{pack.labels[hand.label]}, predicted IoU {hand.quality:.2f}": with_boxes(outlined, hand.box, RED, 1),
    }
