"""The runs that have reference events. From tests/, `python -m released.scenes [NAME...]` rewrites the references."""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from hands import WALL, hand, write_video
from helpers import filmed, signed

from signloop.edge import load_pack, run
from signloop.simulation.hands.rig import built_rig
from signloop.simulation.hands.signing import ColourSigner
from signloop.simulation.hands.video import with_hand

EVENTS, STORED = Path(__file__).with_name("events"), Path(__file__).with_name("stored")
_UNREPEATABLE = ("run_id", "seq", "source", "detail", "deadline_misses", "latency_ms", "cpu_ms_per_frame")
# To keep the references small, most frames store only which hands they show.
_GEOMETRY_EVERY_FRAMES = 5


@cache
def _render(gesture, side):
    return hand(gesture) if side == "right" else hand(gesture).mirrored()


def _video(path, frames, *appearances):
    """An appearance is a gesture, a side, its first frame, the frame after its last, and where it moves from and to."""

    def image(frame):
        scene = WALL
        for gesture, side, first, end, start_px, end_px in appearances:
            if first <= frame < end:
                middle = np.add(start_px, np.subtract(end_px, start_px) * (frame - first) / (end - first))
                scene = with_hand(scene, _render(gesture, side), middle, 100)
        return scene

    return path if path.exists() else write_video(path, *((image(frame), 1) for frame in range(frames)))


def two_hands(folder):
    """A right hand moves, changes its gesture, and leaves and returns. A left hand comes and goes beside it."""
    return _video(
        folder / "two-hands.avi",
        105,
        ("palm", "right", 0, 25, (70, 130), (100, 110)),
        ("peace", "right", 25, 60, (100, 110), (80, 130)),
        ("peace", "right", 72, 105, (80, 130), (110, 120)),
        ("fist", "left", 12, 92, (250, 110), (225, 135)),
    )


def one_hand(folder):
    return _video(
        folder / "one-hand.avi",
        45,
        ("palm", "right", 0, 20, (140, 125), (170, 115)),
        ("fist", "right", 20, 38, (170, 115), (160, 120)),
    )


def operator(folder):
    """The operator arms and commands, and then someone else shows a stop."""
    return _video(
        folder / "operator.avi",
        105,
        ("ok", "right", 0, 30, (200, 120), (210, 115)),
        ("peace", "right", 30, 105, (210, 115), (195, 125)),
        ("palm", "right", 62, 85, (65, 110), (70, 120)),
    )


def _depth(*sentences, seed):
    done = signed(*sentences, seed=seed, fps=15, rest_s=0.8, neck=(0, -0.2, 1.6))
    return replace(filmed(done, fine=True), joints=None, joint_names=())


def _colour_signer(*sentences, seed):
    return ColourSigner(signed(*sentences, seed=seed, rest_s=1.2), built_rig(), seed)


def _signs_from_video(folder):
    """Only the words are kept: the hands rest at the image's edge, where their ids turn on the least noise."""
    images = (np.ascontiguousarray(image[::2, ::2]) for image in _colour_signer("wave", seed=100).images())
    video = write_video(folder / "signing.avi", *((image, 1) for image in images))
    packs = [stored_pack(name, folder) for name in ("hand-signs", "pose")]
    return (event for event in run(packs, video) if event["type"] != "hands")


def stored_pack(name, folder):
    """A gestures pack that goes by landmarks holds copies of the pose pack's models, which are not stored twice."""
    if name != "landmark-gestures":
        return STORED / "packs" / name
    shutil.copytree(STORED / "packs/pose", folder / name, dirs_exist_ok=True)
    return shutil.copytree(STORED / "packs" / name, folder / name, dirs_exist_ok=True)


def _released_gestures():
    """The release's `gestures` has another name now. The scene `commands` holds today's to the same commands."""
    return replace(load_pack("gestures-small"), name="gestures")


def _commands(folder):
    rules = '[commands]\narm = "ok"\nstop = ["stop", "palm"]\ngestures = {peace = "go"}\n'
    (folder / "commands.toml").write_text(rules)
    return run("gestures", operator(folder), profile=folder / "commands.toml")


def _stored(name, source, **options):
    return lambda folder: run(stored_pack(name, folder), source(folder), **options)


# Each takes a folder for its input files, which the scenes may share, and gives the run's events.
SCENES = {
    "signs-joints": lambda _: run("motions", signed("wave clap", "one", "swipe_left circle_cw", seed=1).clip),
    "signs-depth": lambda _: run("motions", _depth("shaka wave", seed=2)),
    "signs-hands": _stored("hand-signs", lambda _: _colour_signer("wave", "circle_cw", seed=101).true_clip()),
    "signs-video": _signs_from_video,
    "handshape": _stored("handshape", lambda _: _depth("one shaka", seed=3), frames=True),
    "gestures": lambda folder: run(_released_gestures(), two_hands(folder), frames=True),
    "pose": _stored("pose", two_hands, frames=True),
    "masks": _stored("masks", two_hands, frames=True),
    "commands": _commands,
    "landmark-gestures": _stored("landmark-gestures", one_hand, frames=True),
}


def reference(name):
    return [json.loads(line) for line in (EVENTS / f"{name}.jsonl").read_text().splitlines()]


def _compact(event, has_every_frame):
    kept = {key: value for key, value in event.items() if key not in _UNREPEATABLE}
    if event["type"] == "hands" and has_every_frame and event["frame"] % _GEOMETRY_EVERY_FRAMES:
        kept["hands"] = [{key: one[key] for key in ("id", "label", "side") if key in one} for one in event["hands"]]
    return kept


def rewrite(names):
    EVENTS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SIGNLOOP_BACKEND="litert", SIGNLOOP_CACHE=folder)
        for name in names:
            events = [event for event in SCENES[name](Path(folder)) if event["type"] != "body"]
            has_every_frame = sum(event["type"] == "hands" for event in events) >= events[-1]["frames"]
            lines = (json.dumps(_compact(event, has_every_frame), separators=(",", ":")) for event in events)
            (EVENTS / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    rewrite(sys.argv[1:] or SCENES)
