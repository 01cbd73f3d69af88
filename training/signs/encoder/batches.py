"""Batches of runs for the encoder: signs cut as loosely as the search may cut them, and runs that are no sign."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from signloop.kernels.sign_features import FEATURES, SLOTS, drop_other_hand, run_features
from signloop.kernels.sign_tracks import HAND, HEAD, MIDDLE_BASE, WRISTS
from signloop.kernels.sign_variation import turn_hands, vary
from signloop.training.signs.encoder.store import StoredTake, TakeStore

NO_SIGN = -1
# A run that is labelled NEAR_MISS - w is the word w with one thing changed, which makes it another sign.
NEAR_MISS = -2
BATCH_RUNS = 128
# Of all runs: part of a sign, a run across two signs, and a sign whose pieces are shuffled.
_PART, _ACROSS, _SHUFFLED = np.cumsum([0.05, 0.08, 0.015])
_AMONG_OTHERS_SHARE = 0.25
# People who hold a phone or a bag make two-handed signs with one hand.
_ONE_HANDED_SHARE = 0.25
_FEWEST_FRAMES = 3
# In palms, the mean distance between the landmarks of two hand shapes that are surely different.
_OTHER_SHAPE = 0.35


class RunBatches:
    """`shares` say how often each take is drawn."""

    def __init__(
        self,
        store: TakeStore,
        takes: Sequence[StoredTake],
        shares: np.ndarray | None = None,
        near_miss_share: float = 0.0,
    ) -> None:
        self._store, self._takes, self._near_miss_share = store, takes, near_miss_share
        self._cumulative = np.cumsum(np.ones(len(takes)) if shares is None else shares)
        self._by_person: dict[str, list[StoredTake]] = defaultdict(list)
        for take in takes:
            self._by_person[take.person].append(take)

    def __call__(self, rng: np.random.Generator, processes: int) -> tuple[np.ndarray, np.ndarray]:
        count = max(BATCH_RUNS // processes, 16)
        runs, words = np.empty((count, 2, SLOTS, FEATURES), np.float32), np.empty(count, np.int64)
        forms = np.empty((2, 2, SLOTS, FEATURES), np.float32)
        drawn = self._cumulative.searchsorted(rng.random(count) * self._cumulative[-1])
        for row, (number, chances) in enumerate(zip(drawn, rng.random((count, 10)).tolist(), strict=True)):
            take = self._takes[number]
            t, frames, first, word = self._run(take, chances, rng)
            t = vary(t, frames, int(chances[1] * 2**31))
            if word >= 0 and rng.random() < self._near_miss_share and self._alter(frames[first:], take, rng):
                word = NEAR_MISS - word
            lead = run_features(t, frames, first, len(t), forms)
            if rng.random() < _ONE_HANDED_SHARE:
                drop_other_hand(forms)
            runs[row], words[row] = forms[0], NO_SIGN if np.isnan(lead) else word
        return runs, words

    def _run(
        self, take: StoredTake, chances: list[float], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, int, int]:
        """Times and frames that end with the run, the frame at which it starts, and its word."""
        t, frames = self._store.read(take)
        up, arrived, leaving, down = take.span
        length, word, kind = leaving - arrived, take.word, chances[0]
        first = round(up + chances[2] * (arrived - up + 0.15 * length))
        stop = max(round(down - chances[3] * (down - leaving + 0.15 * length)), first + 1)
        if word == NO_SIGN:
            first = int(chances[2] * 0.8 * len(t))
            stop = int(t.searchsorted(t[first] + 0.3 + 2 * chances[3]))
        elif kind < _PART:
            kept = max(round((0.1 + 0.3 * chances[4]) * length), 2)
            first = up + int(chances[2] * max(down - up - kept, 0))
            stop, word = first + kept, NO_SIGN
        elif kind < _ACROSS:
            # Much of both, or the end of one and the beginning of the next.
            own, others = (min(0.3 + chance, 1.0) for chance in chances[2:4])
            first, following = round(leaving - own * length), self._neighbour(take, chances[4])
            t, frames = _joined((t[:leaving], frames[:leaving]), _part(following, 0, others), chances[5])
            stop, word = len(t), NO_SIGN
        elif kind < _SHUFFLED and length >= 4 * _FEWEST_FRAMES:
            pieces = np.array_split(np.arange(first, stop), max(round((t[stop - 1] - t[first]) / 0.2), 4))
            order = rng.permutation(len(pieces))
            if (np.diff(order) == 1).sum() <= 1:
                frames[first:stop], word = frames[np.concatenate([pieces[i] for i in order])], NO_SIGN
        elif chances[6] < _AMONG_OTHERS_SHARE:
            # In a sentence the hands come from the sign before and go on to the next.
            neighbour = self._neighbour(take, chances[4])
            alone = t[arrived:leaving], frames[arrived:leaving]
            t, frames = _joined(_part(neighbour, 1 - 0.15 * chances[2], 1), alone, chances[5])
            first = len(t) - length if chances[7] < 0.4 else 0
            if chances[8] < 0.6:
                t, frames = _joined((t, frames), _part(neighbour, 0, 0.15 * chances[3]), chances[9])
            stop = len(t)
        elif chances[7] < 0.15:
            # A recording that is cut to the sign does not show how low the hands rest.
            t, frames, first, stop = t[first:], frames[first:], 0, stop - first
        step = 2 if chances[9] < 0.12 and stop - first > 4 * _FEWEST_FRAMES else 1
        return t[:stop:step].copy(), frames[:stop:step].copy(), first // step, word

    def _alter(self, frames: np.ndarray, take: StoredTake, rng: np.random.Generator) -> bool:
        """Change the place, the orientation or the hand shape, in place. Returns whether the frames showed that."""
        kind, size, sign = rng.random(), rng.random(), rng.choice((-1, 1))
        if kind < 0.6 and not np.isnan(frames[:, HEAD]).all():
            frames[:, HEAD:WRISTS] += (1.3 + size) * np.array([rng.normal(0, 0.35), sign], np.float32)
            return True
        hands = frames[:, :HEAD].reshape(len(frames), 2, HAND, 2)
        if np.isnan(hands).all(axis=(1, 2, 3)).mean() > 0.3 or np.isnan(frames[len(frames) // 2, :HEAD]).all():
            return False
        other = self._neighbour(take, size)[1]
        lent = other[len(other) // 2, :HEAD].reshape(2, HAND, 2)
        lent = lent[np.nan_to_num(lent[:, MIDDLE_BASE, 1], nan=np.inf).argmin()]
        own = np.nanmean(hands - hands[:, :, MIDDLE_BASE, None], axis=(0, 1))
        if kind > 0.75 and np.linalg.norm(lent - lent[MIDDLE_BASE] - own, axis=1).mean() > _OTHER_SHAPE:
            frames[:, :HEAD] = (hands[:, :, MIDDLE_BASE, None] + lent - lent[MIDDLE_BASE]).reshape(len(frames), -1, 2)
        else:
            turn_hands(frames, sign * (1.2 + size))
        return True

    def _neighbour(self, take: StoredTake, chance: float) -> tuple[np.ndarray, np.ndarray]:
        """Another sign by the same person, without its rests."""
        others = self._by_person[take.person]
        other = others[int(chance * len(others))]
        t, frames = self._store.read(other)
        return t[other.span[1] : other.span[2]], frames[other.span[1] : other.span[2]]


def _part(sign: tuple[np.ndarray, np.ndarray], start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
    t, frames = sign
    first = min(int(start * len(t)), len(t) - 1)
    kept = slice(first, max(round(end * len(t)), first + 1))
    return t[kept], frames[kept]


def _joined(
    before: tuple[np.ndarray, np.ndarray], after: tuple[np.ndarray, np.ndarray], chance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The features interpolate across the gap that is left between the two, which makes it a glide."""
    later = after[0] - after[0][0] + before[0][-1] + 0.04 + 0.25 * chance**2
    return np.concatenate([before[0], later]), np.concatenate([before[1], after[1]])
