"""A data set's clips as cleaned poses, each with a first guess at where its words are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Entry
from signloop.edge.formats.settings.signs import MAX_WORD_S
from signloop.edge.recognisers.signs.activity import ActivityDetector
from signloop.edge.recognisers.signs.features import WORD_STATES
from signloop.edge.recognisers.signs.tracks import LAG_STEPS, STEP_HZ, PoseLayout, TrackCleaner
from signloop.kernels.body_frame import REST_BELOW_SPINE
from signloop.training.signs import faults
from signloop.training.signs.recordings import Recording
from signloop.training.signs.shapes import ShapeDescriber

UNKNOWN_WORD = -1
_ONE_HANDED = 0.25


@dataclass(eq=False)
class Take:
    """One clip. `bounds` has a row per word: the step at which each state starts, then the word's end."""

    entry: Entry
    # Without its depth, and with the features of its hand crops if there were any.
    clip: Clip
    crop_features: np.ndarray | None
    # The clip as recorded, then as worse cameras would have seen it, all on the same steps.
    views: list[np.ndarray]
    words: np.ndarray
    bounds: np.ndarray
    raised: np.ndarray

    @property
    def needs_aligning(self) -> bool:
        return self.entry.spans is None and bool(self.entry.glosses)


def load_takes(
    recordings: Iterable[Recording],
    describer: ShapeDescriber | None,
    layout: PoseLayout,
    labels: Sequence[str],
    mirrored_words: np.ndarray,
    seed: int,
) -> list[Take]:
    """The takes, all as if signed right-handed."""
    number = {label: w for w, label in enumerate(labels)}
    rng = np.random.default_rng(seed)
    takes = [_take(recording, describer, layout, number, rng) for recording in recordings]
    leanings = np.array([_left_share(layout, take.views[0]) - 0.5 for take in takes])
    people = np.array([take.entry.person for take in takes])
    for take, leaning in zip(takes, leanings, strict=True):
        # A two-handed sign tells little, so there the person's habit decides.
        habit = leanings[people == take.entry.person].mean()
        if (leaning if abs(leaning) > _ONE_HANDED else habit) > 0:
            take.views = [layout.mirror(view).astype(np.float16) for view in take.views]
            take.words = np.where(take.words == UNKNOWN_WORD, UNKNOWN_WORD, mirrored_words[take.words])
    return takes


def _left_share(layout: PoseLayout, poses: np.ndarray) -> float:
    """The left hand's share of all the lifting."""
    left, right = (REST_BELOW_SPINE - layout.palms(poses.astype(np.float32))[..., 1]).clip(0).mean(axis=0) + 0.01
    return float(left / (left + right))


def _take(
    recording: Recording,
    describer: ShapeDescriber | None,
    layout: PoseLayout,
    number: dict[str, int],
    rng: np.random.Generator,
) -> Take:
    entry, clip = recording.entry, recording.clip
    features, varied = (describer.views(recording, rng) if describer else None) or (None, None)
    poses = TrackCleaner(layout).push(clip, features)
    if len(poses) < WORD_STATES * len(entry.glosses):
        raise InputError(
            entry.path, f"it is too short for {len(entry.glosses)} glosses", "Check its row, or remove it."
        )
    if entry.glosses and not poses[:, -2:].any():
        cause = "no hand is tracked in it, or nothing that gives the signer's size (torso, head or both hands)"
        raise InputError(entry.path, cause, "Record it again, or remove its row.")
    slower = faults.slow_and_lossy(clip, rng)
    views = [
        poses,
        TrackCleaner(layout).push(slower, None if varied is None else varied[clip.t.searchsorted(slower.t)]),
    ]
    if layout.palm_joint is None:
        # The cleaner takes a lone hand for the right one, so a left-handed clip is no exact mirror image.
        for worse in (faults.merged(faults.slow_and_lossy(clip, rng), rng), faults.low_hands_hidden(clip, rng)):
            views.append(layout.mirror(TrackCleaner(layout).push(worse.mirrored())))
        views.append(TrackCleaner(layout).push(faults.merged(faults.low_hands_hidden(clip, rng), rng)))
    steps = ActivityDetector(layout, MAX_WORD_S).push(clip, poses)
    signing, raised = np.array([(step.signing, step.raised) for step in steps]).T
    words = np.array([number[gloss] for gloss in entry.glosses], np.int64)
    if entry.spans is not None:
        spans = _given_spans(entry, clip, len(poses))
    elif entry.glosses:
        spans = _even_spans(raised if raised.sum() >= WORD_STATES * len(words) else signing, len(words))
    else:
        spans = np.flatnonzero(np.diff(raised, prepend=False, append=False)).reshape(-1, 2)
        words = np.full(len(spans), UNKNOWN_WORD)
    bounds = np.linspace(spans[:, 0], spans[:, 1], WORD_STATES + 1, axis=1).round().astype(np.int64)
    return Take(entry, clip, features, [view.astype(np.float16) for view in views], words, bounds, raised)


def checked_spans(entry: Entry, clip: Clip) -> np.ndarray:
    frames = np.array(entry.spans, np.int64).reshape(-1, 2)
    # One past the end is forgiven: people often write the last frame counting from 1.
    if frames[:, 0].max() >= len(clip.t) or frames.max() > len(clip.t) + 1:
        raise InputError(
            entry.path, f"its spans reach frame {frames.max()}, but it has {len(clip.t)}", "Correct the spans."
        )
    return frames


def _given_spans(entry: Entry, clip: Clip, steps: int) -> np.ndarray:
    frames = checked_spans(entry, clip)
    edges = np.append(clip.t, clip.t[-1] + 1 / STEP_HZ) - clip.t[0]
    spans = (edges.take(frames, mode="clip") * STEP_HZ).round().astype(np.int64) + LAG_STEPS
    spans[:, 0] = spans[:, 0].clip(0, steps - 1)
    spans[:, 1] = spans[:, 1].clip(spans[:, 0] + 1, steps)
    return spans


def _even_spans(signing: np.ndarray, words: int) -> np.ndarray:
    steps = np.flatnonzero(signing)
    first, stop = (steps[0], steps[-1] + 1) if len(steps) >= WORD_STATES * words else (0, len(signing))
    edges = np.linspace(first, stop, words + 1).round().astype(np.int64)
    return np.stack([edges[:-1], edges[1:]], axis=1)
