"""Signloop with a real rclpy. Cyclone DDS listens, with message types that are written out here."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import pytest
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, types
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from sensor_msgs.msg import CameraInfo, Image

from signloop.edge import Frame, InputError
from signloop.edge.core.sink import SinkSettings
from signloop.edge.device.ros import ros_node
from signloop.edge.device.tuning import open_profile
from signloop.edge.sinks.ros import open_ros
from signloop.edge.sources import SourceSettings, open_source
from signloop.edge.sources.ros_images import colour_of, depth_mm_of, lens_of
from signloop.simulation.marshalling.field import Field

assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through scripts/ros-sandbox."
EXAMPLE = Path(__file__).parents[3] / "examples/ros/robot.toml"
INFO = CameraInfo(width=320, height=288, k=[252.0, 0.0, 159.5, 0.0, 252.0, 143.5, 0.0, 0.0, 1.0])


@dataclass
class Vector(IdlStruct):
    x: types.float64
    y: types.float64
    z: types.float64


@dataclass
class Time(IdlStruct):
    sec: types.int32
    nanosec: types.uint32


@dataclass
class Header(IdlStruct):
    stamp: Time
    frame_id: str


@dataclass
class Twist(IdlStruct, typename="geometry_msgs::msg::dds_::Twist_"):
    linear: Vector
    angular: Vector


@dataclass
class TwistStamped(IdlStruct, typename="geometry_msgs::msg::dds_::TwistStamped_"):
    header: Header
    twist: Twist


@dataclass
class PointStamped(IdlStruct, typename="geometry_msgs::msg::dds_::PointStamped_"):
    header: Header
    point: Vector


@dataclass
class String(IdlStruct, typename="std_msgs::msg::dds_::String_"):
    data: str


class Listener:
    def __init__(self, topic, kind):
        self._participant, self.heard = DomainParticipant(), []
        qos = Qos(Policy.Reliability.Reliable(0), Policy.History.KeepAll)
        self._reader = DataReader(self._participant, Topic(self._participant, f"rt/{topic}", kind), qos)

    def until(self, is_done, poke=lambda: None, seconds=30):
        deadline = time.monotonic() + seconds
        while not is_done(self.listen(0.05)):
            assert time.monotonic() < deadline, self.heard[-5:]
            poke()
        return self.heard

    def listen(self, seconds):
        time.sleep(seconds)
        self.heard += [one for one in self._reader.take(1000) if one.sample_info.valid_data]
        return self.heard


def velocity(twist):
    return twist.linear.x, twist.angular.z


def sent_at(message):
    return message.sample_info.source_timestamp / 1e9


def command(name, phase="hold", **fields):
    return {"type": "command", "name": name, "phase": phase, "valid_for_s": 0.3 * (phase != "end"), **fields}


def sink_of(**changes):
    profile = open_profile(EXAMPLE)
    return open_ros(
        SinkSettings(profile.model_copy(update={"ros": profile.ros.model_copy(update=changes)}), True, print)
    )


@contextmanager
def connected(kind=Twist, **changes):
    base = Listener("cmd_vel", kind)
    with closing(sink_of(**changes)) as sink:
        base.until(len, lambda: sink.put(command("stop")))
        base.listen(0.4).clear()
        yield sink, base


def test_a_lease_that_is_not_renewed_ends_in_zeros_and_then_silence():
    with connected() as (sink, base):
        sink.put(command("forward", "start", value=-0.5))
        first, *zeros = base.until(lambda heard: len(heard) >= 4)
        assert velocity(first) == (0.5, -0.25) and {velocity(one) for one in zeros} == {(0, 0)}
        assert 0.1 < sent_at(zeros[0]) - sent_at(first) < 0.6
        assert len(base.listen(0.3)) == 4


@pytest.mark.parametrize("ending", [command("reverse", "end"), command("stop", "start"), None])
def test_an_end_a_stop_or_closing_halts_at_once(ending):
    with connected(TwistStamped, stamped=True) as (sink, base):
        sink.put(command("reverse", valid_for_s=100))
        (first,) = base.until(len)
        assert velocity(first.twist) == (-0.25, 0) and first.header.frame_id == "base_footprint"
        assert abs(first.header.stamp.sec - time.time()) < 10
        sink.put(ending) if ending else sink.close()
        assert velocity(base.until(lambda heard: len(heard) > 1, seconds=5)[1].twist) == (0, 0)


def test_a_target_is_published_and_leaves_the_wheels_to_the_planner():
    targets, events = Listener("signloop/target", PointStamped), Listener("signloop/events", String)
    go_to = command("go_to", target={"point": [4.0, -1.5, 0]})
    with connected() as (sink, base):
        spot = targets.until(len, lambda: sink.put(go_to))[0]
        assert (spot.point, spot.header.frame_id) == (Vector(4, -1.5, 0), "base_footprint")
        told = json.loads(
            events.until(lambda heard: heard and "go_to" in heard[-1].data, lambda: sink.put(go_to))[-1].data
        )
        assert told["target"] == go_to["target"] and abs(told["expires_at"] - time.time()) < 10
        for event in (
            command("go_to", target={"point": None}),
            command("go_to", "end"),
            command("forward", valid_for_s=0),
        ):
            sink.put(event)
        assert not base.listen(0.3)


@pytest.mark.parametrize("name", ["foward", "stop"])
def test_a_velocity_for_no_moving_command_is_refused(name):
    with pytest.raises(InputError, match=f"'{name}'.*forward"):
        sink_of(twists={name: (1.0, 0.0)})


def image_of(pixels, encoding, padding=0, frame_id="camera"):
    rows = np.pad(np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    image = Image(height=len(pixels), width=pixels.shape[1], encoding=encoding, step=rows.shape[1])
    image.is_bigendian, image.header.frame_id = int(pixels.dtype.byteorder == ">"), frame_id
    image.data.frombytes(rows.tobytes())
    return image


@contextmanager
def driver(moments, fps=15):
    """Publishes each moment's images, by camera, again and again."""
    stop = threading.Event()

    def publish(node):
        images = {name: node.create_publisher(Image, f"{name}/image_raw", 1) for name in moments[0]}
        infos = [node.create_publisher(CameraInfo, f"{name}/camera_info", 1) for name in moments[0]]
        for number, moment in enumerate(cycle(moments), 1):
            for (name, image), info in zip(moment.items(), infos, strict=True):
                image.header.stamp.sec, image.header.stamp.nanosec = divmod(number * 10**9 // fps, 10**9)
                info.publish(INFO)
                images[name].publish(image)
            if stop.wait(1 / fps):
                return

    with ros_node("driver") as node:
        (thread := threading.Thread(target=publish, args=(node,))).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def numbered(count, depth_frame="camera"):
    return [
        {
            "colour": image_of(np.full((72, 80, 3), (n, 0, 9), np.uint8), "rgb8"),
            "depth": image_of(np.full((72, 80), 1000 + n, np.uint16), "16UC1", frame_id=depth_frame),
        }
        for n in range(count)
    ]


BOTH = SourceSettings(colour=True, colour_topic="/colour/image_raw", depth_topic="/depth/image_raw")


def test_the_source_pairs_colour_with_depth_and_skips_what_is_old():
    with driver(numbered(250), 30), closing(next(open_source("ros", settings=BOTH))) as stream:
        frames = (one for one in stream.frames if isinstance(one, Frame))
        first = next(frames)
        time.sleep(1)
        later = next(frames)
    assert all(one.colour[0, 0].tolist() == [9, 0, one.depth_mm[0, 0] - 1000] for one in (first, later))
    assert later.t - first.t > 0.25
    assert stream.has_rig and np.allclose(first.intrinsics, (63, 63, 39.5, 35.5))


def test_depth_that_is_not_aligned_is_refused_unless_it_is_used_alone():
    with driver(numbered(9, "depth_optical")):
        with pytest.raises(InputError, match="aligned"):
            open_source("ros", settings=BOTH)
        with closing(next(open_source("ros", settings=replace(BOTH, colour=False)))) as stream:
            assert next(stream.frames).colour is None


def test_a_silent_camera_is_waited_for_and_named(monkeypatch):
    monkeypatch.setattr("signloop.edge.sources.camera.FIRST_FRAME_S", 0.5)
    with closing(next(open_source("ros", settings=replace(BOTH, wait=True)))) as stream:
        assert "/depth/camera_info" in next(stream.frames).detail
        with driver(numbered(9)):
            assert any(isinstance(next(stream.frames), Frame) for _ in range(30))


def test_every_encoding_gives_the_same_image():
    bgr = np.full((16, 18, 3), (200, 120, 40), np.uint8)
    mosaic = np.tile(np.array([(40, 120), (120, 200)], np.uint8), (8, 9))
    encoded = {"bgr8": bgr, "rgb8": bgr[..., ::-1], "bgra8": cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)}
    encoded |= {"bayer_rggb8": mosaic, "bayer_bggr8": mosaic[::-1, ::-1], "bayer_grbg8": mosaic[:, ::-1]}
    encoded |= {"yuv422": cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_UYVY), "yuyv": cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_YUY2)}
    for encoding, pixels in encoded.items():
        assert np.allclose(colour_of(image_of(pixels, encoding, 3), "topic"), bgr, atol=2), encoding
    depth_mm = np.tile(np.array([0, 0, 1234, 4000], np.uint16), (16, 4))
    metres = np.tile(np.array([np.nan, np.inf, 1.234, 4], np.float32), (16, 4))
    for pixels, encoding in ((depth_mm, "16UC1"), (depth_mm.astype(">u2"), "mono16"), (metres, "32FC1")):
        assert np.array_equal(depth_mm_of(image_of(pixels, encoding, 3), "topic"), depth_mm), encoding
    (cut := image_of(bgr, "bgr8")).data.pop()
    for image, said in (
        (cut, "does not fit"),
        (image_of(depth_mm, "16UC1"), "'16UC1'"),
        (Image(encoding="bgr8"), "0x0"),
    ):
        with pytest.raises(InputError, match=said):
            colour_of(image, "topic")


def test_a_calibration_projects_as_opencv_does():
    distortion, points = [0.1, -0.05, 0.002, -0.003, 0.01], np.array([(0.3, -0.2, 1.0), (-0.5, 0.4, 2.0)])
    info = CameraInfo(width=320, height=288, k=INFO.k, d=distortion, distortion_model="plumb_bob")
    wanted, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), INFO.k.reshape(3, 3), np.array(distortion))
    assert np.allclose(lens_of(info, "/image_raw", 320, 288).project(points), wanted[:, 0])
    info.distortion_model = "equidistant"
    for faulty, said in ((info, "rectified"), (CameraInfo(), "no calibration")):
        with pytest.raises(InputError, match=said):
            lens_of(faulty, "/image_raw", 320, 288)
    info.p = [200.0, 0.0, 150.0, 0.0, 0.0, 200.0, 140.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    assert np.allclose(lens_of(info, "/image_rect", 320, 288).project(points[:1]), (210, 100))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_from_depth_images_to_the_wheels_and_ended_in_mid_command(tmp_path, ending):
    field = Field.random(rng := np.random.default_rng(2), 3.0)
    done = field.marshal.perform([("attention", 1.5), ("turn_left", 6)], rng, 15)
    moments = [{"depth": image_of(frame.depth_mm, "16UC1")} for frame in field.depth(done, rng)]
    (profile := tmp_path / "robot.toml").write_text(
        "[camera]\nsource = 'ros'\ndepth_topic = '/depth/image_raw'\nwait = true\n[sinks]\nstdout = false\n"
        "[commands]\narm_signal = 'attention'\nsignals = {turn_left = 'left'}\n"
        "[ros]\npublish = true\ntwists = {left = [0, 0.6]}"
    )
    base, events = Listener("cmd_vel", Twist), Listener("signloop/events", String)
    arguments = [sys.executable, "-m", "signloop.cli", "run", "signals", "--backend", "litert", "--profile", profile]
    with subprocess.Popen(arguments) as run:
        try:
            events.until(lambda _: events._reader.get_subscription_matched_status().current_count)
            with driver(moments):
                base.until(lambda heard: [velocity(one) for one in heard[-3:]] == [(0, 0.6)] * 3)
                run.send_signal(ending)
                run.wait(20)
                ended_at = time.time()
                last = base.listen(0.6)[-1]
        finally:
            run.kill()
    # Nothing repeats a dead process's last velocity, so the base's own timeout can halt it.
    assert sent_at(last) < ended_at
    assert ending == signal.SIGKILL or velocity(last) == (0, 0)


def test_the_launch_file_starts_signloop_again_when_it_is_killed_and_ends_it_cleanly(tmp_path, monkeypatch):
    pytest.importorskip("launch.actions", reason="ROS's `launch` has no wheel, so put its source on PYTHONPATH")
    import launch
    from launch.event_handlers import OnProcessExit, OnProcessStart

    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    (profile := tmp_path / "my robot.toml").write_text(
        "[camera]\nsource = 'ros'\ndepth_topic = '/depth/image_raw'\nwait = true\n[ros]\npublish = true"
    )
    events, service, pids, codes = Listener("signloop/events", String), launch.LaunchService(), [], []
    source = launch.launch_description_sources.AnyLaunchDescriptionSource(str(EXAMPLE.with_name("signloop.launch.py")))
    arguments = {"command": str(Path(sys.executable).with_name("signloop")), "profile": str(profile)}
    actions = [
        launch.actions.RegisterEventHandler(OnProcessStart(on_start=lambda event, _: pids.append(event.pid))),
        launch.actions.RegisterEventHandler(OnProcessExit(on_exit=lambda event, _: codes.append(event.returncode))),
        launch.actions.IncludeLaunchDescription(source, launch_arguments=arguments.items()),
    ]

    def kill_once():
        try:
            events.until(lambda _: events._reader.get_subscription_matched_status().total_count == 1, seconds=90)
            os.kill(pids[0], signal.SIGKILL)
            events.until(lambda _: events._reader.get_subscription_matched_status().total_count == 2, seconds=90)
        finally:
            service.shutdown()

    service.include_launch_description(launch.LaunchDescription(actions))
    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill_once)
        service.run()
    killed.result()
    assert codes == [-signal.SIGKILL, 0]
