"""Colour video from still images, as a hand that is held before a camera gives it."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from signloop.edge.core.clip import Modalities
from signloop.edge.core.frames import Frame
from signloop.edge.sources import Stream
from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.rendering import Render, varied_hands
from signloop.simulation.hands.rig import built_rig

_NOISE_LEVELS = 3


def with_hand(scene: np.ndarray, hand: Render, middle: tuple[float, float], hand_px: float) -> np.ndarray:
    """`scene`, with `hand` about `middle` and its longer side `hand_px` long."""
    scale = hand_px / (hand.box[2:] - hand.box[:2]).max()
    x, y = middle - scale * (hand.box[:2] + hand.box[2:]) / 2
    placed = cv2.warpAffine(hand.image, np.array([(scale, 0, x), (0, scale, y)]), scene.shape[1::-1])
    clear = cv2.cvtColor(255 - placed[..., 3], cv2.COLOR_GRAY2BGR)
    return cv2.add(cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), cv2.multiply(scene, clear, scale=1 / 255))


def gesture_shots(count: int) -> list[tuple[np.ndarray, int]]:
    """Varied hands in one 640x480 scene, each for a second."""
    rng = np.random.default_rng(0)
    scene, hands = background(rng, 480, 640), islice(varied_hands([built_rig()], rng, size=256), count)
    return [(with_hand(scene, hand, (320, 240), 160), 30) for _, hand in hands]


def filmed(shots: Iterable[tuple[np.ndarray, int]], fps: float = 30.0, seed: int = 0) -> Stream:
    """Each image for its number of frames, with a sway and a sensor's noise. All are of one size."""

    def frames() -> Iterator[Frame]:
        rng, index, noise = np.random.default_rng(seed), 0, None
        for image, count in shots:
            height, width = image.shape[:2]
            if noise is None:
                noise = rng.normal(0, _NOISE_LEVELS, (2 * height, width, 3)).round().astype(np.int8)
            for _ in range(count):
                t, top = index / fps, rng.integers(height)
                x, y = (0.015 * height * np.sin(np.array([2.3, 3.7]) * t)).round().astype(int).tolist()
                swayed = np.roll(image, (y, x), (0, 1))
                yield Frame(t, cv2.add(swayed, noise[top : top + height], dtype=cv2.CV_8U), index=index)
                index += 1

    return Stream("simulated hand", Modalities(colour=True), 1 / fps, frames())
