"""The starter pack's INT8 models on simulated people."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from helpers import of_type, said, signed

from signloop.edge import Clip, run
from signloop.edge.core.clip import JOINT_NAMES
from signloop.edge.core.observation import observation_of
from signloop.edge.recognisers.signs.tracks import PoseLayout, TrackCleaner

SCRIPT = ["swipe_left clap circle_cw", "wave", "knock draw_x swipe_right triangle", "arm_cross circle_ccw"]
LEFT, RIGHT = JOINT_NAMES.index("palm_left"), JOINT_NAMES.index("palm_right")


@pytest.mark.parametrize(
    "person",
    [
        {},
        {"left_handed": True},
        {"fps": 15},
        {"fps": 60},
        {"turn_rad": 1.0},
        {"neck": (0.9, 0.3, 3.5), "size": 0.75},
        {"pace": 0.75},
        {"pace": 1.3},
    ],
    ids=str,
)
def test_reads_a_stream_of_sentences(recogniser, person):
    assert said(recogniser.read(signed(*SCRIPT, **person).clip)) == SCRIPT


def uneven(clip, rng):
    clip = clip.select(rng.random(len(clip.t)) < 0.65)
    return replace(clip, t=1.7e9 + clip.t + rng.uniform(-0.008, 0.008, len(clip.t)))


def dropouts(clip, rng):
    for start in range(20, len(clip.t), 25):
        clip.joints[start : start + 3, rng.choice([LEFT, RIGHT, slice(None)])] = np.nan
    return clip


def swapped(clip, rng):
    frames = rng.random(len(clip.t)) < 0.1
    frames[0] = False
    clip.joints[np.ix_(frames, [LEFT, RIGHT])] = clip.joints[np.ix_(frames, [RIGHT, LEFT])]
    return clip


def doubled(clip, rng):
    frames = rng.random(len(clip.t)) < 0.2
    clip.joints[frames, LEFT] = clip.joints[frames, RIGHT]
    return clip


def reordered(clip, _):
    return replace(clip, joints=clip.joints[:, ::-1], joint_names=clip.joint_names[::-1])


@pytest.mark.parametrize("fault", [uneven, dropouts, swapped, doubled, reordered])
def test_copes_with_a_poor_tracker(recogniser, fault):
    assert said(recogniser.read(fault(signed(*SCRIPT).clip, np.random.default_rng(0)))) == SCRIPT


def test_words_come_early_and_the_sentence_soon_after_rest(motions):
    done = signed("clap wave knock")
    events = list(run(motions, done.clip))
    (sentence,), words = of_type(events, "sentence"), of_type(events, "word")
    assert [word["gloss"] for word in words[:2]] == ["clap", "wave"]
    assert words[1]["t"] < done.spans[2][1]
    assert sentence["t"] - done.rests[0] <= 0.6
    np.testing.assert_allclose(sentence["spans"], done.spans, atol=0.4)


def test_the_end_of_the_stream_ends_a_sentence(recogniser):
    done = signed("clap wave")
    assert said(recogniser.read(done.clip.select(done.clip.t < done.spans[-1][1] + 0.1))) == ["clap wave"]


def test_a_sentence_that_a_hole_in_the_stream_cuts_short_is_rejected(recogniser):
    done = signed("clap wave", "knock")
    hole = (done.clip.t > done.spans[0][1] + 0.2) & (done.clip.t < done.rests[0] + 0.3)
    assert said(recogniser.read(done.clip.select(~hole))) == ["(rejected)", "knock"]


@pytest.mark.parametrize("lost_s", [0.7, 1.0, 2.0])
@pytest.mark.parametrize("how", ["no frames", "nobody", "no hand"])
def test_no_part_of_a_sentence_with_an_unseen_middle_is_accepted(recogniser, how, lost_s):
    done = signed("draw_x wave triangle clap", "knock")
    clip, lost = done.clip, (done.clip.t > done.spans[1][0]) & (done.clip.t < done.spans[1][0] + lost_s)
    clip.joints[lost, RIGHT if how == "no hand" else slice(None)] = np.nan
    *parts, last = said(recogniser.read(clip.select(~lost) if how == "no frames" else clip))
    assert (set(parts), last) == ({"(rejected)"}, "knock")


@pytest.mark.parametrize("word", [1, 2])
def test_someone_first_seen_in_mid_sentence_is_read_from_their_next(recogniser, word):
    done = signed("draw_x wave triangle clap", "knock")
    done.clip.joints[done.clip.t < done.spans[word][0]] = np.nan
    assert said(recogniser.read(done.clip)) == ["(rejected)", "knock"]


def test_someone_first_seen_at_rest_is_read_at_once(recogniser):
    done = signed("clap wave")
    done.clip.joints[done.clip.t < 0.7] = np.nan
    assert said(recogniser.read(done.clip)) == ["clap wave"]


@pytest.mark.parametrize("unseen_s", [0, 1])
def test_hands_that_lie_on_a_counter_from_the_start_are_no_signing(recogniser, unseen_s):
    clip = signed("swipe_left", rest_s=3, seated=True).clip
    clip.joints[clip.t < unseen_s] = np.nan
    assert said(recogniser.read(clip)) == ["swipe_left"]


def test_a_signer_whose_spine_is_hidden_is_measured_by_the_shoulders(recogniser):
    clip = signed("clap wave").clip
    clip.joints[:, JOINT_NAMES.index("spine_mid")] = np.nan
    assert said(recogniser.read(clip)) == ["clap wave"]


def paused(clip, at_s, rng):
    """The clip with 1.5 s of stillness put in."""
    frame = int(clip.t.searchsorted(at_s))
    joints = clip.joints[np.insert(np.arange(len(clip.t)), frame, [frame] * 45)]
    return Clip(np.arange(len(joints)) / 30, joints + rng.normal(0, 0.004, joints.shape), JOINT_NAMES)


@pytest.mark.parametrize("motion", ["swipe_left", "wave", "triangle", "circle_cw", "knock"])
def test_a_pause_with_the_hand_up_adds_no_word(recogniser, motion):
    done = signed(motion, noise_m=0)
    assert said(recogniser.read(paused(done.clip, done.spans[0][1], np.random.default_rng(0)))) == [motion]


def test_a_hand_that_is_only_held_up_is_no_sentence(recogniser):
    rng, verdicts = np.random.default_rng(0), []
    for seed, motion in enumerate(["swipe_left", "wave", "triangle", "circle_cw", "knock"] * 4):
        done = signed(motion, seed=seed, noise_m=0)
        raising = np.flatnonzero(done.clip.t < done.spans[0][0])
        there_and_back = Clip(np.arange(2 * len(raising)) / 30, done.clip.joints[[*raising, *raising[::-1]]])
        verdicts += said(recogniser.read(paused(there_and_back, len(raising) / 30, rng)))
    assert verdicts.count("(rejected)") >= len(verdicts) - 1


def test_rest_fidgeting_and_an_empty_room_give_nothing(recogniser):
    clip = signed("", rest_s=10).clip
    assert recogniser.read(clip) == []
    for side, hertz in ((LEFT, 0.7), (RIGHT, 1.9)):
        clip.joints[:, side] += 0.05 * np.sin(2 * np.pi * hertz * clip.t)[:, None]
    assert recogniser.read(clip) == []
    assert recogniser.read(replace(clip, joints=clip.joints * np.nan)) == []


def test_movements_outside_the_vocabulary_are_rejected(recogniser):
    verdicts = said(recogniser.read(signed(*["?"] * 30, seed=5).clip))
    assert verdicts.count("(rejected)") >= 27


def test_a_sentence_with_an_unknown_sign_in_it_is_rejected_whole(recogniser):
    verdicts = said(recogniser.read(signed(*["clap ? wave"] * 20, seed=6).clip))
    # A third of the stray movements only hold a hand still, which may pass for a pause.
    assert verdicts.count("(rejected)") >= 14
    assert verdicts.count("(rejected)") + verdicts.count("clap wave") >= 19


def test_signing_without_a_pause_is_split_and_loses_no_word(recogniser):
    script = " ".join(["clap wave triangle knock"] * 12)
    verdicts = said(recogniser.read(signed(script).clip))
    assert len(verdicts) > 1
    assert " ".join(verdicts) == script


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_never_a_sentence_and_leaves_no_trace(recogniser, seed):
    rng, clip = np.random.default_rng(seed), signed("wave", rest_s=3).clip
    noise = rng.normal(0, 10.0 ** rng.integers(-3, 9), (150, 11, 3)).astype(np.float32)
    noise[rng.random((150, 11)) < 0.2] = np.nan
    joints = np.concatenate([noise, np.full((40, 11, 3), np.nan, np.float32), clip.joints])
    verdicts = said(recogniser.read(Clip(np.arange(len(joints)) / 30, joints, JOINT_NAMES)))
    assert [verdict for verdict in verdicts if verdict != "(rejected)"] == ["wave"]


def test_nothing_piles_up_over_a_long_stream(recogniser):
    clip, held = signed("clap wave").clip, []
    tracemalloc.start()
    for lap in range(12):
        for i in range(len(clip.t)):
            recogniser.update(observation_of(replace(clip, t=clip.t + lap * len(clip.t) / 30).select(slice(i, i + 1))))
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[3] < 20_000


def test_the_published_segmenter_reads_well_separated_motions(motions):
    events = list(run(motions, signed(*motions.labels).clip, cutter="published"))
    assert sum(verdict == gloss for verdict, gloss in zip(said(events), motions.labels, strict=True)) >= 8
    assert not of_type(events, "word")


def test_only_listed_sentences_are_said(motions, tmp_path):
    (tmp_path / "only.txt").write_text("clap wave\nknock\n")
    events = run(motions, signed("clap wave", "wave clap", "triangle").clip, only_sentences=tmp_path / "only.txt")
    assert said(events) == ["clap wave", "(rejected)", "(rejected)"]


def test_cleaning_frame_by_frame_equals_cleaning_the_whole_clip():
    rng = np.random.default_rng(0)
    clip = uneven(dropouts(signed("clap wave").clip, rng), rng)
    clip = replace(clip, hands=clip.joints[:, [RIGHT, LEFT], None, :2] + rng.normal(0, 0.03, (2, 21, 2)))
    layout = PoseLayout(clip.contents)
    cleaner = TrackCleaner(layout)
    stepwise = np.concatenate([cleaner.push(clip.select(slice(i, i + 1))) for i in range(len(clip.t))])
    np.testing.assert_array_equal(stepwise, TrackCleaner(layout).push(clip))
    mirrored = TrackCleaner(layout).push(clip.mirrored())
    np.testing.assert_allclose(layout.mirror(mirrored), stepwise, atol=1e-4)
