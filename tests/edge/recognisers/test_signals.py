import json
from dataclasses import replace

import av
import numpy as np
import pytest
from in_process import signloop

from signloop.edge import Frame, InputError, Pipeline, load_pack
from signloop.edge.core.clip import JOINT_NAMES, other_side
from signloop.edge.formats.fetching import is_here
from signloop.simulation.marshalling.field import COLOUR_CAMERA, Field
from signloop.simulation.marshalling.marshal import FREEZE, REST, Marshal
from signloop.simulation.marshalling.scripts import SIGNALS
from signloop.simulation.signer import Signer

FPS = 15


@pytest.fixture(scope="module")
def pipeline():
    with Pipeline("signals", profile="rover", backend="litert") as pipeline:
        yield pipeline


def performed(script, seed=0, **signer):
    marshal = Marshal(Signer(neck=(0, -0.4, 4), **signer))
    done = marshal.perform(script, np.random.default_rng(seed), FPS)
    return done, marshal.signer.placed(done.joints)


def stored(joints, names=JOINT_NAMES):
    return (Frame(index / FPS, joints=one, joint_names=names) for index, one in enumerate(joints))


def read(pipeline, frames):
    return [event for frame in frames for event in pipeline.process(frame)] + pipeline.flush()


def labels(events):
    return [event["label"] for event in events if event["type"] == "signal" and event["label"]]


def commands(events, phase="start"):
    return [event for event in events if event.get("phase") == phase]


def flat(joints):
    return joints[..., :2] / joints[..., 2:] + 0.5


@pytest.mark.parametrize("left_handed", [False, True])
@pytest.mark.parametrize("signal", SIGNALS)
def test_each_signal_is_named_with_or_without_depth(pipeline, signal, left_handed):
    _, joints = performed([(signal, 3)], left_handed=left_handed)
    for seen in (joints, flat(joints)):
        events = read(pipeline, stored(seen))
        assert set(labels(events)) == {signal}
        assert [event for event in events if event["type"] == "signal"][-1]["label"] is None


def test_without_depth_a_mirror_image_is_read_as_surely(pipeline):
    joints = flat(performed([("come", 3), ("turn_left", 3)])[1])
    seen, mirrored = (
        [(one["t"], one["confidence"]) for one in read(pipeline, stored(own)) if one["type"] == "signal"]
        for own in (joints, joints * (-1, 1))
    )
    assert len(seen) >= 4 and seen == mirrored


def test_a_turn_goes_the_way_of_the_level_arm_whichever_arm_the_tracker_takes_it_for(pipeline):
    _, joints = performed([("turn_left", 3)], left_handed=True)
    assert joints[-1, :, 0].min() < -0.6
    assert labels(read(pipeline, stored(flat(joints), tuple(map(other_side, JOINT_NAMES))))) == ["turn_left"]
    assert labels(read(pipeline, stored(joints * (-1, 1, 1)))) == ["turn_right"]


@pytest.mark.parametrize("then", [REST, FREEZE])
def test_a_command_ends_when_the_arms_drop_or_freeze(pipeline, then):
    done, joints = performed([("attention", 2), ("come", 4), (then, 3)])
    events = read(pipeline, stored(joints))
    assert [event["name"] for event in commands(events)] == ["forward"]
    assert 0 < commands(events, "end")[0]["t"] - done.spans[1].end < 1.5


def test_arms_that_are_no_longer_seen_renew_nothing(pipeline):
    _, joints = performed([("attention", 2), ("come", 6)])
    joints[-FPS:, 5:] = np.nan
    assert commands(read(pipeline, stored(joints)), "hold")[-1]["frame"] == len(joints) - FPS - 1


@pytest.mark.parametrize(("lower", "sign"), [([], 0), ([6, 8, 10], 1), ([5, 7, 9], -1)])
def test_the_lower_hand_steers(pipeline, lower, sign):
    _, joints = performed([("attention", 2), ("come", 6)], seed=1)
    joints[-3 * FPS :, lower, 1] += 0.14
    assert np.sign(commands(read(pipeline, stored(joints)), "hold")[-1]["value"]) == sign


@pytest.mark.parametrize("camera", ["depth", "colour"])
def test_a_far_suit_is_obeyed_and_rocks_are_nobody(pipeline, camera):
    if camera == "colour" and not is_here("people"):
        pytest.skip("run `signloop packs fetch`")
    field = Field.random(rng := np.random.default_rng(5), 4.8)
    done = field.marshal.perform([("attention", 1.8), ("turn_right", 2.5), ("stop", 0.6)], rng, 10)
    events = read(pipeline, getattr(field, camera)(done, rng))
    assert [event["name"] for event in commands(events)] == ["turn_right", "stop"]
    assert len(pipeline.observation.people) == 1


@pytest.mark.parametrize(("seed", "distance_m", "step", "first"), [(1, 4.292, "stop", 183), (3, 2.876, "point", 140)])
def test_a_suit_s_arms_do_not_fall_to_its_middle_in_colour(pipeline, seed, distance_m, step, first):
    """The body model can't tell the front of these two from the back, even with a face painted on."""
    if not is_here("people"):
        pytest.skip("run `signloop packs fetch`")
    field = Field.random(rng := np.random.default_rng([seed, 40]), distance_m)
    other = {"stop": "turn_right"}.get(step, step)
    script = [(REST, 0.5), ("attention", 2), ("come", 4), ("go_back", 4), (other, 3.5), ("stop", 1.2)]
    done = field.marshal.perform(script, rng, 10)
    done = replace(done, t=done.t[first : first + 10], joints=done.joints[first : first + 10])
    (fx, fy, cx, cy), errors_m = COLOUR_CAMERA.intrinsics, []
    for frame, joints in zip(field.colour(done, rng), field.true_joints(done), strict=True):
        pipeline.process(frame)
        wrists = joints[7:9, :2] / joints[7:9, 2:] * (fx, fy) + (cx, cy)
        errors_m.append(np.abs(pipeline.observation.people[0].joints[7:9] - wrists).max() * distance_m / fx)
    pipeline.flush()
    assert np.median(errors_m) < 0.2


def test_a_glove_that_is_held_out_in_depth_is_no_person(pipeline):
    field = Field.random(rng := np.random.default_rng([6, 7]), 2.39)
    script = [(REST, 0.5), ("attention", 2), ("come", 4), ("go_back", 4), ("turn_right", 3.5), ("stop", 1.2)]
    done = field.marshal.perform(script, rng, FPS)
    done, counts = replace(done, t=done.t[190:270], joints=done.joints[190:270]), set()
    for frame in field.depth(done, rng):
        pipeline.process(frame)
        counts.add(len(pipeline.observation.people))
    pipeline.flush()
    assert counts <= {0, 1} and 1 in counts


def test_a_pack_with_other_labels_is_refused():
    pack = load_pack("signals")
    with pytest.raises(InputError, match="don't fit"):
        Pipeline(replace(pack, manifest=pack.manifest.model_copy(update={"labels": pack.labels[::-1]})))


def test_the_demo_keeps_its_operator_through_the_crossing(tmp_path):
    done = signloop("demo", "rover", "--backend", "litert", "--save-video", tmp_path / "rover.mp4")
    given = commands(map(json.loads, done.stdout.splitlines()))
    assert [event["name"] for event in given] == ["go_to", "forward", "stop"]
    assert len({event["person"] for event in given}) == 1 and given[0]["target"]["point"]
    with av.open(tmp_path / "rover.mp4") as video:
        assert video.duration > 15e6


def test_what_does_not_apply_is_refused(tmp_path):
    assert "no such demo" in signloop("demo", "robot").stderr
    assert "--captions" in signloop("demo", "rover", "--captions", tmp_path / "said.srt").stderr
    assert "--profile" in signloop("eval", "signals", tmp_path).stderr
    assert "no further export" in signloop("export", "signals", tmp_path, "-o", tmp_path / "copy").stderr
