"""Selective search, PHOG, an SVM and LeNet, after Zhu Xianfei et al."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.gestures import lenet_sets, pasted_nus, ss_roi_pack
from benchmarks.methods.pictures import RED, rendered_scene, with_boxes
from benchmarks.methods.rows import Row, tracking_cpu
from signloop.edge.perception.engines import ss_roi
from signloop.edge.perception.images import cut, grey
from signloop.edge.perception.regions import square
from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.rendering import varied_hands
from signloop.simulation.hands.rig import built_rig
from signloop.training import evaluate
from signloop.training.gestures.photos import Photo
from signloop.training.gestures.svm import close_up, fit_svm, scene


def row(data: Path) -> Row:
    right = {name: f"{evaluate(ss_roi_pack(one), one)['accuracy']:.1%}" for name, one in lenet_sets(data).items()}
    pack = ss_roi_pack(data / "nus2")
    found = evaluate(pack, pasted_nus(data))["found"]
    return Row(
        "[SS-ROI and LeNet](#ss-roi-and-lenet)",
        "16 gestures: 97.63%",
        f"lis_letters, split 8:2 at random: {right['at random']}",
        f"lis_letters: {right['by person']}. nus2 pasted: {found:.1%} of hands found",
        tracking_cpu(pack, data),
    )


def stages() -> dict[str, np.ndarray]:
    """No starter pack has this method, so a small SVM is fitted to other renders."""
    rng, form, image = np.random.default_rng(0), ss_roi.FORMS["colour-2"], rendered_scene()
    hands = islice(varied_hands([built_rig()], rng, kind_shares=(1, 0, 0)), 80)
    photos = [Photo(hand.over(background(rng, 128, 128)), hand.box[None], (label,)) for label, hand in hands]
    views = [scene(photo, [], rng) for photo in photos[:30]] + [close_up(photo, rng) for photo in photos * 3]
    boxes = ss_roi.candidates(image)
    best = boxes[fit_svm(views, form.descriptor, rng).decide(form.descriptor(image, boxes)).argmax()]
    red = cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)[..., 1].copy()
    return {
        "A tenth of the proposals": with_boxes(image, boxes[::10], RED, 1),
        "Slopes in Cr, for PHOG": 255 - (8 * np.hypot(*ss_roi.slopes(red))).clip(0, 255).astype(np.uint8),
        "The SVM's best box": with_boxes(image, best),
        "LeNet's input, 40x40": grey(cut(image, *square(best, ss_roi.CROP_MARGIN), form.crop_px)),
    }
