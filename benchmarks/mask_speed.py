"""The starter pack beside MediaPipe Hands on stills: python -m benchmarks.mask_speed DATA PYTHON_WITH_MEDIAPIPE."""

import sys
import time
from pathlib import Path

import cv2

from benchmarks.gesture_speed import peer, tracking
from benchmarks.gestures import split
from benchmarks.masks import PACK
from benchmarks.packs import RELEASED
from signloop.edge import load_pack
from signloop.edge.perception.loading.masks import load_detector
from signloop.edge.sources.image import read_colour

if __name__ == "__main__":
    data = Path(sys.argv[1])
    images = [cv2.resize(read_colour(entry.path), (640, 480)) for entry in split(data / "nus2", "test")[:400:4]]
    _, theirs_ms = peer("stills", images)
    packs = [load_pack(PACK), load_pack(RELEASED / "masks")]
    for pack in packs:
        (detector := load_detector(pack)).find(images[0], least_presence=0)
        began = time.process_time()
        outlines = [hand.polygons(480, 640) for image in images for hand in detector.find(image)]
        ours_ms = 1e3 * (time.process_time() - began) / len(images)
        print(f"{pack.folder}: {ours_ms:.1f} ms a still, {ours_ms / theirs_ms:.2f} of MediaPipe Hands' {theirs_ms:.1f}")
        print(f"{len(outlines)} hands in {len(images)} pictures")
    tracking(data, packs, "two-hands")
