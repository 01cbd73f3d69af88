"""The frame network and the BiLSTM word classifier."""

from dataclasses import dataclass

import torch
from torch import nn

from signloop.edge.recognisers.signs.features import (
    FIRST_WORD,
    FUTURE_STEPS,
    PAST_STEPS,
    STRIDE,
    WORD_ROWS,
    WORD_SLOTS,
    WORD_STATES,
)

# Each block's dilation, and how many of its three taps lie ahead.
_BLOCKS = ((1, 1), (1, 1), (2, 1), (4, 0))
assert sum(dilation * ahead for dilation, ahead in _BLOCKS) * STRIDE == FUTURE_STEPS
assert sum(dilation * (2 - ahead) for dilation, ahead in _BLOCKS) * STRIDE == PAST_STEPS


@dataclass(frozen=True)
class NetworkShape:
    step_width: int
    slot_width: int
    words: int
    width: int = 96
    # How many slots make one LSTM step. The paper's is 1; 2 halves the cost.
    fold: int = 2


class _Block(nn.Module):
    def __init__(self, width: int, dilation: int, ahead: int) -> None:
        super().__init__()
        self.convolve = nn.Conv2d(width, width, (1, 3), dilation=(1, dilation), bias=False)
        self.norm = nn.BatchNorm2d(width)
        self.behind = dilation * (2 - ahead)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        change = torch.relu(self.norm(self.convolve(steps)))
        return steps[..., self.behind : self.behind + change.shape[-1]] + change


class FrameNetwork(nn.Module):
    """Temporal convolutions from (batch, steps, features) to class scores for every second step.

    It sees about a second, so that it learns signs and not the sentences they were recorded in.
    """

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        width = shape.width
        self.embed = nn.Sequential(
            nn.Conv2d(shape.step_width * STRIDE, width, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()
        )
        self.blocks = nn.Sequential(*(_Block(width, dilation, ahead) for dilation, ahead in _BLOCKS))
        self.dropout = nn.Dropout(0.2)
        self.classify = nn.Linear(width, FIRST_WORD + shape.words * WORD_STATES + 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        batch, steps, _ = features.shape
        folded = features.reshape(batch, 1, steps // STRIDE, -1).permute(0, 3, 1, 2)
        hidden = self.blocks(self.embed(folded)).permute(0, 2, 3, 1).flatten(1, 2)
        return self.classify(self.dropout(hidden))


class WordNetwork(nn.Module):
    """The paper's classifier: a BiLSTM with all its states flattened, then three dense layers.

    We add the run's statistics to the first dense layer.
    """

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        width, hidden = shape.width, shape.width * 3 // 8
        self.steps = WORD_SLOTS // shape.fold
        self.embed = nn.Sequential(nn.Linear(shape.slot_width * shape.fold, 2 * hidden), nn.ReLU())
        self.lstm = nn.LSTM(2 * hidden, hidden, batch_first=True, bidirectional=True)
        # The states can learn the training signers by heart, so they are dropped far more often.
        self.from_states = _normalised_dense(self.steps * 2 * hidden, width, 0.6)
        self.from_summary = _normalised_dense((WORD_ROWS - WORD_SLOTS) * shape.slot_width, width, 0.1)
        self.dense = nn.Sequential(
            nn.ReLU(),
            nn.Linear(width, width),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(0.2),
        )
        self.classify = nn.Linear(width, FIRST_WORD + shape.words)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        slots, summary = rows[:, :WORD_SLOTS], rows[:, WORD_SLOTS:]
        states, _ = self.lstm(self.embed(slots.reshape(rows.shape[0], self.steps, -1)))
        joined = self.from_states(states.flatten(1)) + self.from_summary(summary.flatten(1))
        return self.classify(self.dense(joined))


def _normalised_dense(inputs: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.BatchNorm1d(inputs), nn.Dropout(dropout), nn.Linear(inputs, outputs))
