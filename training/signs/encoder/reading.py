"""A data set's signs into the store, a few clips at a time."""

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.formats.dataset import Entry
from signloop.edge.recognisers.signs.encoder import encoder_frames
from signloop.kernels.sign_tracks import sign_span
from signloop.training.signs.encoder.batches import NO_SIGN
from signloop.training.signs.encoder.store import StoredTake, TakeStore
from signloop.training.signs.takes import checked_spans


def store_clip(store: TakeStore, entry: Entry, clip: Clip, number: dict[str, int]) -> list[StoredTake]:
    """A take for each sign of the clip in which a hand is seen. A clip with no glosses is one take of no sign."""
    t, frames = clip.t.astype(np.float64), encoder_frames(clip, reads_body=True)
    words = [number[gloss] for gloss in entry.glosses] or [NO_SIGN]
    takes = []
    for word, (first, stop) in zip(
        words, [(0, len(t))] if entry.spans is None else checked_spans(entry, clip), strict=True
    ):
        span = sign_span(t[first:stop], frames[first:stop])
        if span[3]:
            takes.append(store.add(t[first:stop], frames[first:stop], span, word, entry.person))
    return takes
