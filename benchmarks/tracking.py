"""The body tracker on real depth: python -m benchmarks.tracking DATA."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.packs import OUT
from signloop.edge import Clip, load_clip, run
from signloop.edge.formats.dataset import Entry, load_dataset
from signloop.simulation.filming import Scene
from signloop.simulation.skeleton import Signer
from signloop.simulation.studio import Sensor, Walker, floor_y

PALMS = ("palm_left", "palm_right")
# Where the passer-by walks, in metres behind the signer.
LANES_M = {"as recorded": None, "wall, floor and a passer-by behind": 0.7, "the passer-by in front": -1.0}


def tracked_palms(clip: Clip) -> np.ndarray:
    bodies = [event["joints"] for event in run("motions", clip, frames=True) if event["type"] == "body"]
    return np.array([[body[name] or [np.nan] * 3 for name in PALMS] for body in bodies])


def in_a_room(clip: Clip, lane_m: float, rng: np.random.Generator) -> Clip:
    """A floor under the signer, a wall behind, and someone who crosses the image in the middle of the clip."""
    assert clip.joints is not None and clip.depth is not None and clip.intrinsics is not None
    x, y, z = clip.joints[0, clip.joint_names.index("neck")].tolist()
    signer = Signer(neck=(x, y, z))
    floor, wall = [(0, floor_y(signer), z), (9, 0, 0), (0, 0, 9)], [(0, 0, z + 1.2), (9, 0, 0), (0, 9, 0)]
    sensor = Sensor(clip.depth.shape[1:], tuple(clip.intrinsics), step_m=0.002, ragged_px=1, flying=0.0)
    walker = Walker.random(rng, floor_y(signer), x, z + lane_m, float(clip.t.mean()))
    scene = Scene(walker.figure, sensor, panels=np.array([floor, wall], float))
    backdrop = scene.backdrop()
    added = np.stack([sensor.read(scene.drawn(backdrop, limbs), rng) for limbs in walker.limbs(clip.t)])
    shows_signer = (clip.depth > 0) & ((added == 0) | (clip.depth < added))
    return replace(clip, depth=np.where(shows_signer, clip.depth, added))


def palm_errors(entries: Sequence[Entry], lane_m: float | None) -> np.ndarray:
    """In every frame, for each palm that ranges at least half as far as the other. A lost one is infinitely far."""
    rng, errors = np.random.default_rng(0), []
    for entry in entries:
        clip = load_clip(entry.path)
        assert clip.joints is not None
        truth = clip.joints[:, [clip.joint_names.index(name) for name in PALMS]]
        ranges = np.linalg.norm(np.ptp(truth, axis=0), axis=-1)
        found = tracked_palms(clip if lane_m is None else in_a_room(clip, lane_m, rng))
        errors.append(np.linalg.norm(found - truth, axis=-1)[:, ranges >= ranges.max() / 2].ravel())
    return np.nan_to_num(np.concatenate(errors), nan=np.inf)


def overlays(entries: Sequence[Entry], image: Path) -> None:
    figure = Figure(figsize=(15, 9), layout="constrained")
    for axes in figure.subplots(4, 5).flat:
        axes.set_axis_off()
    for axes, entry in zip(figure.axes, entries, strict=False):
        clip = load_clip(entry.path)
        assert clip.depth is not None and clip.intrinsics is not None
        axes.imshow(np.ma.masked_equal(clip.depth[0], 0), vmax=1500)
        for (x, y, z), colour in zip(tracked_palms(clip)[0], ("magenta", "red"), strict=True):
            axes.plot(*(np.array([x, y]) / z * clip.intrinsics[:2] + clip.intrinsics[2:]), "o", color=colour)
        axes.set_title(entry.path.stem)
    image.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(image)
    print(f"near_depth: look at {image}; the left palm is magenta and the right one red")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    for title, lane in LANES_M.items():
        by_split = {name: palm_errors(load_dataset(data / "utd_depth").split(name), lane) for name in ("train", "test")}
        for name, metres in (by_split | {"all": np.concatenate(list(by_split.values()))}).items():
            shares = f"{(metres <= 0.15).mean():.1%} within 15 cm, {np.isinf(metres).mean():.1%} lost"
            print(f"utd_depth, {title}, {name} people: median {100 * np.median(metres):.1f} cm, {shares}", flush=True)
    overlays(load_dataset(data / "near_depth").entries, OUT / "near_depth.png")
