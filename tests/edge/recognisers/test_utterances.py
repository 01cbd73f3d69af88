"""Where utterances start and end when only hands are seen, and why they are rejected."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, of_type, signed

from signloop.cli.printing import print_events
from signloop.edge import Clip, load_pack, run
from signloop.edge.recognisers.signs.activity import ActivityDetector
from signloop.edge.recognisers.signs.loading import load_recogniser
from signloop.edge.recognisers.signs.tracks import PoseLayout, TrackCleaner

# The wrist, then five fingers that point up, in image heights.
HAND = np.array([(0, 0.06), *[(0.02 * (finger - 2), -0.025 * joint) for finger in range(5) for joint in range(4)]])
SHOULDERS = {"shoulder_left": (0.85, 0.5), "shoulder_right": (0.5, 0.5)}
OUT, LOW, UP = 1.3, 0.95, 0.4


@pytest.fixture(scope="module")
def hands_pack():
    return load_recogniser(load_pack(ROOT / "tests/released/stored/packs/hand-signs"))


def waving(*path, fps=30, seen_above=1.0, body=False, both=False):
    """A hand that passes through each (time, y), waving while it is up and hanging while it is low."""
    times, heights = np.transpose(path)
    t = np.arange(0, times[-1], 1 / fps)
    y = np.interp(t, times, heights)
    x = 0.55 + 0.05 * np.sin(10 * t) * (y < 0.6)
    hands = np.full((len(t), 2, 21, 2), np.nan, np.float32)
    hands[:, 0] = np.stack([x, y], axis=1)[:, None] + HAND * np.where(y > 0.85, -1, 1)[:, None, None]
    hands[y > seen_above] = np.nan
    if both:
        hands[:, 1] = (0.9, LOW) - HAND
    joints = np.tile(np.float32(list(SHOULDERS.values())), (len(t), 1, 1))
    return Clip(t, joints, tuple(SHOULDERS), hands) if body else Clip(t, hands=hands)


def visit(start, rest=OUT, seconds=2.0):
    return (start, rest), (start + 0.3, UP), (start + 0.3 + seconds, UP), (start + 0.6 + seconds, rest)


def hidden(clip, start, seconds):
    hands = clip.hands.copy()
    hands[(clip.t >= start) & (clip.t < start + seconds), 0] = np.nan
    return replace(clip, hands=hands)


def results(recogniser, clip):
    return of_type(recogniser.read(clip), "sentence", "rejected")


def faults(found):
    """The stored pack knows no such sign, so only the reasons that are about what was seen count."""
    return [one.get("reason") if one.get("reason") not in ("unknown_sign", "unsure") else None for one in found]


@pytest.mark.parametrize("body", [False, True])
@pytest.mark.parametrize("fps", [15, 30])
@pytest.mark.parametrize("seen_above", [1.0, UP + 0.01], ids=["seen on the way", "blurred on the way"])
def test_each_visit_of_a_hand_is_one_utterance(hands_pack, seen_above, fps, body):
    found = results(hands_pack, waving(*visit(1), *visit(5), (10, OUT), fps=fps, seen_above=seen_above, body=body))
    assert faults(found) == [None, None]
    np.testing.assert_allclose([(one["start"], one["end"]) for one in found], [(1, 3.5), (5, 7.5)], atol=0.45)


@pytest.mark.parametrize("body", [False, True])
def test_a_file_may_begin_and_end_in_mid_sign(hands_pack, body):
    (found,) = results(hands_pack, waving((0, UP), (1.5, UP), body=body))
    assert faults([found]) == [None]
    assert found["start"] == 0
    assert found["end"] > 1.3


@pytest.mark.parametrize("body", [False, True])
def test_hands_that_hang_in_view_are_no_signing(hands_pack, body):
    assert hands_pack.read(waving((0, LOW), (5, LOW), body=body, both=True)) == []


def test_hands_that_come_into_view_below_the_waist_are_no_signing(hands_pack):
    assert hands_pack.read(waving((1, OUT), (1.2, LOW), (4, LOW), (4.2, OUT), (6, OUT), body=True)) == []


@pytest.mark.parametrize(("rest", "both"), [(OUT, False), (LOW, False), (LOW, True)])
def test_a_hand_that_is_missed_for_some_frames_does_not_split_the_sign(hands_pack, rest, both):
    clip = waving(*visit(1.5, rest), (6, rest), both=both)
    assert faults(results(hands_pack, hidden(clip, 2.5, 0.27))) == [None]


def test_the_other_hands_rest_does_not_end_a_sign_whose_hand_is_missed(hands_pack):
    assert len(results(hands_pack, hidden(waving(*visit(1.5, LOW), (6, LOW), both=True), 2.5, 0.7))) == 1


@pytest.mark.parametrize(("rest", "seconds"), [(OUT, 0.5), (OUT, 0.8), (LOW, 0.5), (LOW, 2.0)])
def test_a_hand_that_is_lost_in_mid_sentence_rejects_every_part(hands_pack, rest, seconds):
    clip = hidden(waving(*visit(1.5, rest, seconds=4), (8, rest)), 2.5, seconds)
    assert set(faults(results(hands_pack, clip))) == {"hands_lost"}


def test_a_hole_in_time_cuts_both_parts_short(hands_pack):
    clip = waving(*visit(1, seconds=4), (7, OUT))
    assert faults(results(hands_pack, clip.select((clip.t < 2.5) | (clip.t > 3.5)))) == ["cut_short"] * 2


def test_signing_that_cannot_be_split_between_words_is_too_long(motions):
    script = " ".join(["clap wave triangle knock"] * 6)
    found = of_type(run(motions, signed(script).clip, cutter="published"), "sentence", "rejected")
    assert [one["reason"] for one in found] == ["too_long"] * 2


def test_the_result_comes_soon_after_the_hands_are_back_where_they_rested(hands_pack):
    clip = waving(*visit(1.5, LOW), (6, LOW), both=True)
    # A false hand at the image's edge makes the real ones seem raised.
    clip.hands[(clip.t > 3.9) & (np.arange(len(clip.t)) % 4 < 2), 1] = (0.1, 1.2) - HAND
    (found,) = of_type(run(ROOT / "tests/released/stored/packs/hand-signs", clip), "sentence", "rejected")
    assert found["t"] - 4.1 <= 0.5


def test_frame_by_frame_equals_the_whole_clip():
    clip = hidden(waving(*visit(1), *visit(4), fps=24, body=True), 2, 0.2)
    layout = PoseLayout(Clip(clip.t, hands=clip.hands).contents)
    cleaner, detector = TrackCleaner(layout), ActivityDetector(layout, 3.0)
    frames = [clip.select(slice(i, i + 1)) for i in range(len(clip.t))]
    stepwise = [step for frame in frames for step in detector.push(frame, cleaner.push(frame))]
    assert stepwise == ActivityDetector(layout, 3.0).push(clip, TrackCleaner(layout).push(clip))


def test_five_hypotheses_are_given_whether_or_not_they_are_rejected(motions):
    clip = signed("clap wave").clip
    (sentence,) = of_type(run(motions, clip, min_confidence=0), "sentence")
    (rejected,) = of_type(run(motions, clip, min_confidence=1), "rejected")
    assert len(rejected["alternatives"]) == 5
    assert rejected["alternatives"][0]["glosses"] == sentence["glosses"]
    assert rejected["alternatives"][1:] == sentence["alternatives"]


def test_a_movement_outside_the_vocabulary_is_an_unknown_sign_and_the_terminal_says_so(motions, capsys, monkeypatch):
    found = of_type(run(motions, signed(*"????", seed=5).clip), "rejected")
    assert {one["reason"] for one in found} == {"unknown_sign"}
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_events(found, as_json=False)
    assert "not understood: no sign that this pack knows" in capsys.readouterr().out
