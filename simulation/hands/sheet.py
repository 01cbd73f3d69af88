"""Draw how to show each gesture of the starter pack: python -m signloop.simulation.hands.sheet IMAGE."""

import sys
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.poses import GESTURES, posed
from signloop.simulation.hands.rendering import render
from signloop.simulation.hands.rig import built_rig

_HOW = {
    "call": "thumb and little finger out",
    "dislike": "thumb down",
    "fist": "fingers towards the camera",
    "four": "thumb across the palm",
    "like": "thumb up",
    "ok": "thumb and index make a ring",
    "one": "index up",
    "palm": "all five spread",
    "peace": "two fingers apart",
    "peace_inverted": "the same, back to the camera",
    "rock": "index and little finger up",
    "stop": "flat, fingers together",
    "stop_inverted": "the same, back to the camera",
    "three": "index, middle and ring finger",
    "three2": "thumb, index and middle finger",
    "two_up": "two fingers together",
}
_SIZE = 320

if __name__ == "__main__":
    figure = Figure(figsize=(11, 12), layout="constrained")
    figure.suptitle("The gestures of `gestures`, as the camera sees a right hand. A left hand does as well.")
    hand = Look(breadth=1.12, padding_m=0.001, finger_length=0.95).dressed(built_rig(), np.random.default_rng(0))
    for axes, (name, gesture) in zip(figure.subplots(4, 4).flat, GESTURES.items(), strict=True):
        yaw, roll, rng = sum(gesture.yaw) / 2, sum(gesture.roll) / 2, np.random.default_rng(3)
        plain = replace(gesture, yaw=(yaw, yaw + 0.01), roll=(roll, roll + 0.01), pitch=(0.2, 0.21))
        image = render(hand, posed(plain, rng), rng, _SIZE).over(np.full((_SIZE, _SIZE, 3), 255))
        axes.imshow(image[60:-60, 60:-60, ::-1])
        axes.set_axis_off()
        axes.set_title(f"{name}\n{_HOW[name]}", fontsize=11)
    figure.savefig(sys.argv[1], dpi=75)
