"""Depth to words beside MediaPipe Holistic: python -m benchmarks.depth_speed DATA PYTHON_WITH_MEDIAPIPE."""

import subprocess
import sys
from pathlib import Path

from signloop.edge import run
from signloop.simulation.corpus import demo_stream


def holistic_ms(data: Path) -> float:
    videos = sorted(str(path) for path in (data / "videos").glob("*.mkv"))
    printed = subprocess.check_output([sys.argv[2], str(Path(__file__).with_name("holistic.py")), *videos], text=True)
    peer_ms, found = map(float, printed.split())
    print(f"MediaPipe Holistic, 640x480 colour: {peer_ms:.1f} ms of CPU a frame, a body in {found:.0%} of frames")
    return peer_ms


def depth_ms() -> float:
    # The frames are rendered first, so that only reading them is timed.
    *_, summary = run("motions", demo_stream(0)[1].whole())
    print(f"Signloop, 640x576 depth: {summary['cpu_ms_per_frame']:.2f} ms; ticks {summary['latency_ms']}")
    return summary["cpu_ms_per_frame"]


if __name__ == "__main__":
    print(f"That is 1/{holistic_ms(Path(sys.argv[1])) / depth_ms():.1f} of MediaPipe's")
