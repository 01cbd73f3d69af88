"""The ablation of Liu Wei et al.: python -m benchmarks.pose_ablation DATA.

Each variant keeps the starter's trunk, frozen, and learns its mask, its heat-map stages and the depths that the 3-D
stage reads afresh. All see the same batches, and are scored in float on crops that the true landmarks place.
"""

import sys
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.pose import unseen_renders
from signloop.edge import load_pack
from signloop.edge.formats.settings.pose import LANDMARKER
from signloop.edge.perception.canonical import bone_length
from signloop.edge.perception.engines.tuned_cascade import TunedCascadeEngine
from signloop.simulation.hands.meshes import load_rig
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.loop import Stage, Trainer, as_function, open_trainer
from signloop.training.pose.batches import Batches, Pool
from signloop.training.pose.evaluation import THRESHOLDS_MM
from signloop.training.pose.labels import Labelled
from signloop.training.pose.losses import cascade_loss, in_rows
from signloop.training.pose.teaching import rendered
from signloop.training.pose.tuned_networks import TunedCascade
from signloop.training.weights import load_weights

# Whether there is a mask stage, and whether the 3-D stage is trained apart.
_VARIANTS = {
    "no mask stage; 2-D and 3-D apart": (0, True),
    "no mask stage; trained together": (0, False),
    "mask and 2-D together; 3-D apart": (1, True),
    "all three together": (1, False),
}
_RENDERS, _CROPS, _BATCH, _UPDATES, _SEEDS = 1200, 2400, 16, 200, 2


class Variant(nn.Module):
    """Takes the numbers of crops whose `maps` the trunk has already given."""

    def __init__(self, starter: TunedCascade, maps: Sequence[torch.Tensor], mask: int, lift_apart: bool) -> None:
        super().__init__()
        self.cascade, self._maps, self._lift_apart = TunedCascade(mask), maps, lift_apart
        for part in ("trunk", "features", "scores", "looks", "lifter"):
            self.cascade.get_submodule(part).load_state_dict(starter.get_submodule(part).state_dict())
        self.cascade.trunk.requires_grad_(False)

    def forward(self, numbers: torch.Tensor) -> torch.Tensor:
        return in_rows(self.cascade.after_trunk([one[numbers] for one in self._maps], self._lift_apart))


def auc(cascade: TunedCascade, images: Sequence[Labelled], trainer: Trainer) -> float:
    network = as_function(cascade.eval(), trainer.device)
    engine, errors = TunedCascadeEngine(network, network), []
    for one in images:
        (label,) = one.hands
        shape = engine.refine(one.image(), engine.around(label.landmarks)).shape
        errors.append(np.linalg.norm(shape * bone_length(label.shape) / bone_length(shape) - label.shape, axis=1))
    return float(np.mean([1e3 * np.array(errors) <= limit for limit in THRESHOLDS_MM]))


def ablation(data: Path, images: Sequence[Labelled]) -> None:
    load_weights(load_pack("pose"), LANDMARKER, starter := TunedCascade().eval())
    with open_trainer(0, "cpu", False) as trainer:
        rng, rigs = np.random.default_rng(0), [load_rig(data / "meshes"), load_rig(data / "meshes/makehuman")]
        batches = Batches([Pool(rendered(rigs, _RENDERS, trainer), 1)], rng, engine=TunedCascadeEngine)
        crops, targets = batches.for_cascade(_CROPS, rng, 1)
        with torch.no_grad():
            maps = [torch.cat(one) for one in zip(*map(starter.trunk, torch.from_numpy(crops).split(20)), strict=True)]

        def draw(rng: np.random.Generator, processes: int) -> tuple[np.ndarray, np.ndarray]:
            return (numbers := rng.integers(_CROPS, size=_BATCH)), targets[numbers]

        print(f"the starter pack: 3-D AUC {auc(starter, images, trainer):.3f}", flush=True)
        for seed, (title, options) in product(range(_SEEDS), _VARIANTS.items()):
            torch.manual_seed(seed)
            variant = Variant(starter, maps, *options)
            stage = Stage(f"seed {seed}", _UPDATES, 5e-3, optimiser=partial(RelativeMuon, boost=3))
            trainer.fit(variant, stage, draw, cascade_loss)
            print(f"{title}, seed {seed}: 3-D AUC {auc(variant.cascade, images, trainer):.3f}", flush=True)


if __name__ == "__main__":
    ablation(Path(sys.argv[1]), unseen_renders(Path(sys.argv[1])))
