"""Our camera geometry against libk4a's, and its speed: python -m benchmarks.geometry [CALIBRATION.json...]."""

import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

from signloop.calibration.checkerboard import find_corners, fit_lens
from signloop.calibration.kinect import COLOUR_SIZES, DEPTH_MODES, factory_rig
from signloop.edge.sources import SourceSettings, open_source
from tests import checkerboards, kinect_files, libk4a

_POINTS, _FRAMES, _VIEWS = 2_000, 60, 20


def cpu_ms(call: Callable[[], object], repeats: int) -> float:
    """The median, counting every thread."""
    spent = []
    for _ in range(repeats + 1):
        began = time.process_time()
        call()
        spent.append(time.process_time() - began)
    return float(np.median(spent[1:])) * 1e3


def compare(name: str, raw: bytes) -> None:
    results = [libk4a.differences(raw, *modes, _POINTS) for modes in product(DEPTH_MODES, COLOUR_SIZES)]
    largest = ", ".join(f"{kind} {max(worst[kind] for worst, _ in results):.4f}" for kind in results[0][0])
    print(f"{name}: {largest}; {sum(disputed for _, disputed in results)} points seen by only one", flush=True)


def time_frames() -> None:
    rig = factory_rig(kinect_files.factory_json(), (640, 576))
    depth = np.random.default_rng(0).integers(1500, 1520, (576, 640), np.uint16)
    print(f"undistort 640x576 depth: {cpu_ms(lambda: rig.depth.undistort_depth(depth), 300):.2f} ms")
    print(f"register it to 1280x720 colour: {cpu_ms(lambda: rig.register(depth), 20):.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        times_us, image = range(0, _FRAMES * 33_333, 33_333), kinect_files.jpeg(90)
        depths, images = ([(us, content) for us in times_us] for content in (depth, image))
        path = kinect_files.write_recording(Path(folder) / "take.mkv", depths, images, "nfov")
        for colour in (False, True):
            stream = next(open_source(path, settings=SourceSettings(colour=colour)))
            print(f"read a recording's {stream.contents}: {cpu_ms(stream.frames.__next__, _FRAMES - 1):.2f} ms a frame")
            stream.close()


def fit_checkerboard() -> None:
    views = [find_corners(photo, (9, 6)) for photo in checkerboards.photos(_VIEWS)]
    fit, truth = fit_lens([view for view in views if view is not None], (9, 6), (640, 480)), checkerboards.LENS
    focal, centre = abs(fit.lens.fx / truth.fx - 1), np.hypot(fit.lens.cx - truth.cx, fit.lens.cy - truth.cy)
    print(f"checkerboard, {fit.views} rendered views: focal length off by {focal:.2%}, centre by {centre:.2f} px")


def main() -> None:
    if libk4a.library() is None:
        sys.exit(f"This {libk4a.ABSENT}")
    print(f"Largest differences from libk4a, at {_POINTS} points in each pair of a depth and a colour mode")
    units = {Path(path).name: Path(path).read_bytes() for path in sys.argv[1:]}
    for name, raw in (units or {"a made-up unit": kinect_files.factory_json()}).items():
        compare(name, raw)
    time_frames()
    fit_checkerboard()


if __name__ == "__main__":
    main()
