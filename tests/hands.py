"""Rendered hands in colour images."""

import av
import cv2
import numpy as np

from signloop.simulation.hands.backgrounds import background
from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.poses import GESTURES, posed
from signloop.simulation.hands.rendering import render
from signloop.simulation.hands.rig import built_rig
from signloop.simulation.hands.video import filmed, with_hand

WALL = np.full((240, 320, 3), (120, 110, 90), np.uint8)


def hand(gesture, seed=0, **look):
    rng = np.random.default_rng(seed)
    pose = posed(GESTURES.get(gesture) if isinstance(gesture, str) else gesture, rng)
    return render(Look(breadth=1.1, **look).dressed(built_rig(), rng), pose, rng, 192)


def showing(gesture, middle=(160, 120), size=110, scene=WALL, **more):
    return with_hand(scene, hand(gesture, **more), middle, size)


def write_video(path, *shots):
    with av.open(str(path), "w") as container:
        track = container.add_stream("mjpeg", rate=30, width=320, height=240, pix_fmt="yuvj420p", bit_rate=10**7)
        for frame in filmed(shots).frames:
            container.mux(track.encode(av.VideoFrame.from_ndarray(frame.colour, "bgr24")))
    return path


def write_photos(folder, gestures, each, boxes=True):
    """A data set whose every fourth photo is a test one. `gestures` maps labels to poses, or None for no hand."""
    rng, rows = np.random.default_rng(0), ["file,label,split,x1,y1,x2,y2"]
    (folder / "images").mkdir(parents=True)
    for label, gesture in gestures.items():
        for number in range(each):
            image, box = background(rng, 120, 160) // 3 + np.uint8((110, 80, 40)), ",,,"
            if gesture is not None:
                middle, size = rng.uniform((65, 52), (95, 68)), rng.uniform(65, 85)
                image = showing(gesture, middle, size, image, seed=100 + number)
                box = ",".join(map(str, np.append(middle - size / 2, middle + size / 2))) if boxes else box
            cv2.imwrite(str(folder / f"images/{label}{number}.png"), image)
            rows.append(f"images/{label}{number}.png,{label},{'train' if number % 4 else 'test'},{box}")
    (folder / "index.csv").write_text("\n".join(rows))
    return folder
