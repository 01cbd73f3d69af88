"""The trained networks as packs."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch

from signloop.edge.core.clip import Modalities
from signloop.edge.formats.pack import Manifest, TrainingRecord
from signloop.edge.formats.settings.gestures import GestureSettings
from signloop.edge.formats.settings.pose import LANDMARKER, POSE_DETECTOR, REFINER, PoseSettings
from signloop.edge.perception.engines.tuned import TunedEngine
from signloop.edge.perception.engines.tuned_format import VIEW_PX
from signloop.edge.perception.images import padded
from signloop.edge.recognisers.landmark_classifier import LandmarkClassifier
from signloop.edge.teaching.gesture_fitting import background
from signloop.kernels.colour import standardise
from signloop.training.gestures.starter import LABELS
from signloop.training.hands.crops import crop_batch
from signloop.training.hands.distilling import pair_batch
from signloop.training.hands.losses import LandmarkerLoss
from signloop.training.hands.networks import Detector, Refiner
from signloop.training.hands.photos import Photo
from signloop.training.hands.pools import TrainingData
from signloop.training.loop import as_function
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.task import POSE
from signloop.training.task import Trial, shuffled
from signloop.training.trained import TrainedNetwork, TrainedPack, relative_drift
from signloop.training.weights import round_to_half

_MIN_CONFIDENCE, _GATE_PHOTOS = 0.9, 130


def engine_of(detector: Detector, trained: LandmarkerLoss) -> TunedEngine:
    cpu = torch.device("cpu")
    return TunedEngine(*(as_function(one.to(cpu).eval(), cpu) for one in (detector, trained.landmarker)))


def gestures_pack(
    detector: Detector,
    trained: LandmarkerLoss,
    data: TrainingData,
    validation: Sequence[Photo],
    record: TrainingRecord,
    centres: int,
) -> TrainedPack:
    """`centres` training hands go into the pack, so that a gesture which is taught later can be told from them."""
    round_to_half(detector)
    round_to_half(trained.landmarker)
    rng, engine = np.random.default_rng(record.seed), engine_of(detector, trained)
    photos = [cv2.cvtColor(data.landmarker_hand(rng)[0].image, cv2.COLOR_BGRA2BGR) for _ in range(centres)]
    views = standardise(np.stack([padded(image, VIEW_PX)[0] for image in photos[:40]]))
    crops = np.concatenate([crop_batch(data, rng)[0] for _ in range(3)])
    weights, bias = (one.detach().cpu().numpy() for one in (trained.head.weight.T, trained.head.bias))
    return TrainedPack(
        "gestures",
        "colour-1",
        LABELS,
        Modalities(colour=True),
        {
            POSE_DETECTOR: TrainedNetwork(detector, {}, views[:, None], relative_drift),
            LANDMARKER: TrainedNetwork(trained.landmarker, {}, crops[:, None], relative_drift),
        },
        record,
        _trial(validation),
        gestures=GestureSettings(method="landmarks", min_confidence=_MIN_CONFIDENCE),
        pose=PoseSettings(method="tuned"),
        arrays=LandmarkClassifier.of_head(weights, bias, background(engine, photos, rng).astype(np.float16)).arrays(),
    )


def landmarks_pack(
    refiner: Refiner, data: TrainingData, validation: Sequence[Photo], record: TrainingRecord
) -> TrainedPack:
    round_to_half(refiner.cpu().eval())
    rng = np.random.default_rng(record.seed)
    crops = np.concatenate([pair_batch(data, rng)[0] for _ in range(8)])
    networks = {REFINER: TrainedNetwork(refiner, {}, crops[:, None], relative_drift)}
    settings, inputs = PoseSettings(method="refined", with_people=True), Modalities(colour=True)
    return TrainedPack("pose", "colour-1", ("hand",), inputs, networks, record, _trial(validation), pose=settings)


def _trial(validation: Sequence[Photo]) -> Callable[[Manifest], Trial]:
    photos = [
        Labelled(one.image[..., :3].copy(), tuple(HandLabel(hand.landmarks) for hand in one.hands))
        for one in shuffled(validation)
    ]
    return lambda manifest: POSE.trial(manifest, photos, _GATE_PHOTOS)
