"""From labelled images to a trained pose pack."""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.core.options import File
from signloop.edge.formats.image_set import load_image_set
from signloop.edge.formats.pack import STARTER_PACKS, Pack, PackLike, TrainingRecord, as_pack, load_pack
from signloop.edge.formats.settings.pose import LANDMARKER, PoseSettings
from signloop.edge.perception.loading.pose import TUNED_CASCADE, check_pose_pack, design_of, load_pose_engine
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.rig import built_rig
from signloop.training.loop import check_limits, open_trainer
from signloop.training.pose.batches import Pool
from signloop.training.pose.evaluation import scores
from signloop.training.pose.labelling import model_labelled
from signloop.training.pose.labels import Labelled
from signloop.training.pose.sets import NoLabels, load_pose_set
from signloop.training.pose.task import POSE
from signloop.training.pose.teaching import WIDTH, Networks, TrainingStage, TunedNetworks, rendered
from signloop.training.task import shuffled
from signloop.training.trained import TrainedNetwork, TrainedPack, training_record

_WIDTHS = (2, 64)
# Of the detector and of the cascade.
_PRETRAINING_UPDATES, _MOST_HANDS = (4000, 12_000), 2000
_PRETRAINING_RENDERS, _RENDER_SHARE = 16_000, 0.2
_GATE_IMAGES, _TEST_IMAGES = 150, 1000


@checks_flags
def train_pose(
    datasets: File | Sequence[File],
    *,
    start_from: PackLike | None = None,
    fresh: bool = False,
    labeller: PackLike | None = None,
    mesh: File | None = None,
    width: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    terms: str = "not stated",
    checkpoints: File | None = None,
    progress: bool = True,
) -> TrainedPack:
    """Train the cascade on the train splits of one or more data sets, whose labels may be of different kinds.

    The other options are as for `train_gestures`, and those of `signloop train pose`.
    """
    check_limits(_WIDTHS, width=width, effort=effort, seed=seed)
    folders = [datasets] if isinstance(datasets, str | os.PathLike) else list(datasets)
    parent, width = _origin(start_from, fresh, width)
    rigs = [built_rig(), *([] if mesh is None else [load_rig(Path(mesh))])]
    sets = [_images(folder, labeller) for folder in folders]
    taught, val, test = (
        [one for images in sets for one in images if one.split == split] for split in ("train", "val", "test")
    )
    pools = [[one for one in images if one.split == "train"] for images in sets]
    counts = [sum(len(one.hands) for one in pool) for pool in pools]
    for folder, count in zip(folders or ["datasets"], counts or [0], strict=True):
        if not count:
            raise InputError(folder, "its train split has no hands", "Name its file train.json, or give another set.")
    with open_trainer(seed, device, progress) as trainer:
        trainer.console.print(f"Learning from {sum(counts)} hands in {len(taught)} images.")
        for one in (*taught, *val, *test):
            one.check()  # A damaged one is refused now, not after training.
        data = [(str(one.origin), [hand.box.tolist() for hand in one.hands]) for one in taught]
        trainer = trainer.resuming(checkpoints, (data, width, effort, mesh, parent and parent.manifest))
        torch.manual_seed(seed)
        is_tuned = parent is not None and design_of(parent.pose, parent.manifest) == TUNED_CASCADE
        networks = TunedNetworks() if is_tuned else Networks(width)
        if parent is not None:
            networks.load(parent)
        render_count = networks.tuning_renders if parent else _PRETRAINING_RENDERS
        renders = rendered(rigs, math.ceil(render_count * min(effort, 2)), trainer)
        # A small set is seen more often than its size would have it.
        roots = [math.sqrt(count) for count in counts]
        photos = [Pool(pool, (1 - _RENDER_SHARE) * root / sum(roots)) for pool, root in zip(pools, roots, strict=True)]
        if parent is None:
            only_renders = [Pool(renders, 1), Pool(taught, 0)]
            detector_updates, cascade_updates = (effort * count for count in _PRETRAINING_UPDATES)
            networks.teach(TrainingStage("renders", only_renders, detector_updates, cascade_updates, 3e-3), trainer)
        # Beyond that many hands, how long to train is the user's choice.
        length = effort * math.sqrt(min(sum(counts), _MOST_HANDS))
        detector_updates, cascade_updates = (length * count for count in networks.updates_per_root_hand)
        mixed = [*photos, Pool(renders, _RENDER_SHARE)]
        stage = TrainingStage("photos", mixed, detector_updates, cascade_updates, networks.tuning_rate)
        trained = networks.trained(networks.teach(stage, trainer))
    record = training_record(folders[0], [""] * len(taught), terms, parent, seed)
    record = record.model_copy(update={"data": ", ".join(Path(os.path.abspath(one)).name for one in folders)})
    return pose_pack(trained, record, val or taught, test, trainer.rank == 0)


def pose_pack(
    networks: dict[str, TrainedNetwork],
    record: TrainingRecord,
    gated: Sequence[Labelled],
    test: Sequence[Labelled],
    is_first_process: bool,
) -> TrainedPack:
    return TrainedPack(
        "pose",
        "colour-1",
        ("hand",),
        Modalities(colour=True),
        networks,
        record,
        lambda manifest: POSE.trial(manifest, shuffled(gated), _GATE_IMAGES),
        is_first_process=is_first_process,
        score=partial(_test_scores, shuffled(test)[:_TEST_IMAGES]) if test else None,
        pose=PoseSettings(method="cascade"),
    )


def _images(folder: File, labeller: PackLike | None) -> list[Labelled]:
    try:
        return load_pose_set(folder)
    except NoLabels:
        if labeller is None:
            raise
    return list(model_labelled(load_image_set(folder), load_pose_engine(as_pack(labeller))))


def _origin(start_from: PackLike | None, fresh: bool, width: int | None) -> tuple[Pack | None, int]:
    if start_from is None:
        is_usual = not fresh and width in (None, WIDTH)
        return load_pack(STARTER_PACKS / "pose") if is_usual else None, width or WIDTH
    parent = as_pack(start_from)
    if fresh:
        raise InputError(parent.folder, "--fresh starts from no pack", "Give --from or --fresh.")
    check_pose_pack(parent)
    if (parent.manifest.kind, parent.pose.method) != ("pose", "cascade"):
        raise InputError(parent.folder, "only a pack of the cascade can be tuned", "Give this one as --labeller.")
    if width not in (None, own := parent.manifest.networks[LANDMARKER].settings.get("width", WIDTH)):
        raise InputError(parent.folder, f"its width is {own}, not {width}", "Leave the width out.")
    return parent, own


def _test_scores(images: Sequence[Labelled], pack: Pack, backend: str) -> dict[str, Any]:
    report = scores(load_pose_engine(pack, backend), images)
    return {key: report[key] for key in ("hands", "found", "pck", "auc_3d")}
