"""The 3-D pose cascade, after Liu Wei et al."""

from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.methods.pictures import GREEN, RED, rendered_scene
from benchmarks.methods.rows import Row, tracking_cpu
from benchmarks.pose import unseen_renders
from signloop.edge import load_pack
from signloop.edge.formats.settings.pose import LANDMARKER, POSE_DETECTOR
from signloop.edge.perception.engines.cascade import unfolded
from signloop.edge.perception.engines.tuned_cascade import CROP_PX
from signloop.edge.perception.engines.tuned_format import CELL_VALUES, VIEW_PX
from signloop.edge.perception.images import cut, padded
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import FINGERS
from signloop.kernels.colour import standardise
from signloop.training import evaluate
from signloop.training.pose.evaluation import scores
from signloop.training.pose.tuned_networks import TunedCascade, TunedLocator
from signloop.training.weights import load_weights


def row(data: Path) -> Row:
    auc = scores(load_pose_engine(load_pack("pose")), unseen_renders(data))["auc_3d"]
    return Row(
        "[3-D pose cascade](#3-d-pose-cascade)",
        "3-D AUC: 0.742 on RHD, 0.977 on STB",
        f"Renders of another mesh: AUC {auc:.2f}",
        f"hand_keypoints: PCK {evaluate('pose', data / 'hand_keypoints')['pck']:.1%}",
        tracking_cpu("pose", data),
    )


@torch.no_grad()
def stages() -> dict[str, np.ndarray]:
    pack, image = load_pack("pose"), rendered_scene()
    load_weights(pack, POSE_DETECTOR, locator := TunedLocator().eval())
    load_weights(pack, LANDMARKER, cascade := TunedCascade().eval())
    engine = load_pose_engine(pack)
    (hand,) = engine.read_still(image)
    cells = locator(torch.from_numpy(standardise(padded(image, VIEW_PX)[0][None])))[0]
    cover = cv2.resize(unfolded(cells[..., CELL_VALUES:].sigmoid().numpy()), image.shape[1::-1])[..., None] / 2
    region = engine.around(hand.landmarks)
    crop = cut(image, region.middle, region.side, CROP_PX, region.angle_rad)
    mask, heat, *_ = cascade.parts(torch.from_numpy(standardise(crop[None])))
    side_view = (120, 220) + 1000 * hand.shape[:, [2, 1]]
    return {
        "The locator's mask": (image * (1 - cover) + cover * GREEN).astype(np.uint8),
        f"Crop, {CROP_PX}x{CROP_PX}": crop,
        "Mask": (255 * mask.softmax(1)[0, 1]).byte().numpy(),
        "Heat maps": (255 * heat[-1][0].amax(0).sigmoid()).byte().numpy(),
        "Landmarks": _with_bones(image, hand.landmarks)[:, 50:290],
        "3-D, from the side": _with_bones(np.full((240, 240, 3), 245, np.uint8), side_view),
    }


def _with_bones(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.polylines(image.copy(), list(points.astype(np.int32)[FINGERS]), False, RED, 2, cv2.LINE_AA)
