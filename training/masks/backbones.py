"""The tuned backbone, the slim one and the ResNets. Each gives maps at strides of 4, 8, 16 and 32."""

import os
from pathlib import Path

import safetensors.torch
import torch
from torch import nn
from torch.nn import functional

from signloop.edge.core.errors import InputError
from signloop.training.gestures.networks import Classifier
from signloop.training.hands.networks import Conv
from signloop.training.layers import convolution
from signloop.training.pose.tuned_networks import TunedLocator

# What a pack stores as the depth of a backbone that is no ResNet.
SLIM, TUNED = 0, 1
DEPTHS = {"tuned": TUNED, "slim": SLIM, "resnet18": 18, "resnet34": 34, "resnet50": 50, "resnet101": 101}
_BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}
CLASSIFIER_WIDTH, _NAMES = 8, 11
_WEIGHTS_FILE = "model.safetensors"


class Tuned(nn.Module):
    """The locator of the pack `pose`, frozen at first. The starter pack has taught its cells to name gestures too."""

    channels = (16, 142, 246, 64)

    def __init__(self) -> None:
        super().__init__()
        self.locator = TunedLocator()
        self.names = Conv(self.locator.pyramid.out.in_channels, _NAMES, 1)
        self.requires_grad_(False)

    def thaw(self) -> None:
        self.requires_grad_(True)
        self.locator.trunk.freeze_fine_layers()

    def train(self, mode: bool = True) -> "Tuned":
        super().train(mode)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        return self

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        trunk, pyramid = self.locator.trunk, self.locator.pyramid
        early, late, last = trunk.stages
        assert isinstance(early, nn.Sequential)
        finest = early[:2](trunk.stem(images))
        fine = early[2:](finest)
        middle = late(fine)
        coarse, merged, placed = pyramid.features([fine, middle, trunk.top(last(middle))])
        # Large hands are read at stride 16, so that level gets what the cells say too.
        shown = torch.cat([pyramid.out(placed), self.names(placed), fine, placed], 1)
        return [finest, shown, torch.cat([functional.avg_pool2d(shown, 2), middle, merged], 1), coarse]


class Slim(nn.Module):
    """Its first layers are the gesture classifier's, so that they can start from its weights."""

    channels = (48, 96, 112, 64)

    def __init__(self, classifier: Classifier | None = None) -> None:
        super().__init__()
        classifier = classifier or Classifier(CLASSIFIER_WIDTH)
        last = nn.Sequential(convolution(112, 64, 2), convolution(64, 64))
        self.stages = nn.ModuleList([classifier.early, classifier.late[:2], classifier.late[2:4], last])

    def forward(self, maps: torch.Tensor) -> list[torch.Tensor]:
        return [maps := stage(maps) for stage in self.stages]


def _layers(inputs: int, outputs: int, stride: int, kernel: int) -> tuple[nn.Module, nn.Module]:
    convolve, normalise, _ = convolution(inputs, outputs, stride, kernel)
    return convolve, normalise


class _Block(nn.Module):
    """The layers are named as in published weights."""

    def __init__(self, inputs: int, width: int, stride: int, is_bottleneck: bool) -> None:
        super().__init__()
        outputs = 4 * width if is_bottleneck else width
        plain = [(inputs, width, stride, 3), (width, width, 1, 3)]
        narrow = [(inputs, width, 1, 1), (width, width, stride, 3), (width, outputs, 1, 1)]
        self._pairs = [_layers(*one) for one in (narrow if is_bottleneck else plain)]
        for number, (convolve, normalise) in enumerate(self._pairs, 1):
            self.add_module(f"conv{number}", convolve)
            self.add_module(f"bn{number}", normalise)
        is_same = stride == 1 and inputs == outputs
        self.downsample = nn.Identity() if is_same else convolution(inputs, outputs, stride, 1)[:2]

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        out = maps
        for number, (convolve, normalise) in enumerate(self._pairs):
            out = normalise(convolve(out.relu() if number else out))
        return (out + self.downsample(maps)).relu()


class ResNet(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        is_bottleneck, inputs, self._stages = depth >= 50, 64, []
        self.channels = tuple((256 if is_bottleneck else 64) << level for level in range(4))
        self.conv1, self.bn1 = _layers(3, 64, 2, 7)
        for level, (count, outputs) in enumerate(zip(_BLOCKS[depth], self.channels, strict=True)):
            shapes = [(inputs, 64 << level, 2 if level else 1), *[(outputs, 64 << level, 1)] * (count - 1)]
            self._stages.append(nn.Sequential(*(_Block(*shape, is_bottleneck) for shape in shapes)))
            self.add_module(f"layer{level + 1}", self._stages[-1])
            inputs = outputs

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        maps = functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1)
        return [maps := stage(maps) for stage in self._stages]

    def freeze_first_layers(self) -> None:
        """They hold only edges and textures, and are the slowest to train."""
        for part in (self.conv1, self.bn1, self._stages[0]):
            part.requires_grad_(False)

    def load_imagenet(self, origin: str | os.PathLike[str]) -> None:
        """From a safetensors file, a folder with one, or the name of a model on the Hugging Face hub."""
        path, remedy = _weights_file(origin), "Give timm's or torchvision's weights of this ResNet, as safetensors."
        try:
            weights = {key: one for key, one in safetensors.torch.load_file(path).items() if not key.startswith("fc.")}
            # Our images are blue, green, red.
            self.load_state_dict(weights | {"conv1.weight": weights["conv1.weight"].flip(1)})
        except (safetensors.SafetensorError, OSError) as error:
            raise InputError(path, f"it can't be read ({error})", remedy) from error
        except (LookupError, RuntimeError) as error:
            raise InputError(origin, "its layers are not those of the backbone", remedy) from error


def _weights_file(origin: str | os.PathLike[str]) -> Path:
    if os.path.exists(origin):
        return Path(origin, _WEIGHTS_FILE) if os.path.isdir(origin) else Path(origin)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(os.fspath(origin), _WEIGHTS_FILE))
    except Exception as error:  # the hub's errors and its HTTP client's have no common base
        cause = f"there is no such folder, and the hub did not give it ({type(error).__name__})"
        raise InputError(
            origin, cause, f"Check the network, or give --weights a folder with {_WEIGHTS_FILE}."
        ) from error
