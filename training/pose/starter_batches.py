"""The starter's batches, from the model-labelled photos and the renders that the tuned hand networks learn from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from signloop.edge.perception.engines.cascade import CROP_MARGIN, MASK_CELL_PX
from signloop.edge.perception.engines.tuned_cascade import TunedCascadeEngine
from signloop.edge.perception.regions import WRIST, Region, hand_angle, square
from signloop.kernels.boxes import overlaps
from signloop.kernels.colour import standardise
from signloop.simulation.hands.poses import Rng, free_gestures
from signloop.simulation.hands.rendering import varied_hands
from signloop.simulation.hands.rig import Rig
from signloop.training.hands.alterations import filmed
from signloop.training.hands.photos import Hand, Photo
from signloop.training.hands.pools import Pool, TrainingData, shaken
from signloop.training.hands.scenes import Scene, plain_scene
from signloop.training.hands.sets import Sets
from signloop.training.pose.batches import LOCATOR_SCENE_PX, MASK, crop_target, locator_batch, mask_target
from signloop.training.pose.labels import HandLabel
from signloop.training.pose.outlines import silhouette, surroundings

# Each set's share of the hands that the cascade and the locator see. Only renders have true depths.
_SHARES = {
    "hagrid_frames": (0.07, 0.27),
    "hagrid_cuts": (0.16, 0.12),
    "hagrid_crops": (0.02, 0.05),
    "asl_letters": (0.03, 0.05),
    "finger_counts": (0.005, 0.01),
    "digits": (0.005, 0.01),
    "signing": (0.14, 0.16),
    "gloves_near": (0.01, 0.02),
    "glove_renders": (0.05, 0.03),
    "signing_renders": (0.15, 0.08),
    "free_renders": (0.36, 0.2),
}
_CROP_PX, _CELLS = TunedCascadeEngine.crop_px, TunedCascadeEngine.map_cells
_CROPS, _SCENES, _RENDER_PX = 40, 10, 136
_EMPTY_SHARE, _ROUGH_SHARE, _ALTERED_SHARE, _DECOY_SHARE, _SURE_OF_SIDE = 0.15, 0.3, 0.5, 0.2, 0.3
_SMALLEST_PX, _LEAST_DETAIL_PX = 14, 28


def free_renders(rigs: Sequence[Rig], count: int, rng: Rng) -> list[Photo]:
    """Mostly bare hands, in which each finger bends by itself, from any side."""
    hands = varied_hands(rigs, rng, free_gestures(rng, count=count), None, _RENDER_PX, (0.85, 0.11, 0.04))
    return [
        Photo("render", one.image, [Hand(one.box, "", one.landmarks, one.joints - one.joints[WRIST], 1.0)], "render")
        for _, one in islice(hands, count)
    ]


def pools_of(sets: Sets) -> list[Pool]:
    pools = []
    for name, shares in _SHARES.items():
        photos = [one for one in sets[name] if not one.is_validation]
        pools.append(Pool([(one, hand) for one in photos for hand in one.hands if hand.landmarks is not None], *shares))
    return pools


def crop_batch(data: TrainingData, rng: Rng, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    draws = [_no_hand if rng.random() < _EMPTY_SHARE else _hand for _ in range(math.ceil(_CROPS / processes))]
    crops, targets = zip(*(draw(data, rng) for draw in draws), strict=True)
    return standardise(np.stack([_altered(crop, _CROP_PX / CROP_MARGIN, rng) for crop in crops])), np.stack(targets)


def scene_batch(data: TrainingData, rng: Rng, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    scenes = [_scene(data, rng) for _ in range(math.ceil(_SCENES / processes))]
    return locator_batch([(scene, _drawn_mask(scene)) for scene in scenes])


def _hand(data: TrainingData, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    photo, source = data.landmarker_hand(rng)
    assert source.landmarks is not None
    region = Region.around(source.landmarks, hand_angle(source.landmarks), CROP_MARGIN)
    region = shaken(region, rng, 2.2 if rng.random() < _ROUGH_SHARE else 0.9)
    if rng.random() < 0.08:
        region = replace(region, angle_rad=rng.uniform(-math.pi, math.pi))
    scene = plain_scene(photo, region, _CROP_PX) if photo.kind == "scene" else data.backdrop(rng, _CROP_PX, 0.15)
    mask = cv2.convertScaleAbs(scene.add(photo, region, rng), alpha=255)
    hand = scene.hands[[one is source for one in photo.hands].index(True)]
    if rng.random() < 0.05:
        scene.cut_off(rng)
    if rng.random() < 0.5:
        scene.mirror()
        mask = cv2.flip(mask, 1)
    assert hand.landmarks is not None
    is_right = hand.right > 0.5 if abs(hand.right - 0.5) > _SURE_OF_SIDE else None
    mask = np.minimum(mask, surroundings(hand.landmarks, mask.shape))
    return scene.image, crop_target(HandLabel(hand.landmarks / _CROP_PX, hand.shape, is_right), mask, _CELLS)


def _no_hand(data: TrainingData, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    scene, wanted, kind = data.backdrop(rng, _CROP_PX, 0.85), crop_target(None, None, _CELLS), rng.random()
    if kind < 0.07:
        # A track that has shrunk onto a finger must be lost.
        photo, hand = data.landmarker_hand(rng)
        assert hand.landmarks is not None
        tip, side = hand.landmarks[4 * rng.integers(1, 6)], square(hand.box, rng.uniform(0.25, 0.45))[1]
        scene.add(photo, Region(tip, side, rng.normal(0, 0.6)), rng)
        return scene.image, wanted
    if kind < 0.17:
        data.add_seam(scene, rng)
    elif kind < 0.3:
        scene.cut_off(rng)
    wanted[MASK] = 0
    return scene.image, wanted


def _scene(data: TrainingData, rng: Rng) -> Scene:
    size = LOCATOR_SCENE_PX
    if rng.random() < _DECOY_SHARE:
        scene = data.around_decoy(rng, size, size / _hand_px(rng, 0.6) / 1.3)
    else:
        scene, side = data.backdrop(rng, size, 0), _hand_px(rng, 1.0)
        middle = size / 2 + max(size - side, 0.3 * size) * rng.uniform(-0.5, 0.5, 2)
        scene.paste(*data.detector_hand(rng), Region(middle, side, _tilt_rad(rng)), rng)
    for _ in range(rng.integers(4)):
        place = Region(size * rng.uniform(0.1, 0.9, 2), _hand_px(rng, 0.55), _tilt_rad(rng))
        if not (overlaps(place.box, np.reshape([one.box for one in scene.hands], (-1, 4)), True) > 0.25).any():
            scene.paste(*data.cut_out_hand(rng), place, rng)
    if rng.random() < 0.5:
        scene.mirror()
    scene.image = _altered(scene.image, min([60, *(square(one.box, 1)[1] for one in scene.hands)]), rng)
    if rng.random() < 0.15:
        scene.cut_off(rng)
    return scene


def _drawn_mask(scene: Scene) -> np.ndarray:
    """From the landmarks. Where a hand has only a box, or may be, the mask does not count."""
    size = len(scene.image)
    target = np.zeros((size // MASK_CELL_PX,) * 2 + (2,), np.float32)
    for hand in scene.hands:
        if hand.landmarks is not None:
            target = np.maximum(target, mask_target(silhouette(hand.landmarks, (size, size))))
    for box in (*scene.doubts, *(hand.box for hand in scene.hands if hand.landmarks is None)):
        left, top, right, bottom = (box / MASK_CELL_PX).round().clip(0).astype(int)
        target[top:bottom, left:right, 1] = -1
    return target


def _altered(image: np.ndarray, hand_px: float, rng: Rng) -> np.ndarray:
    return filmed(image, rng, hand_px, _LEAST_DETAIL_PX) if rng.random() < _ALTERED_SHARE else image


def _hand_px(rng: Rng, largest_share: float) -> float:
    return _SMALLEST_PX * (largest_share * LOCATOR_SCENE_PX / _SMALLEST_PX) ** (rng.random() ** 0.55)


def _tilt_rad(rng: Rng) -> float:
    return rng.uniform(-1, 1) * (math.pi if rng.random() < 0.35 else 0.35)
