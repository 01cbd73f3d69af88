"""The encoder's first stage: an invented language of thousands of signs, beside real signs of other languages."""

from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.progress import track

from signloop.edge.recognisers.signs.encoder import encoder_frames
from signloop.kernels.sign_tracks import sign_span
from signloop.simulation.lexicon import invent_sign
from signloop.simulation.lexicon_takes import take_of
from signloop.training.signs.encoder.batches import RunBatches
from signloop.training.signs.encoder.store import StoredTake, TakeStore

_TAKES_A_SIGN = 8
_FEWEST_FRAMES = 4


def store_invented(store: TakeStore, signs: int, seed: int, console: Console) -> list[StoredTake]:
    """Takes of the words from 0 to `signs`."""
    rng, takes = np.random.default_rng(seed), []
    for word in track(range(signs), f"{'inventing signs':<22}", console=console):
        sign = invent_sign(rng)
        for _ in range(_TAKES_A_SIGN):
            clip = take_of(sign, rng)
            frames = encoder_frames(clip, reads_body=True)
            span = sign_span(clip.t, frames)
            if span[2] - span[1] >= _FEWEST_FRAMES:
                takes.append(store.add(clip.t, frames, span, word, "simulated"))
    return takes


def mixed(store: TakeStore, *parts: tuple[Sequence[StoredTake], float], near_miss_share: float = 0.0) -> RunBatches:
    """Batches in which each set of takes has its share, however large it is, and its words have equal ones."""
    shares = []
    for takes, share in parts:
        _, word, counts = np.unique([take.word for take in takes], return_inverse=True, return_counts=True)
        shares.append(share / len(counts) / counts[word])
    return RunBatches(store, [take for takes, _ in parts for take in takes], np.concatenate(shares), near_miss_share)
