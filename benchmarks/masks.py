"""Masks packs: python -m benchmarks.masks DATA [PROTOCOL...].

$SIGNLOOP_MASKS names another pack than `masks`. `false` reads Intel's videos from $INTEL_VIDEOS, as benchmarks.hands
does, and `videos` needs the models that benchmarks.pose_peer imports.
"""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.accuracy import main
from benchmarks.gestures import split
from benchmarks.packs import trained
from benchmarks.pose import report
from benchmarks.pose_peer import IMPORTED
from signloop.edge import Pack, load_pack
from signloop.edge.backends import onnx
from signloop.edge.perception.engines.mask_rcnn import MaskDetector
from signloop.edge.perception.images import cut
from signloop.edge.perception.loading.masks import detector_of, load_detector
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import box_of, square
from signloop.edge.sources import SourceSettings, open_source
from signloop.edge.sources.image import read_colour
from signloop.export.onnx import to_onnx
from signloop.export.rebuilding import rebuild_networks
from signloop.export.reference import as_networks
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.rig import built_rig
from signloop.training import evaluate
from signloop.training.coco_files import encoded
from signloop.training.loop import open_trainer
from signloop.training.masks.backbones import SLIM
from signloop.training.masks.evaluation import predictions, scores
from signloop.training.masks.scenes import Pool, Sample, Scenes
from signloop.training.masks.sets import load_mask_set
from signloop.training.masks.sets.annotated import Annotated, Outline
from signloop.training.masks.teaching import Design, Networks, rendered

PACK = os.environ.get("SIGNLOOP_MASKS", "masks")
_PLAIN = Design(SLIM, bottom_up=False, dropout=False, mask_iou=False)
_ABLATIONS = {
    "plain": _PLAIN,
    "bottom-up path": replace(_PLAIN, bottom_up=True),
    "dropout": replace(_PLAIN, dropout=True),
    "MaskIoU": replace(_PLAIN, mask_iou=True),
    "all three": Design(SLIM),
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
    _on_each_backend("hagrid_crops", load_pack(PACK), data / "hagrid_crops")


def empty(data: Path) -> None:
    detector = load_detector(load_pack(PACK))
    for name in ("train", "test"):
        found = [bool(detector.find(read_colour(one.path))) for one in split(data / "nus2", name) if not one.box]
        print(f"nus2's empty scenes, {name} split: a hand in {sum(found)} of {len(found)}", flush=True)


def false(data: Path) -> None:
    """A real hand moves the bottles. It is the only thing there that is red, so a mask with red in it is not false."""
    detector = load_detector(pack := load_pack(PACK))
    for name in ("car-detection.mp4", "bottle-detection.mp4"):
        labels = []
        for frame in next(open_source(Path(os.environ["INTEL_VIDEOS"]) / name)).frames:
            hands, is_red = detector.find(frame.colour), frame.colour[..., 2].astype(int) - frame.colour[..., 1] > 40
            unreal = [one for one in hands if "car" in name or is_red[one.mask(*is_red.shape) > 0].mean() < 0.05]
            labels.append({pack.labels[one.label] for one in unreal})
        halves = " and ".join(str(half.sum()) for half in np.array_split([bool(own) for own in labels], 2))
        ones = sum("one" in own for own in labels)
        print(f"{name}, {len(labels)} frames: a false hand in {halves}, by half; called `one` in {ones}", flush=True)


def distant(data: Path) -> None:
    """hagrid_crops' test photos on a grey wall of 640x480, shrunk until the hand has a given size."""
    detector, entries = load_detector(load_pack(PACK)), [one for one in split(data / "hagrid_crops", "test") if one.box]
    for hand_px in (45, 70):
        found = []
        for entry in entries:
            middle, side = square(box := np.array(entry.box, float), 1)
            image = cut(read_colour(entry.path), middle, side * 640 / hand_px, 640)[80:560]
            wanted = (box - np.tile(middle, 2)) * hand_px / side + (320, 240) * 2
            found.append(any(overlaps(wanted, one.box[None])[0] >= 0.3 for one in detector.find(image)))
        print(f"Hands of {hand_px} px: {sum(found)} of {len(found)} found", flush=True)


def videos(data: Path) -> None:
    """People who stand back. The truth is what MediaPipe's models find."""
    detector, landmarker = load_detector(load_pack(PACK)), load_pose_engine(load_pack(IMPORTED))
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
    """With the slim backbone. The test renders are of MakeHuman's hand, which no training uses."""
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
            networks.teach("renders", partial(scenes.batch, 8), _UPDATES, 2e-3, replace(trainer, seed=seed))
            parts = networks.trained((_SCENE_PX, _SCENE_PX), [images[0].image()], trainer)
            exported = {n: onnx.load(to_onnx(one.module, one.samples[0]), "onnxruntime", 1) for n, one in parts.items()}
            found = predictions(MaskDetector(exported, (_SCENE_PX, _SCENE_PX)), _LABELS, images)
            runs.append(scores(images, found, _LABELS))
        for key in ("mask_ap", "mask_ap50", "mask_score_correlation"):
            values = [one[key] for one in runs]
            print(f"{title}: {key} {np.mean(values):.3f}, sd {np.std(values, ddof=1):.3f}, of {values}", flush=True)


if __name__ == "__main__":
    main(__doc__, starter, empty, false, videos, distant, hgr, egohands, larger, ablation)
