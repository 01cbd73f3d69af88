"""A sentence that is old, or was not seen whole, moves nothing."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import of_type, said, signed
from profiles import profile_of

from signloop.edge import run
from signloop.edge.core.events import Status
from signloop.edge.sources.clips import clip_stream, with_colour

RULES = '[commands.sentences]\nswipe_left = "turn_left"'


def interrupted(clip, at_s, hole_s, is_lost=False):
    """Time jumps by `hole_s` at `at_s`. With `is_lost`, the camera says so."""
    stream, cut = clip_stream("camera", [replace(clip, t=clip.t + hole_s * (clip.t >= at_s))]), np.sum(clip.t < at_s)

    def frames():
        for frame in stream.frames:
            if is_lost and frame.index == cut:
                yield from (Status("camera_lost", "unplugged"), Status("camera_back", "plugged in"))
            yield frame

    return replace(stream, frames=frames())


@pytest.mark.parametrize(("hole_s", "is_lost"), [(600, True), (600, False), (0.7, False)])
def test_a_sentence_that_a_hole_cuts_is_rejected_and_gives_no_command(motions, tmp_path, hole_s, is_lost):
    clip, profile = signed("swipe_left").clip, profile_of(tmp_path, RULES)
    start, _ = of_type(run(motions, clip, profile=profile), "command")
    # The hands are down, but not yet for long enough to tell that the sentence is over.
    events = list(run(motions, interrupted(clip, start["t"] - 0.15, hole_s, is_lost), profile=profile))
    assert (said(events), of_type(events, "command")) == (["(rejected)"], [])


def test_a_loss_that_is_short_enough_to_bridge_costs_the_command_of_that_sentence_alone(motions, tmp_path):
    done = signed("swipe_left", "swipe_left")
    source = interrupted(done.clip, done.spans[0][1], 0.05, is_lost=True)
    events = list(run(motions, source, profile=profile_of(tmp_path, RULES)))
    assert [event["t"] > done.spans[1][1] for event in events if event.get("phase") == "start"] == [True]


def test_a_sentence_that_ends_on_a_repeated_image_gives_its_command_on_the_next_new_one(motions, tmp_path):
    clip, rng = signed("swipe_left").clip, np.random.default_rng(0)
    images = rng.integers(256, size=(len(clip.t), 32, 32, 3), dtype=np.uint8)

    def starts():
        source = replace(with_colour(clip_stream("camera", [clip]), images), is_live=True)
        events = run(motions, source, profile=profile_of(tmp_path, RULES))
        return [event["frame"] for event in events if event.get("phase") == "start"]

    (frame,) = starts()
    images[frame] = images[frame - 1]
    assert starts() == [frame + 1]
