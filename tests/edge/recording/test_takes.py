"""Which frames make a take, and what the signer is told."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import of_type, signed
from taught import words_in

from signloop.edge.core.clip import JOINT_NAMES
from signloop.edge.core.observation import observation_of
from signloop.edge.recording import takes
from signloop.edge.recording.takes import TakeSegmenter


def cut(clip, countdown_s=0.0):
    """The cues with their times, and the takes, when the next is asked for at once."""
    segmenter, results = TakeSegmenter(clip.contents, countdown_s), []
    for i, t in enumerate(clip.t):
        segmenter.ask("word")
        results += [{**result, "t": t} for result in segmenter.update(observation_of(clip.select(slice(i, i + 1))))]
    results += [{**result, "t": t} for result in segmenter.flush()]
    cues = [(cue["text"], cue["t"]) for cue in of_type(results, "cue")]
    return cues, [one["clip"] for one in of_type(results, "take")]


def faults(cues):
    return [text.removesuffix(". Once more.") for text, _ in cues if text.endswith("Once more.")]


def hidden(clip, names, start_s, end_s):
    joints = clip.joints.copy()
    joints[np.ix_((clip.t > start_s) & (clip.t < end_s), [JOINT_NAMES.index(name) for name in names])] = np.nan
    return replace(clip, joints=joints)


@pytest.mark.parametrize("fps", [15, 30])
def test_each_take_holds_one_whole_sentence(fps):
    performance = signed("clap wave", "swipe_left", fps=fps)
    _, clips = cut(performance.clip)
    assert [words_in(clip, performance) for clip in clips] == [[0, 1], [2]]


def test_the_count_goes_by_seconds_from_the_rest():
    cues, clips = cut(signed("clap", rest_s=4).clip, countdown_s=3)
    texts, times = zip(*cues[:6], strict=True)
    assert texts == ("word", "3...", "2...", "1...", "Go.", "Saving.")
    assert np.diff(times[1:5]) == pytest.approx(1, abs=0.04)
    assert len(clips) == 1


def test_a_sign_that_begins_during_the_count_is_not_kept():
    cues, clips = cut(signed("clap wave", rest_s=2).clip, countdown_s=3)
    assert (faults(cues), clips) == (["Not kept: the hands were not at rest when the count ended"], [])


@pytest.mark.parametrize(
    ("names", "start_s", "end_s"),
    [(["palm_right"], 2.0, 2.6), (["palm_left"], 3.3, 3.9), (JOINT_NAMES, 2.0, 4.0), (["palm_left"], 0.9, 6.1)],
    ids=["the signing hand", "the other hand in a clap", "the signer", "a hand before it rises"],
)
def test_a_take_with_a_lost_hand_is_not_kept_and_the_next_is(names, start_s, end_s):
    performance = signed("wave clap wave", "clap")
    cues, clips = cut(hidden(performance.clip, names, start_s, end_s))
    assert faults(cues) == ["Not kept: a hand was lost from view"]
    assert [words_in(clip, performance) for clip in clips] == [[3]]


@pytest.mark.parametrize(
    ("name", "start_s", "end_s"), [("palm_right", 2.0, 2.15), ("palm_left", -1, 99)], ids=["a blink", "rests unseen"]
)
def test_a_loss_that_hides_no_signing_is_no_fault(name, start_s, end_s):
    cues, clips = cut(hidden(signed("wave").clip, [name], start_s, end_s))
    assert (faults(cues), len(clips)) == ([], 1)


def test_a_take_that_is_broken_off_or_too_large_is_not_kept(monkeypatch):
    clip = signed("wave").clip

    def verdict(frames):
        cues, clips = cut(clip.select(frames))
        return faults(cues), clips

    assert verdict((clip.t < 2) | (clip.t > 2.5)) == (["Not kept: the camera was lost"], [])
    assert verdict(clip.t < 2.5) == (["Not kept: it was cut short"], [])
    monkeypatch.setattr(takes, "MAX_TAKE_BYTES", 40 * clip.joints[0].nbytes)
    assert verdict(clip.t >= 0) == (["Not kept: it is over 0 MiB of frames"], [])


def test_someone_who_does_not_sign_is_asked_again():
    cues, clips = cut(signed(rest_s=11).clip)
    assert ([text for text, _ in cues], clips) == (["word", "Go.", "Nothing was signed. Once more.", "word", "Go."], [])
