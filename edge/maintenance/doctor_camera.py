"""The checks of a camera: its libraries, the permission to use it, OpenGL, and at last its frames."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.core.events import Status
from signloop.edge.device.libraries import DEPTH_ENGINE, find_depth_engine, find_k4a
from signloop.edge.formats.pack import Pack
from signloop.edge.maintenance.doctor_findings import Finding
from signloop.edge.maintenance.doctor_opengl import opengl_state
from signloop.edge.perception.engine_set import perceived, pose_pack, reads_colour
from signloop.edge.runtime.pack_set import check_source
from signloop.edge.sources import SourceSettings, open_source
from signloop.edge.sources.k4a import load_k4a
from signloop.edge.sources.opencv import require_opencv
from signloop.firmware_config.schema import Camera

USB_DEVICES, DEVICE_FILES = Path("/sys/bus/usb/devices"), Path("/dev")
_DEPTH_CAMERAS = {
    ("045e", "097c"): "Azure Kinect",
    ("045e", "097d"): "Azure Kinect's colour camera",
    ("2bc5", "066b"): "Femto Bolt",
}
_USB_3_MBIT_S = 5000
_FRAMES = 15
_RULES = "Install 99-signloop.rules in /etc/udev/rules.d, join the group 'video', and plug the camera in again."
_SERVICE = "If the service is using it, first run `sudo systemctl stop signloop`."


@dataclass(frozen=True)
class _UsbCamera:
    name: str
    file: Path
    mbit_s: float


def plugged_in_source() -> str | None:
    """The first camera that is plugged in, for when neither a flag nor a profile names a source."""
    if _usb_cameras():
        return "kinect"
    return next((path.name.removeprefix("video") for path in sorted(DEVICE_FILES.glob("video[0-9]"))), None)


def check_camera(source: str | None, camera: Camera, packs: Sequence[Pack] = ()) -> Iterator[Finding]:
    if source is None:
        yield Finding("camera", "warning", "none was found", "Plug one in, or name it with --source.")
        return
    is_kinect = source.casefold() == "kinect"
    before = [*_libraries(is_kinect, camera.kinect_library), *_permissions(source, is_kinect)]
    yield from before
    if is_kinect and sys.platform == "linux":
        detail, remedy = opengl_state()
        yield Finding("opengl", "fault" if remedy else "ok", detail, remedy)
    else:
        yield Finding("opengl", "skipped", "only a Kinect on Linux is checked for it")
    if any(finding.status == "fault" for finding in before):
        yield Finding("camera", "skipped", "it can't be tried until the faults above are put right")
    else:
        yield _frames(source, camera, packs)


def _libraries(is_kinect: bool, library: Path | None) -> Iterator[Finding]:
    try:
        require_opencv()
        yield Finding("library", "ok", "OpenCV")
        if is_kinect:
            load_k4a(library)
    except InputError as error:
        yield Finding.of("library", error)
        return
    if is_kinect and sys.platform == "linux" and (k4a := find_k4a(library)) is not None:
        yield Finding("library", "ok", str(k4a))
        if (engine := find_depth_engine(k4a)) is None:
            remedy = f"Put {DEPTH_ENGINE} from the SDK beside libk4a, or give it to `signloop deploy --include`."
            yield Finding("library", "fault", "libk4a's depth engine is missing", remedy)
        else:
            yield Finding("library", "ok", str(engine))


def _permissions(source: str, is_kinect: bool) -> Iterator[Finding]:
    if is_kinect:
        for usb in _usb_cameras():
            yield _may_use(usb.file, usb.name, _RULES)
            if usb.mbit_s < _USB_3_MBIT_S:
                detail = f"the {usb.name} is connected at {usb.mbit_s:g} Mbit/s"
                yield Finding("camera", "fault", detail, "Use a USB 3 port and cable, with no hub between.")
    elif (file := DEVICE_FILES / f"video{source}" if source.isdigit() else Path(source)).is_char_device():
        yield _may_use(file, "camera", "Join the group 'video', and log in again.")


def _may_use(file: Path, name: str, remedy: str) -> Finding:
    if os.access(file, os.R_OK | os.W_OK, effective_ids=True):
        return Finding("permissions", "ok", f"the {name} at {file}")
    return Finding("permissions", "fault", f"this user may not use the {name} at {file}", remedy)


def _usb_cameras() -> list[_UsbCamera]:
    cameras = []
    for folder in sorted(USB_DEVICES.glob("*")):
        # Interfaces are listed among the devices, and lack these files.
        with suppress(OSError, ValueError):
            vendor, product, bus, number, speed = (
                (folder / name).read_text().strip() for name in ("idVendor", "idProduct", "busnum", "devnum", "speed")
            )
            if name := _DEPTH_CAMERAS.get((vendor, product)):
                cameras.append(_UsbCamera(name, DEVICE_FILES / f"bus/usb/{int(bus):03}/{int(number):03}", float(speed)))
    return cameras


def _frames(source: str, camera: Camera, packs: Sequence[Pack]) -> Finding:
    needs = [pack.manifest.inputs for pack in packs]
    settings = replace(SourceSettings.of(camera, any(map(reads_colour, needs))), wait=False)
    try:
        with closing(next(open_source(source, settings=settings))) as stream:
            count, held = 0, perceived(stream, needs, pose_pack(packs))
            for pack in packs:
                check_source(pack.name, pack.manifest.inputs, stream, held)
            for item in islice(stream.frames, _FRAMES):
                if isinstance(item, Status):
                    remedy = "Check its cable and its power supply."
                    return Finding("camera", "fault", f"it was lost after {count} frames: {item.detail}", remedy)
                count += 1
    except InputError as error:
        subject, cause, remedy = error.args
        is_busy = "can't be opened" in cause
        return Finding("camera", "fault", f"{subject}: {cause}", f"{remedy} {_SERVICE}" if is_busy else remedy)
    return Finding("camera", "ok", f"{source} gave {count} frames of {stream.contents}")
