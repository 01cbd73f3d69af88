"""A simulated person who performs scripts before a simulated body tracker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signloop.edge.core.clip import JOINT_NAMES, Clip
from signloop.simulation.fingers import HAND_VALUES, ROLL, SHAPE, SHAPES, UPRIGHT
from signloop.simulation.motions import MIRROR_PAIRS, SIGNS, Script, stray_movement
from signloop.simulation.skeleton import Signer

__all__ = ["STRAY", "Performance", "Signer", "Vocabulary", "perform"]

STRAY = "?"
Vocabulary = Mapping[str, Callable[[np.random.Generator], Script]]
_FINE_HZ = 120
_OPPOSITE = dict(MIRROR_PAIRS) | {b: a for a, b in MIRROR_PAIRS}


@dataclass(frozen=True)
class Performance:
    """`spans` are each gloss's start and end, and `rests` when the hands are down after each sentence, in seconds.

    `clip` has a tracker's noise. `hands` are the true states (frames, 2, HAND_VALUES), in the signer's frame.
    """

    signer: Signer
    clip: Clip
    hands: np.ndarray
    spans: list[tuple[float, float]]
    rests: list[float]

    def true_joints(self) -> np.ndarray:
        """In the room's frame."""
        return self.signer.placed(self.signer.joints(self.hands[..., :3]))


def perform(
    signer: Signer,
    sentences: Sequence[Sequence[str]],
    rng: np.random.Generator,
    fps: float = 30.0,
    rest_s: float = 1.0,
    vocabulary: Vocabulary = SIGNS,
) -> Performance:
    """Sign `sentences` with a rest around each. The gloss STRAY is a movement outside the vocabulary."""
    rest = np.zeros((2, HAND_VALUES))
    rest[:, :3], rest[:, SHAPE], rest[:, ROLL] = signer.rest(rng), SHAPES["relaxed"], 0 if signer.seated else 1.2
    still = np.tile(rest, (max(round(rest_s * _FINE_HZ), 1), 1, 1))
    pieces, spans, rests = [still], [], []

    def now() -> float:
        return sum(map(len, pieces)) / _FINE_HZ

    for sentence in sentences:
        for gloss in sentence:
            # The whole clip is mirrored for a left-hander, which turns each direction back again.
            name = _OPPOSITE.get(gloss, gloss) if signer.left_handed else gloss
            hands = _follow(stray_movement(rng) if gloss == STRAY else vocabulary[name](rng), rest, signer.pace, rng)
            pieces.append(_reach(pieces[-1][-1], hands[0], signer.pace, rng))
            spans.append((now(), now() + len(hands) / _FINE_HZ))
            pieces.append(hands)
        pieces.append(_reach(pieces[-1][-1], rest, signer.pace, rng))
        rests.append(now())
        pieces.append(still)
    t = np.arange(0, now() - 1 / _FINE_HZ, 1 / fps)
    hands = _smooth(np.concatenate(pieces), rng.uniform(0.025, 0.06) / signer.pace, (t * _FINE_HZ).round().astype(int))
    if signer.left_handed:
        hands = hands[:, ::-1] * np.where(np.arange(HAND_VALUES) == 0, -1, 1)
    joints = signer.placed(signer.joints(hands[..., :3]))
    noise = rng.normal(0, signer.noise_m, joints.shape)
    noise[rng.random(joints.shape[:2]) < 0.01] *= 5
    return Performance(signer, Clip(t, (joints + noise).astype(np.float32), JOINT_NAMES), hands, spans, rests)


def _follow(script: Script, rest: np.ndarray, pace: float, rng: np.random.Generator) -> np.ndarray:
    """Both hands' states over one script."""
    along = np.linspace(0, 1, round(script.seconds / pace * rng.uniform(0.85, 1.2) * _FINE_HZ))
    along = along + rng.uniform(-0.08, 0.08) * np.sin(np.pi * along)
    hands = np.tile(rest, (len(along), 1, 1))
    shape = SHAPES[script.shapes[rng.integers(len(script.shapes))]]
    for side, waypoints in enumerate((script.left, script.right)):
        if waypoints is not None:
            passed = waypoints + rng.normal(0, 0.01, waypoints.shape)
            for d in range(3):
                hands[:, side, d] = np.interp(along, np.linspace(0, 1, len(passed)), passed[:, d])
            hands[:, side, SHAPE] = (shape + rng.normal(0, 0.05, len(shape))).clip(0, 1)
            hands[:, side, UPRIGHT], hands[:, side, ROLL] = rng.uniform(*script.upright), rng.uniform(*script.roll_rad)
    return hands


def _reach(start: np.ndarray, end: np.ndarray, pace: float, rng: np.random.Generator) -> np.ndarray:
    """From one pair of hands to the next, bowing forwards and outwards as an arm swings."""
    distance = np.linalg.norm((end - start)[:, :3], axis=1, keepdims=True)
    along = np.linspace(0, 1, round((0.2 + 0.45 * distance.max()) / pace * _FINE_HZ))[:, None, None]
    eased = along**3 * (10 - 15 * along + 6 * along**2)
    bow = distance * np.array([(1, 0, -1), (-1, 0, -1)]) * rng.uniform((-0.05, 0, 0.05), (0.27, 0, 0.3))
    hands = start + eased * (end - start)
    hands[..., :3] += np.sin(np.pi * eased) * bow
    return hands


def _smooth(track: np.ndarray, sd_s: float, samples: np.ndarray) -> np.ndarray:
    offsets = np.arange(-round(3 * sd_s * _FINE_HZ), round(3 * sd_s * _FINE_HZ) + 1)
    weights = np.exp(-0.5 * (offsets / (sd_s * _FINE_HZ)) ** 2)
    return np.tensordot(weights / weights.sum(), track.take(offsets[:, None] + samples, axis=0, mode="clip"), 1)
