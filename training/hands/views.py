"""Random batches for the detector."""

import math
from collections.abc import Callable

import numpy as np

from signloop.edge.perception.engines.tuned_format import CELL_PX
from signloop.edge.perception.regions import Region, hand_angle, square
from signloop.kernels.boxes import overlaps
from signloop.kernels.colour import standardise
from signloop.training.hands.alterations import Rng, cloth_colour, filmed
from signloop.training.hands.pools import TrainingData
from signloop.training.hands.scenes import Scene

# The side of a scene, how many lie side by side in one image, and how many images make a batch.
# Alone, a small scene would teach the coarsest layers to rely on their padding.
_BATCHES = ((128, 2, 6), (192, 1, 11))
_SMALLEST_PX, _LEAST_DETAIL_PX = 14, 20
_DECOY_SHARE, _DISTANT_SHARE, _CLOSE_UP_SHARE, _UNALTERED_SHARE = 0.2, 0.13, 0.2, 0.3


def cell_targets(scene: Scene) -> np.ndarray:
    """For each cell: the detector's values, with a probability for its score, then the weights of score and box."""
    cells = len(scene.image) // CELL_PX
    places, targets = np.indices((cells, cells))[::-1].transpose(1, 2, 0) + 0.5, np.zeros((cells, cells, 9), np.float32)
    targets[..., 7], doubts = 1, list(scene.doubts)
    for hand in scene.hands:
        middle, side = (hand.box[:2] + hand.box[2:]) / 2 / CELL_PX, square(hand.box, 1)[1] / CELL_PX
        if side * CELL_PX < 0.8 * _SMALLEST_PX or not ((middle > 0) & (middle < cells)).all():
            doubts.append(hand.box)
            continue
        away = np.square(places - middle).sum(axis=2)
        heat = np.exp((away.min() - away) / (2 * np.clip(0.13 * side, 0.55, 1.6) ** 2))
        own, near = heat > targets[..., 0], heat * (heat > 0.25)
        targets[own, 0], targets[own, 1:3], targets[own, 8] = heat[own], (middle - places)[own], near[own] / near.sum()
        targets[own, 3:5] = np.log((hand.box[2:] - hand.box[:2]).clip(2) / CELL_PX)
        angle_rad = np.nan if hand.landmarks is None else hand_angle(hand.landmarks)
        targets[own, 5:7] = np.sin(angle_rad), np.cos(angle_rad)
    for box in doubts:
        is_inside = ((places > box[:2] / CELL_PX - 0.5) & (places < box[2:] / CELL_PX + 0.5)).all(axis=2)
        targets[is_inside & (targets[..., 0] < 0.1), 7] = 0
    return targets


def view_batch(
    data: TrainingData, rng: Rng, processes: int = 1, targets_of: Callable[[Scene], np.ndarray] = cell_targets
) -> tuple[np.ndarray, np.ndarray]:
    size, tiles, count = _BATCHES[rng.integers(len(_BATCHES))]
    scenes = [_view(data, rng, size) for _ in range(tiles**2 * math.ceil(count / processes))]
    images, targets = np.stack([one.image for one in scenes]), np.stack([targets_of(one) for one in scenes])
    return _mosaics(standardise(images), tiles), _mosaics(targets, tiles)


def _view(data: TrainingData, rng: Rng, size: int) -> Scene:
    if (kind := rng.random()) < _DISTANT_SHARE:
        scene = _before_blank_wall(data, rng, size)
    elif kind < _DISTANT_SHARE + _DECOY_SHARE:
        scene = data.around_decoy(rng, size, size / _hand_px(rng, 0.6 * size) / 1.3)
    else:
        scene, (photo, hand) = data.backdrop(rng, size, 0), data.detector_hand(rng)
        side = size * rng.uniform(0.65, 1.1) if rng.random() < _CLOSE_UP_SHARE else _hand_px(rng, 0.95 * size)
        if photo.kind == "scene" and rng.random() < 0.6:
            # Smaller than this, the photo would fill little of the scene.
            side = max(side, 0.8 * size * square(hand.box, 1)[1] / max(photo.image.shape[:2]))
        middle = size / 2 + max(size - side, 0.3 * size) * rng.uniform(-0.5, 0.5, 2)
        scene.paste(photo, hand, Region(middle, side, _tilt_rad(rng)), rng)
    if rng.random() < 0.2 and not scene.hands:
        data.add_seam(scene, rng)
    for _ in range(rng.integers(size // 64 + 1)):
        place = Region(size * rng.uniform(0.1, 0.9, 2), _hand_px(rng, 0.55 * size), 2 * _tilt_rad(rng))
        taken = np.array([one.box for one in scene.hands]).reshape(-1, 4)
        if not (overlaps(place.box, taken, True) > 0.25).any():
            scene.paste(*data.cut_out_hand(rng), place, rng)
    if rng.random() < 0.5:
        scene.mirror()
    if rng.random() >= _UNALTERED_SHARE:
        smallest_px = min([60, *(square(one.box, 1)[1] for one in scene.hands)])
        scene.image = filmed(scene.image, rng, smallest_px, _LEAST_DETAIL_PX)
    if rng.random() < 0.15:
        scene.cut_off(rng)
    return scene


def _before_blank_wall(data: TrainingData, rng: Rng, size: int) -> Scene:
    """A few small pictures, most with a hand. Without these, any lone patch of detail passes for one large hand."""
    scene = Scene(np.full((size, size, 3), cloth_colour(rng), np.uint8))
    for cell in rng.permutation(4)[: rng.integers(4)]:
        hand_px = _SMALLEST_PX * 2 ** rng.random()
        side = min(round(hand_px * rng.uniform(1.4, 3.5)), size // 2)
        patch = data.backdrop(rng, side, 0.5)
        if rng.random() < 0.8:
            middle = side / 2 + (side - hand_px) * rng.uniform(-0.4, 0.4, 2)
            patch.paste(*data.detector_hand(rng), Region(middle, hand_px, _tilt_rad(rng)), rng)
        scene.inset(patch, np.array(divmod(cell, 2)) * size // 2 + rng.integers(size // 2 - side + 1, size=2))
    return scene


def _hand_px(rng: Rng, largest: float) -> float:
    """Large hands are favoured. Trained mostly on small ones, the detector takes any blob for a hand."""
    return _SMALLEST_PX * (largest / _SMALLEST_PX) ** (rng.random() ** 0.55)


def _tilt_rad(rng: Rng) -> float:
    return rng.uniform(-1, 1) * (math.pi if rng.random() < 0.2 else 0.35)


def _mosaics(images: np.ndarray, tiles: int) -> np.ndarray:
    _, size, _, channels = images.shape
    rows = images.reshape(-1, tiles, tiles, size, size, channels).swapaxes(2, 3)
    return rows.reshape(-1, tiles * size, tiles * size, channels)
