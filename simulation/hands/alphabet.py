"""The rigged hand posed as each letter and digit of ASL, and as hands that show none."""

from dataclasses import dataclass, replace

import numpy as np

from signloop.simulation.fingers import unit
from signloop.simulation.hands.poses import Pose, Range, Rng, finger_directions, view_of

Point = tuple[float, float, float]
# A finger's bend at the knuckle and at the middle joint, in radians.
_BENDS = {
    "u": (0.0, 0.05),  # up
    "f": (1.3, 1.75),  # folded
    "d": (1.05, 1.55),  # draped over the thumb
    "e": (0.35, 1.9),  # clawed
    "c": (0.4, 0.75),  # curved
    "o": (0.8, 1.05),  # round, to meet the thumb
    "p": (0.55, 0.1),  # pointing out of the palm
    "x": (0.25, 1.45),  # hooked
    "r": (0.25, 0.05),  # crossed before its neighbour
    "b": (0.4, 0.4),  # relaxed
    "l": (1.3, 0.15),  # level
}
_TOGETHER, _FAN, _VEE = (-0.05, 0, 0.05, 0.08), (0.2, 0, -0.2, -0.45), (0.22, -0.2, 0, 0)
# Where the thumb's tip lies, in the rig's frame.
_OVER, _OUT, _ACROSS = (-0.003, 0.085, 0.052), (0.122, 0.05, 0.012), (-0.01, 0.075, 0.025)
_BESIDE, _PINCH, _BETWEEN = (0.058, 0.112, 0.022), (0.042, 0.095, 0.06), (0.02, 0.122, 0.025)
_UPRIGHT, _SIDEWAYS, _ANY = (-0.35, 0.35), (1.1, 1.9), (-4.5, 4.5)


@dataclass(frozen=True)
class Handshape:
    """`thumb` is the place of its tip, or the fingertip landmark that it touches. The turns are a Gesture's."""

    fingers: str
    thumb: Point | int
    splay: tuple[float, float, float, float] = _TOGETHER
    yaw: Range = (-0.6, 0.8)
    pitch: Range = (-0.3, 0.5)
    roll: Range = _UPRIGHT


# J and Z are the hands that draw those letters, once they have turned away from an I and a 1.
HANDSHAPES = {
    "A": Handshape("ffff", _BESIDE),
    "B": Handshape("uuuu", _ACROSS),
    "C": Handshape("cccc", (0.03, 0.07, 0.088), yaw=(0.4, 1.7)),
    "D": Handshape("uooo", 12, yaw=(-0.1, 1.4)),
    "E": Handshape("eeee", (-0.012, 0.068, 0.03)),
    "F": Handshape("ouuu", 8, _FAN, yaw=(-0.3, 1.2)),
    "G": Handshape("pfff", _PINCH, yaw=(-0.9, 0.9), pitch=(-0.6, 0.6), roll=_SIDEWAYS),
    "H": Handshape("rrff", _ACROSS, yaw=(-0.7, 0.7), pitch=(-0.6, 0.6), roll=_SIDEWAYS),
    "I": Handshape("fffu", _OVER, (0, 0, 0, -0.15)),
    "J": Handshape("fffu", _OVER, (0, 0, 0, -0.15), _ANY, (-0.5, 1.0), (0.7, 2.3)),
    "K": Handshape("upff", _BETWEEN, (0.15, -0.12, 0, 0), (-0.4, 1.4)),
    "L": Handshape("ufff", _OUT),
    "M": Handshape("dddf", (-0.024, 0.09, 0.028)),
    "N": Handshape("ddff", (-0.004, 0.102, 0.03)),
    "O": Handshape("oooo", 8, yaw=(0.2, 1.6)),
    "P": Handshape("ulff", _BETWEEN, yaw=(0.5, 1.8), roll=(-3.1, -1.0)),
    "Q": Handshape("lfff", _PINCH, yaw=(0.5, 1.9), roll=(-2.9, -1.0)),
    "R": Handshape("ruff", _OVER, (-0.24, 0.18, 0, 0)),
    "S": Handshape("ffff", _OVER),
    "T": Handshape("dfff", (0.019, 0.114, 0.033)),
    "U": Handshape("uuff", _OVER),
    "V": Handshape("uuff", _OVER, _VEE),
    "W": Handshape("uuuo", 20, (0.2, 0, -0.2, 0.3)),
    "X": Handshape("xfff", _OVER, yaw=(-0.2, 1.5)),
    "Y": Handshape("fffu", (0.115, 0.065, 0.015), (0, 0, 0, -0.5)),
    "Z": Handshape("pfff", _OVER, yaw=(-0.6, 1.0), pitch=(0.0, 0.9), roll=(-0.8, 0.6)),
    "1": Handshape("ufff", _OVER),
    "3": Handshape("uuff", _OUT, _VEE),
    "4": Handshape("uuuu", _ACROSS, _FAN),
    "5": Handshape("uuuu", _OUT, _FAN),
    "7": Handshape("uuou", 16, (0.2, 0, 0.15, -0.4)),
    "8": Handshape("uouu", 12, (0.2, 0.1, -0.2, -0.45)),
}


def no_letter(rng: Rng) -> Handshape:
    """A hand that is relaxed or flat, that has other fingers up, or that shows a letter upside down."""
    kind, loose = rng.random(), (rng.uniform(0.06, 0.1), rng.uniform(0.08, 0.1), rng.uniform(0.02, 0.05))
    if kind < 0.35:
        return Handshape(str(rng.choice(["bbbb", "rbbb", "bbcc", "rrrr"])), loose, _TOGETHER, (-1.2, 1.2), roll=_ANY)
    if kind < 0.6:
        fingers = str(rng.choice(["uffu", "fuff", "ufuf", "xxff", "llll", "ulll", "xxxx"]))
        return Handshape(fingers, _OUT if fingers == "xxxx" or rng.random() < 0.5 else loose, _FAN, roll=(-1.5, 1.5))
    if kind < 0.68:
        return Handshape("ffff", _OUT, pitch=(-0.6, 3.1), roll=(0.8, 1.9))
    letter = HANDSHAPES[str(rng.choice(list("ABBCEFOSW3455")))]
    return replace(letter, yaw=_ANY, pitch=(-0.8, 1.2), roll=(1.0, 5.3))


def spelling_pose(shape: Handshape, landmarks: np.ndarray, rng: Rng, care: float = 1.0) -> Pose:
    """For a rig with those `landmarks`. With more `care` the hand keeps closer to the textbook."""
    knuckle, middle = np.array([_BENDS[finger] for finger in shape.fingers]).T
    # Neighbouring fingers bend much alike.
    loose = (rng.normal(0, 0.09, (2, 1)) + rng.normal(0, 0.05, (2, 4))) / care
    splay = np.array(shape.splay) * (1 + rng.normal(0, 0.2) / care) + rng.normal(0, 0.025, 4) / care
    fingers = finger_directions(knuckle + loose[0], middle + loose[1], splay)
    if isinstance(shape.thumb, int):
        bones = np.linalg.norm(np.diff(landmarks[shape.thumb - 3 : shape.thumb + 1], axis=0), axis=1)
        tip = landmarks[shape.thumb - 3] + bones @ fingers[shape.thumb // 4 - 2] + (0.002, -0.008, 0.004)
    else:
        tip = np.array(shape.thumb)
    thumb = _reaching(landmarks[1:5], tip + rng.normal(0, 0.004, 3) / care)
    turn = view_of(*((a + b) / 2 + (b - a) * rng.triangular(-0.5, 0, 0.5) / care for a, b in _turns(shape)))
    forearm = unit(np.array([0, -1, 0]) + turn @ (0, 0.3, 0.25))
    return Pose(unit(np.concatenate([thumb, fingers.reshape(-1, 3)])), forearm, turn)


def _turns(shape: Handshape) -> tuple[Range, Range, Range]:
    return shape.yaw, shape.pitch, shape.roll


def _reaching(thumb: np.ndarray, tip: np.ndarray) -> np.ndarray:
    """The bones of a thumb whose tip comes as near to `tip` as it can, bowed away from the palm (FABRIK)."""
    lengths = np.linalg.norm(np.diff(thumb, axis=0), axis=1)
    joints = np.linspace(thumb[0], tip, 4) + np.outer((0, 1, 1, 0), (0.025, 0, 0.012))
    for _ in range(3):
        joints[3] = tip
        for joint in (2, 1):
            joints[joint] = joints[joint + 1] + lengths[joint] * unit(joints[joint] - joints[joint + 1])
        for joint in (1, 2, 3):
            joints[joint] = joints[joint - 1] + lengths[joint - 1] * unit(joints[joint] - joints[joint - 1])
    return np.diff(joints, axis=0)
