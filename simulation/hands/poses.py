"""The starter pack's gestures, poses that are none of them, and the bones' places for a pose."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from signloop.simulation.fingers import unit
from signloop.simulation.hands.rig import BONE_STARTS, BONES, FOREARM, PALM
from signloop.simulation.skeleton import rotation

Rng = np.random.Generator
Range = tuple[float, float]
# The range of a finger's bend at the knuckle and at the middle joint, in radians: up, folded, hooked, bowed, level.
_BENDS = {
    "u": ((-0.15, -0.05), (0.2, 0.2)),
    "f": ((1.0, 1.55), (1.5, 1.95)),
    "h": ((-0.1, 1.1), (0.4, 1.6)),
    "b": ((0.3, 0.5), (0.8, 1.0)),
    "l": ((0.9, 0.0), (1.4, 0.4)),
    "o": ((0.75, 0.95), (0.95, 1.2)),
}
# The directions of the thumb's three bones.
_THUMBS = {
    "out": ((0.72, 0.62, 0.28), (0.78, 0.6, 0.12), (0.85, 0.5, 0)),
    "wide": ((0.82, 0.5, 0.22), (0.95, 0.3, 0.08), (1, 0.05, -0.05)),
    "beside": ((0.52, 0.8, 0.28), (0.2, 0.97, 0.08), (0.15, 1, 0)),
    "across": ((0.2, 0.75, 0.6), (-0.7, 0.65, 0.25), (-0.93, 0.3, -0.1)),
    "over": ((0.25, 0.72, 0.64), (-0.35, 0.8, 0.48), (-0.85, 0.5, 0.05)),
    "ring": ((0.45, 0.62, 0.62), (0.1, 0.8, 0.58), (-0.25, 0.93, 0.2)),
    "forwards": ((0.4, 0.5, 0.76), (0.15, 0.5, 0.85), (0, 0.7, 0.7)),
}
_TOGETHER, _FAN = np.array([-0.04, 0, 0.04, 0.06]), np.array([0.26, 0, -0.26, -0.58])
_VEE, _HORNS = np.array([0.28, -0.24, 0, 0]), np.array([0.12, 0, 0, -0.35])
_PALM_TO_CAMERA = np.diag([1.0, -1, -1])


@dataclass(frozen=True)
class Gesture:
    """With no turn the palm faces the camera and the fingers point up.

    `yaw` turns it about the fingers, `pitch` tips them towards the camera, and `roll` lifts the thumb.
    """

    fingers: str
    thumb: str
    splay: np.ndarray
    spread: Range = (0.55, 1.1)
    yaw: Range = (-0.55, 0.55)
    pitch: Range = (-0.3, 0.45)
    roll: Range = (-0.4, 0.4)


GESTURES = {
    "call": Gesture("fffu", "wide", _FAN * (0, 0, 0, 1), (0.6, 1.3), (-0.5, 0.5), (-0.9, 2.8), (0.4, 1.7)),
    "dislike": Gesture("ffff", "wide", _FAN, (0, 0), (-0.4, 0.4), (-0.6, 2.9), (-2.0, -1.0)),
    "fist": Gesture("ffff", "over", _FAN, (0, 0), pitch=(-0.3, 0.6)),
    "four": Gesture("uuuu", "across", _FAN, (0.45, 1.0)),
    "like": Gesture("ffff", "wide", _FAN, (0, 0), (-0.4, 0.4), (-0.6, 3.1), (1.0, 1.9)),
    "ok": Gesture("ouuu", "ring", _FAN * (0.5, 1, 1, 1), yaw=(-0.1, 1.4)),
    "one": Gesture("ufff", "over", _VEE, (0, 0.5), (-0.7, 0.9)),
    "palm": Gesture("uuuu", "out", _FAN),
    "peace": Gesture("uuff", "over", _VEE),
    "peace_inverted": Gesture("uuff", "over", _VEE, yaw=(2.6, 3.7)),
    "rock": Gesture("uffu", "over", _HORNS, (0.2, 1.2)),
    "stop": Gesture("uuuu", "beside", _FAN, (0, 0.1)),
    "stop_inverted": Gesture("uuuu", "beside", _FAN, (0, 0.1), (2.6, 3.7)),
    "three": Gesture("uuuf", "over", _FAN),
    "three2": Gesture("uuff", "out", _VEE),
    "two_up": Gesture("uuff", "over", _VEE, (0, 0.08)),
}
IDLE = Gesture("bbbb", "beside", _FAN, (0.0, 0.9), (-4.5, 4.5), (-1.2, 1.5), (-4.5, 4.5))


@dataclass(frozen=True)
class Pose:
    """Each finger bone's direction and the forearm's, in the hand's frame. `turn` takes rows into the camera's."""

    directions: np.ndarray
    forearm: np.ndarray
    turn: np.ndarray

    def transforms(self, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bone's (3, 4) move and the moved `landmarks`, in the camera's axes from the wrist."""
        turns, moved = np.tile(np.eye(3), (BONES, 1, 1)), landmarks.copy()
        for level in range(3):
            bones, starts = np.arange(level, PALM, 3), BONE_STARTS[level::3]
            parents = turns[bones - 1 if level else bones]
            carried = np.einsum("bij,bj->bi", parents, landmarks[starts + 1] - landmarks[starts])
            turns[bones] = _shortest_turn(unit(carried), self.directions[bones]) @ parents
            moved[starts + 1] = moved[starts] + self.directions[bones] * np.linalg.norm(carried, axis=1, keepdims=True)
        turns[FOREARM] = _shortest_turn(np.array([(0.0, -1, 0)]), self.forearm[None])[0]
        shifts = np.zeros((BONES, 3, 1))
        shifts[:PALM] = moved[BONE_STARTS, :, None] - turns[:PALM] @ landmarks[BONE_STARTS, :, None]
        return self.turn.T @ np.concatenate([turns, shifts], axis=2), moved @ self.turn


def posed(gesture: Gesture, rng: Rng) -> Pose:
    low, high = np.swapaxes([_BENDS[finger] for finger in gesture.fingers], 0, 1)
    # Neighbouring fingers bend much alike.
    knuckle, middle = (low + (high - low) * (0.6 * rng.random(2) + 0.4 * rng.random((4, 2)))).T
    splay = _TOGETHER + gesture.splay * rng.uniform(*gesture.spread) + rng.normal(0, 0.025, 4)
    fingers = finger_directions(knuckle, middle, splay)
    thumb = _THUMBS[gesture.thumb] + rng.normal(0, 0.08, 3) + rng.normal(0, 0.05, (3, 3))
    turn = view_of(*(rng.triangular(a, (a + b) / 2, b) for a, b in (gesture.yaw, gesture.pitch, gesture.roll)))
    # The arm comes from below and behind, as far as the wrist allows.
    forearm = unit(np.array([0, -1, 0]) + turn @ rng.uniform((-0.25, 0, -0.1), (0.25, 0.6, 0.6)))
    return Pose(unit(np.concatenate([thumb, fingers.reshape(-1, 3)])), forearm, turn)


def finger_directions(knuckle: np.ndarray, middle: np.ndarray, splay: np.ndarray) -> np.ndarray:
    """(4, 3, 3): each bone of four fingers with those angles. The last joint follows the middle one."""
    bend, splay = np.column_stack([knuckle, knuckle + middle, knuckle + 1.6 * middle]), splay[:, None]
    return np.stack([np.cos(bend) * np.sin(splay), np.cos(bend) * np.cos(splay), np.sin(bend)], axis=-1)


def view_of(yaw: float, pitch: float, roll: float) -> np.ndarray:
    return _PALM_TO_CAMERA @ rotation(yaw=yaw) @ rotation(pitch=pitch) @ rotation(roll=-roll)


def no_gesture(rng: Rng) -> Gesture:
    """A hand that is relaxed, has other fingers up, or points well away from where any gesture does."""
    thumb, spread, kind = str(rng.choice(list(_THUMBS))), (0.0, 0.9), rng.random()
    if kind < 0.15:
        # Upright, a relaxed hand is most like a fist or a stop.
        return replace(IDLE, fingers="bbbb", thumb=thumb, pitch=(-0.6, 1.0), roll=(-0.7, 0.7))
    if kind < 0.4:
        return replace(IDLE, fingers=str(rng.choice(list("bbhl"))) * 4, thumb=thumb)
    if kind < 0.68:
        fingers = str(
            rng.choice(["fufu", "ufuf", "ufuu", "uufu", "fuff", "ffuu", "hfff", "hhff", "ulll", "fuuf", "L", "I"])
        )
        fingers, thumb = {"L": ("ufff", "wide"), "I": ("fffu", "over")}.get(fingers, (fingers, thumb))
        return Gesture(fingers, thumb, _FAN, spread, (-1.0, 1.0), roll=(-0.6, 0.6))
    fingers = str(rng.choice(["uuuu", "uuuu", "ufff", "uuff", "ffff"]))
    thumb = "over" if "f" in fingers else thumb
    return Gesture(fingers, thumb, _FAN, spread, roll=(1.3, 5.0), yaw=(-4.5, 4.5), pitch=(-0.5, 0.7))


def free_gestures(rng: Rng, held_out: bool = False, count: int = 200) -> dict[str, Gesture]:
    """Any bends and any thumb, from any side. A fixed part of the sets of bends comes only with `held_out`."""
    gestures: dict[str, Gesture] = {}
    while len(gestures) < count:
        fingers = "".join(rng.choice(list("uuufffbbhlo"), 4))
        if not held_out and rng.random() < 0.35:
            fingers = fingers[0] + fingers[rng.integers(2)] * 3
        if (len(set(fingers)) > 2 and zlib.crc32(fingers.encode()) % 4 == 0) == held_out:
            thumb = str(rng.choice(list(_THUMBS)))
            gestures[str(len(gestures))] = Gesture(
                fingers, thumb, _FAN, (0, 1.2), (-4.7, 4.7), (-1.3, 1.7), (-1.6, 1.6)
            )
    return gestures


def _shortest_turn(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The matrices that turn each unit column vector of `starts` into that of `ends`."""
    cross = ends[:, :, None] * starts[:, None] - starts[:, :, None] * ends[:, None]
    return np.eye(3) + cross + cross @ cross / (1 + (starts * ends).sum(axis=1)).clip(1e-6)[:, None, None]
