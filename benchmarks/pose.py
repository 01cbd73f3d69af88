"""Pose packs: python -m benchmarks.pose DATA [PROTOCOL...]. Run benchmarks.pose_peer first, to import MediaPipe's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import jiwer
import numpy as np

from benchmarks.accuracy import main
from benchmarks.gestures import show, split
from benchmarks.packs import OUT, RELEASED, relisted, trained
from benchmarks.pose_peer import IMPORTED
from signloop.edge import load_pack, run
from signloop.edge.formats.clip import save_clip
from signloop.edge.formats.dataset import Entry
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import WRIST
from signloop.edge.perception.tracker import HandTracker
from signloop.edge.sources.image import read_colour
from signloop.simulation.corpus import random_sentence
from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.signing import ColourSigner
from signloop.simulation.hands.video import filmed
from signloop.simulation.signer import Signer, perform
from signloop.training import evaluate
from signloop.training.pose.evaluation import scores
from signloop.training.pose.labelling import model_labelled
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.teaching import posed_hands


def report(title: str, found: dict[str, Any]) -> None:
    print(
        f"{title}: {', '.join(f'{k} {v}' for k, v in found.items() if 'curve' not in k and v is not None)}", flush=True
    )


def unseen_renders(data: Path, count: int = 400) -> list[Labelled]:
    """From any side, and half of them left hands. No starter pack has seen WebXR's mesh."""
    rng, images = np.random.default_rng(1), []
    for number, hand in enumerate(islice(posed_hands([load_rig(data / "meshes/webxr")], rng, True, 224), count)):
        hand = hand.mirrored() if number % 2 else hand
        label = HandLabel(hand.landmarks, hand.joints - hand.joints[WRIST], not number % 2)
        images.append(Labelled(hand.over(background(rng, 224, 224)), (label,)))
    return images


def renders(data: Path) -> None:
    images = unseen_renders(data)
    for pack in (load_pack("pose"), load_pack(RELEASED / "pose"), load_pack(IMPORTED)):
        report(f"WebXR's mesh, {pack.folder}", scores(load_pose_engine(pack), images))


def agreement(data: Path) -> None:
    """With the 3-D landmarks of MediaPipe's models, which are a model's labels and no truth."""
    photos = list(model_labelled(split(data / "hagrid_crops", "test"), load_pose_engine(load_pack(IMPORTED))))
    report("hagrid_crops, against MediaPipe", scores(load_pose_engine(load_pack("pose")), photos))


def empty(data: Path) -> None:
    engine = load_pose_engine(load_pack("pose"))
    for name in ("train", "test"):
        found = [bool(engine.read_still(read_colour(one.path))) for one in split(data / "nus2", name) if not one.box]
        print(f"nus2's empty scenes, {name} split: a hand in {sum(found)} of {len(found)}", flush=True)


def starter(data: Path) -> None:
    for backend in ("litert", "onnx"):
        report("hand_keypoints", evaluate("pose", data / "hand_keypoints", backend=backend))


def tuned(data: Path) -> None:
    pack = trained(data / "hand_keypoints", kind="pose")
    for backend in ("litert", "onnx"):
        report("hand_keypoints, tuned", evaluate(pack, data / "hand_keypoints", backend=backend))


def smoothing(data: Path) -> None:
    """A photo with sensor noise: still, and then swung to and fro at up to 2.5 hand sizes a second."""
    photos = [cv2.resize(read_colour(entry.path), (320, 240)) for entry in split(data / "nus2", "test")[3:400:66]]
    rng, shifts = np.random.default_rng(0), np.append(np.zeros(60), 50 * (1 - np.cos(np.arange(60) * np.pi / 15)))
    for pack in (load_pack("pose"), load_pack(IMPORTED)):
        engine, tracker, ratios, lags = load_pose_engine(pack), HandTracker(), [], []
        tracker.use([engine])
        for photo in photos:
            tracker.reset()
            seen = []
            for number, x in enumerate(shifts):
                moved = cv2.warpAffine(photo, np.array([(1, 0, 110 + x), (0, 1, 120)]), (640, 480), borderMode=1)
                noisy = (moved + 5 * rng.standard_normal(moved.shape, np.float32)).clip(0, 255).astype(np.uint8)
                seen += [
                    (one.trails[engine].filter.smoothed.landmarks, one.trails[engine].filter.raw.landmarks)
                    for one in tracker.step(noisy, number / 30)
                    if not one.id
                ]
            if len(seen) == len(shifts):
                smooth, raw = np.swapaxes(seen, 0, 1)
                ratios.append([np.linalg.norm(np.diff(one[20:60], axis=0), axis=-1).mean() for one in (smooth, raw)])
                ratios[-1] += [one[20:60].std(axis=0).mean() for one in (smooth, raw)]
                behind, speed = (raw - smooth)[60:, :, 0].mean(axis=1), np.gradient(shifts)[60:]
                lags.append(behind @ speed / (speed @ speed))
        steps, raw_steps, spread, raw_spread = np.mean(ratios, axis=0)
        print(
            f"{pack.name}, {len(lags)} of {len(photos)} hands followed throughout: {steps:.2f} px a frame against "
            f"{raw_steps:.2f}, {steps / raw_steps:.2f} of it; "
            f"spread {spread / raw_spread:.2f}; lag {np.mean(lags):.2f} frames",
            flush=True,
        )


def performances(seed: int, people: int, each: int, data: Path) -> Iterator[tuple[str, list[str], ColourSigner]]:
    rng, rig = np.random.default_rng(seed), load_rig(data / "meshes")
    for person in range(people):
        signer = Signer.random(rng)
        for _ in range(each):
            sentence = random_sentence(rng, shows_fingers=True)
            done = perform(signer, [sentence], rng, rest_s=0.5)
            yield f"sim{person}", sentence, ColourSigner(done, rig, int(rng.integers(2**32)))


def signing(data: Path, seed: int = 1) -> None:
    folder, entries = OUT / "data" / "colour-signing", []
    if not (OUT / "packs" / folder.name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        for number, (person, sentence, signer) in enumerate(performances(0, 50, 8, data)):
            entries.append(Entry("", folder / f"{number}.npz", person, tuple(sentence), "train", None))
            save_clip(signer.true_clip(), entries[-1].path)
        relisted(folder.name, entries)
    signs, truth = trained(folder, "--min-confidence", "0", "--effort", "0.6", name=folder.name), []
    read: dict[str, list[str]] = {"the true landmarks": [], "pose": [], str(IMPORTED): []}
    for _, sentence, signer in performances(seed, 24, 1, data):
        truth.append(" ".join(sentence))
        stream = filmed((image, 1) for image in signer.images())
        frames = list(stream.frames)
        for number, (name, said) in enumerate(read.items()):
            events = (
                run([name, signs], replace(stream, frames=iter(frames))) if number else run(signs, signer.true_clip())
            )
            said.append(_glosses(list(events)))
    for name, said in read.items():
        print(
            f"{len(' '.join(truth).split())} signs, through {Path(name).name}: WER {jiwer.wer(truth, said):.1%}",
            flush=True,
        )


def _glosses(events: Sequence[dict[str, Any]]) -> str:
    return " ".join(gloss for event in events if event["type"] == "sentence" for gloss in event["glosses"])


def gestures(data: Path) -> None:
    pack = trained(
        data / "nus2", "--method", "landmarks", "--pose", str(IMPORTED), kind="gestures", name="nus2-landmarks"
    )
    show("nus2, by the imported landmarks", evaluate(pack, data / "nus2"))


if __name__ == "__main__":
    main(__doc__, renders, agreement, empty, starter, tuned, smoothing, signing, gestures)
