"""Who is obeyed, and where they point: python -m benchmarks.control DATA [PROTOCOL...].

$CROSSINGS, at most 500, sets how many run in depth and in colour.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy import main
from benchmarks.crossing_world import ARMED_BY_S, FOCAL_PX, SECONDS, Crossing
from signloop.edge import Frame, Hand, Observation, Person, Pipeline
from signloop.edge.commands.commander import Commander
from signloop.edge.commands.mount import CameraMount
from signloop.edge.core.recogniser import SHOWN, Result
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.perception.body.crowd import CrowdTracker
from signloop.edge.perception.everyone import Everyone
from signloop.edge.perception.people import PeopleTracker
from signloop.edge.sources import open_source
from signloop.firmware_config.profile import load_profile
from signloop.simulation.marshalling.field import Field
from signloop.simulation.studio import Walker

ROVER, FPS = load_profile("rover"), 15


def _hands(world: Crossing) -> Iterator[tuple[int, Hand]]:
    """Each raised hand that is not hidden, with its true owner. When the two overlap, the ids change hands."""
    boxes = [
        one.pixels[10][[0, 1, 0, 1]] + np.array([-1, -1, 1, 1]) * 0.09 * FOCAL_PX / one.joints[1, 2]
        for one in world.figures
    ]
    for who, (figure, box) in enumerate(zip(world.figures, boxes, strict=True)):
        if figure.is_in_view:
            yield who, Hand(who ^ bool(boxes[0][0] < boxes[1][0]), box, 1.0)


def crossed(world: Crossing, sensor: str) -> list[Result]:
    """The operator arms and asks for `forward`. The bystander tries to arm, and asks for `reverse` from then on."""
    commander, everyone = (
        Commander(ROVER.commands.model_copy(update={"targets": {}}), ROVER.mount, {"gestures": 0.9}),
        Everyone(),
    )
    crowd, people, events = CrowdTracker(), PeopleTracker(world, None), []
    people.follows_everyone = True
    for t in (np.arange(SECONDS * FPS) / FPS).tolist():
        world.step(t)
        arms = t < ARMED_BY_S, t > SECONDS - 1.5 and world.dress == "same suits"
        hands = dict(_hands(world)) if sensor == "colour, gestures" else {}
        if sensor == "depth, signals":
            crowd.step(world, t, None)
            seen = everyone.in_depth(Observation(Frame(t)), crowd, world, None)
        else:
            people.step(image := world.image(), t)
            people.read_next(image)
            seen = everyone.in_colour(Observation(Frame(t, image), hands=tuple(hands.values())), people)
        if sensor == "colour, gestures":
            labels = ["ok" if arm else label for arm, label in zip(arms, ("like", "dislike"), strict=True)]
            shown = {"pack": "gestures", "confidences": {hand.id: {labels[who]: 1} for who, hand in hands.items()}}
        else:
            labels = ["attention" if arm else label for arm, label in zip(arms, ("come", "go_back"), strict=True)]
            armed = [one for one in seen.people if np.isfinite(one.joints).all()]
            shown = {"pack": "signals", "people": {one.id: {labels[world.nearest(one.joints)]: 1} for one in armed}}
        events += [{"t": t, **one} for one in commander.tick(seen, [{"type": SHOWN, "threshold": 0.9, **shown}])]
    return events


def outcome(events: list[Result]) -> str:
    armings = [one for one in events if one.get("state") == "armed" and one["type"] == "status"]
    # With no operator, the bystander is free to arm.
    if not any(one["t"] <= ARMED_BY_S + 0.2 for one in armings):
        return "never armed"
    if any(one.get("name") == "reverse" for one in events) or any(one["t"] > ARMED_BY_S + 0.2 for one in armings):
        return "BYSTANDER OBEYED"
    return "kept" if any(one.get("valid_for_s") and one["t"] > SECONDS - 1 for one in events) else "lost"


def crossings(data: Path) -> None:
    """Simulated detections through the real trackers and gate. Other seeds were used to develop them."""
    count = int(os.environ.get("CROSSINGS", 500))
    for sensor, seeds in (
        ("depth, signals", (1000, 1000 + count)),
        ("colour, signals", (3000, 3000 + count // 2)),
        ("colour, gestures", (3250, 3250 + count // 2)),
    ):
        counts = defaultdict[str, Counter[str]](Counter)
        for seed in range(*seeds):
            counts[(world := Crossing(seed)).dress][told := outcome(crossed(world, sensor))] += 1
            if told.isupper():
                print(f"  seed {seed}: {told}")
        print(f"{sensor}: { ({dress: dict(own) for dress, own in counts.items()}) }", flush=True)


def _shaken(image: np.ndarray, t: float) -> tuple[np.ndarray, int]:
    """As from a camera that pans by 5 degrees and shakes by 1. Also gives how far the image has moved across."""
    x, y = (
        image.shape[1] * np.array([0.06 * np.sin(1.3 * t) + 0.012 * np.sin(14 * t), 0.012 * np.sin(17 * t)])
    ).astype(int)
    return np.roll(image, (y, x), (0, 1)), int(x)


def depth_crossing(seed: int) -> Iterator[tuple[Frame, float]]:
    """Frames, each with the operator's true place across the image."""
    rng = np.random.default_rng(seed)
    field = Field.random(rng, rng.uniform(2.5, 4))
    x, _, z = field.marshal.signer.neck
    walker = Walker.random(rng, field.height_m, x, z - rng.uniform(0.7, 1.3), 2.5)
    done = field.marshal.perform([("attention", 4.0)], rng, FPS)
    for frame in replace(field, walkers=[walker]).depth(done, rng):
        depth_mm, moved_px = _shaken(frame.depth_mm, frame.t)
        yield replace(frame, depth_mm=depth_mm), x / z * frame.intrinsics[0] + frame.intrinsics[2] + moved_px


def colour_crossing(data: Path, seed: int) -> Iterator[tuple[Frame, float]]:
    """One real signer's video slides across another's, larger. With an even seed, both are the same video."""
    rng, entries = np.random.default_rng(seed), load_dataset(data / "asl_dictionary").entries
    videos = [
        [frame.colour[:, 180:460] for frame in next(open_source(entries[row].path)).frames]
        for row in rng.choice(len(entries), 2)
    ]
    wall = cv2.resize(rng.integers(70, 170, (48, 128, 3), np.uint8), (1280, 480))
    for index in range(5 * FPS):
        own, other = (
            video[abs((2 * index + len(video) - 1) % (2 * len(video) - 2) - len(video) + 1)]
            for video in (videos[0], videos[seed % 2])
        )
        image, left = wall.copy(), round(np.interp(index / FPS, (0.8, 2.2, 2.8, 4.2), (0, 472, 472, 944)))
        image[-360:, 500:780], image[-432:, left : left + 336] = own, cv2.resize(other, (336, 432))
        image, moved_px = _shaken(image, index / FPS)
        yield Frame(index / FPS, image), 640 + moved_px


def followed(pipeline: Pipeline, frames: Iterator[tuple[Frame, float]]) -> str:
    """What becomes of the id that the operator has after half a second."""
    operator, strays, last_at = None, 0, 0.0
    pipeline.flush()
    for frame, true_px in frames:
        pipeline.process(frame)
        image, gaps = frame.colour if frame.depth_mm is None else frame.depth_mm, {}
        for person in pipeline.observation.people:
            neck = person.joints[1]
            across_px = neck[0] if len(neck) == 2 else neck[0] / neck[2] * frame.intrinsics[0] + frame.intrinsics[2]
            gaps[person.id] = abs(across_px - true_px) / image.shape[1]
        if operator is None and frame.t >= 0.5:
            operator = next((who for who, gap in gaps.items() if gap < 0.07), None)
        if operator in gaps:
            strays, last_at = strays + (gaps[operator] > 0.1), frame.t
    return (
        "ID ON BYSTANDER"
        if strays
        else "never seen"
        if operator is None
        else "kept"
        if frame.t - last_at < 0.5
        else "lost"
    )


def filmed(data: Path) -> None:
    """Crossings through the real networks."""
    print(
        "rendered depth:",
        dict(Counter(followed(Pipeline("signals", profile="rover"), depth_crossing(seed)) for seed in range(20))),
    )
    pipeline = Pipeline("signals", profile="rover")
    print("real videos:", dict(Counter(followed(pipeline, colour_crossing(data, seed)) for seed in range(12))))


def pointed_errors(noise_m: float, has_depth: bool, rng: np.random.Generator) -> tuple[float, float]:
    """For a spot 5 m from the operator, at the command's start and after 1 s. Without depth they are in degrees.

    Half the variance of each joint's noise is new in each frame, and half wanders over about 0.2 s.
    """
    mount, way = CameraMount(ROVER.mount), rng.uniform(0.5, 1.5) * np.pi
    size, stands = rng.uniform(0.9, 1.1), np.array([rng.uniform(2, 5), rng.uniform(-1, 1), 0])
    spot = stands + 5 * np.array([np.cos(way), np.sin(way), 0])
    trunk = stands + size * np.array([(0, 0, 1.65), (0, 0, 1.45), (0, 0, 1.18), (0, -0.19, 1.42), (0, 0.19, 1.42)])
    ways, side = np.array([(0.0, 0, -1)] * 2), int(spot[1] > stands[1])
    ways[side] = (spot - trunk[3 + side]) / np.linalg.norm(spot - trunk[3 + side])
    joints = np.concatenate([trunk, *(trunk[3:] + size * length_m * ways for length_m in (0.28, 0.53, 0.61))])
    as_if_armed = ROVER.commands.model_copy(update={"arm": "", "arm_signal": "", "unarmed_hold_s": 0})
    commander = Commander(as_if_armed, ROVER.mount, {})
    shown = {"type": SHOWN, "pack": "signals", "people": {0: {"point": 1}}, "threshold": 0.9}
    wander, targets, focal = rng.normal(size=joints.shape), [], 8 / 9 / np.tan(np.radians(ROVER.mount.fov_deg / 2))
    for frame in range(31):
        wander = 0.85 * wander + 0.527 * rng.normal(size=joints.shape)
        seen = (joints + noise_m * 0.707 * (wander + rng.normal(size=joints.shape)) - mount.position_m) @ mount.rotation
        seen = seen if has_depth else seen[:, :2] / seen[:, 2:] * focal + (8 / 9, 0.5)
        events = commander.tick(Observation(Frame(frame / 30), (Person(0, seen),)), [shown])
        targets += [event["target"] for event in events if "target" in event]
    true_deg = np.degrees(np.arctan2(spot[1], spot[0]))
    errors = [
        np.linalg.norm(np.subtract(one["point"] or np.inf, spot))
        if has_depth
        else abs((one["bearing_deg"] - true_deg + 180) % 360 - 180)
        for one in targets
    ] or [np.inf]
    return errors[0], errors[-1]


def pointing(data: Path) -> None:
    rng = np.random.default_rng(0)
    for noise_m, has_depth in ((0.01, True), (0.02, True), (0.03, True), (0.02, False)):
        first, last = np.median([pointed_errors(noise_m, has_depth, rng) for _ in range(200)], axis=0)
        unit = "m" if has_depth else "degrees of bearing, without depth"
        print(
            f"joint noise {noise_m} m: median error {first:.2f} at the start, {last:.2f} after 1 s ({unit})", flush=True
        )


if __name__ == "__main__":
    main(__doc__, crossings, filmed, pointing)
