"""Both landmarkers beside MediaPipe: python -m benchmarks.pose_peer DATA PYTHON_WITH_MEDIAPIPE [parity] [speed].

MediaPipe's models are imported from that Python's package, and the other pose benchmarks then use them too.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.gesture_speed import peer, tracking
from benchmarks.packs import OUT, RELEASED
from signloop.edge import Pack, load_pack, run
from signloop.edge.formats.image_set import load_image_set
from signloop.edge.perception.importing import import_mediapipe
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import size_of
from signloop.edge.perception.tracker import HandTracker
from signloop.edge.sources import SourceSettings, open_source
from signloop.edge.sources.image import read_colour

IMPORTED = OUT / "packs" / "mediapipe"


def ours(pack: Pack | str, source: Path) -> list[list[np.ndarray]]:
    events = run(pack, source, frames=True)
    return [[np.array(hand["landmarks"]) for hand in event["hands"]] for event in events if event["type"] == "hands"]


def compare(title: str, theirs: Sequence[np.ndarray], found: Sequence[Sequence[np.ndarray]]) -> None:
    """A hand is found if one of ours lies within half its size."""
    errors = np.array(
        [
            min((np.linalg.norm(hand - one, axis=1).mean() / size_of(hand) for one in own), default=np.inf)
            for hands, own in zip(theirs, found, strict=True)
            for hand in hands
        ]
    )
    near = errors[errors < 0.5]
    print(
        f"{title}: {len(near) / len(errors):.1%} of MediaPipe's {len(errors)} hands found, "
        f"among {sum(map(len, found))}; mean {near.mean():.1%} of hand size away, median {np.median(near):.1%}",
        flush=True,
    )


def parity(data: Path, imported: Pack) -> None:
    photos = list(dict.fromkeys(entry.path for entry in load_image_set(data / "hagrid_crops")))
    compare(
        "hagrid_crops", peer("stills", [read_colour(path) for path in photos])[0], ours(imported, data / "hagrid_crops")
    )
    settings = SourceSettings(colour=True)
    videos = [list(next(open_source(path, settings=settings)).frames) for path in sorted(data.glob("videos/*.mkv"))]
    theirs = [hands for frames in videos for hands in peer("two-hands", [frame.colour for frame in frames])[0]]
    for pack in (imported, load_pack("pose"), load_pack(RELEASED / "pose")):
        engine, tracker, smoothed, raw = load_pose_engine(pack), HandTracker(), [], []
        tracker.use([engine])
        began = time.process_time()
        for frames in videos:
            tracker.reset()
            for tracks in (tracker.step(frame.colour, frame.t) for frame in frames):
                smoothed.append([track.trails[engine].filter.smoothed.landmarks for track in tracks])
                raw.append([track.trails[engine].filter.raw.landmarks for track in tracks])
        cpu_ms = 1e3 * (time.process_time() - began) / len(raw)
        compare(f"videos, {pack.folder}, {cpu_ms:.1f} ms a frame", theirs, smoothed)
        compare("  before smoothing", theirs, raw)


def speed(data: Path, imported: Pack) -> None:
    tracking(data, ["pose", load_pack(RELEASED / "pose"), imported], "two-hands")


if __name__ == "__main__":
    models = import_mediapipe(next(Path(sys.argv[2]).parents[1].glob("lib/*/site-packages/mediapipe")), IMPORTED)
    for protocol in (parity, speed):
        if protocol.__name__ in sys.argv[3:] or not sys.argv[3:]:
            protocol(Path(sys.argv[1]), models)
