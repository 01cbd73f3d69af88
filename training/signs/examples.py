"""Drawing training examples from the takes: as recorded, or spliced into sentences nobody signed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from signloop.edge.recognisers.signs.features import WORD_STATES
from signloop.edge.recognisers.signs.tracks import PoseLayout
from signloop.training.signs import augment
from signloop.training.signs.augment import Example
from signloop.training.signs.takes import Take

_SPLICED_SHARE = 0.4
_GARBLED_SHARE = 0.12
# Of spliced words: replaced by a hand that is only held up, and followed by a pause.
_HELD_UP_SHARE = 0.08
_PAUSE_SHARE = 0.12
# A word that changes less than this in its second half is a held posture, so holding it is no pause.
_STILL = 0.2
_LONGEST_EXAMPLE_STEPS = 600


class Examples:
    """`invents` allows spliced and garbled examples, which need word boundaries that can be trusted."""

    def __init__(self, takes: Sequence[Take], layout: PoseLayout, words: int, invents: bool) -> None:
        self.layout, self.words = layout, words
        self._takes, self._invents = takes, invents
        self._words_by_person: dict[str, list[tuple[Take, int]]] = defaultdict(list)
        for take in takes:
            self._words_by_person[take.entry.person] += [(take, which) for which in range(len(take.words))]
        self._rest_poses = {
            person: self._rest_pose([take for take in takes if take.entry.person == person])
            for person in self._words_by_person
        }

    def draw(self, rng: np.random.Generator) -> Example:
        take = self._takes[rng.integers(len(self._takes))]
        if self._invents and len(take.words) and rng.random() < _SPLICED_SHARE:
            example = self._spliced(take.entry.person, rng)
        else:
            example = _excerpt(take, rng)
        if self._invents and len(example.words) and rng.random() < _GARBLED_SHARE:
            example = augment.garble(example, self.layout, rng)
        example = augment.reshape(augment.warp_time(example, rng), self.layout, rng)
        if self.layout.has_crops:
            augment.blur_shapes(self.layout.crop_view(example.poses), rng)
        return example

    def _spliced(self, person: str, rng: np.random.Generator) -> Example:
        """Random words of one person, from rest to rest, with a glide from each to the next."""
        choices, rest = self._words_by_person[person], self._rest_poses[person]
        pieces, words, bounds = [np.tile(rest, (rng.integers(2, 10), 1))], [], []
        for choice in rng.integers(len(choices), size=rng.integers(1, 5)):
            take, which = choices[choice]
            start, end = take.bounds[which, [0, -1]]
            poses = take.views[rng.integers(len(take.views))][start:end].astype(np.float32)
            word, states = take.words[which], take.bounds[which] - start
            if rng.random() < _HELD_UP_SHARE:
                pose = augment.elsewhere(poses[rng.integers(len(poses))], rest, self.layout, rng)
                poses, word = augment.held(pose, self.layout, rng), augment.HELD_UP
                states = np.linspace(0, len(poses), WORD_STATES + 1).astype(np.int64)
            pieces.append(self._glide(pieces[-1][-1], poses[0], rng))
            words.append(word)
            bounds.append(states + sum(map(len, pieces)))
            pieces.append(poses)
            if word >= 0 and rng.random() < _PAUSE_SHARE and _ends_moving(poses[:, : self.layout.tracked_width]):
                pieces.append(augment.held(poses[-1], self.layout, rng))
        pieces += [self._glide(pieces[-1][-1], rest, rng), pieces[0]]
        return Example(np.concatenate(pieces), np.array(words), np.array(bounds))

    def _glide(self, start: np.ndarray, end: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        distance = np.linalg.norm(self.layout.palms(end - start), axis=-1).max()
        steps = int(1 + distance * rng.uniform(2, 7))
        share = (1 - np.cos(np.pi * np.arange(1, steps + 1, dtype=np.float32) / (steps + 1)))[:, None] / 2
        return start + share * (end - start)

    def _rest_pose(self, takes: list[Take]) -> np.ndarray:
        """How this person rests. Trimmed clips never show that, so their hands are lowered for them."""
        resting = [take.views[0][~take.raised][:1] for take in takes]
        if sum(map(len, resting)) >= len(takes) / 2:
            return np.median(np.concatenate(resting).astype(np.float32), axis=0)
        pose: np.ndarray = takes[0].views[0][0].astype(np.float32)
        pose[: self.layout.point_width] = self.layout.rest_pose[: self.layout.point_width]
        return pose


def _ends_moving(poses: np.ndarray) -> bool:
    ending = poses[len(poses) // 2 :]
    return bool(np.ptp(ending, axis=0).max() > _STILL)


def _excerpt(take: Take, rng: np.random.Generator) -> Example:
    """The whole take, or a part of a long one that cuts through no word."""
    view, starts, ends = take.views[rng.integers(len(take.views))], take.bounds[:, 0], take.bounds[:, -1]
    first = int(rng.integers(max(len(view) - _LONGEST_EXAMPLE_STEPS, 0) + 1))
    stop = first + _LONGEST_EXAMPLE_STEPS
    kept = (ends > first) & (starts < stop)
    first, stop = starts[kept].min(initial=first), ends[kept].max(initial=stop)
    return Example(view[first:stop].astype(np.float32), take.words[kept], take.bounds[kept] - first)
