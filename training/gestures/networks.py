"""The default method's detector and classifier, and what they are taught by. Images come with their channels last."""

import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines.learned import (
    BOX,
    BOX_GAIN,
    DETECTOR_GAINS,
    PRESENCE,
    SHARPNESS,
    UNKNOWN_COSINE,
    VECTOR,
    VECTOR_VALUES,
)
from signloop.training.gestures.scenes import CLASS, LANDMARKS, TARGET_VALUES, UNSTATED
from signloop.training.layers import convolution

_SAID = 5 + VECTOR_VALUES
_MARGIN = 0.1


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(convolution(channels, channels), convolution(channels, channels)[:2])

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return (maps + self.layers(maps)).relu()


class Detector(nn.Module):
    """A U-shaped CNN from an image to the maps that `peak_boxes` reads."""

    def __init__(self, width: int) -> None:
        super().__init__()
        fine, middle, coarse = 5 * width, 8 * width, 10 * width
        self.to_fine = nn.Sequential(
            convolution(3, 2 * width, 2),
            convolution(2 * width, 3 * width, 2),
            convolution(3 * width, fine, 2),
            _Residual(fine),
        )
        self.to_middle = nn.Sequential(convolution(fine, middle, 2), convolution(middle, middle))
        self.coarse = nn.Sequential(
            convolution(middle, coarse, 2), _Residual(coarse), convolution(coarse, middle, kernel=1)
        )
        self.middle = nn.Sequential(convolution(middle, middle), convolution(middle, fine, kernel=1))
        self.smooth, self.maps = convolution(fine, fine), nn.Conv2d(fine, len(DETECTOR_GAINS), 1)
        assert self.maps.bias is not None
        self.maps.bias.data[0], self.maps.bias.data[3:] = -4, 3

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        fine = self.to_fine(images.permute(0, 3, 1, 2))
        middle = self.to_middle(fine)
        middle = self.middle(middle + functional.interpolate(self.coarse(middle), scale_factor=2.0))
        return self.maps(self.smooth(fine + functional.interpolate(middle, scale_factor=2.0))).permute(0, 2, 3, 1)


def detector_loss(maps: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    said, nearness = maps / maps.new_tensor(DETECTOR_GAINS), target[..., 0]
    # Cells that are already right count for little, or the empty ones would drown the few with a hand.
    scores = functional.binary_cross_entropy_with_logits(said[..., 0], nearness, reduction="none")
    scores = scores * (said[..., 0].sigmoid() - nearness).abs()
    sides = target[..., 3:].exp()
    missed = ((said[..., 1:3] - target[..., 1:3]).abs() * 2 / sides + (said[..., 3:] - target[..., 3:]).abs()).sum(-1)
    # A small hand covers few cells, and must count as much as a large one.
    weights = nearness.square() * (nearness > 0.2) / (0.3 + 0.11 * sides).prod(-1).clamp(0.3) / 3
    hands = (nearness == 1).sum().clamp(1)
    return (scores.sum() + (weights * missed).sum()) / hands + 0.01 * (said[..., 0] + 9).clamp(max=0).square().mean()


class Classifier(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.early = nn.Sequential(
            convolution(3, 3 * width, 2), convolution(3 * width, 6 * width, 2), _Residual(6 * width)
        )
        self.late = nn.Sequential(
            convolution(6 * width, 12 * width, 2),
            _Residual(12 * width),
            convolution(12 * width, 14 * width, 2),
            convolution(14 * width, 14 * width),
            convolution(14 * width, 6 * width, kernel=1),
            nn.Dropout(0.1),
            nn.Conv2d(6 * width, 24 * width, 4, bias=False),
            nn.BatchNorm2d(24 * width),
            nn.ReLU(inplace=True),
            nn.Flatten(),
        )
        self.say = nn.Linear(24 * width, _SAID)

    def features(self, crops: torch.Tensor) -> torch.Tensor:
        return self.late(self.early(crops.permute(0, 3, 1, 2)))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return self.say(self.features(crops))


class TrainingModel(nn.Module):
    """A classifier with what only training needs: the prototypes, and a layer that places a render's landmarks.

    The landmarks say far more of a hand than its label does.
    """

    def __init__(self, classifier: Classifier, gestures: int) -> None:
        super().__init__()
        # `namer` is the classifier's key in stored checkpoints.
        self.namer, self.landmarks = classifier, nn.Linear(classifier.say.in_features, TARGET_VALUES - CLASS - 1)
        self.prototypes = nn.Parameter(functional.normalize(torch.randn(gestures, VECTOR_VALUES)))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        features = self.namer.features(crops).float()
        with torch.autocast(crops.device.type, enabled=False):
            said = self.namer.say(features)
            cosines = functional.normalize(said[:, VECTOR]) @ functional.normalize(self.prototypes).T
            return torch.cat([said, 0.1 * self.landmarks(features), cosines], dim=1)


def classifier_loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    said, rest = outputs[:, :_SAID], outputs[:, _SAID:]
    landmarks, cosines = rest.tensor_split([TARGET_VALUES - CLASS - 1], dim=1)
    presence = functional.binary_cross_entropy_with_logits(said[:, PRESENCE], 0.002 + 0.996 * wanted[:, PRESENCE])
    classes = wanted[:, CLASS].long()
    cosines = functional.pad(cosines, (0, 1), value=UNKNOWN_COSINE)
    cosines = cosines - _MARGIN * functional.one_hot(classes.clamp(0), cosines.shape[1])
    named = functional.cross_entropy(SHARPNESS * cosines, classes, ignore_index=UNSTATED, reduction="none").mean()
    # The vector's length means nothing, but INT8 needs it in the range of the other outputs.
    length = (said[:, VECTOR].norm(dim=1).log() - 2.5).square().mean()
    placed = _distance(said[:, BOX] / BOX_GAIN, wanted[:, BOX])
    return 2 * presence + named + 6 * placed + 12 * _distance(landmarks, wanted[:, LANDMARKS]) + 0.1 * length


def _distance(said: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return ((said - wanted.nan_to_num()).abs() * ~wanted.isnan()).mean()
