"""From a rig, a look and a pose to an image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from signloop.edge.formats.dataset import NO_SIGN
from signloop.kernels.meshes import draw_mesh, shade, skin_mesh
from signloop.simulation.fingers import unit
from signloop.simulation.hands.looks import KINDS, Look
from signloop.simulation.hands.poses import GESTURES, Gesture, Pose, Rng, no_gesture, posed
from signloop.simulation.hands.rig import Rig

# The hand's longer side, as a share of the image's. The rest leaves room for the arm.
_FILL = 0.5
_FINER = 1.5
_KIND_SHARES, _HARSH_SHARE, _NO_GESTURE_SHARE = (0.48, 0.26, 0.26), 0.2, 0.27
_POSES_A_LOOK = 8


@dataclass(frozen=True)
class Render:
    """A right hand. `image` is blue, green, red and the mask, and its colours are already multiplied by the mask.

    `box` and `landmarks` are in pixels from the image's corner. `joints` are in metres in the camera's frame.
    """

    image: np.ndarray
    box: np.ndarray
    landmarks: np.ndarray
    joints: np.ndarray
    intrinsics: np.ndarray

    @property
    def mask(self) -> np.ndarray:
        """The hand with its arm."""
        return self.image[..., 3] > 127

    def mirrored(self) -> "Render":
        """The left hand."""
        size, (fx, fy, cx, cy) = self.image.shape[1], self.intrinsics
        box, landmarks = self.box[[2, 1, 0, 3]] * (-1, 1, -1, 1) + (size, 0) * 2, self.landmarks * (-1, 1) + (size, 0)
        lens = np.array([fx, fy, size - 1 - cx, cy])
        return Render(cv2.flip(self.image, 1), box, landmarks, self.joints * (-1, 1, 1), lens)

    def over(self, background: np.ndarray) -> np.ndarray:
        return (self.image[..., :3] + background * (1 - self.image[..., 3:] / 255)).clip(0, 255).astype(np.uint8)


def render(dressed: Rig, pose: Pose, rng: Rng, size: int = 128, gloss: float = 0.08, harsh: bool = False) -> Render:
    """`harsh` is the light of space: one sun, from any side, and next to nothing else."""
    transforms, joints = pose.transforms(dressed.landmarks)
    place = np.array([0, 0, rng.uniform(0.4, 1.2)]) - joints.mean(axis=0)
    transforms[:, :, 3] += place
    joints += place
    vertices, normals = skin_mesh(
        dressed.vertices, dressed.normals, dressed.bones, dressed.weights, transforms.astype(np.float32)
    )
    own = vertices[dressed.vertices[:, 1] > -dressed.cuff_m][::7]
    seen = own[:, :2] / own[:, 2:]
    low, high = seen.min(axis=0), seen.max(axis=0)
    focal_px = _FILL * size / float((high - low).max())
    centre = size / 2 - focal_px * (low + high) / 2
    fine = round(_FINER * size)
    lens = np.array([focal_px, focal_px, *centre]) * fine / size - (0, 0, 0.5, 0.5)
    depth, surface = draw_mesh(vertices, dressed.faces, np.hstack([normals, dressed.tint]), lens, fine)
    lit = shade(depth, surface, *_lights(rng, harsh), gloss, joints[:, 2].mean() / lens[0])
    shown = np.dstack([np.sqrt(lit.clip(0, 1)), depth < np.inf]).astype(np.float32)
    image = cv2.convertScaleAbs(cv2.resize(shown, (size, size), interpolation=cv2.INTER_AREA), alpha=255)
    box = np.concatenate([low * focal_px + centre, high * focal_px + centre])
    landmarks = joints[:, :2] / joints[:, 2:] * focal_px + centre
    return Render(image, box, landmarks, joints, np.array([focal_px, focal_px, *(centre - 0.5)]))


def _lights(rng: Rng, harsh: bool) -> tuple[np.ndarray, np.ndarray]:
    towards = unit(rng.normal((0, -0.3, -0.45 if harsh else -0.8), (0.7, 0.6, 0.3), (2, 3)))
    strengths = rng.uniform((1.0, 0), (2.2, 0.1)) if harsh else rng.uniform(0, (1.0, 0.4))
    ambient = rng.uniform(0.02, 0.12) if harsh else rng.uniform(0.25, 0.8)
    return np.column_stack([towards, strengths[:, None] * rng.uniform(0.85, 1.15, (2, 3))]), np.full(3, ambient)


def varied_hands(
    rigs: Sequence[Rig],
    rng: Rng,
    gestures: Mapping[str, Gesture] = GESTURES,
    look: Look | None = None,
    size: int = 128,
    kind_shares: Sequence[float] = _KIND_SHARES,
) -> Iterator[tuple[str, Render]]:
    """An endless run of gestures and of hands that show none, each with its label."""
    while True:
        worn = look or Look.random(rng, str(rng.choice(KINDS, p=kind_shares)))
        dressed = worn.dressed(rigs[rng.integers(len(rigs))], rng)
        for _ in range(_POSES_A_LOOK):
            label = NO_SIGN if rng.random() < _NO_GESTURE_SHARE else str(rng.choice(list(gestures)))
            pose = posed(no_gesture(rng) if label == NO_SIGN else gestures[label], rng)
            yield label, render(dressed, pose, rng, size, worn.gloss, rng.random() < _HARSH_SHARE)
