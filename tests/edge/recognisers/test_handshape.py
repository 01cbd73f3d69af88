from dataclasses import replace

import numpy as np
import pytest
from helpers import of_type
from profiles import loop_of
from rendered_hands import cut_out, filmed, hand_box

from signloop.edge.core.clip import Clip
from signloop.edge.core.observation import observation_of
from signloop.edge.core.options import RunOptions
from signloop.edge.recognisers.handshape.model import ShapeModel
from signloop.edge.recognisers.handshape.recogniser import ShapeRecogniser
from signloop.edge.sources import open_source

# The label is the side of the crop on which the hand is nearer.
MODEL = ShapeModel(("a", "b"), 504, lambda crop: np.array([[crop[..., :24].max(), crop[..., 24:].max()]]) * 10)


def square(t, nearer="a", side="right", below_spine=0.0):
    """A tilted square of 10 cm, with a torso placed so that it is `below_spine` body lengths low."""
    tilt = np.linspace(-20, 20, 20) * (1 if nearer == "a" else -1)
    depth_mm = np.pad(np.tile(1000 + tilt, (20, 1)).astype(np.uint16), 50) * (nearer is not None)
    joints = np.array([[(0, 0, 1), (0, -0.3 * (1 + below_spine), 1.3), (0, -0.3 * below_spine, 1.3)]], np.float32)
    names = (f"palm_{side}", "neck", "spine_mid")
    return Clip(np.array([t]), joints, names, None, depth_mm[None], np.array([200, 200, 59.5, 59.5]))


def told(frames, every_frame=False):
    """The labels of each result, by frame."""
    loop = loop_of(ShapeRecogniser(MODEL), options=RunOptions(frames=every_frame, stored_joints=True))
    events = of_type(loop.run(open_source(frames)), "hands")
    assert len({event["frame"] for event in events}) == len(events)
    return {event["frame"]: [hand["label"] for hand in event["hands"]] for event in events}


def still(frame, broken=False):
    recogniser = ShapeRecogniser(MODEL)
    seen = [result["hands"] for result in recogniser.update(observation_of(frame)) if result["hands"]]
    return seen + [result["hands"] for result in recogniser.flush(broken)]


@pytest.mark.parametrize(("side", "number", "label"), [("right", 0, "a"), ("left", 1, "b")])
def test_a_left_hand_is_read_in_the_mirror_and_boxed_where_it_is(side, number, label):
    ((hand,),) = still(square(0, side=side))
    assert (hand["id"], hand["side"], hand["label"]) == (number, side, label)
    assert hand["box"] == pytest.approx([50, 50, 70, 70], abs=1)


def test_a_flicker_or_a_dropout_is_not_told_but_a_change_or_a_loss_is():
    shapes = [*"aaabaaaa", None, None, *"aabbbbbb", *[None] * 8]
    frames = [square(number / 32, shape) for number, shape in enumerate(shapes)]
    assert told(frames) == {0: ["a"], 14: ["b"], 24: []}
    assert list(told(frames, every_frame=True)) == list(range(len(frames)))


def test_a_raised_hand_may_sink_a_little_before_it_goes():
    heights = (0.4, 0.2, 0.4, 0.4, 0.5, 0.5, 0.4)
    assert told([square(0.15 * n, below_spine=low) for n, low in enumerate(heights)]) == {1: ["a"], 5: []}


@pytest.mark.parametrize("step", [1, 3])
def test_a_cut_out_hand_needs_no_joints_whatever_its_resolution(step):
    film, (middle,) = filmed("three")
    image = cut_out(film[middle])
    image = replace(image, depth=image.depth[:, ::step, ::step].copy())
    ((hand,),) = still(image)
    x1, y1, x2, y2 = step * np.array(hand["box"])
    assert x1 < 60 < x2 and y1 < 75 < y2 and 30 < x2 - x1 < 90
    assert "side" not in hand
    assert still(image, broken=True) == []


def test_joints_that_a_tracker_imagines_in_a_cut_out_are_ignored():
    film, (middle,) = filmed("three")
    image = cut_out(film[middle])
    x1, y1, _, _ = hand_box(film[middle])
    tracked = replace(film[middle], depth=image.depth, intrinsics=image.intrinsics - (0, 0, x1, y1))
    assert still(tracked) == still(image) != [[]]


@pytest.mark.parametrize("seed", range(3))
def test_the_chest_of_someone_at_rest_is_no_hand(seed):
    frame = filmed("one", seed)[0][0]
    assert still(frame) == still(replace(frame, joints=None, joint_names=())) == [[]]
    assert still(replace(frame, depth=0 * frame.depth)) == [[]]
