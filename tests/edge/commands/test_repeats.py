"""Only a new frame starts or renews a lease."""

from dataclasses import replace

import numpy as np
import pytest
from hands import showing
from helpers import of_type
from profiles import profile_of

from signloop.edge import run
from signloop.edge.core.frames import Frame
from signloop.edge.sources.freshness import Freshness
from signloop.simulation.hands.video import filmed

RULES = "[commands]\nhold_s = 0.1\ngestures = {peace = 'go'}\n"


def commands(folder, repeated, first, is_live):
    """The commands of 20 frames. Those after the one numbered `first` repeat its field `repeated`."""
    stream = filmed([(showing("peace"), 20)])
    frames = list(stream.frames)
    frames[first:] = [replace(frame, **{repeated: getattr(frames[first], repeated)}) for frame in frames[first:]]
    source = replace(stream, frames=iter(frames), is_live=is_live)
    return of_type(run("gestures", source, profile=profile_of(folder, RULES)), "command")


@pytest.mark.parametrize(("repeated", "is_live"), [("colour", True), ("t", True), ("t", False)])
def test_a_repeat_renews_nothing_and_the_command_ends_within_its_lease(tmp_path, repeated, is_live):
    *_, hold, end = commands(tmp_path, repeated, 8, is_live)
    assert (hold["phase"], hold["frame"], end["phase"]) == ("hold", 8, "end")
    assert end["frame"] in (14, 15)


def test_a_still_image_starts_a_command_from_a_file_and_none_from_a_live_source(tmp_path):
    assert commands(tmp_path, "colour", 0, is_live=True) == []
    assert [event["frame"] for event in commands(tmp_path, "colour", 0, is_live=False)][-2:] == [19, 19]


@pytest.mark.parametrize(
    ("colour", "depth", "is_new"),
    [("moves", "moves", True), ("frozen", "moves", False), ("moves", "frozen", False), ("dark", "moves", True)],
)
def test_either_image_may_freeze_but_a_dark_room_leaves_depth_in_use(colour, depth, is_new):
    def image(kind, index, *shape):
        return np.random.default_rng(index * (kind == "moves")).integers(1 if kind == "dark" else 256, size=shape)

    freshness = Freshness(1 / 30, is_live=True)
    for index in range(2):
        answer = freshness.is_new(Frame(index / 30, image(colour, index, 32, 32, 3), image(depth, index, 32, 32)))
    assert answer == is_new
