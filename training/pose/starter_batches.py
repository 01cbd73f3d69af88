"""The starter's batches, from the model-labelled photos and the renders that the tuned hand networks learn from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from signloop.edge.perception.engines.cascade import CROP_MARGIN, MASK_CELL_PX
from signloop.edge.perception.engines.tuned_cascade import TunedCascadeEngine
from signloop.edge.perception.regions import WRIST, Region, hand_angle, square
from signloop.kernels.colour import standardise
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.poses import Gesture, Rng, free_gestures
from signloop.simulation.hands.rendering import varied_hands
from signloop.simulation.hands.rig import Rig, built_rig
from signloop.training.hands.alterations import filmed
from signloop.training.hands.photos import Hand, Photo
from signloop.training.hands.pools import Pool, TrainingData, shaken
from signloop.training.hands.scenes import Scene, plain_scene
from signloop.training.hands.sets import Sets
from signloop.training.hands.views import view_batch
from signloop.training.pose.batches import MASK, crop_target, locator_target, mask_target
from signloop.training.pose.labels import HandLabel
from signloop.training.pose.outlines import silhouette, surroundings

# Each set's share of the hands that the cascade and the locator see. Only renders have true depths.
_SHARES = {
    "hagrid_frames": (0.06, 0.3),
    "hagrid_cuts": (0.12, 0.12),
    "hagrid_crops": (0.015, 0.05),
    "asl_letters": (0.03, 0.04),
    "finger_counts": (0.005, 0.01),
    "digits": (0.005, 0.01),
    "signing": (0.13, 0.15),
    "gloves_near": (0.015, 0.05),
    "glove_renders": (0.04, 0.04),
    "signing_renders": (0.1, 0.06),
    "free_renders": (0.48, 0.22),
}
_CROP_PX, _CELLS = TunedCascadeEngine.crop_px, TunedCascadeEngine.map_cells
_CROPS, _SCENES, _SCENE_PX, _RENDER_PX, _LEAST_DETAIL_PX = 28, 14, 160, 192, 28
_EMPTY_SHARE, _ROUGH_SHARE, _ALTERED_SHARE, _SQUEEZED_SHARE, _SURE_OF_SIDE = 0.13, 0.3, 0.35, 0.25, 0.3
_FIST_SHARE, _EDGE_SHARE = 0.13, 0.07


def open_rigs(data: Path) -> list[Rig]:
    """WebXR's is left out, to be measured on."""
    return [built_rig(), load_rig(data / "meshes/makehuman"), load_rig(data / "meshes")]


def free_renders(rigs: Sequence[Rig], count: int, rng: Rng) -> list[Photo]:
    """Mostly bare hands, in which each finger bends by itself, from any side."""
    gestures = {name: _maybe_foreshortened(one, rng) for name, one in free_gestures(rng, count=count).items()}
    # Fewer labels to draw from make each draw quicker.
    runs = np.array_split(list(gestures), math.ceil(count / 200))
    return [
        Photo("render", one.image, [Hand(one.box, "", one.landmarks, one.joints - one.joints[WRIST], 1.0)], "render")
        for names in runs
        for _, one in islice(
            varied_hands(rigs, rng, {name: gestures[name] for name in names}, None, _RENDER_PX, (0.82, 0.13, 0.05)),
            len(names),
        )
    ]


def _maybe_foreshortened(gesture: Gesture, rng: Rng) -> Gesture:
    """The open photos have few fists that point at the camera, and few flat hands that are seen along their edge."""
    if (kind := rng.random()) < _FIST_SHARE:
        thumb = str(rng.choice(("wide", "out", "over")))
        return replace(gesture, fingers="ffff", thumb=thumb, yaw=(-0.8, 0.8), pitch=(0.7, 2.5))
    if kind < _FIST_SHARE + _EDGE_SHARE:
        yaw = rng.choice((-1, 1)) * math.pi / 2
        return replace(gesture, fingers="uuuu", spread=(0, 0.2), yaw=(yaw - 0.4, yaw + 0.4), pitch=(-0.5, 0.7))
    return gesture


def pools_of(sets: Sets) -> list[Pool]:
    pools = []
    for name, shares in _SHARES.items():
        photos = [one for one in sets[name] if not one.is_validation]
        pools.append(Pool([(one, hand) for one in photos for hand in one.hands if hand.landmarks is not None], *shares))
    return pools


def crop_batch(data: TrainingData, rng: Rng, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    draws = [_no_hand if rng.random() < _EMPTY_SHARE else _hand for _ in range(math.ceil(_CROPS / processes))]
    crops, targets = zip(*(draw(data, rng) for draw in draws), strict=True)
    return standardise(np.stack([_altered(crop, rng) for crop in crops])), np.stack(targets)


def scene_batch(data: TrainingData, rng: Rng, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    return view_batch(data, rng, processes, _locator_target)


def signer_batch(data: TrainingData, rng: Rng, processes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Half of these batches show small hands as a signer has them: hanging out of the frame, or touching."""
    if rng.random() < 0.5:
        return scene_batch(data, rng, processes)
    scenes = [_signer_scene(data, rng) for _ in range(math.ceil(_SCENES / processes))]
    return standardise(np.stack([one.image for one in scenes])), np.stack([_locator_target(one) for one in scenes])


def _signer_scene(data: TrainingData, rng: Rng) -> Scene:
    scene = data.backdrop(rng, _SCENE_PX, 0.4)

    def paste(chosen: tuple[Photo, Hand], middle: np.ndarray, side: float, lean_rad: float) -> None:
        assert chosen[1].landmarks is not None
        scene.paste(*chosen, Region(middle, side, hand_angle(chosen[1].landmarks) + lean_rad), rng)

    for number in range(2):
        side, chosen = rng.uniform(18, 50), data.cut_out_hand(rng) if number else data.detector_hand(rng)
        middle = np.array([_SCENE_PX * (number + rng.uniform(0.2, 0.8)) / 2, _SCENE_PX - side * rng.uniform(0.02, 0.6)])
        paste(chosen, middle, side, math.pi + rng.normal(0, 0.3))
    side, middle = rng.uniform(20, 55), rng.uniform((0.2, 0.2), (0.8, 0.55)) * _SCENE_PX
    apart, lean_rad = side * rng.uniform(0.13, 0.4), rng.uniform(0, 1.1) ** 2
    for way in rng.permutation((-1, 1)):
        paste(data.cut_out_hand(rng), middle + np.array([way * apart, rng.normal(0, 0.1 * side)]), side, way * lean_rad)
    if rng.random() < 0.5:
        scene.mirror()
    if rng.random() < _ALTERED_SHARE:
        scene.image = filmed(scene.image, rng, side, _LEAST_DETAIL_PX)
    return scene


def _locator_target(scene: Scene) -> np.ndarray:
    return locator_target(scene, _drawn_mask(scene))


def _hand(data: TrainingData, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    photo, source = data.landmarker_hand(rng)
    assert source.landmarks is not None
    region = Region.around(source.landmarks, hand_angle(source.landmarks), CROP_MARGIN)
    region = shaken(region, rng, 2.2 if rng.random() < _ROUGH_SHARE else 0.9)
    if rng.random() < 0.08:
        region = replace(region, angle_rad=rng.uniform(-math.pi, math.pi))
    scene = plain_scene(photo, region, _CROP_PX) if photo.kind == "scene" else data.backdrop(rng, _CROP_PX, 0.15)
    mask: np.ndarray | None = cv2.convertScaleAbs(scene.add(photo, region, rng), alpha=255)
    hand = scene.hands[[one is source for one in photo.hands].index(True)]
    if photo.kind != "render" and rng.random() < _SQUEEZED_SHARE:
        # It then looks much like a hand from another side, but its depths and its mask no longer fit.
        breadth, length = np.exp(rng.normal((-0.15, -0.05), (0.22, 0.12)))
        scene.stretch(np.array([(breadth, 0), (rng.normal(0, 0.2), length)]))
        hand.shape = mask = None
    if rng.random() < 0.05:
        scene.cut_off(rng)
    if is_mirrored := rng.random() < 0.5:
        scene.mirror()
    assert hand.landmarks is not None
    if mask is not None:
        mask = np.minimum(cv2.flip(mask, 1) if is_mirrored else mask, surroundings(hand.landmarks, mask.shape))
    is_right = hand.right > 0.5 if abs(hand.right - 0.5) > _SURE_OF_SIDE else None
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


def _altered(crop: np.ndarray, rng: Rng) -> np.ndarray:
    return filmed(crop, rng, _CROP_PX / CROP_MARGIN, _LEAST_DETAIL_PX) if rng.random() < _ALTERED_SHARE else crop
