"""The sign encoder: a dense layer for each hand, convolutions over time, and attention that pools the slots."""

from dataclasses import dataclass

import torch
from torch import nn

from signloop.kernels.sign_features import FEATURES, SLOTS
from signloop.training.signs.encoder.batches import NEAR_MISS, NO_SIGN

_HEADS = 4
_SHARPNESS, _MARGIN = 16.0, 0.15
_NEAR_MISS_SIMILARITY = 0.45


@dataclass(frozen=True)
class EncoderShape:
    width: int = 128
    blocks: int = 3
    embedding: int = 192


def _convolution(inputs: int, outputs: int, taps: int = 1, groups: int = 1) -> list[nn.Module]:
    convolve = nn.Conv2d(inputs, outputs, (1, taps), padding=(0, taps // 2), groups=groups, bias=False)
    return [convolve, nn.BatchNorm2d(outputs)]


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(*_convolution(width, width, 3), nn.ReLU(), *_convolution(width, width))
        nn.init.constant_(self.change[-1].weight, 0.3)  # type: ignore[arg-type, unused-ignore]

    def forward(self, slots: torch.Tensor) -> torch.Tensor:
        return slots + self.change(slots)


class SignEncoder(nn.Module):
    """From (runs, 2 hands, SLOTS, FEATURES) to each run's embedding, and last the logit that it is one whole sign."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.hand = nn.Sequential(*_convolution(FEATURES, width), nn.ReLU())
        self.join = nn.Sequential(*_convolution(2 * width, width))
        # The later blocks see half as many slots, each twice as long, which halves their cost.
        self.blocks = nn.Sequential(
            _Block(width), nn.AvgPool2d((1, 2)), *(_Block(width) for _ in range(shape.blocks - 1))
        )
        self.values = nn.Sequential(*_convolution(width, 3 * width), nn.ReLU())
        self.attend = nn.Conv2d(width, _HEADS, 1)
        self.dropout = nn.Dropout(0.15)
        self.embed = nn.Sequential(nn.Linear(3 * width, shape.embedding, bias=False), nn.BatchNorm1d(shape.embedding))
        self.whole = nn.Linear(3 * width, 1)

    def forward(self, runs: torch.Tensor) -> torch.Tensor:
        hands = self.hand(runs.permute(0, 3, 1, 2))
        slots = self.blocks(self.join(torch.cat([hands[:, :, :1], hands[:, :, 1:]], dim=1)))
        count = len(runs)
        weights = self.attend(slots).reshape(count, _HEADS, SLOTS // 2).softmax(-1)
        values = self.values(slots).permute(0, 2, 3, 1).reshape(count, SLOTS // 2, _HEADS, -1)
        pooled = (values * weights.transpose(1, 2).unsqueeze(-1)).sum(1).flatten(1)
        return torch.cat([self.embed(self.dropout(pooled)), self.whole(pooled)], dim=1)


class WithClassifier(nn.Module):
    """The encoder in training: a cosine classifier with a margin on its embedding. It gives the loss."""

    def __init__(self, encoder: SignEncoder, prototypes: torch.Tensor) -> None:
        super().__init__()
        self.encoder, self.prototypes = encoder, nn.Parameter(prototypes.clone())

    def forward(self, runs: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """`words` are labelled as RunBatches does."""
        outputs, is_sign, is_near = self.encoder(runs), words >= 0, words <= NEAR_MISS
        whole = nn.functional.binary_cross_entropy_with_logits(outputs[:, -1], 0.01 + 0.98 * (words != NO_SIGN).float())
        embeddings, prototypes = nn.functional.normalize(outputs[:, :-1]), nn.functional.normalize(self.prototypes)
        similarity, signed = embeddings[is_sign] @ prototypes.T, words[is_sign, None]
        similarity = similarity.scatter_add(1, signed, similarity.new_full(signed.shape, -_MARGIN))
        wrong = nn.functional.cross_entropy(_SHARPNESS * similarity, signed[:, 0], reduction="sum")
        nearness = (embeddings[is_near] * prototypes[NEAR_MISS - words[is_near]]).sum(dim=1)
        too_near = nn.functional.softplus(_SHARPNESS * (nearness - _NEAR_MISS_SIMILARITY)).sum()
        return whole + (wrong + too_near) / max(len(signed), 1)
