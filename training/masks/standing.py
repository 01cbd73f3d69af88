"""Images of people who stand back, which the open photos lack: drawn figures with real hands."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from signloop.edge.perception.regions import angle_of, turning
from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.figures import draw_figure
from signloop.training.gestures.augment import Rng, pasted, warped
from signloop.training.masks.scenes import UNSTATED, Hand, Sample

_SIDE_PX, _HEAD_PX = 192, (20, 50)


def standing_people(photos: Sequence[Sample], count: int, rng: Rng) -> Iterator[Sample]:
    """The photos' hands are taken to be upright."""
    for _ in range(count):
        photo = photos[rng.integers(len(photos))]
        cut_out = photo.lifted(own := photo.hands[0])
        left, top, right, bottom = own.box
        image, head_px = background(rng, _SIDE_PX, _SIDE_PX), np.exp(rng.uniform(*np.log(_HEAD_PX)))
        # Most rooms have plain walls.
        image = cv2.addWeighted(image, kept := rng.random(), image, 0, (1 - kept) * rng.uniform(90, 240))
        hands: list[Hand] = []
        for wrist in draw_figure(image, rng, head_px, 1.1 * np.array(cv2.mean(photo.image, own.mask)[:3])):
            scale = rng.uniform(0.65, 1.1) * head_px / max(right - left, bottom - top, 1)
            linear = scale * turning(angle_of(wrist.way) + rng.normal(0, 0.3)) * (rng.choice((-1, 1)), 1)
            place = np.column_stack([linear, wrist.place - linear @ ((left + right) / 2, bottom)])
            layer = warped(cut_out.image, place, _SIDE_PX)
            image = pasted(layer, image, rng)
            hands = [Hand(cv2.subtract(hand.mask, layer[..., 3]), UNSTATED) for hand in hands]
            hands.append(Hand(layer[..., 3].copy(), UNSTATED))
        yield Sample(image, tuple(hand for hand in hands if hand.mask.max() > 127), view_scale=1.0)
