"""Square training images, put together from photos, cuts and renders, with the labels of their hands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from signloop.edge.perception.engines.pose import PoseDetection
from signloop.edge.perception.images import BORDER, cut, whole_box
from signloop.edge.perception.regions import Region, size_of, square, turning
from signloop.kernels.boxes import overlaps
from signloop.training.hands.alterations import Rng, blend, cloth_colour, draw_line, gloved
from signloop.training.hands.masking import finger_px
from signloop.training.hands.photos import Hand, Photo

_GLOVED_SHARE = 0.27
_MIRRORED = np.array([-1, 1, 1])


@dataclass
class Scene:
    image: np.ndarray
    hands: list[Hand] = field(default_factory=list)
    doubts: list[np.ndarray] = field(default_factory=list)

    def add(self, photo: Photo, region: Region, rng: Rng) -> np.ndarray:
        """Draw `region` of `photo` over the scene, and give the mask of its hands, from 0 to 1."""
        size = len(self.image)
        seen = cut(photo.image, region.middle, region.side, size, region.angle_rad)
        image, mask = cv2.cvtColor(seen, cv2.COLOR_BGRA2BGR), cv2.extractChannel(seen, 3) * np.float32(1 / 255)
        hands = [_moved(hand, region, size) for hand in photo.hands]
        if photo.kind == "render":
            self.image = cv2.add(
                cv2.multiply(self.image, cv2.merge([1 - mask] * 3), dtype=cv2.CV_8U),
                cv2.copyTo(image, (mask > 0).view(np.uint8)),
            )
        elif photo.kind == "cut":
            self._paste_cut(image, mask, hands[0], rng)
        else:
            corners = _into(whole_box(photo.image)[[[0, 1], [2, 1], [2, 3], [0, 3]]], region, size)
            inside = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), np.rint(corners).astype(np.int32), (1,))
            self.image = cv2.copyTo(image, inside, self.image)
        for hand in hands:
            if photo.kind != "render" and not hand.is_glove and rng.random() < _GLOVED_SHARE:
                self._put_glove_on(hand, mask, rng)
        self.hands += hands
        self.doubts += [_moved_box(box, region, size) for box in photo.doubts]
        return mask

    def paste(self, photo: Photo, hand: Hand, place: Region, rng: Rng) -> None:
        """Add `photo` so that `hand` has the middle and the size of `place`."""
        (middle, side), size = square(hand.box, 1), len(self.image)
        middle = middle + turning(place.angle_rad) @ (size / 2 - place.middle) * side / place.side
        self.add(photo, Region(middle, size * side / place.side, place.angle_rad), rng)

    def inset(self, patch: "Scene", corner: np.ndarray) -> None:
        """Draw a smaller scene with its top left at `corner`."""
        side, shift = len(patch.image), np.tile(corner, 2)
        self.image[corner[1] : corner[1] + side, corner[0] : corner[0] + side] = patch.image
        self.doubts += [box.clip(0, side) + shift for box in patch.doubts]
        for hand in patch.hands:
            if min(middle := square(hand.box, 1)[0]) > 0 and max(middle) < side:
                landmarks = None if hand.landmarks is None else hand.landmarks + corner
                self.hands.append(replace(hand, box=hand.box + shift, landmarks=landmarks))

    def cut_off(self, rng: Rng) -> None:
        """Grey along one side, as where a crop passes the edge of the frame."""
        np.rot90(self.image, rng.integers(4))[: int(len(self.image) * rng.uniform(0.05, 0.3))] = BORDER[0]

    def stretch(self, matrix: np.ndarray) -> None:
        """About the middle. A hand that is stretched looks much like one that is seen from another side."""
        size = len(self.image)
        moved = np.column_stack([matrix, (np.eye(2) - matrix).sum(axis=1) * (size - 1) / 2])
        self.image = cv2.warpAffine(self.image, moved, (size, size), borderMode=cv2.BORDER_REPLICATE)
        for hand in self.hands:
            if hand.landmarks is not None and hand.shape is not None:
                hand.landmarks = (hand.landmarks - size / 2) @ matrix.T + size / 2
                hand.shape = np.column_stack([hand.shape[:, :2] @ matrix.T, hand.shape[:, 2]])

    def mirror(self) -> None:
        size, self.image = len(self.image), cv2.flip(self.image, 1)

        def flipped(box: np.ndarray) -> np.ndarray:
            return np.array([size - box[2], box[1], size - box[0], box[3]])

        self.doubts = [flipped(box) for box in self.doubts]
        for hand in self.hands:
            hand.box, hand.right = flipped(hand.box), 1 - hand.right
            if hand.landmarks is not None:
                hand.landmarks = hand.landmarks * _MIRRORED[:2] + (size, 0)
            if hand.shape is not None:
                hand.shape = hand.shape * _MIRRORED

    def _paste_cut(self, image: np.ndarray, mask: np.ndarray, hand: Hand, rng: Rng) -> None:
        """Onto a drawn forearm or sleeve. Most hands bring their nearest surroundings along."""
        assert hand.landmarks is not None
        radius, (wrist, knuckle) = finger_px(hand.landmarks), hand.landmarks[[0, 9]]
        skin = np.array(cv2.mean(image, (mask > 0.5).view(np.uint8))[:3])
        if rng.random() < 0.6:
            wide = cv2.blur(mask, (int(rng.uniform(2, 5) * radius) | 1,) * 2)
            around = np.array(cv2.mean(image, ((wide > 0.02) & (mask < 0.1)).view(np.uint8))[:3])
            if size_of(hand.landmarks) > len(mask) / 3:
                # Nearly the same mean colour on both sides hides the seam.
                shift = rng.uniform(0.5, 1) * (around - cv2.mean(self.image)[:3])
                self.image = cv2.transform(self.image, np.column_stack([np.eye(3), shift]))
            mask = (4 * wide).clip(0, 1)
        if rng.random() < 0.8:
            way = turning(rng.normal(0, 0.35)) @ (wrist - knuckle) / (math.dist(wrist, knuckle) + 1e-3)
            ends = wrist + np.outer((2, rng.uniform(12, 25)), radius * way)
            colour = skin * rng.uniform(0.8, 1) if rng.random() < 0.65 else cloth_colour(rng)
            for width, shade in ((6.0, 0.8), (4.8, 0.92), (3.0, 1.0)):
                draw_line(self.image, ends, (shade * colour).tolist(), width * radius)
        self.image = blend(self.image, image, mask)

    def _put_glove_on(self, hand: Hand, mask: np.ndarray, rng: Rng) -> None:
        if hand.landmarks is not None:
            middle, side = square(hand.box, 1.5)
            left, top, right, bottom = Region(middle, side).box.clip(0, len(mask)).astype(int)
            place = np.s_[top:bottom, left:right]
            if min(right - left, bottom - top) > 8:
                landmarks = hand.landmarks - (left, top)
                self.image[place], mask[place] = gloved(self.image[place], mask[place], landmarks, rng)


def random_region(photo: Photo, rng: Rng, least_share: float) -> Region:
    sides = np.array(photo.image.shape[1::-1])
    side = float(sides.min() * least_share ** rng.random())
    return Region(side / 2 + rng.random(2) * (sides - side), side, rng.normal(0, 0.5))


def empty_region(photos: Sequence[Photo], rng: Rng) -> tuple[Photo, Region]:
    """A part of some photo that shows no hand."""
    while True:
        photo = photos[rng.integers(len(photos))]
        region = random_region(photo, rng, 0.12)
        if is_clear(photo, region.box):
            return photo, region


def is_clear(photo: Photo, box: np.ndarray) -> bool:
    taken = [hand.box for hand in photo.hands] + photo.doubts
    return not taken or overlaps(box, np.array(taken), True).max() < 0.1


def plain_scene(photo: Photo, region: Region, size: int) -> Scene:
    """With no labels."""
    return Scene(cv2.cvtColor(cut(photo.image, region.middle, region.side, size, region.angle_rad), cv2.COLOR_BGRA2BGR))


def _into(points: np.ndarray, region: Region, size: int) -> np.ndarray:
    return size * ((points - region.middle) @ turning(region.angle_rad) / region.side + 0.5)


def _moved_box(box: np.ndarray, region: Region, size: int) -> np.ndarray:
    """The box around the ellipse that fills `box`, once that is turned."""
    reach = np.sqrt(np.square((box[2:] - box[:2]) / 2) @ np.square(turning(region.angle_rad))) * size / region.side
    middle = _into((box[:2] + box[2:]) / 2, region, size)
    return np.append(middle - reach, middle + reach)


def _moved(hand: Hand, region: Region, size: int) -> Hand:
    if hand.landmarks is None or hand.shape is None:
        return replace(hand, box=_moved_box(hand.box, region, size))
    landmarks = _into(hand.landmarks, region, size)
    shape = replace(region, angle_rad=-region.angle_rad).turned_back(hand.shape)
    return replace(hand, box=PoseDetection.of(landmarks, shape, 1, 1).box, landmarks=landmarks, shape=shape)
