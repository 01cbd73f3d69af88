"""Model-labelling photos with a pose pack."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from signloop.edge.formats.image_set import ImageEntry
from signloop.edge.perception.engines.pose import PoseDetection, PoseEngine
from signloop.edge.sources.image import read_colour
from signloop.training.gestures.photos import by_image
from signloop.training.pose.labels import HandLabel, Labelled

_SURE, _SURE_OF_SIDE = 0.8, 0.3
# An image that is cut around its hand is first given a rim, since a palm detector expects one.
_RIM = 0.3


def model_labelled(entries: Iterable[ImageEntry], landmarker: PoseEngine) -> Iterator[Labelled]:
    """The images in which the model finds hands, and is sure of each."""
    for path, rows in by_image(entries).items():
        image = read_colour(path)
        hands = _read(landmarker, image, 0) or _read(landmarker, image, round(_RIM * max(image.shape)))
        if hands and all(hand.presence >= _SURE for hand in hands):
            yield Labelled(path, tuple(map(_label, hands)), rows[0].split)


def _read(landmarker: PoseEngine, image: np.ndarray, rim_px: int) -> list[PoseDetection]:
    rimmed = cv2.copyMakeBorder(image, rim_px, rim_px, rim_px, rim_px, cv2.BORDER_REPLICATE)
    # One more pass, placed by the landmarks, is a little more exact.
    hands = [landmarker.refine(rimmed, landmarker.around(hand.landmarks)) for hand in landmarker.read_still(rimmed)[:2]]
    return [PoseDetection.of(hand.landmarks - rim_px, hand.shape, hand.presence, hand.right) for hand in hands]


def _label(hand: PoseDetection) -> HandLabel:
    """With the wrong side the depths would be inside out too."""
    if abs(hand.right - 0.5) < _SURE_OF_SIDE:
        return HandLabel(hand.landmarks)
    return HandLabel(hand.landmarks, hand.shape, hand.right > 0.5)
