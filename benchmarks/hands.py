"""The starter pack `gestures` on photos, and on video with no hands: python -m benchmarks.hands DATA [PROTOCOL...].

`false` reads Intel's bottle-detection.mp4 and car-detection.mp4 (github.com/intel-iot-devkit/sample-videos) from the
folder that INTEL_VIDEOS names.
"""

import os
import shutil
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.accuracy import main
from benchmarks.gestures import pasted, show, split, written
from benchmarks.packs import OUT, relisted_images, trained
from benchmarks.robustness import hands_in
from signloop.edge import InputError, Pipeline, load_pack, teach
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.sources import open_source
from signloop.edge.sources.image import read_colour
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.poses import IDLE
from signloop.simulation.hands.rendering import varied_hands
from signloop.simulation.hands.video import with_hand
from signloop.training import evaluate

# Training draws its suits at random, so this one is not among them, though it lies within their ranges.
UNSEEN_SUIT = Look(
    (0.1, 0.25, 0.8), True, 0.0056, 0.001, (0.25, 0.2, 0.15), 0.04, True, 0.2, (0.1, 0.25, 0.8), 0.0, 1.2
)
# The photos of `gloves` in which no hand wears the glove, by their place in its index. They are model-labelled.
_EMPTY_GLOVES = [21, 22, 25, 29, 31, 33, 34, 35, 36, *range(38, 50), 65, 66, 67, 71, 72, 73]
# The gestures of nus2 that are none of the starter pack's: pointing sideways, bent fingers, a C and a beak.
_NEW_GESTURES = "efghij"


def hagrid(data: Path) -> None:
    show("hagrid_crops", evaluate("gestures", data / "hagrid_crops"))


def gloves(data: Path, count: int = 100) -> None:
    pipeline, hands = Pipeline("gestures"), load_image_set(data / "gloves")
    rows = [[one for one in hands if one.path == path] for path in dict.fromkeys(one.path for one in hands)][:count]
    best = np.zeros(len(rows))
    # Any hand of a photo will do, so the pasting is repeated for each, with the same draws.
    for turn in range(max(map(len, rows))):
        for number, (image, entry) in enumerate(pasted(data, [own[turn % len(own)] for own in rows])):
            if turn < len(rows[number]):
                boxes = np.reshape([hand["box"] for hand in hands_in(pipeline, image)], (-1, 4)).astype(np.float64)
                best[number] = overlaps(np.array(entry.box), boxes).max(initial=best[number])
    numbers, found = np.arange(len(rows)), best >= 0.5
    for title, among in (("first half", numbers < 50), ("second half", numbers >= 50), ("both", numbers >= 0)):
        if (worn := among & ~np.isin(numbers, _EMPTY_GLOVES)).any():
            shares = f"found {found[among].mean():.0%}; of the {worn.sum()} that are worn, {found[worn].mean():.0%}"
            print(f"gloves, pasted, {title}: {shares}; at IoU 0.25, {np.mean(best[among] >= 0.25):.0%}")


def suit(data: Path, seed: int = 1, count: int = 320) -> None:
    rng = np.random.default_rng(seed)
    suits = (
        one for one in varied_hands([load_rig(data / "meshes")], rng, look=UNSEEN_SUIT, size=256) if one[0] != "none"
    )
    images = (
        (with_hand(background(rng, 240, 320), hand, rng.uniform(80, (240, 160)), rng.uniform(70, 150)), label)
        for label, hand in islice(suits, count)
    )
    dataset = written("suit", ((image, ImageEntry("", Path(), "", label, "test", None)) for image, label in images))
    show("renders of an unseen suit glove", evaluate("gestures", dataset))


def empty(data: Path, splits: Sequence[str] = ("train", "test")) -> None:
    pipeline = Pipeline("gestures")
    for name in splits:
        found = [bool(hands_in(pipeline, read_colour(one.path))) for one in split(data / "nus2", name) if not one.box]
        print(f"nus2's empty scenes, {name} split: a hand in {sum(found)} of {len(found)}")


def false(data: Path) -> None:
    """A real hand moves the bottles. It is the only thing there that is red, so a box with red in it is not false."""
    for name in ("car-detection.mp4", "bottle-detection.mp4"):
        pipeline, frames = Pipeline("gestures", frames=True), []
        for frame in next(open_source(Path(os.environ["INTEL_VIDEOS"]) / name)).frames:
            (event,) = pipeline.process(frame)
            boxes = (
                frame.colour[y1:y2, x1:x2].astype(int) for x1, y1, x2, y2 in (one["box"] for one in event["hands"])
            )
            frames.append(any("car" in name or np.mean(box[..., 2] - box[..., 1] > 40) < 0.05 for box in boxes))
        halves = " and ".join(str(half.sum()) for half in np.array_split(frames, 2))
        print(f"{name}: a false hand in {sum(frames)} of {len(frames)} frames; by half, {halves}")


def idle(data: Path, name: str = "test") -> None:
    """Hands that show no gesture, and are given one at the pack's threshold."""
    pipeline, least = Pipeline("gestures"), load_pack("gestures").gestures.min_confidence
    rng, rigs = np.random.default_rng(len(name)), [load_rig(data / "meshes")]
    renders = (hand for label, hand in varied_hands(rigs, rng, {"idle": IDLE}) if label == "idle")
    playing = sorted((data / "egohands").rglob("*.jpg"))
    sets = {
        "hagrid_crops' none": (read_colour(e.path) for e in split(data / "hagrid_crops", name) if e.label == "none"),
        "egohands, hands at play": map(read_colour, playing[75:] if name == "test" else playing[:75]),
        "idle renders": (with_hand(background(rng, 240, 320), one, (160, 120), 110) for one in islice(renders, 150)),
    }
    for title, images in sets.items():
        hands = [hand for image in images for hand in hands_in(pipeline, image)]
        passed = [hand["label"] for hand in hands if hand["label"] != "none" and hand["confidence"] >= least]
        print(f"{title}: {len(passed)} of {len(hands)} hands pass the gate's threshold {sorted(passed)}")


def nus2(data: Path) -> None:
    """Ten other gestures, learnt on these networks."""
    pack = trained(data / "nus2", "--method", "landmarks", kind="gestures", name="nus2-hands")
    show("nus2 test people", evaluate(pack, data / "nus2"))


def taught(data: Path, name: str = "test") -> None:
    """Each gesture alone, from ten photos of two people. Then all that were accepted, in one pack."""
    entries, accepted = load_image_set(data / "nus2"), []
    for label in (*_NEW_GESTURES, None):
        chosen = (
            accepted if label is None else [one for one in entries if (one.label, one.split) == (label, "train")][:10]
        )
        people, labels = {one.person for one in chosen}, {one.label for one in chosen}
        shutil.rmtree(output := OUT / "packs" / "taught-gestures", ignore_errors=True)
        began = time.process_time()
        try:
            teach(relisted_images("taught-gestures", chosen), output, start_from="gestures")
        except InputError as error:
            print(error)
            continue
        took_s, accepted = time.process_time() - began, accepted + chosen
        others = [one for one in entries if one.split == name and one.label in labels and one.person not in people]
        dataset = relisted_images("taught-tests", others[:: 1 if name == "test" else 5])
        show(f"{' '.join(sorted(labels))}, taught in {took_s:.1f} s", evaluate(output, dataset, split=name))
    if name == "test":
        show("hagrid_crops with those", evaluate(output, data / "hagrid_crops"))


if __name__ == "__main__":
    main(__doc__, hagrid, gloves, suit, empty, false, idle, nus2, taught)
