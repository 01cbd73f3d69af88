"""The starter pack `signals`: python -m benchmarks.signals DATA [PROTOCOL...].

`uav` needs a clone of github.com/asankagp/UAV-GESTURE in DATA, or at $UAV_GESTURE. $DRILLS and $HOURS shorten a run.
"""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import scipy.io

from benchmarks.accuracy import main
from benchmarks.packs import OUT
from benchmarks.replaying import ROVER, Tick, gate, replayed
from signloop.edge import Frame, Observation, Person, Pipeline, load_pack
from signloop.edge.backends import load_networks
from signloop.edge.core.clip import JOINT_NAMES
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.recognisers.signals.recogniser import SignalRecogniser
from signloop.edge.recognisers.signals.window import NETWORK
from signloop.simulation.marshalling.field import Field
from signloop.simulation.marshalling.marshal import REST, Marshal
from signloop.simulation.signer import STRAY
from signloop.training.commands.bounds import share_bounds

COMMANDS = {**ROVER.commands.signals, "stop": "stop"}
_SEQUENCE, _OTHERS = ("come", "go_back", "stop"), ("turn_left", "turn_right", "slow", "point", "follow")
# OpenPose's rows for the head, the neck and the left and right shoulder, elbow and wrist.
_UAV_ROWS, _UAV_NAMES, _UAV_FPS = [0, 1, 5, 2, 6, 3, 7, 4], (*JOINT_NAMES[:2], *JOINT_NAMES[3:9]), 25
# Those that are made as ours are. The others must move nothing.
_UAV_MATCHES = {
    "move_ahead": "forward", "move_to_left": "turn_left", "move_to_right": "turn_right", "move_downward": "slow",
    "wave_off": "stop", "move_upward": "stop",
}  # fmt: skip


def starts(pipeline: Pipeline, frames: Iterable[Frame]) -> list[Any]:
    events: list[Any] = [event for frame in frames for event in pipeline.process(frame)]
    pipeline.flush()
    return [event for event in events if event.get("phase") == "start"]


def _unarmed() -> Pipeline:
    OUT.mkdir(exist_ok=True)
    (profile := OUT / "unarmed.toml").write_text('extends = "rover"\n[commands]\narm = ""\narm_signal = ""')
    return Pipeline("signals", profile=profile)


def _drills(in_depth: bool, farthest_m: float, fps: int, count: int) -> None:
    """Arm, drive, reverse, one more signal, and stop. Each must start while it is shown, and nothing else may."""
    whole, others, wrong, delays_s = 0, 0, 0, defaultdict[str, list[float]](list)
    with Pipeline("signals", profile="rover") as pipeline:
        for seed in range(count):
            rng, other = np.random.default_rng([seed, 9]), _OTHERS[seed % len(_OTHERS)]
            field = Field.random(rng, distance_m := 2 + (farthest_m - 2) * (seed + 0.5) / count)
            script = [(REST, 0.5), ("attention", 2), ("come", 4), ("go_back", 4), (other, 3.5), ("stop", 1.2)]
            done, obeyed, strays = field.marshal.perform(script, rng, fps), set(), []
            for event in starts(pipeline, (field.depth if in_depth else field.colour)(done, rng)):
                # The arms take up to a second to go from one signal to the next.
                shown = (span for span in done.spans if span.start - 1 <= event["t"] <= span.end + 1)
                if (span := next((one for one in shown if COMMANDS.get(one.name) == event["name"]), None)) is None:
                    strays.append(f"{event['name']} at {event['t']:.1f} s")
                elif span.name not in obeyed:
                    obeyed.add(span.name)
                    delays_s[span.name].append(event["t"] - span.start)
            whole, others = whole + (obeyed >= {*_SEQUENCE} and not strays), others + (other in obeyed)
            wrong += sum(not stray.startswith("stop") for stray in strays)
            if (missed := {*_SEQUENCE, other} - obeyed) or strays:
                print(f"  drill {seed} at {distance_m:.1f} m: missed {sorted(missed)}, wrong {strays}", flush=True)
    medians = {name: round(float(np.median(own)), 2) for name, own in delays_s.items()}
    print("{} of {} sequences ({:.0%} to {:.0%})".format(whole, count, *share_bounds(whole, count)))
    print(f"{others} further signals, {wrong} wrong moving commands; median delays {medians} s", flush=True)


def depth(data: Path) -> None:
    _drills(True, 5, 15, int(os.environ.get("DRILLS", 100)))


def colour(data: Path) -> None:
    _drills(False, 8, 10, int(os.environ.get("DRILLS", 40)))


def _stored(t: np.ndarray, joints: np.ndarray, names: Iterable[str]) -> Iterator[Frame]:
    return (Frame(at, joints=one, joint_names=tuple(names)) for at, one in zip(t.tolist(), joints, strict=True))


def _read(recogniser: SignalRecogniser, t: np.ndarray, joints: np.ndarray) -> list[Tick]:
    """`joints` are one person's, with a row for each of JOINT_NAMES."""
    recogniser.flush()
    ticks: list[Tick] = []
    for at, own in zip(t.tolist(), joints, strict=True):
        shown = recogniser.update(Observation(Frame(at), people := (Person(0, own),)))[-1]
        ticks.append((at, None, people, (), [shown | {"pack": "signals"}]))
    return ticks


def _count_false(
    title: str, clips: Iterable[tuple[np.ndarray, np.ndarray]], armings: Iterable[bool] = (False, True)
) -> None:
    """The gates go on from clip to clip, as if all were one person, so that one clip may arm for the next."""
    recogniser, seconds = SignalRecogniser(load_networks(load_pack("signals"), "auto")[NETWORK]), 0.0
    gates = {"arming" if needed else "no arming": (gate(needed), Counter[str]()) for needed in armings}
    for t, joints in clips:
        ticks = _read(recogniser, t - t[0], joints)
        for commander, given in gates.values():
            given.update(replayed(commander, ticks, seconds))
        seconds += ticks[-1][0] + 0.1
    told = "; ".join(f"{name} {dict(given)}" for name, (_, given) in gates.items())
    print(f"{title}, {seconds / 60:.1f} minutes: {told}", flush=True)


def _flat(joints: np.ndarray) -> np.ndarray:
    return joints[..., :2] / joints[..., 2:] + 0.5


def false(data: Path) -> None:
    """Real joints of people who give no signal, at half their frame rate. In 2-D they are as a camera sees them."""
    for name in ("utd_depth", "isl_words", "chalearn_streams"):
        clips = []
        for entry in load_dataset(data / name).entries:
            with np.load(entry.path) as clip:
                rows = [clip["joint_names"].tolist().index(joint) for joint in JOINT_NAMES]
                clips.append((clip["t"][::2], clip["joints"][::2, rows]))
        _count_false(f"{name}, 3-D", clips)
        _count_false(f"{name}, 2-D", ((t, _flat(joints)) for t, joints in clips))


def hours(data: Path) -> None:
    """Simulated people who talk, wave, walk, pose and begin signals, as joints with noise. Half are in 2-D."""

    def people(seconds: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rng = np.random.default_rng([0, 5])
        while seconds > 0:
            marshal = Marshal.random(rng, in_suit=rng.random() < 0.5)
            done = marshal.perform([(rng.choice((STRAY, STRAY, REST)), rng.uniform(1, 4)) for _ in range(20)], rng, 10)
            signer = replace(done.signer, neck=(0, -0.4, rng.uniform(2, 8)), turn_rad=rng.normal(0, 0.4))
            joints = signer.placed(done.joints) + rng.normal(0, rng.uniform(0.005, 0.02), done.joints.shape)
            seconds -= done.t[-1]
            yield done.t, joints if rng.random() < 0.5 else _flat(joints)

    _count_false("simulated", people(3600 * float(os.environ.get("HOURS", 10))), [True])


def uav(data: Path) -> None:
    """People 1 to 6 were looked at while the signals were chosen."""
    given = defaultdict[tuple[str, str], Counter[str]](Counter)
    with _unarmed() as pipeline:
        for file in sorted(
            Path(os.environ.get("UAV_GESTURE", data / "UAV-GESTURE")).glob("*/joint_positions/*/*/*.mat")
        ):
            pixels = scipy.io.loadmat(file)["pos_img"].T[::2, _UAV_ROWS].astype(np.float32)
            pixels[(pixels <= 0).any(axis=-1)] = np.nan
            events = starts(pipeline, _stored(np.arange(len(pixels)) * 2 / _UAV_FPS, pixels / 1080, _UAV_NAMES))
            people = "1 to 6" if int(file.name[1:].partition("_")[0]) <= 6 else "the others"
            given[file.parts[-3], people][" and ".join(sorted({event["name"] for event in events})) or "nothing"] += 1
    for (gesture, people), clips in sorted(given.items()):
        print(f"{gesture} ({_UAV_MATCHES.get(gesture, 'nothing')}), people {people}: {dict(clips)}")


def cpu(data: Path) -> None:
    """With the rover's profile at 30 frames a second. The frames are made first, so that only reading them is timed."""
    field = Field.random(rng := np.random.default_rng(0), 3.0)
    done = field.marshal.perform([("attention", 1), ("come", 3)], rng)
    video = cv2.VideoCapture(str(sorted((data / "videos").glob("*.mkv"))[0]))
    images = []
    while (image := video.read()[1]) is not None:
        images.append(image)
    scenes = {
        "a suit in depth": (["signals"], list(field.depth(done, rng))),
        "a suit at 720p": (["gestures", "signals"], list(field.colour(done, rng))),
        "a real signer": (
            ["gestures", "signals"],
            [Frame(n / 30, one) for n, one in enumerate(images + images[-2::-1])],
        ),
    }
    for scene, (packs, frames) in scenes.items():
        with Pipeline(packs, profile="rover") as pipeline:
            pipeline.process(frames[0])
            began = time.process_time()
            starts(pipeline, frames[1:])
            cores = 30 * (time.process_time() - began) / (len(frames) - 1)
            print(f"{' and '.join(packs)}, {scene}: {cores:.2f} of a core", flush=True)


if __name__ == "__main__":
    main(__doc__, depth, colour, false, hours, uav, cpu)
