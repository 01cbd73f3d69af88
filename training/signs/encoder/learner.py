"""An encoder in training, with the steps that `train signs` and the starter pack share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from signloop.edge.recognisers.signs.encoder import INPUT_SHAPE, Encoding, embed, sign_cuts, unit
from signloop.edge.recognisers.signs.prototypes import EncodedTake, left_handed, taught_sign
from signloop.edge.recognisers.signs.vocabulary import Vocabulary
from signloop.kernels.sign_features import drop_other_hand, run_features
from signloop.training.loop import Stage, Trainer, as_function
from signloop.training.signs.encoder.batches import NO_SIGN, RunBatches
from signloop.training.signs.encoder.discriminant import fit_projection
from signloop.training.signs.encoder.network import SignEncoder, WithClassifier
from signloop.training.signs.encoder.store import StoredTake, TakeStore

_CHUNK = 16
# Prototypes gain little from more takes than these.
_TAKES_IN_ALL, _TAKES_A_SIGN = 20_000, (10, 48)
# The length of the classifier's rows at the start. Adam turns short ones faster.
_ROW_LENGTH = 0.3


def by_word(takes: Sequence[StoredTake]) -> dict[int, list[StoredTake]]:
    groups = defaultdict(list)
    for take in takes:
        if take.word != NO_SIGN:
            groups[take.word].append(take)
    return dict(sorted(groups.items()))


def _spread(takes: list[StoredTake], most: int) -> list[StoredTake]:
    return takes[:: (len(takes) - 1) // most + 1]


class Learner:
    def __init__(self, network: SignEncoder, projection: np.ndarray, store: TakeStore, trainer: Trainer) -> None:
        self.network, self.projection = network.to(trainer.device).eval(), projection
        self.store, self.trainer = store, trainer

    def encode(self, takes: Sequence[StoredTake], one_handed: bool = False) -> Iterator[Encoding]:
        """As the device's `encode_take` does, but many at once."""
        network = as_function(self.network, self.trainer.device)
        for first in range(0, len(takes), _CHUNK):
            chunk = takes[first : first + _CHUNK]
            features, leads = np.empty((len(chunk), 2, *INPUT_SHAPE), np.float32), np.empty((len(chunk), 2))
            for row, take in enumerate(chunk):
                t, frames = self.store.read(take)
                leads[row] = [
                    run_features(t, frames, *cut, features[row, c]) for c, cut in enumerate(sign_cuts(take.span))
                ]
            if one_handed:
                drop_other_hand(features)
            embeddings, whole = embed(features.reshape(-1, *INPUT_SHAPE[1:]), network, self.projection)
            forms = unit(embeddings.reshape(len(chunk), 2, 2, -1).sum(axis=1))
            wholes = whole.reshape(len(chunk), -1).max(axis=1)
            yield from map(Encoding, forms, wholes.tolist(), np.nan_to_num(leads).mean(axis=1).tolist())

    def orient(self, takes: Sequence[StoredTake], mirrored_words: np.ndarray | None = None) -> None:
        """Make every take right-handed. The mirror image of a direction is a take of the opposite one."""
        for word, group in by_word(takes).items():
            encodings = list(self.encode(group))
            opposite = word if mirrored_words is None else int(mirrored_words[word])
            # Both hands sign a direction towards the same side, so likeness can't tell them apart.
            sides = left_handed(encodings) if opposite == word else [one.lead < -0.3 for one in encodings]
            if opposite != word and all(sides):
                continue  # The word would be left with no take. Its mirror image is read as the opposite all the same.
            for take, is_left in zip(group, sides, strict=True):
                if is_left:
                    take.mirrored, take.word = not take.mirrored, opposite

    def class_means(self, takes: Sequence[StoredTake], words: int, most: int = 4) -> torch.Tensor:
        """Rows for a classifier to start from. Words with no take get random ones."""
        size = self.network.shape.embedding
        rows = np.random.default_rng(self.trainer.seed).standard_normal((words, size), np.float32)
        for word, group in by_word(takes).items():
            rows[word] = sum(one.forms[0, :size] for one in self.encode(_spread(group, most)))
        return torch.from_numpy(_ROW_LENGTH * unit(rows))

    def tune(self, stage: Stage, batches: RunBatches, rows: torch.Tensor) -> torch.Tensor:
        """Train the network from the classifier's `rows`, and return those that it ends with."""
        model = WithClassifier(self.network, rows)
        self.trainer.fit(model, stage, batches, None)
        return model.prototypes.detach().cpu()

    def fit_discriminant(self, batches: RunBatches, words: int, count: int) -> None:
        self.projection = fit_projection(batches, words, count, np.random.default_rng(self.trainer.seed))

    def vocabulary(
        self, takes: Sequence[StoredTake], labels: Sequence[str], floor: float, linear_gain: float = 1.0
    ) -> Vocabulary:
        """Of the words that `takes` have, in the order of `labels`."""
        signs, groups = [], by_word(takes)
        for word, group in groups.items():
            chosen, encoded = _spread(group, int(np.clip(_TAKES_IN_ALL // len(groups), *_TAKES_A_SIGN))), []
            for take, both, alone in zip(
                chosen, self.encode(chosen), self.encode(chosen, one_handed=True), strict=True
            ):
                (t, frames), cut = self.store.read(take), slice(take.span[0], take.span[3])
                encoded.append(EncodedTake(t[cut], frames[cut], both, alone.forms))
            signs.append(taught_sign(labels[word], encoded, floor, [False] * len(encoded)))
        return self.weighted(Vocabulary(signs, self.projection), linear_gain)

    def weighted(self, vocabulary: Vocabulary, linear_gain: float) -> Vocabulary:
        """With prototypes in which the discriminant's half counts `linear_gain` times as much."""
        gains = np.repeat(
            np.array([1, linear_gain], np.float32), (self.network.shape.embedding, self.projection.shape[1])
        )
        signs = [replace(sign, prototypes=unit(sign.prototypes * gains)) for sign in vocabulary.signs]
        return Vocabulary(signs, self.projection)
