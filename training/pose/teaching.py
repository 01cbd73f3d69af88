"""Teaching the detector and the cascade."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from rich.progress import track
from torch import nn

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.settings.pose import LANDMARKER, POSE_DETECTOR
from signloop.edge.perception.engines.cascade import CascadeEngine
from signloop.edge.perception.engines.tuned_cascade import TunedCascadeEngine
from signloop.edge.perception.regions import WRIST, box_of
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.poses import GESTURES, free_gestures
from signloop.simulation.hands.rendering import Render, varied_hands
from signloop.simulation.hands.rig import Rig
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.loop import Stage, Trainer, as_function
from signloop.training.pose.batches import Batches, Pool
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.losses import TrainingModel, cascade_loss, detector_loss, locator_loss
from signloop.training.pose.networks import Cascade, PoseDetector
from signloop.training.pose.tuned_networks import TunedCascade, TunedLocator
from signloop.training.trained import TrainedNetwork, relative_drift
from signloop.training.weights import load_weights

WIDTH = 8
DETECTOR_BATCH, CASCADE_BATCH, _LOCATOR_BATCH = 24, 40, 10
_MINED_SCENES, _RANGE_SAMPLES = 1000, 100
_KIND_SHARES, _PEOPLE_SHARE = (0.8, 0.14, 0.06), 0.6


@dataclass(frozen=True)
class TrainingStage:
    """One pass over some pools: so many updates of each network."""

    name: str
    pools: Sequence[Pool]
    detector_updates: float
    cascade_updates: float
    rate: float


class Networks:
    """The small networks: fresh, or from a pose pack that has them."""

    engine_class = CascadeEngine
    # For tuning. The updates are the detector's and the cascade's, for each square root of the number of hands.
    updates_per_root_hand, tuning_rate, tuning_renders = (30, 70), 1.5e-3, 2000
    detector: nn.Module
    cascade: Cascade | TunedCascade

    def __init__(self, width: int) -> None:
        self.detector, self.cascade = PoseDetector(width), Cascade(width)
        self._settings = {POSE_DETECTOR: {"width": width}, LANDMARKER: {"width": width, "mask": 1}}

    def load(self, parent: Pack) -> None:
        load_weights(parent, POSE_DETECTOR, self.detector)
        load_weights(parent, LANDMARKER, self.cascade)

    def teach(self, stage: TrainingStage, trainer: Trainer) -> Batches:
        rng = np.random.default_rng(trainer.seed)
        batches = Batches(stage.pools, rng, _PEOPLE_SHARE, self.engine_class)
        self._teach_detector(
            self._stage(f"{stage.name} detector", stage.detector_updates, stage.rate), batches, trainer
        )
        self._mine(batches, math.ceil(min(stage.cascade_updates / 3, _MINED_SCENES)), rng, trainer)
        cascade_stage = self._stage(f"{stage.name} cascade", stage.cascade_updates, stage.rate)
        trainer.fit(
            TrainingModel(self.cascade), cascade_stage, partial(batches.for_cascade, CASCADE_BATCH), cascade_loss
        )
        return batches

    def engine(self, trainer: Trainer) -> CascadeEngine:
        parts = (as_function(part.to(trainer.device).eval(), trainer.device) for part in (self.detector, self.cascade))
        return self.engine_class(*parts)

    def trained(self, batches: Batches) -> dict[str, TrainedNetwork]:
        rng = np.random.default_rng(0)
        views = batches.for_detector(_RANGE_SAMPLES, rng, 1)[0]
        return self.with_samples(views, batches.for_cascade(4 * _RANGE_SAMPLES, rng, 1)[0])

    def with_samples(self, scenes: np.ndarray, crops: np.ndarray) -> dict[str, TrainedNetwork]:
        """INT8 takes its ranges from those."""
        more = [(0, side - scenes.shape[1]) for side in self.engine_class.view_px[::-1]]
        views = np.pad(scenes, ((0, 0), *more, (0, 0)), "reflect")
        return {
            name: TrainedNetwork(
                part.cpu(),
                self._settings[name],
                range_samples(met[:, None], min(len(met), _RANGE_SAMPLES)),
                relative_drift,
            )
            for name, part, met in ((POSE_DETECTOR, self.detector, views), (LANDMARKER, self.cascade, crops))
        }

    def _stage(self, name: str, updates: float, rate: float) -> Stage:
        return Stage(name, math.ceil(updates), rate, bfloat16=True)

    def _teach_detector(self, stage: Stage, batches: Batches, trainer: Trainer) -> None:
        trainer.fit(self.detector, stage, partial(batches.for_detector, DETECTOR_BATCH), detector_loss)

    def _mine(self, batches: Batches, scenes: int, rng: np.random.Generator, trainer: Trainer) -> None:
        """Collect false detections, also after `settle` has moved them to whatever is most like a hand."""
        landmarker = self.engine(trainer)
        for number in range(scenes):
            is_plain = number % 3 == 0 and batches.backdrops.photos
            photo = batches.backdrops.photo(rng) if is_plain else batches.backdrops.clutter(rng)
            for region in landmarker.detect(photo.image):
                box = np.append(region.middle - region.side / 2.5, region.middle + region.side / 2.5)
                if not (overlaps(box, photo.boxes, True) > 0.15).any():
                    batches.false_finds.append((photo.image, region))
                    hand = landmarker.settle(photo.image, region)
                    if hand.presence > 0.2 and not (overlaps(box_of(hand.landmarks), photo.boxes, True) > 0.15).any():
                        batches.false_finds += [(photo.image, landmarker.around(hand.landmarks))] * 3


class TunedNetworks(Networks):
    """Those of the starter pack, whose first layers have little left to learn."""

    engine_class = TunedCascadeEngine
    updates_per_root_hand, tuning_rate, tuning_renders = (4, 12), 3e-3, 800
    cascade: TunedCascade

    def __init__(self) -> None:
        self.detector, self.cascade = (locator := TunedLocator()), TunedCascade()
        self._settings = {POSE_DETECTOR: {}, LANDMARKER: {"width": WIDTH}}
        locator.trunk.freeze_fine_layers()
        self.cascade.trunk.freeze_fine_layers()

    def trained(self, batches: Batches) -> dict[str, TrainedNetwork]:
        rng = np.random.default_rng(0)
        views = batches.for_locator(3 * _LOCATOR_BATCH, rng, 1)[0]
        return self.with_samples(views, batches.for_cascade(_RANGE_SAMPLES, rng, 1)[0])

    def _stage(self, name: str, updates: float, rate: float) -> Stage:
        return Stage(name, math.ceil(updates), rate, optimiser=partial(RelativeMuon, boost=2))

    def _teach_detector(self, stage: Stage, batches: Batches, trainer: Trainer) -> None:
        trainer.fit(self.detector, stage, partial(batches.for_locator, _LOCATOR_BATCH), locator_loss)


def posed_hands(
    rigs: Sequence[Rig], rng: np.random.Generator, held_out: bool = False, size: int = 128
) -> Iterator[Render]:
    """Hands from every side. With `held_out`, only sets of finger bends that training never has."""
    gestures = free_gestures(rng, held_out) | ({} if held_out else GESTURES)
    hands = varied_hands(rigs, rng, gestures, size=size, kind_shares=_KIND_SHARES)
    return (hand for label, hand in hands if label in gestures or not held_out)


def rendered(rigs: Sequence[Rig], count: int, trainer: Trainer) -> list[Labelled]:
    hands = islice(posed_hands(rigs, np.random.default_rng(trainer.seed)), count)
    return [
        Labelled(hand.image, (HandLabel(hand.landmarks, hand.joints - hand.joints[WRIST], True),))
        for hand in track(hands, f"{'rendering':<22}", count, console=trainer.console)
    ]
