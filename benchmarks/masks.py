"""Masks packs: python -m benchmarks.masks DATA [PROTOCOL...].

$SIGNLOOP_MASKS names another pack than `masks`. `false` reads Intel's videos from $INTEL_VIDEOS, as benchmarks.hands
does, and `videos` needs the models that benchmarks.pose_peer imports.
"""

import os
from pathlib import Path

import numpy as np

from benchmarks.accuracy import main
from benchmarks.gestures import split
from benchmarks.packs import trained
from benchmarks.pose import report
from benchmarks.pose_peer import IMPORTED
from signloop.edge import Pack, load_pack
from signloop.edge.perception.images import cut
from signloop.edge.perception.loading.masks import detector_of, load_detector
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import box_of, square
from signloop.edge.sources import SourceSettings, open_source
from signloop.edge.sources.image import read_colour
from signloop.export.rebuilding import rebuild_networks
from signloop.export.reference import as_networks
from signloop.kernels.boxes import overlaps
from signloop.training import evaluate
from signloop.training.masks.evaluation import predictions, scores
from signloop.training.masks.sets import load_mask_set

PACK = os.environ.get("SIGNLOOP_MASKS", "masks")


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


if __name__ == "__main__":
    main(__doc__, starter, empty, false, videos, distant, hgr, egohands, larger)
