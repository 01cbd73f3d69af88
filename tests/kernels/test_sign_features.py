from dataclasses import replace

import numpy as np
import pytest
from invented import take

from signloop.edge.recognisers.signs.encoder import INPUT_SHAPE, encoder_frames
from signloop.kernels.sign_features import drop_other_hand, run_features
from signloop.kernels.sign_tracks import HAND, POINTS, sign_span

WORDS = range(12)


def features(t, frames):
    out = np.empty(INPUT_SHAPE, np.float32)
    return out, run_features(t, frames, 0, len(t), out)


def frames_of(word):
    clip = take(word)
    return clip.t, encoder_frames(clip, reads_body=True)


@pytest.mark.parametrize("word", WORDS)
def test_zoom_place_clock_and_slot_order_do_not_matter(word):
    t, frames = frames_of(word)
    moved, swapped = frames * np.float32(0.4) + np.float32(0.7), np.random.default_rng(word).random(len(t)) < 0.5
    moved[swapped, : 2 * HAND] = np.roll(moved[swapped, : 2 * HAND], HAND, axis=1)
    np.testing.assert_allclose(features(t + 1000, moved)[0], features(t, frames)[0], atol=0.02)


@pytest.mark.parametrize("word", WORDS)
def test_a_mirror_exchanges_the_forms(word):
    t, frames = frames_of(word)
    (plain, lead), (mirrored, other_lead) = features(t, frames), features(t, frames * np.float32([-1, 1]))
    np.testing.assert_allclose(mirrored[::-1], plain, atol=0.02)
    assert other_lead == pytest.approx(-lead, abs=1e-4)


@pytest.mark.parametrize("word", WORDS)
def test_a_hand_in_both_slots_is_one_hand(word):
    t, frames = frames_of(word)
    frames[:, :HAND] = frames[:, 2 * HAND :] = np.nan
    twice = frames.copy()
    twice[:, :HAND] = frames[:, HAND : 2 * HAND]
    alone = features(t, frames)[0]
    np.testing.assert_allclose(features(t, twice)[0], alone, atol=0.02)
    dropped = alone.copy()
    drop_other_hand(dropped)
    assert (dropped == alone).all()


def test_a_sign_s_span_leaves_out_the_rests_around_it():
    t, frames = frames_of(0)
    up, arrived, leaving, down = sign_span(t, frames)
    rested = np.pad(frames, ((30, 30), (0, 0), (0, 0)), mode="edge")
    assert up <= arrived < leaving <= down
    first, *inner, stop = sign_span(np.arange(len(rested)) / 30, rested) - 30
    assert inner == [arrived, leaving] and 0 <= first < stop <= len(t)


def test_a_raised_wrist_gives_the_place_of_a_lost_hand():
    t, frames = frames_of(2)
    lost = frames.copy()
    lost[:, : 2 * HAND] = np.nan
    (seen, _), (unseen, lead) = features(t, frames), features(t, lost)
    assert not np.isnan(lead) and not unseen[..., : 2 * HAND].any()
    # The height below the shoulders, by the wrist in place of the palm.
    assert abs(np.median(unseen[0, 0, :, 93] - seen[0, 0, :, 93])) < 0.8


def test_any_landmarks_give_bounded_features_or_none():
    rng, clip = np.random.default_rng(0), take(0)
    for _ in range(300):
        part = clip.select(slice(rng.integers(1, 12)))
        hands, joints = (
            rng.choice([0, 0.5, 1e-30, 3e38, 900], shape) for shape in (part.hands.shape, part.joints.shape)
        )
        hands = np.where(rng.random(hands.shape) < rng.choice([0, 0.02, 1]), hands, part.hands).astype(np.float32)
        hands[rng.random(hands.shape[:2]) < rng.random()] = np.nan
        broken = replace(
            part,
            t=part.t * rng.integers(2),
            hands=hands,
            joints=joints.astype(np.float32) if rng.random() < 0.5 else part.joints,
        )
        frames = encoder_frames(broken, reads_body=True)
        assert np.abs(features(broken.t, frames)[0]).max() <= 3
        assert (np.diff(sign_span(broken.t, frames)) >= 0).all()
    assert np.isnan(features(clip.t, np.full((len(clip.t), POINTS, 2), np.nan, np.float32))[1])
