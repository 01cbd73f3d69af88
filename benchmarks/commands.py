"""The command gate on generated video: python -m benchmarks.commands DATA [PROTOCOL...]."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy import main
from benchmarks.gestures import split
from benchmarks.packs import OUT, trained
from signloop.edge import Pack, load_pack, run
from signloop.edge.core.events import Event
from signloop.edge.sources.image import read_colour
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.poses import IDLE
from signloop.simulation.hands.rendering import varied_hands
from signloop.simulation.hands.video import filmed, with_hand

_SIZE, _HOLD_S, _FRAMES = (320, 240), 0.3, 27
_STRICT = 0.95
Shot = tuple[np.ndarray, int]


def starts(pack: Pack, shots: Iterable[Shot], stop: Sequence[str], realtime: bool, least: float = 0) -> list[Event]:
    """With no arming, and each gesture that is no stop as a command of its own name."""
    others = ", ".join(f"{name} = {name!r}" for name in pack.labels[:-1] if name not in stop)
    (profile := OUT / "commands.toml").write_text(f"[commands]\nstop = {json.dumps(stop)}\ngestures = {{{others}}}")
    events = run(pack, filmed(shots), profile=profile, realtime=realtime, min_confidence=least or None)
    return [event for event in events if event.get("phase") == "start"]


def photos(dataset: Path, has_gesture: bool) -> list[tuple[str, np.ndarray]]:
    chosen = (entry for entry in split(dataset, "test") if (entry.label != "none") == has_gesture)
    return [(entry.label, _fitted(read_colour(entry.path))) for entry in chosen]


def _fitted(image: np.ndarray) -> np.ndarray:
    height = _SIZE[1]
    image = cv2.resize(image, (min(round(image.shape[1] * height / image.shape[0]), _SIZE[0]), height))
    return np.pad(image, ((0, 0), (0, _SIZE[0] - image.shape[1]), (0, 0)), "edge")


def _held(
    title: str, pack: Pack, shown: Sequence[tuple[str, np.ndarray]], empty: np.ndarray, realtime: bool, least: float = 0
) -> None:
    """Each photo comes into view at once, after a pause too long for its old box to help, and stays 0.9 s."""
    pauses = 17 + np.arange(len(shown)) % 4
    begins = (np.cumsum(pauses + _FRAMES) - _FRAMES) / 30
    shots = [shot for (_, one), pause in zip(shown, pauses, strict=True) for shot in ((empty, pause), (one, _FRAMES))]
    for stop, beyond_s in (((), _HOLD_S), (pack.labels[:-1], 0.0)):
        firsts: dict[int, Event] = {}
        for event in starts(pack, shots, stop, realtime, least):
            firsts.setdefault(int(begins.searchsorted(event["t"] + 1e-3)) - 1, event)
        right = [i for i, event in firsts.items() if event["name"] == ("stop" if stop else shown[i][0])]
        # What is gone of a lease is the time that its tick took.
        delays = [1e3 * (firsts[i]["t"] + 0.3 - firsts[i]["valid_for_s"] - begins[i] - beyond_s) for i in right]
        how = ("as stop" if stop else "as commands") + ", in real time" * realtime
        print(
            f"{title}, {how}: {len(right)} of {len(shown)} "
            f"right, {len(firsts) - len(right)} wrong; delay median {np.median(delays):.0f} ms, "
            f"p95 {np.percentile(delays, 95):.0f} ms",
            flush=True,
        )


def held(data: Path) -> None:
    empty, pack = photos(data / "nus2", False)[0][1], trained(data / "nus2", kind="gestures")
    _held("nus2", pack, photos(data / "nus2", True)[::3], empty, False)
    _held("nus2", pack, photos(data / "nus2", True)[::14], empty, True)
    starter = load_pack("gestures-small")
    shown = [one for one in photos(data / "hagrid_crops", True) if one[0] in starter.labels]
    _held("hagrid_crops, starter pack", starter, shown, empty, False, _STRICT)


def nothing_meant(data: Path, seconds: int) -> Iterator[Shot]:
    """Scenes of 3 s, in turn: no hand, an idle hand, and no hand with three single frames of a gesture."""
    rng, scenes = np.random.default_rng(0), [image for _, image in photos(data / "nus2", False)]
    blips = [image for _, image in photos(data / "hagrid_crops", True)]
    idle = (hand for label, hand in varied_hands([load_rig(data / "meshes")], rng, {"idle": IDLE}) if label == "idle")
    for _ in range(seconds // 9):
        empty = scenes[rng.integers(len(scenes))]
        yield empty, 90
        yield with_hand(empty, next(idle), rng.uniform(70, (250, 170)), rng.uniform(50, 130)), 90
        for _ in range(3):
            yield from ((empty, 29), (blips[rng.integers(len(blips))], 1))


def false(data: Path) -> None:
    """At a strict threshold, but with no arming and with all 16 gestures in use."""
    for seconds, realtime in ((3600, False), (90, True)):
        events = starts(load_pack("gestures-small"), nothing_meant(data, seconds), ["stop", "palm"], realtime, _STRICT)
        kinds = Counter((("no hand", "idle hand", "blip")[int(e["t"] % 9 // 3)], e["name"]) for e in events)
        print(f"{seconds} s{' in real time' * realtime}: {len(events)} false commands {dict(kinds)}", flush=True)


if __name__ == "__main__":
    main(__doc__, held, false)
