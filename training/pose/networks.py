"""The detector and the cascade. Images come with their channels last."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from signloop.edge.perception.engines.cascade import GAIN
from signloop.training.gestures.networks import Classifier, Detector
from signloop.training.layers import convolution

STAGES = 5


class PoseDetector(Detector):
    """The gesture detector's body, which gives a mask's scores here, as `unfolded` reads them."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.maps = nn.Conv2d(self.maps.in_channels, 4, 1)
        assert self.maps.bias is not None
        self.maps.bias.data[:] = -3


class _Stage(nn.Module):
    """One heat-map stage. It takes in context at half resolution, as a wide kernel at full would cost more."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.narrow = convolution(inputs, 3 * width, kernel=1)
        self.around = nn.Sequential(
            convolution(3 * width, 6 * width, 2),
            convolution(6 * width, 6 * width),
            convolution(6 * width, 3 * width, kernel=1),
        )
        self.maps = nn.Conv2d(3 * width, 21, 3, padding=1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        fine = self.narrow(inputs)
        return self.maps(fine + _doubled(self.around(fine)))


class Outputs(NamedTuple):
    mask: torch.Tensor | None
    heat: list[torch.Tensor]
    # Presence, side, the rotation's first two columns, and the canonical coordinates.
    said: torch.Tensor
    # Each landmark's depth as the image shows it, in bones from the wrist.
    depths: torch.Tensor | None = None


class Cascade(nn.Module):
    """Features, a mask, five stages of heat maps, and two branches for the 3-D pose.

    At a width of 8 there are 128 features, so the first stage sees 130 channels and the others 151.
    """

    def __init__(self, width: int, mask: int = 1) -> None:
        super().__init__()
        # The layers are the gesture classifier's, so that they can start from its weights.
        classifier, features = Classifier(width), 16 * width
        self.early, self.middle, self.coarse = classifier.early, classifier.late[:2], classifier.late[2:4]
        self.to_middle = convolution(14 * width, 12 * width, kernel=1)
        self.to_fine = convolution(12 * width, 10 * width, kernel=1)
        self.mask = nn.Conv2d(features, 2, 1) if mask else None
        self.stages = nn.ModuleList(_Stage(features + 2 * mask + 21 * bool(stage), width) for stage in range(STAGES))
        self.read_maps = nn.Sequential(convolution(21, 4 * width, 2), convolution(4 * width, 8 * width, 2))
        self.trunk = nn.Sequential(
            convolution(22 * width, 5 * width, kernel=1),
            nn.Conv2d(5 * width, 24 * width, 4, bias=False),
            nn.BatchNorm2d(24 * width),
            nn.ReLU(inplace=True),
            nn.Flatten(),
        )
        self.scores = nn.Linear(24 * width, 2)
        self.rotation, self.canonical = (
            nn.Sequential(nn.Linear(24 * width, hidden * width), nn.ReLU(), nn.Linear(hidden * width, values))
            for hidden, values in ((8, 6), (12, 63))
        )

    def parts(self, crops: torch.Tensor, lift_apart: bool = False) -> Outputs:
        """With `lift_apart`, the 3-D branches teach the layers before them nothing."""
        fine = self.early(crops.permute(0, 3, 1, 2))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        seen = [fine, _doubled(self.to_fine(middle + _doubled(self.to_middle(coarse))))]
        mask = None if self.mask is None else self.mask(torch.cat(seen, dim=1))
        seen += [] if mask is None else [mask.sigmoid()]
        heat = [self.stages[0](torch.cat(seen, dim=1)) - 4]
        for stage in self.stages[1:]:
            heat.append(heat[-1] + stage(torch.cat([*seen, heat[-1].sigmoid()], dim=1)))
        maps, coarse = (heat[-1].detach(), coarse.detach()) if lift_apart else (heat[-1], coarse)
        hidden = self.trunk(torch.cat([self.read_maps(maps.sigmoid()), coarse], dim=1))
        with torch.autocast(crops.device.type, enabled=False):
            hidden = hidden.float()
            said = [self.scores(hidden), GAIN * self.rotation(hidden), GAIN * self.canonical(hidden)]
        return Outputs(mask, heat, torch.cat(said, dim=1))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        _, heat, said, _ = self.parts(crops)
        return torch.cat([said, heat[-1].permute(0, 2, 3, 1).flatten(1)], dim=1)


def _doubled(maps: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=2.0)
