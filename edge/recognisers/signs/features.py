"""What the networks see and say. Training and the device both use this code."""

import numpy as np

from signloop.edge.recognisers.signs.tracks import STEP_HZ, PoseLayout
from signloop.kernels.trajectory import normalise_trajectory, summarise, to_slots

# The frame network scores every second step, from this many steps before and after.
STRIDE = 2
PAST_STEPS = 24
FUTURE_STEPS = 8
HOP_STEPS = 4
WINDOW_STEPS = PAST_STEPS + HOP_STEPS + FUTURE_STEPS
WORD_SLOTS = 50
# The word classifier gets the slots, then these rows of statistics, each scaled to fill the INT8 range.
_SUMMARY_GAINS = np.array([[1], [1], [1], [4], [12]], np.float32)
WORD_ROWS = WORD_SLOTS + len(_SUMMARY_GAINS)

# The classes of the frame network and the word classifier: not a word, a sign outside the vocabulary,
# then the words, signed right-handed. The frame network has a class for each word's beginning, middle
# and end, and a last one for left-handed signing, which is read from the mirror image.
NOT_A_WORD, UNKNOWN_SIGN, FIRST_WORD = 0, 1, 2
WORD_STATES = 3

# One wild value would stretch the INT8 range of all the others.
_LIMIT = 3.0
_VELOCITY_GAIN = 8.0
_POOLED = 5


def step_features(layout: PoseLayout, poses: np.ndarray) -> np.ndarray:
    """Each pose with its palms' velocity and the differences between joints that matter most."""
    points = layout.point_view(poses)
    palms = points[:, :2].reshape(len(poses), -1)
    velocity = np.zeros_like(palms)
    velocity[1:] = (palms[1:] - palms[:-1]) * _VELOCITY_GAIN
    parts = [poses[:, : layout.tracked_width], poses[:, -2:], velocity, points[:, 0] - points[:, 1]]
    for side, name in enumerate(("left", "right")):
        for other, gain in (("head", 1.0), (f"elbow_{name}", 1.5), (f"wrist_{name}", 4.0)):
            if other in layout.points:
                parts.append((points[:, side] - points[:, layout.points.index(other)]) * gain)
    if layout.has_crops:
        # Every sign is read as if right-handed. The other hand has few shapes, so its features are pooled.
        crops = layout.crop_view(poses)
        parts += [crops[:, 1], np.einsum("spf->sf", crops[:, 0].reshape(len(poses), _POOLED, -1)) / _POOLED**0.5]
    features = np.concatenate(parts, axis=1)
    return features.clip(-_LIMIT, _LIMIT, out=features)


def word_features(layout: PoseLayout, run: np.ndarray) -> np.ndarray:
    """A run of step features as WORD_ROWS rows. A slot has the palms' trajectory, the features and the duration."""
    palm_width = 2 * layout.dims
    out = np.zeros((WORD_ROWS, palm_width + run.shape[1] + 1), np.float32)
    out[:WORD_SLOTS, :palm_width] = normalise_trajectory(run[:, :palm_width].copy(), 1.0, WORD_SLOTS)
    out[:WORD_SLOTS, palm_width:-1] = to_slots(run, WORD_SLOTS)
    out[WORD_SLOTS:, palm_width:-1] = summarise(run) * _SUMMARY_GAINS
    out[:, -1] = np.log(len(run) / STEP_HZ)
    return out.clip(-_LIMIT, _LIMIT, out=out)


def feature_widths(layout: PoseLayout) -> tuple[int, int]:
    """How many values a step and a word slot have."""
    steps = step_features(layout, layout.rest_pose[None])
    return steps.shape[1], word_features(layout, steps).shape[1]


def with_context(poses: np.ndarray) -> np.ndarray:
    """`poses` with the ends repeated, so that the frame network scores every step."""
    steps = np.arange(-PAST_STEPS, len(poses) + len(poses) % STRIDE + FUTURE_STEPS)
    return poses.take(steps, axis=0, mode="clip")


def frame_input(layout: PoseLayout, poses: np.ndarray) -> np.ndarray:
    """The frame network's batch: the poses and their mirror image."""
    return np.stack([step_features(layout, poses), step_features(layout, layout.mirror(poses))])
