"""From takes of a sign to its prototypes, with no training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.recognisers.signs.encoder import Encoder, Encoding, encoder_frames, mean_encoding, sign_cuts, unit
from signloop.edge.recognisers.signs.sign_examples import averaged_example
from signloop.edge.recognisers.signs.vocabulary import Sign
from signloop.kernels.sign_tracks import sign_span

# The usual similarity of two people's takes of a sign that the encoder was not trained on.
_TAKES_ALIKE = 0.5
# In similarity: what the leading hand counts, and what it counts that most people are right-handed.
_LEAD_TRUST, _RIGHT_HANDED = 0.1, 0.06
_ROUNDS = 3
MAX_VARIANTS = 6
# Each variant is drawn this far towards the mean of all, which evens out one signer's habits.
_TOWARDS_MEAN = 0.3
_MOST_MERGED, _MOST_AVERAGED = 64, 12


@dataclass(frozen=True, eq=False)
class EncodedTake:
    """One recording of one sign, cut to the sign. `one_handed` are the forms of its leading hand alone."""

    t: np.ndarray
    frames: np.ndarray
    encoding: Encoding
    one_handed: np.ndarray


def encode_take(encoder: Encoder, clip: Clip) -> EncodedTake | None:
    """None if the clip shows no hand. It may have rests around the sign, or none."""
    t, frames = clip.t.astype(np.float64), encoder_frames(clip, encoder.reads_body)
    span = sign_span(t, frames)
    encodings = []
    for one_handed in (False, True):
        cuts = [run for cut in sign_cuts(span) if (run := encoder.run(t, frames, *cut, one_handed)) is not None]
        if not cuts:
            return None
        encodings.append(mean_encoding(cuts))
    return EncodedTake(t[span[0] : span[3]], frames[span[0] : span[3]], encodings[0], encodings[1].forms)


def left_handed(encodings: Sequence[Encoding]) -> np.ndarray:
    """Which takes of one sign must be mirrored, so that they agree with each other and the right hand leads."""
    forms, leads = np.array([one.forms for one in encodings]), np.array([one.lead for one in encodings])
    prior = _RIGHT_HANDED + _LEAD_TRUST * leads
    mirrored = (prior < 0).astype(np.int64)
    total = forms[np.arange(len(forms)), mirrored].sum(axis=0)
    for take in [*range(len(forms))] * _ROUNDS:
        others = total - forms[take, mirrored[take]]
        agreement = (forms[take, 0] - forms[take, 1]) @ unit(others) if len(forms) > 1 else 0.0
        mirrored[take] = agreement + prior[take] < 0
        total = others + forms[take, mirrored[take]]
    # Takes can also agree on the wrong hand.
    return (mirrored == 1) ^ (np.where(mirrored, -prior, prior).sum() < 0)


def variant_prototypes(embeddings: np.ndarray) -> np.ndarray:
    """From takes (takes, 2, D) to at most MAX_VARIANTS prototypes. The takes that are most alike are merged first."""
    sums = list(embeddings[:: len(embeddings) // _MOST_MERGED + 1])
    while len(sums) > MAX_VARIANTS:
        directions = unit(np.array(sums)[:, 0])
        alike = np.triu(directions @ directions.T + 2, 1)
        first, second = np.unravel_index(alike.argmax(), alike.shape)
        sums[first] = sums[first] + sums.pop(second)
    return unit(unit(np.array(sums)) + _TOWARDS_MEAN * unit(embeddings.sum(axis=0)))


def floor_share(takes: np.ndarray | int) -> np.ndarray:
    """The mean of few takes is a rough prototype, which new takes are less like. This is by how much."""
    return np.sqrt(_TAKES_ALIKE / (_TAKES_ALIKE + (1 - _TAKES_ALIKE) / np.maximum(takes, 1)))


def taught_sign(label: str, takes: Sequence[EncodedTake], floor: float, mirrored: Sequence[bool] | None = None) -> Sign:
    """`floor` is that of a sign with very many takes, such as a pack's `taught_floor`.

    `mirrored` says which takes are left-handed, where that is known.
    """
    sides = list(
        zip(
            takes,
            map(int, left_handed([take.encoding for take in takes]) if mirrored is None else mirrored),
            strict=True,
        )
    )
    embeddings = np.array([(take.encoding.forms[side], take.one_handed[side]) for take, side in sides])
    recordings = [
        (take.t, take.frames * np.array([1 - 2 * side, 1], np.float32)) for take, side in sides[:_MOST_AVERAGED]
    ]
    example, seconds = averaged_example(recordings)
    return Sign(
        label, variant_prototypes(embeddings), floor * float(floor_share(len(takes))), len(takes), example, seconds
    )
