"""Draw how each of the starter pack's signs is performed: python -m signloop.simulation.sheet IMAGE."""

import sys
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LightSource
from matplotlib.figure import Figure

from signloop.simulation.filming import Film, Scene
from signloop.simulation.motions import HELD_SHAPES
from signloop.simulation.signer import Signer, perform
from signloop.simulation.studio import Sensor

_HOW = {
    "swipe_left": "sweep from your right to your left",
    "swipe_right": "sweep from your left to your right",
    "wave": "wave beside your head",
    "clap": "clap two to four times",
    "arm_cross": "cross your arms on your chest",
    "draw_x": "draw an X, each stroke downwards",
    "circle_cw": "a circle, clockwise as you see it",
    "circle_ccw": "a circle, anticlockwise as you see it",
    "triangle": "a triangle, with sharp corners",
    "knock": "knock forwards with a fist",
    "one": "hold up the index finger",
    "two": "index and middle finger, apart",
    "three": "three fingers, apart",
    "horns": "index and little finger",
    "ell": "index finger and thumb",
    "shaka": "thumb and little finger",
}
_SIGNER = Signer(neck=(0, -0.1, 3.0), noise_m=0)
_SENSOR = Sensor((700, 800), (1700.0, 1700.0, 399.5, 349.5), noise_m=0, flying=0, holes=0, steepest_slope=1e3)


def _draw(axes: Axes, sign: str) -> None:
    done = perform(_SIGNER, [[sign]], np.random.default_rng(3), rest_s=0.1)
    scene = Scene(Scene.around(_SIGNER, np.random.default_rng(1)).figure, _SENSOR)
    start, end = done.clip.t.searchsorted(done.spans[0]).tolist()
    if is_shape := sign in HELD_SHAPES:
        close = replace(scene, sensor=replace(_SENSOR, intrinsics=(4000.0, 4000.0, 0, 0)))
        scene = close.framing(done.true_joints()[(start + end) // 2, 10] - (0, 0.03, 0), 0.15)
    film = Film(done, scene)
    frame = film[(start + end) // 2 if is_shape else end - 2]
    assert frame.depth is not None and frame.intrinsics is not None
    depth = frame.depth[0].astype(np.float64)
    pixel_mm = 1e3 * _SIGNER.neck[2] / frame.intrinsics[0]
    relief = LightSource(300, 65).hillshade(-np.where(depth > 0, depth, 3200), dx=pixel_mm, dy=pixel_mm)
    nearness = np.interp(depth, (2650, 2950), (1, 0.55))
    axes.imshow(np.where(depth > 0, 0.9 * relief * nearness, 1), cmap="gray", vmin=0, vmax=1)
    for palm in film.joints[start:end, 9:].swapaxes(0, 1):
        if not is_shape and np.ptp(palm, axis=0).max() > 0.03:
            path = palm[:, :2] / palm[:, 2:] * frame.intrinsics[:2] + frame.intrinsics[2:]
            axes.plot(*path.T, color="crimson", linewidth=2.5)
            axes.plot(*path[0], "o", color="crimson", markersize=9)
            steps = np.diff(path, axis=0)[3::7]
            arrows = steps / np.linalg.norm(steps, axis=1, keepdims=True).clip(1e-6)
            axes.quiver(*path[3:-1:7].T, *arrows.T, angles="xy", color="crimson", scale=18, width=0.014, pivot="mid")
    # As in a mirror, so that the reader can copy what they see.
    axes.invert_xaxis()
    axes.set_axis_off()
    axes.set_title(f"{sign}\n{_HOW[sign]}", fontsize=11)


if __name__ == "__main__":
    figure = Figure(figsize=(13, 13), layout="constrained")
    figure.suptitle("The signs of `motions`, as in a mirror. Each path starts at the dot. This is no sign language.")
    for place, name in zip(figure.subplots(4, 4).flat, _HOW, strict=True):
        _draw(place, name)
    figure.savefig(sys.argv[1], dpi=80)
