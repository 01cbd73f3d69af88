"""An invented sign language of any size, for teaching the sign encoder what tells signs apart.

A sign is drawn as real ones are built: from hand shapes, an orientation, a place, a movement and a part for the other
hand. Lengths are in palms. The origin lies between the shoulders, x points to the signer's left, y down and z away
from the camera.
"""

from dataclasses import dataclass

import numpy as np

from signloop.simulation.fingers import unit

Rng = np.random.Generator
# A finger's bend at the knuckle and at the middle joint: up, folded, hooked, curved, level, closed to a ring, curled.
_BENDS = {
    "u": (0.05, 0.05), "f": (1.35, 1.7), "h": (0.2, 1.35), "c": (0.45, 0.7), "l": (1.2, 0.2), "o": (0.8, 1.05),
    "e": (0.45, 1.85), "r": (0.25, 0.35),
}  # fmt: skip
# The directions of the thumb's three bones: towards the thumb's side, towards the fingers, and out of the palm.
_THUMBS = {
    "out": ((0.72, 0.62, 0.28), (0.78, 0.6, 0.12), (0.85, 0.5, 0)),
    "wide": ((0.8, 0.55, 0.22), (0.92, 0.4, 0.08), (1, 0.15, -0.05)),
    "beside": ((0.55, 0.78, 0.28), (0.2, 0.97, 0.12), (0.15, 1, 0.05)),
    "across": ((0.25, 0.75, 0.6), (-0.65, 0.65, 0.3), (-0.93, 0.3, -0.1)),
    "over": ((0.3, 0.72, 0.62), (-0.25, 0.82, 0.5), (-0.8, 0.55, 0.1)),
    "ring": ((0.42, 0.65, 0.62), (0.05, 0.8, 0.6), (-0.25, 0.9, 0.3)),
    "forwards": ((0.45, 0.5, 0.74), (0.15, 0.5, 0.85), (0, 0.65, 0.75)),
}
# The fingers from the index on, the thumb, the spread, and how common the shape is.
_SHAPES = (
    ("uuuu", "beside", 0, 7), ("uuuu", "out", 0, 6), ("uuuu", "across", 0, 2), ("uuuu", "out", 1, 6),
    ("uuuu", "across", 0.9, 1.5), ("ufff", "over", 0, 9), ("ffff", "over", 0, 5), ("ffff", "beside", 0, 3),
    ("ffff", "wide", 0, 3), ("uuff", "over", 1.2, 3), ("uuff", "over", 0, 3), ("uuff", "out", 1, 1.5),
    ("uuuf", "across", 1, 1), ("ufff", "wide", 0, 2), ("fffu", "wide", 1, 2), ("fffu", "over", 0.4, 1.5),
    ("uffu", "over", 0.7, 0.7), ("uffu", "wide", 0.7, 0.5), ("ouuu", "ring", 0.9, 2.5), ("uouu", "ring", 0.9, 0.7),
    ("uluu", "out", 0.9, 1.3), ("cccc", "forwards", 0, 3), ("cccc", "out", 1, 3), ("oooo", "ring", 0, 2),
    ("llll", "ring", 0, 3), ("llll", "out", 0, 3), ("hfff", "over", 0, 2), ("hhff", "over", 1, 1.5),
    ("lfff", "forwards", 0, 1.3), ("offf", "ring", 0, 2), ("llff", "ring", 0, 1), ("ulff", "ring", 0.3, 1.3),
    ("uooo", "ring", 0, 1), ("eeee", "across", 0, 0.7), ("uuff", "over", -0.7, 1), ("cfff", "out", 0, 1),
    ("hhhh", "out", 0.8, 1.3), ("rrrr", "beside", 0.1, 2),
)  # fmt: skip
_FAN = np.array([0.24, -0.05, -0.24, -0.52])
_KNUCKLES = np.array([(0.25, 0.98, 0), (0.02, 1, 0), (-0.18, 0.94, 0.02), (-0.37, 0.84, 0.05)])
_THUMB_BASE = np.array([0.24, 0.17, 0.08])
_BONES = np.array([(0.36, 0.3, 0.25), (0.42, 0.25, 0.21), (0.46, 0.28, 0.22), (0.42, 0.26, 0.21), (0.33, 0.2, 0.19)])
# Where the right palm is: the forehead, the temple, the nose, the cheek, the ear, the chin, the neck, either
# shoulder, the chest, the belly, and four places in front of the body.
_PLACES = np.array([
    (-0.4, -2.2, -1.4), (-1.3, -2.0, -1.0), (-0.3, -1.0, -1.6), (-1.0, -0.9, -1.2), (-1.5, -1.4, -0.6),
    (-0.2, -0.3, -1.6), (-0.2, 0.3, -1.2), (-1.5, 0.2, -1.2), (0.9, 0.7, -1.2), (-0.2, 1.3, -1.2), (-0.3, 2.5, -1.4),
    (-1.7, -0.2, -2.6), (-1.2, 0.9, -3.0), (-0.6, 1.3, -3.0), (-1.2, 1.9, -3.0),
])  # fmt: skip
_FINGERS_POINT = np.array(
    [(0, -1, -0.2), (0.7, -0.7, -0.1), (1, -0.25, -0.2), (0.2, -0.3, -1), (0.7, -0.2, -0.7), (0.3, 0.7, -0.6)]
)
_DIRECTIONS = np.array(
    [(0, 1, 0), (0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0), (0, 0.3, -1), (0, 0, 1), (-0.7, 0.6, -0.4)]
)
# A hand's state: the palm's place, where the fingers point, the roll about them, then its shape.
PLACE, POINTING, ROLL, SHAPE, STATE = slice(0, 3), slice(3, 6), 6, slice(7, 25), 25
MOMENTS = 48


@dataclass(frozen=True)
class Sign:
    """Each hand's state (MOMENTS, STATE), both as right hands. A hand that takes no part has none."""

    leading: np.ndarray
    other: np.ndarray | None
    seconds: float


def hand_shape(fingers: str, thumb: str, spread: float) -> np.ndarray:
    return np.concatenate([np.ravel([_BENDS[finger] for finger in fingers]), np.ravel(_THUMBS[thumb]), [spread]])


_SHAPE_STATES = np.array([hand_shape(*shape[:3]) for shape in _SHAPES])
_SHAPE_SHARES = np.array([shape[3] for shape in _SHAPES]) / sum(shape[3] for shape in _SHAPES)
# Shapes that open and close into each other within one sign.
_CHANGES = ((3, 24), (3, 6), (5, 26), (9, 27), (1, 25), (13, 29), (11, 30), (3, 36), (21, 6), (19, 3), (9, 10), (6, 5))


def invent_sign(rng: Rng) -> Sign:
    """One in eight is a compound of two."""
    first = _simple_sign(rng)
    if rng.random() > 0.125:
        return first
    second = _simple_sign(rng)
    leading = _joined(first.leading, second.leading)
    other = (
        None if second.other is None else _joined(second.other if first.other is None else first.other, second.other)
    )
    return Sign(leading, other, 0.75 * (first.seconds + second.seconds))


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    between = np.linspace(first[-1], second[0], MOMENTS - 2 * len(first[::3]))
    return np.concatenate([first[::3], between[::2], second[np.linspace(0, MOMENTS - 1, MOMENTS // 2).astype(int)]])


def _posture(rng: Rng, place: np.ndarray, shapes: int = len(_SHAPES)) -> np.ndarray:
    state = np.empty(STATE)
    pointing = _FINGERS_POINT[
        rng.choice(6, p=(0.55, 0.3, 0.1, 0.03, 0.02, 0) if place[1] < 0 else (0.2, 0.2, 0.2, 0.15, 0.2, 0.05))
    ]
    state[PLACE], state[POINTING] = place + rng.normal(0, 0.15, 3), unit(pointing + rng.normal(0, 0.12, 3))
    state[ROLL] = rng.choice((0, 0.5, 1)) * np.pi + rng.normal(0, 0.25)
    state[SHAPE] = _SHAPE_STATES[rng.choice(shapes, p=_SHAPE_SHARES[:shapes] / _SHAPE_SHARES[:shapes].sum())]
    return np.tile(state, (MOMENTS, 1))


def _simple_sign(rng: Rng) -> Sign:
    hands = rng.choice(("one", "mirrored", "alternating", "parallel", "base"), p=(0.42, 0.22, 0.06, 0.05, 0.25))
    in_front = hands == "base" or rng.random() < (0.2 if hands == "one" else 0.65)
    place = _PLACES[rng.integers(12 if hands == "base" else 11 * in_front, len(_PLACES))]
    start = _posture(rng, place * (0.4, 1, 1) if hands == "base" else place)
    if hands not in ("one", "base"):
        start[:, 0] = -max(abs(start[0, 0]) * rng.uniform(0.5, 1.1), 0.45)
    repeats = int(rng.choice((1, 2, 3), p=(0.5, 0.4, 0.1))) + (hands == "alternating")
    change = _movement(rng, start, repeats)
    leading, other = start + change, None
    if hands == "base":
        other = leading.copy() if rng.random() < 0.35 else _posture(rng, place, shapes=9)
        touch = int(rng.choice((0, MOMENTS // 2, MOMENTS - 1) if repeats == 1 else (0, MOMENTS // (2 * repeats))))
        other[:] = other[touch]
        other[:, PLACE] = (leading[touch, PLACE] + rng.normal((0.55, 0.45, 0), (0.4, 0.35, 0.3))) * (-1, 1, 1)
    elif hands != "one":
        other = start + (np.roll(change, MOMENTS // (2 * repeats), axis=0) if hands == "alternating" else change)
        if hands == "parallel":
            other[:, 0] = start[:, 0] - change[:, 0]
    return Sign(leading, other, rng.uniform(0.55, 0.8) + 0.2 * repeats)


def _movement(rng: Rng, start: np.ndarray, repeats: int) -> np.ndarray:
    """How the state departs from `start`: by a path, a turn of the wrist, or a change of shape, which it sets."""
    change, along = np.zeros((MOMENTS, STATE)), np.linspace(-0.12, 1.15, MOMENTS).clip(0, 1)[:, None]
    stroke = (1 - np.cos(np.pi * along * (2 * repeats - 1))) / 2
    size = rng.uniform(0.8, 2.2) if repeats == 1 else rng.uniform(0.3, 1.0)
    direction, sideways = (unit(_DIRECTIONS[rng.integers(len(_DIRECTIONS))] + rng.normal(0, 0.2, 3)) for _ in range(2))
    sideways = unit(np.cross(direction, sideways + 0.1))
    path = rng.choice(("none", "line", "arc", "circle", "wave"), p=(0.2, 0.48, 0.13, 0.15, 0.04))
    if path == "circle":
        turn = 2 * np.pi * repeats * along
        change[:, PLACE] = 0.5 * min(size, 1.3) * (np.sin(turn) * sideways + (1 - np.cos(turn)) * direction)
    elif path != "none":
        bow = {"line": 0 * along, "arc": 0.45 * np.sin(np.pi * stroke), "wave": 0.2 * np.sin(5 * np.pi * along)}[path]
        change[:, PLACE] = size * ((stroke - (rng.random() < 0.35)) * direction + bow * sideways)
    inner = rng.choice(
        ("none", "twist", "nod", "shape"), p=(0.1, 0.27, 0.3, 0.33) if path == "none" else (0.58, 0.1, 0.15, 0.17)
    )
    if inner == "twist":
        change[:, ROLL] = (
            stroke[:, 0] * (1 if start[0, ROLL] < 1.5 else -1) * rng.uniform(0.9, 2.6 if repeats == 1 else 1.5)
        )
    elif inner == "nod":
        change[:, POINTING] = stroke * (direction if rng.random() < 0.7 else sideways) * rng.uniform(0.5, 1.2)
    elif inner == "shape":
        pair = _CHANGES[rng.integers(len(_CHANGES))] if rng.random() < 0.8 else rng.integers(len(_SHAPES), size=2)
        before, after = _SHAPE_STATES[rng.permutation(pair)]
        start[:, SHAPE], change[:, SHAPE] = before, stroke * (after - before)
    return change


def right_hand_points(states: np.ndarray, bone_scale: np.ndarray) -> np.ndarray:
    """The landmarks (frames, 21, 3) of a right hand's states. With no roll, a raised palm faces the camera."""
    shape, local = states[:, SHAPE], np.zeros((len(states), 21, 3))
    knuckle, middle = shape[:, 0:8:2], shape[:, 1:8:2]
    bend = np.stack([knuckle, knuckle + middle, knuckle + 1.6 * middle], axis=-1)
    splay = (shape[:, 17:] * _FAN * np.cos(knuckle.clip(0, 1.5)))[..., None]
    fingers = np.stack([np.cos(bend) * np.sin(splay), np.cos(bend) * np.cos(splay), np.sin(bend)], axis=-1)
    bones = np.concatenate([unit(shape[:, 8:17].reshape(-1, 1, 3, 3)), fingers], axis=1)
    local[:, 1::4] = bases = np.vstack([_THUMB_BASE, _KNUCKLES])
    reached = bases[:, None] + (bones * (_BONES * bone_scale)[..., None]).cumsum(axis=2)
    for bone in range(3):
        local[:, 2 + bone :: 4] = reached[:, :, bone]
    along, roll = unit(states[:, POINTING]), states[:, ROLL, None]
    # The thumb points inwards, and back or down where the fingers lie across the body.
    thumb = np.array([1.0, 0, 0]) + np.array([0, 0.7, 0.7]) * along[:, :1]
    thumb = unit(thumb - along * (thumb * along).sum(axis=-1, keepdims=True))
    out = np.cross(thumb, along)
    axes = np.stack([thumb * np.cos(roll) - out * np.sin(roll), along, out * np.cos(roll) + thumb * np.sin(roll)], 1)
    return states[:, None, PLACE] + (local - (0, 0.75, 0)) @ axes
