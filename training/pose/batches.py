"""Batches for the detector and the cascade. A label that a hand lacks is NaN in its target."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.edge.perception.canonical import to_canonical
from signloop.edge.perception.engines.cascade import CROP_MARGIN, MASK_CELL_PX, CascadeEngine
from signloop.edge.perception.engines.pose import PoseDetection
from signloop.edge.perception.regions import Region, hand_angle, square, turning
from signloop.kernels.boxes import overlaps
from signloop.kernels.colour import standardise
from signloop.training.gestures.augment import Rng, laid, moved_boxes, pasted, placing, relit, warped
from signloop.training.gestures.backdrops import Backdrops
from signloop.training.gestures.photos import Photo
from signloop.training.hands.photos import Hand
from signloop.training.hands.scenes import Scene
from signloop.training.hands.views import cell_targets
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.outlines import silhouette, surroundings

SCENE_PX, _LOCATOR_SCENE_PX = 128, 192
# The cascade's target, after presence and side. Landmarks run from 0 to 1 across the crop.
# The 3-D pose is that of the right hand which would give the same landmarks.
LANDMARKS, CANONICAL, ROTATION, MASK = slice(2, 44), slice(44, 107), slice(107, 116), slice(116, None)
_HAND_PX = (12, 140)
_NO_HAND_SHARE, _UPRIGHT_SHARE, _COVERED_SHARE = 0.17, 0.62, 0.12
_BACKDROP_PHOTOS = 500


@dataclass(frozen=True)
class Pool:
    """Images of one origin, and the share of all hands that is drawn from them."""

    images: Sequence[Labelled]
    share: float


class Batches:
    def __init__(
        self, pools: Sequence[Pool], rng: Rng, people_share: float = 0.0, engine: type[CascadeEngine] = CascadeEngine
    ) -> None:
        self._crop_px, self._map_cells = engine.crop_px, engine.map_cells
        own = [[(one, hand) for one in pool.images for hand in one.hands] for pool in pools]
        self._hands = [hands for hands in own if hands]
        self._shares = np.cumsum([pool.share for pool, hands in zip(pools, own, strict=True) if hands])
        photos = [one for pool in pools for one in pool.images if not _is_cut_out(one)]
        behind = [_as_photo(photos[i]) for i in rng.permutation(len(photos))[:_BACKDROP_PHOTOS]]
        self.backdrops = Backdrops(behind, rng, people_share)
        # What the detector takes for hands and is none. The cascade must learn to refuse these.
        self.false_finds: list[tuple[np.ndarray, Region]] = []

    def for_detector(self, size: int, rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        scenes, masks = zip(*(self._scene(rng, SCENE_PX) for _ in range(max(size // processes, 2))), strict=True)
        return standardise(np.stack([scene.image for scene in scenes])), np.stack(masks)

    def for_locator(self, size: int, rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        count = max(size // processes, 2)
        scenes, masks = zip(*(self._scene(rng, _LOCATOR_SCENE_PX) for _ in range(count)), strict=True)
        images = standardise(np.stack([scene.image for scene in scenes]))
        return images, np.stack(list(map(locator_target, scenes, masks)))

    def for_cascade(self, size: int, rng: Rng, processes: int) -> tuple[np.ndarray, np.ndarray]:
        draws = [
            self._no_hand if rng.random() < _NO_HAND_SHARE else self._crop for _ in range(max(size // processes, 2))
        ]
        crops, targets = zip(*(draw(rng) for draw in draws), strict=True)
        return standardise(np.stack([relit(crop, rng) for crop in crops])), np.stack(targets)

    def _scene(self, rng: Rng, size: int) -> tuple[Scene, np.ndarray]:
        """A photo or some cut-outs on a backdrop, and the target for its mask."""
        image, boxes, hands = self.backdrops.square(rng, size, 0.6), np.empty((0, 4)), []
        target = np.zeros((size // MASK_CELL_PX,) * 2 + (2,), np.float32)
        first = self._hand(rng)
        for one, hand in [first, *(more for more in (self._hand(rng), self._hand(rng)) if _is_cut_out(more[0]))]:
            middle, side = square(hand.box, 1)
            wanted_px = np.exp(rng.uniform(*np.log(_HAND_PX)))
            if not _is_cut_out(one) and rng.random() < 0.6:
                # About as the whole photo would be seen.
                small, step = one.small_image()
                whole_px = 1.5 * SCENE_PX * side / (step * max(small.shape[:2]))
                wanted_px = np.clip(whole_px * np.exp(rng.normal(-0.15, 0.2)), *_HAND_PX)
            aim = rng.uniform(0.35 * wanted_px, size - 0.35 * wanted_px, 2)
            place = placing(rng, middle, aim, wanted_px / side, 0.25 if rng.random() < 0.55 else 2)
            moved = moved_boxes(np.array([each.box for each in one.hands]), place)
            if any((overlaps(box, boxes, True) > 0.15).any() for box in moved):
                continue
            layer = _warped(one, place, size, opaque=True)
            image, boxes = (laid if _is_cut_out(one) else pasted)(layer, image, rng), np.vstack([boxes, moved])
            for each, box in zip(one.hands, moved, strict=True):
                mask = _true_mask(each, layer if _is_cut_out(one) else None, place, size)
                target = np.maximum(target, mask_target(_silhouette(each, place, size) if mask is None else mask))
                hands.append(_moved_hand(each, place, box))
        return Scene(relit(image, rng), hands), target

    def _hand(self, rng: Rng) -> tuple[Labelled, HandLabel]:
        hands = self._hands[int(self._shares.searchsorted(rng.uniform(0, self._shares[-1])))]
        return hands[rng.integers(len(hands))]

    def _crop(self, rng: Rng, zoom: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Mostly upright and snug, as while tracking, and otherwise as rough as a proposal."""
        one, hand = self._hand(rng)
        region, is_upright = _region(hand), rng.random() < _UPRIGHT_SHARE
        roughness = 1.0 if is_upright and rng.random() < 0.75 else 2.2
        aim = self._crop_px * (0.5 + zoom * rng.normal(0, 0.04 * roughness, 2).clip(-0.2, 0.2))
        scale = zoom * self._crop_px / region.side * np.exp(np.clip(rng.normal(0, 0.09 * roughness), -0.5, 0.4))
        linear = placing(rng, aim, aim, scale, 0.13 * roughness if is_upright else 3)[:, :2] @ turning(
            -region.angle_rad
        )
        place = np.column_stack([linear, aim - linear @ region.middle])
        layer = _warped(one, place, self._crop_px, opaque=False)
        crop = laid(layer, self.backdrops.square(rng, self._crop_px), rng) if _is_cut_out(one) else layer
        if rng.random() < _COVERED_SHARE:
            crop = self._beside_another(crop, rng)
        is_unmirrored = bool(np.linalg.det(linear) > 0)
        label = HandLabel(
            None if hand.landmarks is None else _moved(hand.landmarks, place) / self._crop_px,
            None if hand.shape is None else np.column_stack([hand.shape[:, :2] @ linear.T / scale, hand.shape[:, 2]]),
            None if hand.is_right is None else hand.is_right == is_unmirrored,
        )
        mask = _true_mask(hand, layer if _is_cut_out(one) else None, place, self._crop_px)
        return crop, crop_target(label, mask, self._map_cells)

    def _beside_another(self, crop: np.ndarray, rng: Rng) -> np.ndarray:
        """In signing the other hand often reaches into the crop."""
        one, hand = self._hand(rng)
        if not _is_cut_out(one):
            return crop
        region, way = _region(hand), turning(angle := rng.uniform(0, 2 * np.pi))[:, 1]
        linear = self._crop_px / region.side * turning(angle + rng.normal(0, 0.7) - region.angle_rad)
        aim = self._crop_px * (0.5 + rng.uniform(0.45, 0.7) * way)
        return pasted(
            warped(one.image(), np.column_stack([linear, aim - linear @ region.middle]), self._crop_px), crop, rng
        )

    def _no_hand(self, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        wanted, kind = crop_target(None, None, self._map_cells), rng.random()
        if kind < 0.12:
            # A track that has shrunk onto a finger must be lost.
            return self._crop(rng, zoom=rng.uniform(2.4, 4))[0], wanted
        wanted[MASK] = 0
        if kind < 0.7 and self.false_finds:
            image, region = self.false_finds[rng.integers(len(self.false_finds))]
            scale = self._crop_px / region.side * np.exp(rng.normal(0, 0.2))
            place = placing(rng, region.middle, self._crop_px * rng.normal(0.5, 0.05, 2), scale, 2)
            return warped(image, place, self._crop_px), wanted
        return self.backdrops.square(rng, self._crop_px), wanted


def crop_target(hand: HandLabel | None, mask: np.ndarray | None, cells: int) -> np.ndarray:
    """`hand` is along the crop's axes, with its landmarks in shares of the crop. It is None if there is no hand."""
    wanted = np.full(MASK.start + cells**2, np.nan, np.float32)
    wanted[0] = hand is not None
    if mask is not None:
        wanted[MASK] = _shrunk(mask, cells).ravel()
    if hand is not None and hand.landmarks is not None:
        wanted[LANDMARKS] = hand.landmarks.ravel()
    if hand is not None and hand.is_right is not None:
        wanted[1] = hand.is_right
        if hand.shape is not None:
            canonical, rotation = to_canonical(hand.shape * (1, 1, 1 if hand.is_right else -1))
            wanted[CANONICAL], wanted[ROTATION] = canonical.ravel(), rotation.ravel()
    return wanted


def mask_target(mask: np.ndarray) -> np.ndarray:
    """For each cell of a scene, the share that one hand's mask covers, and what that adds to the cell's weight."""
    cells = _shrunk(mask, len(mask) // MASK_CELL_PX)
    # A small hand covers few cells, and must count nearly as much as a large one.
    return np.dstack([cells, cells * 12 / np.sqrt(cells.sum() + 4)])


def locator_target(scene: Scene, mask: np.ndarray) -> np.ndarray:
    """A cell has the tuned detector's targets, and then four of those of `mask`, which are as `mask_target` gives."""
    cells = len(targets := cell_targets(scene))
    return np.dstack([targets, mask.reshape(cells, 2, cells, 2, 2).swapaxes(1, 2).reshape(cells, cells, -1)])


def _is_cut_out(one: Labelled) -> bool:
    return isinstance(one.origin, np.ndarray) and one.origin.shape[2] == 4


def _as_photo(one: Labelled) -> Photo:
    image, step = one.small_image()
    return Photo(image, np.reshape([hand.box for hand in one.hands], (-1, 4)) / step, ())


def _region(hand: HandLabel) -> Region:
    if hand.landmarks is not None and np.isfinite(hand.landmarks).all():
        return Region.around(hand.landmarks, hand_angle(hand.landmarks), CROP_MARGIN)
    return Region.around(hand.box.reshape(2, 2), 0.0, CROP_MARGIN)


def _warped(one: Labelled, place: np.ndarray, size: int, opaque: bool) -> np.ndarray:
    image, step = one.small_image()
    if opaque and image.shape[2] == 3:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)
    return warped(image, place * (step, step, 1), size)


def _moved(points: np.ndarray, place: np.ndarray) -> np.ndarray:
    return points @ place[:, :2].T + place[:, 2]


def _moved_hand(hand: HandLabel, place: np.ndarray, box: np.ndarray) -> Hand:
    """A box is as the landmarks give it, where all are known, since data sets draw theirs in many ways."""
    if hand.landmarks is None or np.isnan(hand.landmarks).any():
        return Hand(box)
    landmarks = _moved(hand.landmarks, place)
    return Hand(PoseDetection.of(landmarks, landmarks, 1, 1).box, landmarks=landmarks)


def _true_mask(hand: HandLabel, cut_out: np.ndarray | None, place: np.ndarray, size: int) -> np.ndarray | None:
    """A cut-out's own mask has the arm, which is left out."""
    if cut_out is not None and hand.landmarks is not None:
        return np.minimum(surroundings(_moved(hand.landmarks, place), (size, size)), cut_out[..., 3])
    return None if hand.mask is None else cv2.warpAffine(hand.mask(), place, (size, size))


def _silhouette(hand: HandLabel, place: np.ndarray, size: int) -> np.ndarray:
    assert hand.landmarks is not None
    return silhouette(_moved(hand.landmarks, place), (size, size))


def _shrunk(mask: np.ndarray, cells: int) -> np.ndarray:
    return cv2.resize(mask, (cells, cells), interpolation=cv2.INTER_AREA) / np.float32(255)
