"""Drawn things that pass for a hand: a bottle's neck is like a raised finger, and a trunk like a hanging glove."""

import math
from dataclasses import replace

import cv2
import numpy as np

from signloop.edge.perception.regions import Region
from signloop.training.hands.alterations import Rng, blend, cloth_colour, draw_line
from signloop.training.hands.photos import Photo
from signloop.training.hands.pools import TrainingData

_SIZE_PX, _COUNT, _REPEATS = 192, 500, 4


def with_drawn_decoys(data: TrainingData, effort: float, seed: int) -> TrainingData:
    rng, kinds = np.random.default_rng(seed), (_bottle, _bottle, _person)
    decoys = [draw(data, rng) for draw in kinds * math.ceil(effort * _COUNT)]
    return replace(data, decoys=[*data.decoys, *decoys * _REPEATS])


def _bottle(data: TrainingData, rng: Rng) -> tuple[Photo, Region]:
    """On some backdrop, with a region that a detector might propose for it."""
    height = _SIZE_PX * rng.uniform(0.45, 0.7)
    across, down = (np.indices((_SIZE_PX,) * 2, np.float32)[::-1] - _SIZE_PX / 2) / np.float32(height)
    down += 0.5
    body, cap, shoulder = rng.uniform(0.1, 0.24), rng.uniform(0.04, 0.1), rng.uniform(0.2, 0.5)
    neck = body * rng.uniform(0.25, 0.6)
    widths = np.interp(
        down, (cap, cap + 0.01, shoulder * rng.uniform(0.55, 0.9), shoulder), (1.2 * neck, neck, neck, body)
    )
    ribs = rng.uniform(0, 1) ** 2 * np.sin(down * rng.uniform(40, 120)) * (down > shoulder)
    side = across / (widths * (1 + 0.05 * ribs))
    label_top = rng.uniform(shoulder, 0.65)
    is_label, is_cap = (down > label_top) & (down < label_top + rng.uniform(0, 0.35)), down < cap
    glint = np.exp(-np.square((side - rng.uniform(-0.6, 0.6)) / rng.uniform(0.08, 0.3)))
    shade = 1 - rng.uniform(0.1, 0.6) * side**2 + 0.25 * ribs * ~is_label + rng.uniform(0, 0.7) * glint
    paint = np.where(is_label[..., None], data.backdrop(rng, _SIZE_PX, 0.5).image, cloth_colour(rng))
    paint[is_cap] = cloth_colour(rng)
    # Glass and clear plastic show most at their edges.
    opacity = np.where(is_label | is_cap, 1, (rng.uniform(0.15, 1.5) + 0.5 * side**4 + 0.4 * glint).clip(0, 1))
    cover = opacity * ((1 - np.abs(side)) * widths * height).clip(0, 1) * (down > 0) * (down < 1)
    lit = (paint * shade[..., None]).clip(0, 255).astype(np.uint8)
    image = cv2.blur(blend(data.backdrop(rng, _SIZE_PX, 0).image, lit, cover.astype(np.float32)), (2, 2))
    middle = _SIZE_PX / 2 + height * np.array([0, rng.uniform(-0.3, 0.1)])
    region = Region(middle, height * rng.uniform(0.6, 1.4), np.pi * (rng.random() < 0.2))
    return Photo("bottle", cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), []), region


def _person(data: TrainingData, rng: Rng) -> tuple[Photo, Region]:
    """From the head to the hips, with the arms hanging and the hands out of view."""
    is_plain, width = rng.random() < 0.6, _SIZE_PX * rng.uniform(0.14, 0.22)
    wall, cloth = (
        np.full((_SIZE_PX, _SIZE_PX, 3), colour, np.uint8) for colour in (cloth_colour(rng), cloth_colour(rng))
    )
    image = wall if is_plain else data.backdrop(rng, _SIZE_PX, 0).image
    printed = cv2.addWeighted(cloth, rng.uniform(0.3, 1), data.backdrop(rng, _SIZE_PX, 0).image, rng.random() ** 3, 0)
    skin, hair = np.array([0.62, 0.74, 1]) * rng.uniform(70, 240), np.array([0.6, 0.8, 1]) * rng.uniform(15, 170)
    neck, cover = _SIZE_PX * np.array([0.5, rng.uniform(0.3, 0.42)]), np.zeros((_SIZE_PX,) * 2, np.float32)
    draw_line(image, neck - width * np.array([(0, 0.85), (0, rng.uniform(-0.2, 0.8))]), hair.tolist(), 0.95 * width)
    for low, high, breadth in ((-0.2, 0.4, 0.42), (0.55, 0.75, 0.7)):
        draw_line(image, neck - width * np.array([(0, low), (0, high)]), skin.tolist(), breadth * width)
    waist, sleeve = rng.uniform(0.55, 0.85), rng.choice((2, 4), p=(0.35, 0.65))
    for side in ((-width, width), (width, width)):
        elbow = rng.uniform(0.9, 1.25)
        arm = neck + side * np.array([(0.75, 0.4), (elbow - 0.08, 1.1), (elbow, 1.8), (elbow + rng.normal(0, 0.2), 5)])
        trunk = neck + side * np.array([(0, 0.1), (0.25, 0), (0.8, 0.25), (0.7, 1.2), (waist, 2), (0.9, 5), (0, 5)])
        draw_line(image, arm, skin.tolist(), 0.36 * width)
        draw_line(cover, arm[:sleeve], (1,), width * rng.uniform(0.4, 0.5))
        cv2.fillPoly(cover, [np.rint(trunk).astype(np.int32)], (1,))
    image = cv2.blur(blend(image, printed, cover), (2, 2))
    middle, side_px = neck + np.array([0, width * rng.uniform(0.6, 1.6)]), width * rng.uniform(2.8, 4.5)
    region = Region(middle, side_px, np.pi * (rng.random() < 0.7))
    return Photo("person", cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), []), region
