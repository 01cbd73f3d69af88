"""Learning hand shape from clips that have only glosses."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from signloop.edge.recognisers.handshape.crops import crop_input
from signloop.edge.recognisers.signs.crops import CROP_JOINTS
from signloop.training.handshape.augment import varied
from signloop.training.handshape.key_shapes import key_frames, shape_classes
from signloop.training.handshape.network import FEATURES, ShapeNetwork, ShapeNetworkShape
from signloop.training.loop import Stage, Trainer
from signloop.training.signs.recordings import Recording

KEY_SHAPES = 60
_UPDATES_PER_ROOT_CROP = 14
_BATCH, _RATE = 64, 6e-3
# Transitional shapes are the commonest, and the least worth telling apart.
_TRANSITIONAL_WEIGHT = 0.3
# At this deviation the 160 features weigh about as much as the joints.
_FEATURE_SD = 0.3
_CHUNK = 256


class ShapeDescriber(nn.Module):
    """The shape network without its last layer. An average hand gives zeros, as no hand does."""

    mean: torch.Tensor
    gain: torch.Tensor

    def __init__(self, shape: ShapeNetworkShape) -> None:
        super().__init__()
        self.network = ShapeNetwork(shape)
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("gain", torch.ones(1))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return (self.network.features(crops) - self.mean) * self.gain

    def describe(self, inputs: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            chunks = torch.split(torch.from_numpy(inputs), _CHUNK)
            return torch.cat([self(chunk.to(self.mean.device)) for chunk in chunks]).cpu().numpy()

    def views(self, recording: Recording, rng: np.random.Generator) -> list[np.ndarray] | None:
        """Both hands' features in each frame: as recorded, and as another camera would have seen them."""
        if recording.cropped is None or recording.crops is None:
            return None
        views = np.zeros((2, *recording.cropped.shape, FEATURES), np.float32)
        if len(recording.crops):
            for view, inputs in zip(views, (crop_input(recording.crops), varied(recording.crops, rng)), strict=True):
                view[recording.cropped] = self.describe(inputs)
        return list(views)


def network_shape(labels: Sequence[str]) -> ShapeNetworkShape:
    """Scores for the key shapes and the transitional one, then for each gloss."""
    return ShapeNetworkShape(KEY_SHAPES + 1 + len(labels))


def teach_shapes(
    describer: ShapeDescriber, recordings: Sequence[Recording], labels: Sequence[str], trainer: Trainer, effort: float
) -> np.ndarray:
    """Train `describer` in place. Returns typical inputs.

    K-means parts crops by the hand's turn as much as by its fingers. So the network must also say
    which gloss a crop may be from, and that keeps in the features whatever tells two signs apart.
    """
    rng = np.random.default_rng(trainer.seed)
    filmed = [one for one in recordings if one.crops is not None]
    crops = np.concatenate([one.crops for one in filmed if one.crops is not None])
    is_key = np.concatenate([_key_crops(one) for one in filmed])
    glosses = np.concatenate([_possible_glosses(one, labels) for one in filmed])
    classes = shape_classes(crops, is_key, rng, KEY_SHAPES)
    weights = np.where(is_key, 1, _TRANSITIONAL_WEIGHT).cumsum()

    def batch(rng: np.random.Generator, processes: int, size: int = _BATCH) -> tuple[np.ndarray, np.ndarray]:
        rows = weights.searchsorted(rng.uniform(0, weights[-1], max(size // processes, 2)))
        return varied(crops[rows], rng), np.column_stack([classes[rows], glosses[rows]])

    updates = math.ceil(effort * _UPDATES_PER_ROOT_CROP * math.sqrt(len(crops)))
    trainer.fit(describer.network, Stage("hand shapes", updates, _RATE), batch, _loss)
    typical, _ = batch(rng, 1, 1024)
    describer.to(trainer.device).eval()
    describer.mean.zero_()
    describer.gain.fill_(1)
    features = describer.describe(typical)
    describer.mean.copy_(torch.from_numpy(features.mean(axis=0)))
    describer.gain.fill_(_FEATURE_SD / max(float(features.var(axis=0).mean()) ** 0.5, 1e-3))
    return typical


def _key_crops(recording: Recording) -> np.ndarray:
    clip = recording.clip
    assert clip.joints is not None
    neck, spine, *palms = (clip.joints[:, clip.joint_names.index(name)].astype(np.float64) for name in CROP_JOINTS)
    length = np.linalg.norm(spine - neck, axis=1, keepdims=True).clip(0.1)
    return np.column_stack([key_frames((palm - neck) / length, clip.t) for palm in palms])[recording.cropped]


def _possible_glosses(recording: Recording, labels: Sequence[str]) -> np.ndarray:
    """For each crop: the gloss whose span holds it, or with no spans any of the sentence's."""
    entry, frames = recording.entry, len(recording.clip.t)
    assert recording.cropped is not None
    possible = np.zeros((frames, len(labels)), bool)
    for gloss, (start, end) in zip(entry.glosses, entry.spans or [(0, frames)] * len(entry.glosses), strict=True):
        possible[start:end, labels.index(gloss)] = True
    return possible[np.nonzero(recording.cropped)[0]]


def _loss(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    by_shape = nn.functional.cross_entropy(scores[:, : KEY_SHAPES + 1], targets[:, 0], label_smoothing=0.1)
    possible, log_prob = targets[:, 1:].bool(), scores[:, KEY_SHAPES + 1 :].log_softmax(1)
    by_gloss = -log_prob.masked_fill(~possible, -50).logsumexp(1) * possible.any(1)
    return 0.5 * by_shape + by_gloss.mean()
