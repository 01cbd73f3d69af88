"""Targets in the vehicle's frame, from joints in the camera's."""

import numpy as np
import pytest
from profiles import profile_of
from scipy.spatial.transform import Rotation

from signloop.edge import Frame, InputError, Observation, Person, RoverView
from signloop.edge.commands.commander import Commander
from signloop.edge.device.tuning import open_profile

STANDS = np.array([4.0, 1.0, 0.0])
MOUNT = {"position_m": [0.4, -0.1, 0.9], "yaw_deg": 20, "pitch_deg": 8, "roll_deg": -3}


def pointing_at(spot):
    """JOINT_NAMES in the vehicle's frame, of someone who faces it and points with the right arm."""
    trunk = np.add(STANDS, [(0, 0, 1.65), (0, 0, 1.45), (0, 0, 1.18), (0, -0.19, 1.42), (0, 0.19, 1.42)])
    ways = np.array([(0, 0, -1), (spot - trunk[4]) / np.linalg.norm(spot - trunk[4])])
    return np.concatenate([trunk, *(trunk[3:] + length_m * ways for length_m in (0.28, 0.53, 0.61))])


@pytest.fixture
def profile(tmp_path):
    keys = "\n".join(f"{key} = {value}" for key, value in MOUNT.items())
    rules = 'arm = ""\narm_signal = ""\nunarmed_hold_s = 0'
    return profile_of(tmp_path, f'extends = "rover"\n[commands]\n{rules}\n[mount]\n{keys}')


def observed(profile, joints, label, has_depth=True):
    """The last of a second's observations, and all events."""
    turn = Rotation.from_euler("ZYX", [MOUNT[key] for key in ("yaw_deg", "pitch_deg", "roll_deg")], degrees=True)
    forward, left, up = turn.inv().apply(joints - MOUNT["position_m"]).T
    seen, image = np.column_stack([-left, -up, forward]), np.zeros((360, 640, 3), np.uint8)
    seen = seen if has_depth else (320, 180) + seen[:, :2] / seen[:, 2:] * 320 / np.tan(np.radians(35))
    opened, events = open_profile(profile), []
    commander = Commander(opened.commands, opened.mount, {})
    for frame in range(30):
        observation = Observation(Frame(frame / 30, image), (Person(7, seen),))
        shown = {"type": "shown", "pack": "signals", "people": {7: {label: 1.0}}, "threshold": 0.9}
        events += commander.tick(observation, [shown])
    return observation, events


@pytest.mark.parametrize("spot", [(2, 5, 0), (7, 3, 0), (1, -2, 0)])
def test_pointing_gives_the_ray_and_the_spot(profile, spot):
    target = observed(profile, joints := pointing_at(spot), "point")[1][-1]["target"]
    assert target["point"] == pytest.approx(spot, abs=0.01)
    assert target["range_m"] == pytest.approx(np.hypot(*spot[:2]), abs=0.01)
    assert target["bearing_deg"] == pytest.approx(np.degrees(np.arctan2(spot[1], spot[0])), abs=0.1)
    assert target["ray"]["origin"] == pytest.approx(joints[4], abs=0.01)


def test_a_command_with_a_spot_waits_until_the_arm_has_been_seen_for_long_enough(profile):
    counts = [len(observed(profile, pointing_at((2, 5, 0)), label)[1]) for label in ("follow", "point")]
    assert counts == [30 - 9, 30 - 18]


def test_with_no_arming_an_arm_must_point_for_as_long_as_a_gesture_is_held(tmp_path):
    wary = profile_of(tmp_path, 'extends = "rover"\n[commands]\narm = ""\narm_signal = ""\nunarmed_hold_s = 0.9')
    counts = [len(observed(wary, pointing_at((2, 5, 0)), label)[1]) for label in ("follow", "point")]
    assert counts == [30 - 9, 30 - 27]


def test_without_depth_pointing_gives_a_bearing(profile):
    target = observed(profile, pointing_at((2, 4, 0)), "point", has_depth=False)[1][-1]["target"]
    assert (target["bearing_deg"], target["point"]) == (pytest.approx(63, abs=8), None)


def test_a_ray_that_misses_the_ground_has_no_spot_and_hanging_arms_give_no_command(profile):
    target = observed(profile, pointing_at((4, 9, 3)), "point")[1][-1]["target"]
    assert (target["point"], target["range_m"], target["ray"]["direction"][2] > 0) == (None, None, True)
    assert observed(profile, pointing_at((4, 1.2, 0)), "point")[1] == []


def test_follow_gives_the_operator_s_bearing_and_range(profile):
    target = observed(profile, pointing_at((4, 1.2, 0)), "follow")[1][-1]["target"]
    assert (target["bearing_deg"], target["range_m"]) == pytest.approx((14.0, 17**0.5), abs=0.05)


def test_the_top_view_shows_the_spot_on_its_side_of_the_vehicle(profile):
    for left_m in (3, -3):
        drawn = RoverView(profile).draw(*observed(profile, pointing_at((2, left_m, 0)), "point"))
        assert drawn[48 + 280, 850 - 40 * left_m].tolist() == [60, 160, 255]


@pytest.mark.parametrize("line", ["position_m = [0, 1]", "position_m = [0, 0, 900]", "fov_deg = 1.2"])
def test_a_mount_in_another_unit_is_refused(tmp_path, line):
    with pytest.raises(InputError, match=f"mount.{line.split()[0]}"):
        open_profile(profile_of(tmp_path, f"[mount]\n{line}"))
