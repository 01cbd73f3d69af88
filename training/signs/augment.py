"""Making the same signing look like another person's: other pace, build, angle and handedness."""

from dataclasses import dataclass, replace

import numpy as np

from signloop.edge.recognisers.signs.tracks import STEP_HZ, PoseLayout
from signloop.kernels.body_frame import BY_HANDS, REST_BELOW_SPINE
from signloop.training.signs.takes import UNKNOWN_WORD

# In place of a word: a hand that is only held up.
HELD_UP = -2

_SIZE_SD = 0.28
_FLOOR_SD = 0.3


@dataclass(frozen=True)
class Example:
    """Poses with their words, as in a Take."""

    poses: np.ndarray
    words: np.ndarray
    bounds: np.ndarray


def warp_time(example: Example, rng: np.random.Generator) -> Example:
    """Window warping: each stretch of about half a second is played at a pace of its own."""
    steps = len(example.poses)
    knots = np.linspace(0, steps, 2 + int(steps / (0.5 * STEP_HZ)))
    stretch = np.exp(rng.uniform(-0.33, 0.33) + rng.normal(0, 0.2, len(knots) - 1))
    warped = np.concatenate([[0], np.cumsum(np.diff(knots) * stretch)])
    source = np.interp(np.arange(np.ceil(warped[-1])), warped, knots).clip(0, steps - 1)
    below = source.astype(np.int64)
    poses = example.poses[below]
    poses += (source - below).astype(np.float32)[:, None] * (example.poses.take(below + 1, 0, mode="clip") - poses)
    return Example(poses, example.words, np.interp(example.bounds, knots, warped).round().astype(np.int64))


def reshape(example: Example, layout: PoseLayout, rng: np.random.Generator) -> Example:
    """Another build and viewpoint, and other habits of each hand."""
    poses, dims = example.poses.copy(), layout.dims
    points = layout.point_view(poses)
    # With only the hands to go by, the body frame itself is a rough guess.
    doubt = 1.6 if layout.anchor == BY_HANDS else 1.0
    if layout.anchor == BY_HANDS:
        _misjudge_body(points, rng)
    view = _turn(dims, rng, 0.08, 0.25) @ (np.eye(dims) + rng.normal(0, 0.07, (dims, dims)))
    view *= np.exp(rng.normal(0, 0.08 * doubt))
    points[:] = (points.reshape(-1, dims) @ view.T.astype(np.float32)).reshape(points.shape)
    points += rng.normal(0, 0.08 * doubt, dims) + rng.normal(0, 0.025, points.shape[1:])
    for side in range(2):
        _move_hand(points, layout, side, rng.normal(0, 0.05, dims) + _wander(len(poses), dims, 0.6, rng) * 0.05 * doubt)
    points += rng.standard_normal(points.shape, np.float32) * rng.uniform(0, 0.01)
    hand_dims, shapes = layout.inputs.hand_dims, layout.shape_view(poses)
    for side in range(2 if hand_dims else 0):
        turn = _turn(hand_dims, rng, 0.22, 0.3) @ (np.eye(hand_dims) + rng.normal(0, 0.12, (hand_dims, hand_dims)))
        shape = shapes[:, side].reshape(-1, hand_dims) @ turn.T.astype(np.float32)
        shapes[:, side] = shape.reshape(len(poses), -1, hand_dims) + rng.normal(0, 0.08, shapes.shape[2:])
        if rng.random() < 0.1:
            shapes[:, side] = 0
    return replace(example, poses=poses)


def blur_shapes(features: np.ndarray, rng: np.random.Generator) -> None:
    """Weaken and shift crop features (steps, 2, F) in place: their network knows the training hands too well."""
    is_cropped = features.any(axis=2, keepdims=True)
    features *= rng.uniform(0.5, 1.1) * (rng.random() > 0.1)
    features += is_cropped * rng.normal(0, rng.uniform(0, 0.2), features.shape[1:]).astype(np.float32)


def _misjudge_body(points: np.ndarray, rng: np.random.Generator) -> None:
    """Hands of another size for the body, resting higher or lower: on a lap, or hanging down."""
    points[..., 1] -= REST_BELOW_SPINE
    points[..., 1] += (points[..., 1] / 0.6).clip(-1, 0) * max(rng.normal(0.1, _FLOOR_SD), -0.45)
    points *= np.exp(rng.normal(0, _SIZE_SD))
    points[..., 1] += REST_BELOW_SPINE


def held(pose: np.ndarray, layout: PoseLayout, rng: np.random.Generator) -> np.ndarray:
    """`pose` kept still for a while, with a tracker's jitter."""
    poses = np.tile(pose, (int(rng.uniform(0.3, 1.6) * STEP_HZ), 1))
    jitter = _wander(len(poses), layout.width - 2, 0.1, rng) * rng.uniform(0, 0.03)
    jitter[:, layout.point_width :] *= 3
    poses[:, :-2] += jitter
    return poses


def elsewhere(pose: np.ndarray, rest: np.ndarray, layout: PoseLayout, rng: np.random.Generator) -> np.ndarray:
    """`pose` with one hand at some other raised place, and the other mostly at `rest`."""
    side, moved = int(rng.random() < 0.7), pose.copy()
    if rng.random() < 0.7:
        others = [p for p, name in enumerate(layout.points) if name.endswith(("right", "left")[side])]
        layout.point_view(moved)[others] = layout.point_view(rest)[others]
    place = rng.uniform((-0.4, -1.8, -1.2), (1.0, 0.4, -0.1)) * ((1, -1)[side], 1, 1)
    _move_hand(layout.point_view(moved[None]), layout, side, place[: layout.dims] - layout.palms(moved)[side])
    return moved


def garble(example: Example, layout: PoseLayout, rng: np.random.Generator) -> Example:
    """Turn one word into a sign that the vocabulary lacks, by sending its hands somewhere else."""
    which = int(rng.integers(len(example.words)))
    start, end = example.bounds[which, [0, -1]]
    poses, words = example.poses.copy(), example.words.copy()
    words[which] = UNKNOWN_WORD
    points = layout.point_view(poses[start:end])
    if len(points) < 2:
        return example
    ease = np.minimum(np.minimum(np.arange(len(points)), np.arange(len(points))[::-1]) / 4, 1)[:, None]
    higher = int(points[:, :2, 1].mean(axis=0).argmin())
    for side in (higher, 1 - higher)[: rng.integers(1, 3)]:
        away = rng.normal(size=layout.dims)
        away *= rng.uniform(0.0, 0.7) / np.linalg.norm(away)
        detour = _wander(len(points), layout.dims, rng.uniform(0.2, 0.6), rng)
        path = points[:, side] - points[:, side].mean(axis=0)
        _move_hand(points, layout, side, ease * (away + detour * rng.uniform(0.25, 0.5) - path * rng.random()))
    return Example(poses, words, example.bounds)


def _move_hand(points: np.ndarray, layout: PoseLayout, side: int, offset: np.ndarray) -> None:
    for part, share in (("palm", 1.0), ("wrist", 0.9), ("elbow", 0.4)):
        name = f"{part}_{('left', 'right')[side]}"
        if name in layout.points:
            points[:, layout.points.index(name)] += share * offset


def _wander(steps: int, dims: int, period_s: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth random path of about unit size."""
    position = rng.random() + np.arange(steps) / (period_s * STEP_HZ)
    knots = rng.normal(size=(int(position[-1]) + 2, dims))
    below = position.astype(np.int64)
    share = ((1 - np.cos(np.pi * (position - below))) / 2)[:, None]
    return knots[below] * (1 - share) + knots[below + 1] * share


def _turn(dims: int, rng: np.random.Generator, roll_sd: float, yaw_sd: float) -> np.ndarray:
    """A random rotation. In 2-D, yaw is the narrowing that it causes."""
    roll, yaw = rng.normal(0, (roll_sd, yaw_sd))
    rolled = np.array([[np.cos(roll), -np.sin(roll), 0], [np.sin(roll), np.cos(roll), 0], [0, 0, 1]])
    yawed = np.array([[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]])
    return (rolled @ yawed)[:dims, :dims]
