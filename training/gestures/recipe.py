"""From labelled photos to a trained gestures pack, by any of its methods."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from signloop.calibration.skin import SKIN
from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.core.options import File
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry, load_image_set, with_splits
from signloop.edge.formats.pack import Pack, PackLike, as_pack
from signloop.edge.formats.settings.gestures import CLASSIFIER, GestureSettings
from signloop.edge.formats.settings.pose import PoseSettings
from signloop.edge.formats.skin import load_skin
from signloop.edge.perception.engines.pose import PoseEngine
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.teaching.gesture_fitting import Example
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.rig import Rig, built_rig
from signloop.training.gestures.evaluation import predictions, scores
from signloop.training.gestures.landmarks import added, classified, examples, fitted, share_right
from signloop.training.gestures.learned import MIN_CONFIDENCE, Networks, Schedule, rendered
from signloop.training.gestures.options import check_options, labels_to_learn, origin
from signloop.training.gestures.photos import Photo, by_image, read_photo, smaller, usual_label
from signloop.training.gestures.published import FIRST_WEIGHTS_TERMS, published_features, teach_skin_cnn, teach_ss_roi
from signloop.training.gestures.published_networks import WIDTHS
from signloop.training.gestures.scenes import Pool
from signloop.training.gestures.task import GESTURES
from signloop.training.loop import Trainer, check_limits, open_trainer
from signloop.training.task import shuffled
from signloop.training.trained import TrainedNetwork, TrainedPack, training_record

_WIDTHS = (2, 64)
_UPDATES_PER_ROOT_PHOTO = (12, 100, 10)
_RENDERS, _RENDER_SHARE = 1500, 0.1
_SPLICED_SHARE = 0.15
_GATE_IMAGES = 150


@checks_flags
def train_gestures(
    dataset: File,
    *,
    method: str | None = None,
    start_from: PackLike | None = None,
    add: bool = False,
    fresh: bool = False,
    pose: PackLike | None = None,
    skin: File | None = None,
    mesh: File | None = None,
    min_confidence: float | None = None,
    width: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    terms: str = "not stated",
    checkpoints: File | None = None,
    progress: bool = True,
) -> TrainedPack:
    """Train on the train split. `signloop.export.save_pack` makes a pack of the result.

    With a `checkpoints` folder, the same call goes on where an earlier one stopped. The other options are
    those of `signloop train gestures`.
    """
    check_limits(_WIDTHS, width=width, effort=effort, seed=seed, min_confidence=min_confidence)
    chosen, parent, width = origin(method, None if start_from is None else as_pack(start_from), fresh, width, add)
    check_options(chosen, parent, add, skin, mesh, pose)
    lender = as_pack(pose or parent or "pose") if chosen == "landmarks" else None if pose is None else as_pack(pose)
    landmarker = None if lender is None else load_pose_engine(lender)
    ellipse = load_skin(skin) if skin is not None else SKIN if parent is None else parent.gestures.skin
    rigs = [] if mesh is None else [load_rig(Path(mesh))]
    entries = load_image_set(dataset)
    taught, val, test = ([entry for entry in entries if entry.split == split] for split in ("train", "val", "test"))
    labels = labels_to_learn(dataset, taught, parent if add else None)
    with open_trainer(seed, device, progress) as trainer:
        trainer.console.print(f"Reading {len(entries)} images of {len(labels) - 1} gestures.")
        for rows in by_image([*val, *test]).values():
            read_photo(rows)  # A damaged one is refused now, not after training.
        photos = [smaller(read_photo(rows, labels)) for rows in by_image(taught).values()]
        judged: list[Photo] = []
        if chosen == "learned" and landmarker is not None:
            photos, judged = _parted(dataset, photos, taught, val, labels)
        data = [(zlib.crc32(photo.image.data), photo.boxes.tolist(), photo.labels) for photo in photos]
        trainer = trainer.resuming(
            checkpoints, (data, chosen, width, fresh, effort, ellipse, mesh, parent and parent.manifest)
        )
        torch.manual_seed(seed)
        arrays, trained = None, {}
        if chosen == "learned":
            networks = Networks(labels, width, parent)
            photos = photos if parent is None else list(networks.boxed(photos, trainer.device))
            trained = (
                networks.extend(photos, trainer) if add else _taught(networks, photos, rigs, parent, effort, trainer)
            )
            settings = networks.settings()
        elif chosen != "landmarks":
            is_pretrained = parent is None and not fresh and width == WIDTHS[chosen]
            terms += f"; {FIRST_WEIGHTS_TERMS}" if is_pretrained else ""
            if chosen == "skin-cnn":
                network = teach_skin_cnn(photos, labels, ellipse, width, parent, is_pretrained, effort, trainer)
            else:
                network, arrays = teach_ss_roi(photos, labels, width, parent, is_pretrained, effort, trainer)
            trained = {CLASSIFIER: network}
            settings = GestureSettings(method=chosen, min_confidence=MIN_CONFIDENCE, skin=ellipse)
        if landmarker is not None and parent is not None and add:
            arrays, settings = added(parent, landmarker, photos, labels, trainer).arrays(), parent.gestures
        elif landmarker is not None:
            found, rng = examples(landmarker, photos, trainer), np.random.default_rng(seed)
            if judged and not _landmarks_win(networks, landmarker, found, judged, trainer):
                lender = None
            else:
                found += examples(landmarker, judged, trainer) if judged and not val else []
                arrays, trained, parent = fitted(found, labels, rng).arrays(), {}, lender
                settings = GestureSettings(method="landmarks", min_confidence=MIN_CONFIDENCE)
    if min_confidence is None and parent is not None and parent.manifest.gestures is not None:
        min_confidence = parent.gestures.min_confidence
    known = {name_key(label) for label in labels}
    gated = [entry for entry in val if name_key(entry.label) in known and usual_label(entry) != NO_SIGN]
    gated = gated or [entry for entry in taught if name_key(entry.label) in known]
    return TrainedPack(
        "gestures",
        published_features(parent) if chosen in WIDTHS else "colour-1",
        labels,
        Modalities(colour=True),
        trained,
        training_record(dataset, [entry.person for entry in taught], terms, parent, seed),
        lambda manifest: GESTURES.trial(manifest, shuffled(gated), _GATE_IMAGES),
        is_first_process=trainer.rank == 0,
        score=partial(_test_scores, test) if test else None,
        gestures=settings if min_confidence is None else settings.model_copy(update={"min_confidence": min_confidence}),
        pose=None if lender is None else PoseSettings(method=lender.pose.method),
        arrays=arrays,
        lender=lender,
    )


def _parted(
    dataset: File, photos: list[Photo], taught: Sequence[ImageEntry], val: Sequence[ImageEntry], labels: Sequence[str]
) -> tuple[list[Photo], list[Photo]]:
    """The photos to learn from, and those that choose between two methods: the val split, or some of the people."""
    if val:
        return photos, [smaller(read_photo(rows, labels)) for rows in by_image(val).values()]
    spared = [entry for entry in with_splits(list(taught)) if entry.split == "test"]
    # A gesture that mostly one person showed must still be learnt.
    whole, part = (Counter(entry.label for entry in some) for some in (taught, spared))
    held = {entry.path for entry in spared if 2 * part[entry.label] <= whole[entry.label]}
    if not held:
        raise InputError(dataset, "it has too few photos to compare two methods", "Add some, or name a --method.")
    pairs = list(zip(by_image(taught), photos, strict=True))
    return [photo for path, photo in pairs if path not in held], [photo for path, photo in pairs if path in held]


def _landmarks_win(
    networks: Networks, landmarker: PoseEngine, found: Sequence[Example], photos: Sequence[Photo], trainer: Trainer
) -> bool:
    labels, by_landmarks = networks.labels, 0.0
    learned = share_right(networks.engine(torch.device("cpu")).read_still, photos, labels)
    if set(labels[:-1]) <= {label for _, label in found}:
        classifier = fitted(found, labels, np.random.default_rng(trainer.seed))
        by_landmarks = share_right(partial(classified, landmarker, classifier), photos, labels)
    trainer.console.print(
        f"Of {len(photos)} held-out images: learned {learned:.1%}, landmarks {by_landmarks:.1%} right."
    )
    return by_landmarks > learned


def _taught(
    networks: Networks,
    photos: Sequence[Photo],
    rigs: Sequence[Rig],
    parent: Pack | None,
    effort: float,
    trainer: Trainer,
) -> dict[str, TrainedNetwork]:
    count = math.ceil(min(_RENDERS, 3 * len(photos)) * min(effort, 4))
    pools = [Pool(photos, 1 - _RENDER_SHARE), Pool(rendered([built_rig(), *rigs], count, (), trainer), _RENDER_SHARE)]
    if parent is not None:
        networks.imprint(photos, trainer)
    length, rate = (1.5, 3e-3) if parent is None else (1, 1.2e-3)
    return networks.teach(
        pools, Schedule.of(_UPDATES_PER_ROOT_PHOTO, length * effort * len(photos) ** 0.5, rate, _SPLICED_SHARE), trainer
    )


def _test_scores(entries: Sequence[ImageEntry], pack: Pack, backend: str) -> dict[str, Any]:
    found = list(predictions(pack, entries, backend))
    report = scores(found, pack.labels, pack.gestures.min_confidence)
    return {key: report[key] for key in ("images", "accuracy", "none_named")}
