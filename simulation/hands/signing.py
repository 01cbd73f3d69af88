"""A simulated signer in colour: rendered hands before a drawn body, with their true landmarks."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.edge.core.clip import JOINT_NAMES, Clip
from signloop.edge.perception.canonical import to_canonical
from signloop.simulation.fingers import hand_points, unit
from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.poses import Pose
from signloop.simulation.hands.rendering import render
from signloop.simulation.hands.rig import BONE_STARTS, Rig
from signloop.simulation.hands.video import with_hand
from signloop.simulation.signer import Performance

HEIGHT, WIDTH = 480, 640
# The image is 1.1 m high at the signer, who is seen from the head to the hips as if from afar.
_PX_PER_M, _NECK_PX = HEIGHT / 1.1, np.array([WIDTH / 2, 0.36 * HEIGHT])
_MIRRORED = np.array([-1, 1, 1])


@dataclass(frozen=True)
class _Hand:
    """`pose` is a right hand's, so a left one is mirrored after rendering."""

    pose: Pose
    is_left: bool
    landmarks: np.ndarray
    depth_m: float


class ColourSigner:
    """One performance by one look. `seed` decides the look, the light and the room."""

    def __init__(self, done: Performance, rig: Rig, seed: int) -> None:
        self._t, self._seed, rng = done.clip.t, seed, np.random.default_rng(seed)
        self._look = Look.random(rng, "bare")
        self._rig = self._look.dressed(rig, rng)
        joints = done.signer.joints(done.hands[..., :3])
        elbows = joints[:, [JOINT_NAMES.index("elbow_left"), JOINT_NAMES.index("elbow_right")]]
        points = hand_points(done.hands, elbows, 1.0)
        self._hands = [
            [self._hand(points[frame, side], elbows[frame, side], side == 0) for side in range(2)]
            for frame in range(len(points))
        ]

    def true_clip(self) -> Clip:
        """A hand whose middle is out of the image is NaN."""
        hands = np.array([[hand.landmarks for hand in pair] for pair in self._hands])
        middles = hands.mean(axis=2)
        hands[((middles < 0) | (middles > (WIDTH, HEIGHT))).any(axis=-1)] = np.nan
        return Clip(self._t, hands=(hands / HEIGHT).astype(np.float32))

    def images(self) -> Iterator[np.ndarray]:
        rng = np.random.default_rng(self._seed)
        scene, (x, y) = background(rng, HEIGHT, WIDTH), _NECK_PX.astype(int).tolist()
        skin, cloth = ((200 * np.sqrt(colour)).tolist() for colour in (self._look.colour, self._look.sleeve))
        cv2.ellipse(scene, (x, y + 215), (115, 230), 0, 0, 360, cloth, cv2.FILLED, cv2.LINE_AA)
        cv2.ellipse(scene, (x, y - 62), (38, 52), 0, 0, 360, skin, cv2.FILLED, cv2.LINE_AA)
        for pair in self._hands:
            image = scene
            for hand in sorted(pair, key=lambda one: -one.depth_m):
                image = self._drawn(image, hand) if hand.landmarks[:, 1].min() < HEIGHT else image
            yield image

    def _hand(self, points: np.ndarray, elbow: np.ndarray, is_left: bool) -> _Hand:
        flip = _MIRRORED if is_left else np.ones(3)
        own, axes = to_canonical(points * flip)
        forearm = unit(unit((elbow - points[0]) * flip) @ axes + (0, -1, 0))
        pose = Pose(unit(own[BONE_STARTS + 1] - own[BONE_STARTS]), forearm, axes.T)
        joints = pose.transforms(self._rig.landmarks)[1] * flip + points[0]
        return _Hand(pose, is_left, _NECK_PX + _PX_PER_M * joints[:, :2], float(points[0, 2]))

    def _drawn(self, scene: np.ndarray, hand: _Hand) -> np.ndarray:
        # The same draws give every frame the same light.
        made = render(self._rig, hand.pose, np.random.default_rng(self._seed), 160, self._look.gloss)
        made = made.mirrored() if hand.is_left else made
        centre, true_centre = made.landmarks.mean(axis=0), hand.landmarks.mean(axis=0)
        scale = np.linalg.norm(hand.landmarks - true_centre) / np.linalg.norm(made.landmarks - centre)
        middle = true_centre + scale * ((made.box[:2] + made.box[2:]) / 2 - centre)
        return with_hand(scene, made, middle, scale * (made.box[2:] - made.box[:2]).max())
