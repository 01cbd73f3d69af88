"""Takes of the invented signs, each by a new person before a new camera, as a landmark model would give them."""

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.simulation.lexicon import (
    MOMENTS,
    PLACE,
    POINTING,
    ROLL,
    SHAPE,
    STATE,
    Rng,
    Sign,
    hand_shape,
    right_hand_points,
)
from signloop.simulation.skeleton import rotation

FACE_NAMES = ("nose", "mouth_left", "mouth_right")
JOINT_NAMES = ("head", "shoulder_left", "shoulder_right", "wrist_left", "wrist_right")
_BODY = np.array([(0, -1.75, -0.9), (1.7, 0, 0), (-1.7, 0, 0), (0.25, -1.3, -0.8), (-0.25, -1.3, -0.8)])
_RESTS = np.array([(-1.9, 5.6, -0.6, 0.1, 1, -0.2, 1.4), (-0.6, 4.0, -1.6, 0.9, 0.4, -0.3, 2.4)])
_RELAXED = hand_shape("rrcc", "beside", 0.2)
# How much people differ in each value of a hand's state.
_HABIT_SD = np.concatenate([[0.3, 0.3, 0.3], [0.2] * 3, [0.3], [0.11] * 8, [0.12] * 9, [0.18]])


def take_of(sign: Sign, rng: Rng, fps: float = 25.0) -> Clip:
    """From rest to rest, right-handed, in image heights. Resting hands are mostly below the image."""
    rest = np.concatenate([_RESTS[int(rng.random() < 0.3)], _RELAXED])
    up, down = np.maximum(rng.uniform(0.2, 0.45, 2) * fps, 2).astype(int)
    moments = _timing(sign, rng, fps)
    habit, drift = rng.normal(0, _HABIT_SD), rng.normal(0, 0.5 * _HABIT_SD)
    extent = np.ones(STATE) * rng.uniform(0.75, 1.1)
    extent[PLACE] = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.12, 3))
    bone_scale = np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.04, (5, 3)))
    hands = []
    for side, states in ((-1, sign.other), (1, sign.leading)):
        own = habit + rng.normal(0, 0.45 * _HABIT_SD)
        own[0] = side * (own[0] if sign.other is None else 0.5 * own[0])
        track = np.tile(rest + 0.5 * own, (up + len(moments) + down, 1))
        if states is not None:
            mean, below = states.mean(axis=0), moments.astype(int)
            signed = states[below] + (moments - below)[:, None] * (
                states.take(below + 1, 0, mode="clip") - states[below]
            )
            signed = mean + extent * (signed - mean) + own + np.linspace(-1, 1, len(moments))[:, None] * drift
            # The wrist gives with the movement, and the fingers follow the forearm.
            signed[:, POINTING] += rng.uniform(0, 0.25) * (signed[:, PLACE] - mean[PLACE])
            track = np.concatenate([_reach(track[0], signed[0], up), signed, _reach(track[0], signed[-1], down)[::-1]])
        hands.append(right_hand_points(track, bone_scale) * (side, 1, 1))
    body = np.broadcast_to(_BODY * np.exp(rng.normal(0, 0.06, 3)), (len(hands[0]), *_BODY.shape))
    points = np.concatenate([*hands, body], axis=1)
    points = points @ rotation(yaw=rng.normal(0, 0.2)) @ rotation(pitch=rng.normal(0, 0.1))
    image = points[..., :2] / (1 + points[..., 2:] / rng.uniform(11, 30))
    landmarks = _tracked(image[:, :42].reshape(-1, 2, 21, 2), rng)
    joints = image[:, [42, 43, 44, 0, 21]] + rng.normal(0, 0.03, (len(image), 5, 2))
    landmarks, joints, face = (
        (0.1 * part + (0.8, 0.45)).astype(np.float32) for part in (landmarks, joints, image[:, [42, 45, 46]])
    )
    return Clip(np.arange(len(image)) / fps, joints, JOINT_NAMES, landmarks, face=face, face_names=FACE_NAMES)


def _timing(sign: Sign, rng: Rng, fps: float) -> np.ndarray:
    """The moment of the sign in each frame. People hold its ends, and some repeat a stroke once more."""
    along = np.linspace(0, 1, max(round(sign.seconds * np.exp(rng.normal(0, 0.22)) * fps), 4))
    moments = (MOMENTS - 1) * (along + rng.uniform(-0.15, 0.15) * np.sin(np.pi * along))
    apart = np.abs(sign.leading[: MOMENTS * 2 // 3] - sign.leading[-1]).max(axis=1)
    again = int(np.argmin(apart[::-1]))
    if apart.min() < 0.06 and rng.random() < 0.35:
        moments = np.concatenate([moments, moments[moments > len(apart) - 1 - again]])
    before, after = (rng.exponential((0.05, 0.12)) * fps).astype(int)
    return np.pad(moments, (before, after), mode="edge")


def _reach(rest: np.ndarray, state: np.ndarray, frames: int) -> np.ndarray:
    """The hand takes its shape before it arrives."""
    along = np.linspace(0, 1, frames, endpoint=False)[:, None]
    share = np.tile((1 - np.cos(np.pi * along)) / 2, STATE)
    share[:, ROLL : SHAPE.stop] **= 0.6
    return rest + share * (state - rest)


def _tracked(hands: np.ndarray, rng: Rng) -> np.ndarray:
    """Finger tips are less sure than knuckles. Hands are lost below the image, and by some models in motion blur."""
    doubt = np.concatenate([[1], np.tile([0.7, 0.9, 1.2, 1.6], 5)])[:, None] * rng.uniform(0.008, 0.035)
    noise = rng.standard_normal((len(hands) + 2, *hands.shape[1:]))
    hands = hands + doubt * (noise[2:] + noise[1:-1] + noise[:-2]) / 1.7
    speed = np.linalg.norm(np.gradient(hands[:, :, 9], axis=0), axis=-1)
    lost = (hands[:, :, 9, 1] > rng.uniform(3.2, 6.0)) | (speed > rng.uniform(0.35, 1.5))
    hands[lost & ~lost.all(axis=(0, 1))] = np.nan
    return hands
