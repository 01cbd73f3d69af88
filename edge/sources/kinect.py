"""A live Azure Kinect or Femto Bolt."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from signloop.calibration.kinect import DEPTH_MODES, sdk_lens
from signloop.calibration.lens import Lens, Rig
from signloop.edge.core.clip import JOINT_NAMES, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.sources.camera import camera_stream
from signloop.edge.sources.k4a import failure, forget_log, load_k4a
from signloop.edge.sources.kinect_joints import SdkTracker, load_k4abt
from signloop.edge.sources.settings import SourceRequest, SourceSettings, refuse_lens
from signloop.edge.sources.stream import Stream

_WAIT_MS = 100
# The SDK queues 7 captures. The bound is for one that never runs dry.
_MOST_DRAINED = 16
_CABLES = "Check its power supply, and that it has a USB 3 port to itself."


def open_kinect(request: SourceRequest) -> Stream | None:
    if request.word.casefold() != "kinect":
        return None
    refuse_lens(request.lens, request.word)
    settings = request.settings
    library = None if settings.kinect_library is None else Path(settings.kinect_library)
    k4a = load_k4a(library)
    k4abt = load_k4abt(library) if settings.sdk_joints else None
    promised: Modalities | None = None

    def connect() -> Kinect:
        nonlocal promised
        # A stream holds the same throughout, so the first connection settles whose joints are used.
        kinect = Kinect(k4a, k4abt if promised is None or promised.joint_dims else None, settings)
        promised = promised or kinect.contents
        if kinect.contents != promised:
            kinect.close()
            raise failure("the Body Tracking SDK did not start again", "Check the graphics card's driver.")
        return kinect

    def expect() -> tuple[Modalities, float]:
        nonlocal promised
        # Without a camera, it is not known whether the SDK's tracker will start. Ours always works.
        promised = Modalities(depth=True, colour=settings.colour)
        return promised, 1 / DEPTH_MODES[settings.depth_mode].fps

    return camera_stream(request.name, connect, request.stop, expect if settings.wait else None)


class Kinect:
    keeps_pace = True

    def __init__(self, k4a: Any, k4abt: Any | None, settings: SourceSettings) -> None:
        self._k4a, self._device = k4a, k4a.k4a_device_t()
        self._tracker: SdkTracker | None = None
        self.contents = Modalities(depth=True, colour=settings.colour)
        self.period_s = 1 / DEPTH_MODES[settings.depth_mode].fps
        self._rig: Rig | None = None
        with ExitStack() as held:
            self._start(k4abt, settings, held)
            self._held = held.pop_all()

    def _start(self, k4abt: Any | None, settings: SourceSettings, held: ExitStack) -> None:
        k4a, device, mode = self._k4a, self._device, DEPTH_MODES[settings.depth_mode]
        forget_log()
        if k4a.k4a_device_get_installed_count() == 0:
            raise InputError("kinect", "none is connected", f"{_CABLES} A Femto Bolt needs Orbbec's libk4a.")
        if k4a.k4a_device_open(0, device):
            raise failure("it can't be opened", "Close other programs that use it, and install the SDK's udev rules.")
        held.callback(k4a.k4a_device_close, device)
        wanted = k4a.k4a_device_configuration_t(
            color_format=k4a.K4A_IMAGE_FORMAT_COLOR_MJPG,
            color_resolution=k4a.K4A_COLOR_RESOLUTION_720P if settings.colour else k4a.K4A_COLOR_RESOLUTION_OFF,
            depth_mode=mode.sdk_number,
            camera_fps=getattr(k4a, f"K4A_FRAMES_PER_SECOND_{mode.fps}"),
            synchronized_images_only=settings.colour,
        )
        calibration = k4a.k4a_calibration_t()
        if k4a.k4a_device_get_calibration(device, wanted.depth_mode, wanted.color_resolution, calibration):
            raise failure("its calibration can't be read", "Unplug it, and plug it in again.")
        self._lens = self._lens_of(calibration.depth_camera_calibration)
        if settings.colour:
            to_colour = calibration.extrinsics[k4a.K4A_CALIBRATION_TYPE_DEPTH][k4a.K4A_CALIBRATION_TYPE_COLOR]
            pose = np.column_stack([np.reshape(to_colour.rotation[:], (3, 3)), np.divide(to_colour.translation, 1e3)])
            self._rig = Rig(self._lens, self._lens_of(calibration.color_camera_calibration), pose)
        if k4abt is not None and (tracker := SdkTracker.start(k4abt, calibration)) is not None:
            held.callback(tracker.close)
            self._tracker, self.contents = tracker, replace(self.contents, joint_names=JOINT_NAMES, joint_dims=3)
        if k4a.k4a_device_start_cameras(device, wanted):
            raise failure("its cameras did not start", _CABLES)
        held.callback(k4a.k4a_device_stop_cameras, device)

    def _lens_of(self, camera: Any) -> Lens:
        size, stored = (camera.resolution_width, camera.resolution_height), camera.intrinsics
        is_6kt = stored.type == self._k4a.K4A_CALIBRATION_LENS_DISTORTION_MODEL_RATIONAL_6KT
        try:
            return sdk_lens(size, stored.parameters.v[:], is_6kt, camera.metric_radius)
        except ValueError as error:
            raise InputError("kinect", f"in its calibration, {error}", "Update its firmware.") from error

    def read(self) -> Frame | None:
        capture = self._take(_WAIT_MS)
        if capture is None:
            return None
        try:
            for _ in range(_MOST_DRAINED):
                if (newer := self._take(0)) is None:
                    break
                older, capture = capture, newer
                self._k4a.k4a_capture_release(older)
            frame = self._frame(capture)
        finally:
            self._k4a.k4a_capture_release(capture)
        if frame is not None:
            forget_log()
        return frame

    def silence(self, seconds: float) -> InputError:
        return failure(f"it gave no frame for {seconds:g} s", _CABLES)

    def close(self) -> None:
        self._held.close()

    def _take(self, wait_ms: int) -> Any | None:
        # A new handle each time: a call that fails leaves the old one in place.
        capture = self._k4a.k4a_capture_t()
        result = self._k4a.k4a_device_get_capture(self._device, capture, wait_ms)
        if result == self._k4a.K4A_WAIT_RESULT_FAILED:
            raise failure("it stopped giving frames", _CABLES)
        return capture if result == self._k4a.K4A_WAIT_RESULT_SUCCEEDED else None

    def _frame(self, capture: Any) -> Frame | None:
        """None for a capture that is not whole, as when the USB port is overloaded. No array refers to its memory."""
        k4a, lens, colour = self._k4a, self._lens, None
        with self._image(k4a.k4a_capture_get_depth_image(capture)) as (image, content):
            stride = k4a.k4a_image_get_stride_bytes(image) if image else 0
            if stride < 2 * lens.width or len(content) != stride * lens.height:
                return None
            raw = content.reshape(lens.height, stride)[:, : 2 * lens.width].view(np.uint16)
            t = k4a.k4a_image_get_device_timestamp_usec(image) / 1e6
            depth_mm = lens.undistort_depth(np.ascontiguousarray(raw))
        if self.contents.colour:
            import cv2

            with self._image(k4a.k4a_capture_get_color_image(capture)) as (_, content):
                if not len(content) or (colour := cv2.imdecode(content, cv2.IMREAD_COLOR)) is None:
                    return None
        joints = None if self._tracker is None else self._tracker.joints(capture)
        return Frame(t, colour, depth_mm, self._rig, lens.intrinsics, joints, self.contents.joint_names)

    @contextmanager
    def _image(self, image: Any) -> Iterator[tuple[Any, np.ndarray]]:
        """An image, which may be null, and its bytes. Each that is fetched from a capture needs its own release."""
        try:
            size = self._k4a.k4a_image_get_size(image) if image else 0
            if size:
                address = ctypes.addressof(self._k4a.k4a_image_get_buffer(image).contents)
                yield image, np.asarray((ctypes.c_uint8 * size).from_address(address))
            else:
                yield image, np.zeros(0, np.uint8)
        finally:
            if image:
                self._k4a.k4a_image_release(image)
