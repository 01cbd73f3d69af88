"""Teaching the detector and the cascade."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from rich.progress import track

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.settings.gestures import CLASSIFIER, DETECTOR
from signloop.edge.formats.settings.pose import LANDMARKER, POSE_DETECTOR
from signloop.edge.perception.engines.cascade import VIEW_PX, CascadeEngine
from signloop.edge.perception.regions import WRIST, box_of
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.poses import GESTURES, free_gestures
from signloop.simulation.hands.rendering import Render, varied_hands
from signloop.simulation.hands.rig import Rig
from signloop.training.gestures.networks import Classifier, Detector
from signloop.training.loop import Stage, Trainer, as_function
from signloop.training.pose.batches import SCENE_PX, Batches, Pool
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.losses import TrainingModel, cascade_loss, detector_loss
from signloop.training.pose.networks import Cascade, PoseDetector
from signloop.training.trained import TrainedNetwork, relative_drift
from signloop.training.weights import load_weights

WIDTH = 8
DETECTOR_BATCH, CASCADE_BATCH = 24, 40
_MINED_SCENES, _RANGE_SAMPLES = 1000, 100
_KIND_SHARES = (0.8, 0.14, 0.06)


@dataclass(frozen=True)
class TrainingStage:
    """One pass over some pools: so many updates of each network."""

    name: str
    pools: Sequence[Pool]
    detector_updates: float
    cascade_updates: float
    rate: float
    people_share: float = 0.6


class Networks:
    """Fresh, from a pose pack, or with their first layers from a gestures pack."""

    def __init__(self, width: int, parent: Pack | None, mask: bool = True) -> None:
        self.detector, self.cascade = PoseDetector(width), Cascade(width, int(mask))
        self._settings = {POSE_DETECTOR: {"width": width}, LANDMARKER: {"width": width, "mask": int(mask)}}
        if parent is not None and parent.manifest.kind == "pose":
            load_weights(parent, POSE_DETECTOR, self.detector)
            load_weights(parent, LANDMARKER, self.cascade)
        elif parent is not None:
            load_weights(parent, DETECTOR, gesture_detector := Detector(width))
            load_weights(parent, CLASSIFIER, classifier := Classifier(width))
            gesture_detector.maps = self.detector.maps
            self.detector.load_state_dict(gesture_detector.state_dict())
            self.cascade.early, self.cascade.middle, self.cascade.coarse = (
                classifier.early,
                classifier.late[:2],
                classifier.late[2:4],
            )

    def teach(self, stage: TrainingStage, trainer: Trainer, lift_apart: bool = False) -> Batches:
        rng = np.random.default_rng(trainer.seed)
        batches = Batches(stage.pools, rng, stage.people_share)
        detector_stage = Stage(f"{stage.name} detector", math.ceil(stage.detector_updates), stage.rate, bfloat16=True)
        if detector_stage.updates:
            trainer.fit(self.detector, detector_stage, partial(batches.for_detector, DETECTOR_BATCH), detector_loss)
        self._mine(batches, math.ceil(min(stage.cascade_updates / 3, _MINED_SCENES)), rng, trainer)
        cascade_stage = Stage(f"{stage.name} cascade", math.ceil(stage.cascade_updates), stage.rate, bfloat16=True)
        model = TrainingModel(self.cascade, lift_apart)
        trainer.fit(model, cascade_stage, partial(batches.for_cascade, CASCADE_BATCH), cascade_loss)
        return batches

    def _mine(self, batches: Batches, scenes: int, rng: np.random.Generator, trainer: Trainer) -> None:
        """Collect false detections, also after `settle` has moved them to whatever is most like a hand."""
        parts = (as_function(part.to(trainer.device).eval(), trainer.device) for part in (self.detector, self.cascade))
        landmarker = CascadeEngine(*parts)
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

    def trained(self, batches: Batches) -> dict[str, TrainedNetwork]:
        rng, more = np.random.default_rng(0), (0, VIEW_PX - SCENE_PX)
        views = np.pad(batches.for_detector(_RANGE_SAMPLES, rng, 1)[0], ((0, 0), more, more, (0, 0)), "reflect")
        crops = batches.for_cascade(4 * _RANGE_SAMPLES, rng, 1)[0]
        return {
            name: TrainedNetwork(
                part.cpu(), self._settings[name], range_samples(met[:, None], _RANGE_SAMPLES), relative_drift
            )
            for name, part, met in ((POSE_DETECTOR, self.detector, views), (LANDMARKER, self.cascade, crops))
        }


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
