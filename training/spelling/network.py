"""From one hand's features to a score for each handshape."""

import torch
from torch import nn

from signloop.edge.recognisers.spelling.shapes import FEATURES, SHAPES


class LetterNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(FEATURES, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, len(SHAPES)),
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers(features)
