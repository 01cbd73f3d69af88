from dataclasses import replace

import numpy as np
import pytest
from helpers import filmed, of_type, said, signed
from profiles import profile_of, states

from signloop.edge import run


def with_absence(clip, before_s=0.0, after_s=0.0):
    before, after = (np.full((round(s * 30), *clip.joints.shape[1:]), np.nan, np.float32) for s in (before_s, after_s))
    joints = np.concatenate([before, clip.joints, after])
    return replace(clip, t=np.arange(len(joints)) / 30, joints=joints)


@pytest.fixture
def drowsy(tmp_path):
    return profile_of(tmp_path, "[idle]\nenabled = true\nafter_s = 3")


def test_the_field_profile_idles_until_someone_appears(motions, tmp_path):
    clip = with_absence(signed("clap wave").clip, 60, 15)
    profile = profile_of(tmp_path, 'extends = "field"\njetson.power_mode = ""')
    events = list(run(motions, clip, profile=profile))
    idle, awake, _ = of_type(events, "status")
    assert states(events) == ["idle", "awake", "idle"]
    assert (idle["t"], awake["t"]) == (10, 60)
    assert said(events) == ["clap wave"]
    assert events[-1]["frames"] == pytest.approx(len(clip.t) - 55 * (30 - 2), abs=2)
    assert events[-1]["dropped"] == 0
    assert list(run(motions, clip))[-1]["frames"] == len(clip.t)


@pytest.mark.parametrize("missed_s", [1.6, 2.6, 3.2])
def test_a_sentence_that_began_before_waking_is_rejected(motions, drowsy, missed_s):
    clip = signed("clap wave knock", "wave").clip
    events = run(motions, with_absence(clip.select(clip.t > missed_s), 5.1), profile=drowsy)
    assert said(list(events)) == ["(rejected)", "wave"]


@pytest.mark.parametrize("seen_s", [1.8, 2.5, 3.5])
def test_no_verdict_waits_for_the_next_person(motions, drowsy, seen_s):
    clip = signed("clap wave knock").clip
    events = list(run(motions, with_absence(clip.select(clip.t < seen_s), after_s=10), profile=drowsy))
    (verdict,), (idle,) = of_type(events, "sentence", "rejected"), of_type(events, "status")
    assert verdict["seq"] < idle["seq"]


def test_the_depth_tracker_finds_someone_at_the_idle_rate(motions, drowsy):
    done = signed("wave")
    there = filmed(replace(done, clip=done.clip.select(slice(20)), hands=done.hands[:20]))
    depth = np.concatenate([np.zeros((121, *there.depth.shape[1:]), np.uint16), there.depth])
    clip = replace(there, t=np.arange(len(depth)) / 30, depth=depth, joints=None, joint_names=())
    assert [(s["state"], s["t"]) for s in of_type(run(motions, clip, profile=drowsy), "status")] == [
        ("idle", 3),
        ("awake", 4.5),
    ]
