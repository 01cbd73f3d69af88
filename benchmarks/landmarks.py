"""The pack `landmarks` beside MediaPipe Holistic: python -m benchmarks.landmarks DATA PEER [hands] [speed] [words].

It reads the videos of asl_dictionary whose words wlasl300 has, and reports the two halves of that set apart.
$POSE names another pose pack, such as `holistic`. With the word `filmed`, the videos are not also read changed.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.packs import OUT, relisted, trained
from signloop.edge import Frame, Pack, Pipeline, load_clip
from signloop.edge.formats.dataset import Entry, load_dataset
from signloop.edge.recording.extraction import Extractor
from signloop.edge.sources import SourceSettings, open_source

KEPT = OUT / "landmarks"
# In a hand's sizes: ours is Holistic's hand within the first, and Holistic's two are one hand within the second.
_SAME, _TWICE = 0.5, 0.15


@dataclass(frozen=True)
class Change:
    """To an image, given one of another signer; to points in image heights; and to the frame rate."""

    image: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda image, other: image
    points: Callable[[np.ndarray], np.ndarray] = lambda points: points
    stride: int = 1


def _halved(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    small = cv2.resize(image, (320, 180), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(small, 90, 90, 160, 160, cv2.BORDER_CONSTANT, value=(128, 128, 128))


CHANGES = {
    "as filmed": None,
    "mirrored": Change(lambda image, other: image[:, ::-1], lambda points: points * (-1, 1) + (16 / 9, 0)),
    "grey": Change(lambda image, other: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)),
    "15 fps": Change(stride=2),
    "half size": Change(_halved, lambda points: points / 2 + (4 / 9, 1 / 4)),
    # The second person is as large, and signs another word at the same time.
    "second person": Change(lambda image, other: np.hstack([image[:, :480], other[:, 180:460]])),
}


def frames_of(path: Path) -> list[Frame]:
    stream = next(open_source(path, settings=SourceSettings(colour=True)))
    return [frame for frame in stream.frames if isinstance(frame, Frame)]


def known_halves(data: Path) -> list[list[Entry]]:
    known = {entry.glosses for entry in load_dataset(data / "wlasl300").entries}
    entries = load_dataset(data / "asl_dictionary").entries
    middle = len(entries) // 2
    return [[entry for entry in half if entry.glosses in known] for half in (entries[:middle], entries[middle:])]


def changed(name: str, entries: Sequence[Entry]) -> list[Entry]:
    if (change := CHANGES[name]) is None:
        return list(entries)
    (folder := KEPT / name).mkdir(parents=True, exist_ok=True)
    for number, entry in enumerate(entries):
        if (path := folder / entry.path.name).exists():
            continue
        own, others = ([frame.colour for frame in frames_of(one.path)] for one in (entry, entries[number - 1]))
        images = [change.image(image, others[at % len(others)]) for at, image in enumerate(own)][:: change.stride]
        with av.open(str(partial := folder / "partial.mp4"), "w") as container:
            height, width = images[0].shape[:2]
            options = {"crf": "16", "preset": "ultrafast"}
            track = container.add_stream("libx264", 30 // change.stride, options, width=width, height=height)
            for image in images:
                container.mux(track.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")))
            container.mux(track.encode())
        partial.rename(path)
    return [replace(entry, path=folder / entry.path.name) for entry in entries]


def holistic(peer: str, folder: Path, videos: Sequence[Path]) -> float:
    """Its CPU seconds. Its hands go to `folder`."""
    command = [peer, str(Path(__file__).with_name("holistic_hands.py")), str(folder), *map(str, videos)]
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def matches(theirs: np.ndarray, ours: np.ndarray) -> tuple[list[float], int, int]:
    """For one frame: the distance of each hand that we found too, how many Holistic has, and how many we have."""
    wanted, own = ([hand for hand in hands if not np.isnan(hand).any()] for hands in (theirs, ours))

    def apart(hand: np.ndarray, other: np.ndarray) -> float:
        return float(np.linalg.norm(hand - other, axis=1).mean() / np.ptp(hand, axis=0).max())

    if len(wanted) == 2 and apart(*wanted) < _TWICE:
        del wanted[0]
    pairings = (map(apart, *orders) for orders in product(permutations(wanted), permutations(own)))
    found = max(([one for one in pairing if one < _SAME] for pairing in pairings), key=len)
    return found, len(wanted), len(own)


def hands(title: str, peer: str, pose: str, entries: Sequence[Entry], name: str = "as filmed") -> None:
    folder, change = KEPT / "holistic" / entries[0].path.parent.name, CHANGES[name] or Change()
    if missing := [entry.path for entry in entries if not (folder / f"{entry.path.stem}.npz").exists()]:
        holistic(peer, folder, missing)
    frames = []
    for entry, seen in zip(entries, Extractor(pose).with_landmarks(changed(name, entries)), strict=True):
        theirs = change.points(load_clip(folder / f"{entry.path.stem}.npz").hands[:: change.stride])
        frames += map(matches, theirs, load_clip(seen.path).hands)
    found, wanted, own = np.concatenate([one[0] for one in frames]), *np.sum([one[1:] for one in frames], axis=0)
    print(
        f"{title}, {name}: {len(found) / wanted:.1%} of Holistic's {wanted} hands found, among our {own}; "
        f"{found.mean():.1%} of a hand's size away",
        flush=True,
    )


def played(pipeline: Pipeline, frames: Sequence[Frame], clock: Callable[[], float], paced: bool = False) -> list[float]:
    """The seconds that each frame took on `clock`, and last those of the stream's end."""
    spans_s, began = [], time.monotonic()
    for frame in (*frames, None):
        if paced and frame is not None:
            time.sleep(max(began + frame.t - time.monotonic(), 0))
        before = clock()
        pipeline.flush() if frame is None else pipeline.process(frame)
        spans_s.append(clock() - before)
    return spans_s


def speed(peer: str, packs: Sequence[Pack | str], videos: Sequence[Path], two_handed: Sequence[Path]) -> None:
    with Pipeline(packs) as pipeline:
        played(pipeline, frames_of(videos[0])[:2], time.process_time)
        spans_s = [played(pipeline, frames_of(video), time.process_time) for video in videos]
    count = sum(len(one) - 1 for one in spans_s)
    ours_ms, theirs_ms = 1e3 * sum(map(sum, spans_s)) / count, 1e3 * holistic(peer, KEPT / "timed", videos) / count
    print(f"CPU a frame, video to words: {ours_ms:.1f} ms; Holistic {theirs_ms:.1f} ms; 1/{theirs_ms / ours_ms:.1f}")
    with Pipeline(packs, realtime=True) as pipeline:
        # A stream's first frame is read whole, and is no tick of the running loop.
        ticks_s = [s for video in two_handed for s in played(pipeline, frames_of(video), time.thread_time, True)[1:-1]]
    p50, p99, worst = 1e3 * np.percentile(ticks_s, (50, 99, 100))
    print(f"CPU of {len(ticks_s)} ticks with two hands: p50 {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms")


def words(pack: Pack, pose: str, halves: Sequence[Sequence[Entry]], changes: Sequence[str]) -> None:
    from signloop.training import evaluate

    for name in changes:
        # The gloss `none` is read as no sign, which has no rank.
        signs = [[entry for entry in changed(name, half) if entry.glosses] for half in halves]
        reports = [evaluate(pack, relisted("landmarks", half), pose=pose) for half in signs]
        shares = np.array([(report["top_1"], report["top_5"]) for report in reports])
        rows = {"first half": shares[0], "second": shares[1], "both": np.average(shares, 0, list(map(len, signs)))}
        scores = "; ".join(f"{title} {top_1:.1%}, {top_5:.1%}" for title, (top_1, top_5) in rows.items())
        print(f"{name}, top-1 and top-5: {scores}", flush=True)


def main(data: Path, peer: str, parts: Sequence[str]) -> None:
    halves, videos = known_halves(data), sorted(data.glob("videos/*.mkv"))
    pose, changes = os.environ.get("POSE", "landmarks"), ["as filmed"] if "filmed" in parts else list(CHANGES)
    parts = [part for part in parts if part != "filmed"] or ("hands", "speed", "words")
    if "hands" in parts:
        for name in changes:
            for title, half in zip(("first half", "second half"), halves, strict=True):
                hands(title, peer, pose, half, name)
        hands("videos", peer, pose, [replace(halves[0][0], path=video) for video in videos])
    if "speed" in parts:
        speed(peer, [trained(data / "wlasl300"), pose], [entry.path for half in halves for entry in half][::9], videos)
    if "words" in parts:
        words(trained(data / "wlasl300"), pose, halves, changes)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
