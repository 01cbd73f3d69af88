"""A fingerspelling pack before the export gate: its network, and the share of hands that it names wrongly."""

import os
from collections.abc import Sequence

import numpy as np
from torch import nn

from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.formats.pack import Manifest, Pack
from signloop.edge.recognisers.spelling.shapes import NETWORK, check_spelling_pack, shape_features
from signloop.training.spelling.network import LetterNetwork
from signloop.training.task import Drift, Networks, Task, Trial
from signloop.training.trained import probability_drift


def shapes_trial(landmarks: np.ndarray, shapes: np.ndarray) -> Trial:
    features = shape_features(landmarks[..., :2])

    def share_wrong(networks: Networks) -> float:
        return float(np.mean([networks[NETWORK](row[None]).argmax() for row in features] != shapes))

    return Trial(len(shapes), share_wrong)


def _networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    check_spelling_pack(pack)
    return {NETWORK: (LetterNetwork(**pack.manifest.networks[NETWORK].settings), probability_drift)}


def _entries(manifest: Manifest, dataset: str | os.PathLike[str]) -> list[ImageEntry]:
    return [entry for entry in load_image_set(dataset) if entry.label.upper() in manifest.labels]


def _trial(_: Manifest, entries: Sequence[ImageEntry], count: int) -> Trial:
    # This needs OpenCV, which the other kinds of pack are exported without.
    from signloop.training.spelling.hands import Hands, photo_hands

    hands = Hands.of(photo_hands(entries[:count]))
    return shapes_trial(hands.landmarks, hands.shapes)


FINGERSPELLING = Task("letters wrong", "photos of ASL letters or digits", 300, _networks, _entries, _trial)
