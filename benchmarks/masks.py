"""Masks packs: python -m benchmarks.masks DATA [PROTOCOL...]."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.accuracy import main
from benchmarks.packs import trained
from benchmarks.pose import report
from benchmarks.pose_peer import IMPORTED
from signloop.edge import Pack, load_pack
from signloop.edge.backends import onnx
from signloop.edge.perception.engines.mask_rcnn import MaskDetector
from signloop.edge.perception.loading.masks import detector_of, load_detector
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import box_of
from signloop.edge.sources import SourceSettings, open_source
from signloop.export.onnx import to_onnx
from signloop.export.rebuilding import rebuild_networks
from signloop.export.reference import as_networks
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.rig import built_rig
from signloop.training import evaluate
from signloop.training.coco_files import encoded
from signloop.training.loop import open_trainer
from signloop.training.masks.evaluation import predictions, scores
from signloop.training.masks.scenes import Pool, Sample, Scenes
from signloop.training.masks.sets import load_mask_set
from signloop.training.masks.sets.annotated import Annotated, Outline
from signloop.training.masks.teaching import Design, Networks, rendered

_PLAIN = Design(bottom_up=False, dropout=False, mask_iou=False)
_ABLATIONS = {
    "plain": _PLAIN,
    "bottom-up path": replace(_PLAIN, bottom_up=True),
    "dropout": replace(_PLAIN, dropout=True),
    "MaskIoU": replace(_PLAIN, mask_iou=True),
    "all three": Design(),
}
_LABELS = ("fist", "like", "ok", "one", "palm", "peace", "none")
_SCENE_PX, _HAND_PX, _UPDATES, _SEEDS = 96, (24, 80), 350, 3


def _on_each_backend(title: str, pack: Pack, dataset: Path) -> None:
    for backend in ("litert", "onnx"):
        report(title, evaluate(pack, dataset, backend=backend))
    images, modules = load_mask_set(dataset).split("test"), {n: m for n, (m, _) in rebuild_networks(pack).items()}
    found = predictions(detector_of(pack.manifest, as_networks(modules)), pack.labels, images)
    report(f"{title}, PyTorch", scores(images, found, pack.labels))


def starter(data: Path) -> None:
    _on_each_backend("hagrid_crops", load_pack("masks"), data / "hagrid_crops")


def videos(data: Path, pack: str = "masks") -> None:
    """People who stand back. The truth is what MediaPipe's models find, which benchmarks.pose_peer imports."""
    detector, landmarker = load_detector(load_pack(pack)), load_pose_engine(load_pack(IMPORTED))
    for path in sorted(data.glob("videos/*.mkv")):
        counts = np.zeros(4, int)
        for frame in list(next(open_source(path, settings=SourceSettings(colour=True))).frames)[::4]:
            theirs = [box_of(hand.landmarks) for hand in landmarker.read_still(frame.colour)]
            ours = np.reshape([hand.box for hand in detector.find(frame.colour)], (-1, 4))
            fits = np.reshape([overlaps(box, ours) >= 0.3 for box in theirs], (len(theirs), len(ours)))
            counts += fits.any(axis=1).sum(), len(theirs), (~fits.any(axis=0)).sum(), 1
        print("{}: {} of {} hands found, and {} others, in {} frames".format(path.stem, *counts), flush=True)


def hgr(data: Path) -> None:
    _on_each_backend("hgr_masks", trained(data / "hgr_masks", kind="masks"), data / "hgr_masks")


def egohands(data: Path) -> None:
    _on_each_backend("egohands", trained(data / "egohands", kind="masks"), data / "egohands")


def larger(data: Path) -> None:
    pack = trained(data / "hgr_masks", "--backbone", "resnet18", "--effort", "0.4", kind="masks")
    _on_each_backend("hgr_masks, ResNet-18", pack, data / "hgr_masks")


def _test_scenes(hands: list[Sample], count: int) -> list[Annotated]:
    rng, images = np.random.default_rng(1), []
    scenes = Scenes([Pool(hands, 1)], _SCENE_PX, _HAND_PX, rng)
    for number in range(count):
        image, own = scenes.scene(rng)
        outlines = [Outline(_LABELS[one.label], encoded(one.mask > 127), is_crowd=one.label < 0) for one in own]
        content = cv2.imencode(".png", image)[1].tobytes
        images.append(Annotated(Path(), "render", content, image.shape[:2], tuple(outlines), "test", number))
    return images


def ablation(data: Path) -> None:
    """Each starts from the gestures pack's layers. The test renders are of MakeHuman's hand, which no training uses."""
    meanings = {label: number for number, label in enumerate(_LABELS)}
    with open_trainer(0, "cpu", False) as trainer:
        hands = rendered([built_rig(), load_rig(data / "meshes")], 1200, meanings, trainer)
        unseen = rendered([load_rig(data / "meshes/makehuman")], 300, meanings, replace(trainer, seed=1))
    images = _test_scenes(unseen, 250)
    scenes = Scenes([Pool(hands, 1)], _SCENE_PX, _HAND_PX, np.random.default_rng(0))
    for title, design in _ABLATIONS.items():
        runs = []
        for seed in range(_SEEDS):
            torch.manual_seed(seed)
            networks = Networks(design, _LABELS)
            networks.start_from_gestures()
            networks.teach("renders", scenes, _UPDATES, 2e-3, replace(trainer, seed=seed))
            parts = networks.trained((_SCENE_PX, _SCENE_PX), [images[0].image()], trainer)
            exported = {n: onnx.load(to_onnx(one.module, one.samples[0]), "onnxruntime", 1) for n, one in parts.items()}
            found = predictions(MaskDetector(exported, (_SCENE_PX, _SCENE_PX)), _LABELS, images)
            runs.append(scores(images, found, _LABELS))
        for key in ("mask_ap", "mask_ap50", "mask_score_correlation"):
            values = [one[key] for one in runs]
            print(f"{title}: {key} {np.mean(values):.3f}, sd {np.std(values, ddof=1):.3f}, of {values}", flush=True)


if __name__ == "__main__":
    main(__doc__, starter, videos, hgr, egohands, larger, ablation)
