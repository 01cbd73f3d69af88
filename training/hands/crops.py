"""Random batches for the landmarker."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.perception.engines.tuned_format import CROP_MARGIN, CROP_PX, SHAPE_UNIT_M, crop_region
from signloop.edge.perception.regions import Region, square, turning
from signloop.kernels.colour import standardise
from signloop.training.gestures.starter import LABELS
from signloop.training.hands.alterations import Rng, blend, filmed
from signloop.training.hands.photos import Hand
from signloop.training.hands.pools import TrainingData, shaken
from signloop.training.hands.scenes import Scene, plain_scene

# What the landmarker is to give for one crop. NaN is unknown, and `angle_rad` is the crop's in an upright image.
CROP_TARGETS = {"landmarks": 42, "shape": 63, "box": 4, "presence": 1, "right": 1, "gesture": 1, "angle_rad": 1}
_BATCH, _EMPTY_SHARE, _ROUGH_SHARE, _UNALTERED_SHARE, _LEAST_DETAIL_PX = 32, 0.22, 0.4, 0.3, 24
_MISTAKEN_SHARE = 0.22
# These are gestures at more than one angle. The others must be about upright.
TURNED = ("like", "dislike", "call")
# HaGRID's `mute` is left out, since only the face tells it from `one`.
_GESTURES = {label: number for number, label in enumerate(LABELS)} | {"two_up_inverted": LABELS.index(NO_SIGN)}


def crop_batch(data: TrainingData, rng: Rng, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    images, rows = [], []
    for _ in range(math.ceil(_BATCH / processes)):
        if rng.random() < _EMPTY_SHARE:
            scene, known = _empty_crop(data, rng), {"presence": np.zeros(1)}
        else:
            scene, hand, angle_rad = _hand_crop(data, rng)
            known = _targets(hand, angle_rad, rng)
        is_altered = rng.random() >= _UNALTERED_SHARE
        images.append(filmed(scene.image, rng, CROP_PX / CROP_MARGIN, _LEAST_DETAIL_PX) if is_altered else scene.image)
        rows.append(np.concatenate([known.get(name, np.full(width, np.nan)) for name, width in CROP_TARGETS.items()]))
    return standardise(np.stack(images)), np.array(rows, np.float32)


def _empty_crop(data: TrainingData, rng: Rng) -> Scene:
    scene, (photo, hand) = data.backdrop(rng, CROP_PX, 0.9), data.landmarker_hand(rng)
    if rng.random() < 0.07 and hand.landmarks is not None:
        # One fingertip that fills the crop can pass for a whole hand.
        tip, side = hand.landmarks[4 * rng.integers(1, 6)], square(hand.box, rng.uniform(0.25, 0.45))[1]
        scene.add(photo, Region(tip, side, rng.normal(0, 0.6)), rng)
    elif rng.random() < 0.12:
        data.add_seam(scene, rng)
    return scene


def _hand_crop(data: TrainingData, rng: Rng) -> tuple[Scene, Hand, float]:
    """The scene, the hand in it that is to be read, and the angle that it was cut at."""
    photo, source = data.landmarker_hand(rng)
    region = Region(*square(source.box, 1.25)) if source.landmarks is None else crop_region(source.landmarks)
    region = shaken(region, rng, 2.4 if rng.random() < _ROUGH_SHARE else 1.0)
    if source.landmarks is None or rng.random() < 0.1:
        region = replace(region, angle_rad=rng.uniform(-math.pi, math.pi))
    elif rng.random() < _MISTAKEN_SHARE:
        # The detector tends to take a hand on its side for an upright one, and to box only its fist.
        middle, side = square(source.box, rng.uniform(0.9, 1.5))
        region = shaken(Region(middle, side), rng, 1.8)
    scene = plain_scene(photo, region, CROP_PX) if photo.kind == "scene" else data.backdrop(rng, CROP_PX, 0.35)
    mask = scene.add(photo, region, rng)
    hand = scene.hands[[one is source for one in photo.hands].index(True)]
    if source.landmarks is not None and rng.random() < 0.15:
        # Signers' hands touch and cross. The other hand is mostly behind this one.
        alone, (middle, side) = scene.image.copy(), square(hand.box, rng.uniform(0.8, 1.1))
        beside = middle + turning(rng.uniform(0, math.tau))[0] * side * rng.uniform(0.5, 0.9)
        scene.paste(*data.cut_out_hand(rng), Region(beside, side, rng.uniform(0, math.tau)), rng)
        if rng.random() < 0.7:
            scene.image = blend(scene.image, alone, mask)
    if source.landmarks is not None and rng.random() < 0.45:
        # The hand's own axis stays upright, as in a crop that follows the hand.
        breadth, length = np.exp(rng.normal((-0.05, 0), (0.16, 0.08)))
        scene.stretch(np.array([(breadth, 0), (rng.normal(0, 0.2), length)]))
    if rng.random() < 0.06:
        scene.cut_off(rng)
    if is_mirrored := rng.random() < 0.5:
        scene.mirror()
    return scene, hand, -region.angle_rad if is_mirrored else region.angle_rad


def _targets(hand: Hand, angle_rad: float, rng: Rng) -> dict[str, np.ndarray]:
    gesture, angle_rad = hand.gesture, angle_rad + rng.normal(0, 0.12)
    if gesture in LABELS and gesture not in TURNED and rng.random() < 0.06:
        gesture, angle_rad = NO_SIGN, angle_rad + rng.uniform(0.6, 1.4) * math.pi
    known: dict[str, ArrayLike] = {"presence": 1, "angle_rad": angle_rad, "gesture": _GESTURES.get(gesture, np.nan)}
    if hand.landmarks is None or hand.shape is None:
        known["box"] = hand.box / CROP_PX
    else:
        known |= {"landmarks": hand.landmarks / CROP_PX, "shape": hand.shape / SHAPE_UNIT_M, "right": hand.right}
    return {name: np.ravel(values) for name, values in known.items()}
