"""The rendered hand that the colour methods are shown on, and the strip of a method's stages."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.poses import GESTURES, posed
from signloop.simulation.hands.rendering import render
from signloop.simulation.hands.rig import built_rig
from signloop.simulation.hands.video import with_hand

GREEN, RED = (60, 220, 60), (60, 40, 230)
_HEIGHT_PX, _CAPTION_PX, _GAP_PX = 160, 24, 8
_FONT = (cv2.FONT_HERSHEY_SIMPLEX, 0.42)


def rendered_scene() -> np.ndarray:
    """A right hand that shows `peace`, in clutter, at 320x240."""
    rng, gesture = np.random.default_rng(3), GESTURES["peace"]
    look = Look(breadth=1.12, padding_m=0.001, finger_length=0.95, bare_arm_m=0.03)
    pose = posed(replace(gesture, yaw=(0, 0.01), roll=(0.1, 0.11), pitch=(0.2, 0.21)), rng)
    hand = render(look.dressed(built_rig(), rng), pose, rng, 320)
    return with_hand(background(np.random.default_rng(8), 240, 320) // 2 + 70, hand, (170, 115), 150)


def with_boxes(image: np.ndarray, boxes: np.ndarray, colour: tuple[int, int, int] = GREEN, px: int = 2) -> np.ndarray:
    image = image.copy()
    for box in np.reshape(boxes, (-1, 2, 2)).round().astype(int).tolist():
        cv2.rectangle(image, *box, colour, px)
    return image


def save_stages(stages: Mapping[str, np.ndarray], path: Path) -> None:
    """Side by side, each under its caption. An image is uint8, grey or in colour, and of any size."""
    panels = []
    for caption, image in stages.items():
        scale = _HEIGHT_PX / len(image)
        # A network's small input keeps its pixels, so that the reader sees how little it has.
        method = cv2.INTER_NEAREST if scale > 2 else cv2.INTER_AREA
        image = cv2.resize(image, (round(scale * image.shape[1]), _HEIGHT_PX), interpolation=method)
        width = max(image.shape[1], cv2.getTextSize(caption, *_FONT, 1)[0][0])
        panel = np.full((_CAPTION_PX + _HEIGHT_PX, width + _GAP_PX, 3), 255, np.uint8)
        panel[_CAPTION_PX:, : image.shape[1]] = np.atleast_3d(image)
        panels.append(cv2.putText(panel, caption, (0, _CAPTION_PX - 8), *_FONT, (0, 0, 0), 1, cv2.LINE_AA))
    cv2.imwrite(str(path), np.hstack(panels)[:, :-_GAP_PX], [cv2.IMWRITE_JPEG_QUALITY, 80])
