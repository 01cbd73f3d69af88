"""Examples as batches for each of the two networks."""

import numpy as np

from signloop.edge.recognisers.signs.features import (
    FIRST_WORD,
    FUTURE_STEPS,
    NOT_A_WORD,
    PAST_STEPS,
    STRIDE,
    UNKNOWN_SIGN,
    WORD_STATES,
    step_features,
    with_context,
    word_features,
)
from signloop.training.signs.augment import HELD_UP, Example
from signloop.training.signs.examples import Examples
from signloop.training.signs.takes import UNKNOWN_WORD

IGNORED = -100
_BATCH_STEPS = 3072
_BATCH_RUNS = 64
_LEFT_HANDED_SHARE = 0.1
_PAPER_CROP = 1 / 15
# A run that shares less than this with every word (intersection over union) is not a word.
_WORD_OVERLAP = 0.45


def frame_labels(example: Example) -> np.ndarray:
    labels = np.full(len(example.poses), NOT_A_WORD)
    for word, bounds in zip(example.words, example.bounds, strict=True):
        # The frame network sees too little of the past to tell a held-up hand from a pause.
        for state in range(0 if word == HELD_UP else WORD_STATES):
            label = UNKNOWN_SIGN if word == UNKNOWN_WORD else FIRST_WORD + word * WORD_STATES + state
            labels[bounds[state] : bounds[state + 1]] = label
    return labels


def frame_batch(examples: Examples, rng: np.random.Generator, processes: int) -> tuple[np.ndarray, np.ndarray]:
    """Examples end to end in one sequence of a fixed length, so that nothing is spent on padding."""
    wanted = max(_BATCH_STEPS // processes, 256) // STRIDE * STRIDE
    features: list[np.ndarray] = []
    labels = []
    while sum(map(len, features)) < wanted:
        example = examples.draw(rng)
        poses, classes = example.poses, frame_labels(example)
        if rng.random() < _LEFT_HANDED_SHARE:
            poses = examples.layout.mirror(poses)
            classes[classes != NOT_A_WORD] = FIRST_WORD + examples.words * WORD_STATES
        features.append(step_features(examples.layout, with_context(poses)))
        labels.append(np.full(len(features[-1]), IGNORED))
        labels[-1][PAST_STEPS : PAST_STEPS + len(poses)] = classes
    scored = slice(PAST_STEPS + int(rng.integers(STRIDE)), wanted - FUTURE_STEPS, STRIDE)
    return np.concatenate(features)[None, :wanted], np.concatenate(labels)[None, scored]


def word_batch(examples: Examples, rng: np.random.Generator, processes: int) -> tuple[np.ndarray, np.ndarray]:
    wanted = max(_BATCH_RUNS // processes, 8)
    runs: list[np.ndarray] = []
    labels = []
    while len(runs) < wanted:
        example = examples.draw(rng)
        features = step_features(examples.layout, example.poses)
        for start, end, label in [*_word_runs(example, rng), *_other_runs(example, rng)]:
            start = min(max(start, 0), len(features) - 1)
            runs.append(word_features(examples.layout, features[start : max(end, start + 1)]))
            labels.append(label)
    return np.stack(runs[:wanted]), np.array(labels[:wanted])


def _word_runs(example: Example, rng: np.random.Generator) -> list[tuple[int, int, int]]:
    """Each word whole, as the paper's first or last 14/15, or cut as loosely as the segmenter may."""
    runs = []
    for word, (start, end) in zip(example.words.tolist(), example.bounds[:, [0, -1]].tolist(), strict=True):
        crop = _PAPER_CROP * (end - start)
        loose = rng.normal(0, 1 + 0.1 * (end - start), 2)
        shift = ((0, 0), (crop, 0), (0, -crop), loose, loose, loose)[rng.integers(6)]
        label = UNKNOWN_SIGN if word in (UNKNOWN_WORD, HELD_UP) else FIRST_WORD + word
        runs.append((round(start + shift[0]), round(end + shift[1]), label))
    return runs


def _other_runs(example: Example, rng: np.random.Generator) -> list[tuple[int, int, int]]:
    """Parts of words, pairs of words, transitions and rest."""
    steps, starts, ends = len(example.poses), example.bounds[:, 0], example.bounds[:, -1]
    runs = []
    for _ in range(int(rng.random() + 0.6 * max(len(starts), 1))):
        start = int(rng.integers(steps))
        end = min(start + int(np.exp(rng.uniform(np.log(4), np.log(max(steps, 5))))), steps)
        shared = np.minimum(ends, end) - np.maximum(starts, start)
        if not (shared >= _WORD_OVERLAP * (np.maximum(ends, end) - np.minimum(starts, start))).any():
            runs.append((start, end, NOT_A_WORD))
    return runs
