"""The handshapes of the ASL alphabet and digits, and the network that tells them apart in one frame."""

from string import ascii_uppercase, digits

import numpy as np

from signloop.edge.core.clip import Modalities
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.pack import Pack, misfit

KIND, NETWORK, INPUTS = "fingerspelling", "letters", Modalities(hand_dims=2)
SYMBOLS = (*ascii_uppercase, *digits)
# The digits that are made just like a letter.
TWINS = {"0": "O", "2": "V", "6": "W", "9": "F"}
# The network's classes. J and Z are the hands that draw those letters, once they have turned away from an I and a 1.
SHAPES = (*(symbol for symbol in SYMBOLS if symbol not in TWINS), NO_SIGN)
NONE = SHAPES.index(NO_SIGN)
_FIRST, _SECOND = np.triu_indices(21, 1)
FEATURES = 2 * 21 + len(_FIRST)


def shape_of(symbol: str) -> int:
    return SHAPES.index(TWINS.get(symbol, symbol))


def shape_features(hands: np.ndarray) -> np.ndarray:
    """(N, FEATURES) from (N, 21, 2): the landmarks about their middle at unit radius, and all their distances."""
    centred = (hands - hands.mean(axis=1, keepdims=True)).astype(np.float32)
    centred /= np.sqrt(np.square(centred).sum(axis=2).mean(axis=1)).clip(1e-9)[:, None, None]
    x, y = centred[..., 0], centred[..., 1]
    apart = np.sqrt(np.square(x[:, _FIRST] - x[:, _SECOND]) + np.square(y[:, _FIRST] - y[:, _SECOND]))
    # The root spends more of INT8's steps on landmarks that nearly touch, which is where the fists differ.
    return np.hstack([x, y, 3 * (np.sqrt(apart) - 1)]).clip(-3, 3)


def check_spelling_pack(pack: Pack) -> None:
    manifest = pack.manifest
    found = manifest.features, manifest.labels, manifest.inputs, manifest.shapes()
    if found != ("hand-shape-1", SYMBOLS, INPUTS, {NETWORK: ((1, FEATURES), (1, len(SHAPES)))}):
        raise misfit(pack)
