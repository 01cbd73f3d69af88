"""A standing person with no hands, shaded and in creased clothes, who from afar is much like a gloved fist."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.simulation.hands.backgrounds import overgrow

Rng = np.random.Generator


@dataclass(frozen=True)
class Wrist:
    """`way` is a unit vector along the forearm."""

    place: np.ndarray
    way: np.ndarray


def draw_figure(image: np.ndarray, rng: Rng, head_px: float, skin: np.ndarray) -> list[Wrist]:
    """Into `image`. Lengths below are in heads, from the pit of the neck."""
    neck = image.shape[1::-1] * rng.uniform((0.3, 0.2), (0.7, 0.45))
    light, shirt, build = rng.normal((0, -0.4), 0.45), _cloth(image, rng), rng.uniform(0.85, 1.3)

    def limb(points: Sequence[np.ndarray | tuple[float, float]], thickness: float, paint: np.ndarray) -> None:
        shape, corners = np.zeros(image.shape[:2], np.uint8), (neck + head_px * np.array(points)).astype(np.int32)
        cv2.fillPoly(shape, [corners], (255,))
        cv2.polylines(shape, [corners], True, (255,), max(round(thickness * head_px), 1), cv2.LINE_AA)
        _paint(image, shape, paint, light, 0.3 * min(thickness, 0.6) * head_px)

    legs, hair = _cloth(image, rng), rng.uniform(0.05, 0.8) * skin
    for side in (-1, 1):
        limb([(0.35 * side * build, 2.4), (0.4 * side * build, 6.5)], 0.75 * build, legs)
    waist = 0.45 * build * rng.uniform(0.8, 1.2)
    limb([(-0.55 * build, 0.3), (0.55 * build, 0.3), (waist, 2.3), (-waist, 2.3)], 0.55, shirt)
    limb([(0, -0.85), (0, rng.uniform(-0.8, -0.3))], rng.uniform(0.75, 0.95), hair)
    limb([(0, -0.4), (0, 0)], 0.38, 0.8 * skin)
    limb([(0, -0.8), (0, -0.52)], 0.66, skin)
    for side in (-1, 1):
        limb([(0.1 * side, -0.74), (0.2 * side, -0.74)], 0.06, 0.45 * skin)
    limb([(-0.09, -0.42), (0.09, -0.42)], 0.05, skin * (0.55, 0.55, 0.75))
    wrists, is_bare = [], rng.random() < 0.3
    for side in (-1, 1):
        shoulder = np.array([0.72 * side * build, 0.35])
        elbow = shoulder + 1.2 * _way(np.pi - side * rng.normal(0.2, 0.2))
        way = _way(np.pi + rng.normal(0, 0.3) if rng.random() < 0.3 else rng.normal(-0.4 * side, 0.6))
        wrist = elbow + rng.uniform(0.6, 1.1) * way
        limb([shoulder, elbow], 0.5 * build, shirt)
        limb([elbow, wrist], 0.3 if is_bare else 0.42 * build, skin if is_bare else shirt)
        wrists.append(Wrist(neck + head_px * wrist, way))
    return wrists


def _way(clockwise_rad: float) -> np.ndarray:
    return np.array([np.sin(clockwise_rad), -np.cos(clockwise_rad)])


def _cloth(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Of the image's size. Many have the warm hues of skin."""
    hue = rng.normal(25, 15) % 360 if rng.random() < 0.45 else rng.uniform(0, 360)
    shades = np.array([[(hue, rng.random() ** 0.7, rng.uniform(0.05, 1) ** 0.6)]], np.float32)
    colour = 255 * cv2.cvtColor(shades, cv2.COLOR_HSV2BGR)[0, 0]
    cloth = np.full_like(image, colour)
    if rng.random() < 0.3:
        overgrow(cloth, np.array([colour, rng.uniform(0, 255) + rng.normal(0, 30, 3)]), rng)
    creases = np.ones(image.shape[:2], np.float32)
    for cells in (10, 30):
        coarse = rng.standard_normal((cells * rng.uniform(0.4, 1.5, 2)).astype(int), np.float32)
        grain = cv2.resize(coarse, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        creases -= rng.uniform(0, 0.3) * np.exp(-np.square(3 * grain)) + rng.uniform(0, 0.06) * grain
    return cloth * creases[..., None]


def _paint(image: np.ndarray, shape: np.ndarray, paint: np.ndarray, light: np.ndarray, round_px: float) -> None:
    """As a rounded thing, which darkens what lies just behind it."""
    cover = shape / np.float32(255)
    height = cv2.GaussianBlur(cover, (0, 0), round_px := max(round_px, 0.5))
    down, across = np.gradient(2.5 * round_px * height)
    shade = 0.45 + 0.55 * height - 0.5 * (light[0] * across + light[1] * down)
    behind = image * ((1 - cover) * (1 - 0.35 * height))[..., None]
    image[:] = (behind + paint * (cover * shade)[..., None]).clip(0, 255)
