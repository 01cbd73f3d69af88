"""A pose pack before the export gate: its networks, and the share of landmarks that it misplaces."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from torch import nn

from signloop.edge.formats.image_set import is_image_set, load_image_set
from signloop.edge.formats.pack import Manifest, Pack
from signloop.edge.formats.settings.pose import LANDMARKER, POSE_DETECTOR, REFINER
from signloop.edge.perception.loading.pose import TUNED_CASCADE, check_pose_pack, design_of, pose_engine_of
from signloop.training.gestures.photos import by_image
from signloop.training.hands.networks import Detector, Landmarker, Refiner
from signloop.training.pose.evaluation import has_landmarks, scores
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.networks import Cascade, PoseDetector
from signloop.training.pose.sets import NoLabels, load_pose_set
from signloop.training.pose.tflite_graph import TfliteGraph
from signloop.training.pose.tuned_networks import TunedCascade, TunedLocator
from signloop.training.task import Drift, Networks, Task, Trial
from signloop.training.trained import relative_drift


def pose_networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    check_pose_pack(pack)
    stored = pack.manifest.networks
    if pack.pose.method == "mediapipe":
        return {name: (TfliteGraph(pack.contents[one.weights.name]), relative_drift) for name, one in stored.items()}
    if pack.pose.method == "tuned":
        return {POSE_DETECTOR: (Detector(), relative_drift), LANDMARKER: (Landmarker(), relative_drift)}
    if pack.pose.method == "refined":
        return {REFINER: (Refiner(), relative_drift)}
    if design_of(pack.pose, pack.manifest) == TUNED_CASCADE:
        return {POSE_DETECTOR: (TunedLocator(), relative_drift), LANDMARKER: (TunedCascade(), relative_drift)}
    kinds = {POSE_DETECTOR: PoseDetector, LANDMARKER: Cascade}
    return {name: (kind(**stored[name].settings), relative_drift) for name, kind in kinds.items()}


def _entries(manifest: Manifest, dataset: str | os.PathLike[str]) -> list[Labelled]:
    try:
        return load_pose_set(dataset)
    except NoLabels:
        if not (os.path.isdir(dataset) and is_image_set(Path(dataset))):
            raise
    return [Labelled(path, (), rows[0].split) for path, rows in by_image(load_image_set(dataset)).items()]


def _trial(manifest: Manifest, entries: Sequence[Labelled], count: int) -> Trial:
    """Where no image has landmarks, those of the first networks that are tried stand in. They are PyTorch's."""
    chosen = ([one for one in entries if has_landmarks(one)] or list(entries))[:count]

    def share_misplaced(networks: Networks) -> float:
        landmarker = pose_engine_of(manifest, networks)
        if not any(map(has_landmarks, chosen)):
            found = [landmarker.read_still(one.image()) for one in chosen]
            labels = [tuple(HandLabel(hand.landmarks) for hand in hands) for hands in found]
            chosen[:] = [replace(one, hands=hands) for one, hands in zip(chosen, labels, strict=True)]
        return 1 - (scores(landmarker, chosen)["pck"] or 0)

    return Trial(len(chosen), share_misplaced)


POSE = Task("landmarks misplaced", "pictures of hands", 200, pose_networks, _entries, _trial)
