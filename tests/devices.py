"""What the tests of installing share: editions of a pack, a camera that needs no script, and a kill at each step."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import traceback
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from pykinect_azure.k4a import _k4atypes

from signloop.edge.formats.pack import StoredFile, write_pack

_CHANGES = {"os.chown", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "subprocess.Popen"}


def edition(pack, number, name="signs"):
    """`pack`, told apart by its seed."""
    training = pack.manifest.training.model_copy(update={"seed": number})
    return replace(pack, name=name, manifest=pack.manifest.model_copy(update={"training": training}))


def editions(packs):
    return {pack.name: pack.manifest.training.seed for pack in packs}


def unrunnable(pack, *variants):
    """`pack` with right checksums, and rubbish for those `variants` of one network."""
    name, files = next(iter(pack.manifest.networks.items()))
    rubbish = StoredFile.of("rubbish.tflite", b"rubbish")
    files = files.model_copy(update={"variants": files.variants | dict.fromkeys(variants or files.variants, rubbish)})
    manifest = pack.manifest.model_copy(update={"networks": pack.manifest.networks | {name: files}})
    return replace(pack, manifest=manifest, contents={**pack.contents, rubbish.name: b"rubbish"})


def saved(pack, parent):
    write_pack(parent / pack.name, pack.manifest, pack.contents)
    return parent / pack.name


def damage(folder):
    model = next(folder.glob("*.tflite"))
    model.write_bytes(model.read_bytes()[:-1])


def compile_library(path, source, *options):
    if sys.platform != "linux" or shutil.which("gcc") is None:
        pytest.skip("needs Linux and gcc to build a library")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", path, "-xc", "-", *options], input=source, text=True, check=True)
    return path


def kinect_libraries(folder):
    """The stand-in for libk4a, set to give frames in any process that loads it, and one for its depth engine."""
    stored = _k4atypes.k4a_calibration_t()
    depth = stored.depth_camera_calibration
    depth.resolution_width, depth.resolution_height, depth.metric_radius = 640, 576, 1.7
    depth.intrinsics.parameters.v[:4] = [320, 288, 504, 504]
    source = f"""#include "{Path(__file__).parent / "edge/sources/fake_k4a.c"}"
        static const uint8_t stored[{ctypes.sizeof(stored)}] = {{{",".join(map(str, bytes(stored)))}}};
        __attribute__((constructor)) static void plug_in(void) {{
            memcpy(calibration, stored, sizeof stored), width = 640, height = 576;
        }}"""
    compile_library(folder / "libk4a.so.1.4", source, "-Wl,-Bsymbolic,-soname,libk4a.so.1.4")
    compile_library(folder / "libdepthengine.so.2.0", "int engine;")
    return folder


def killed_at(step, work):
    """Do `work` in a child that gets SIGKILL at its `step`th change of the disk. False if it ended first."""
    if (child := os.fork()) == 0:
        left = [step]

        def count(event, arguments):
            is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            changes_nothing = event == "os.mkdir" and os.path.isdir(arguments[0])
            if is_write or (event in _CHANGES and not changes_nothing):
                left[0] -= 1
                if left[0] < 0:
                    os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(count)
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def write_wheel(folder, name, version, tag="py3-none-any", needs=(), files=None):
    stem = f"{name.replace('-', '_')}-{version}"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(fields + [f"Requires-Dist: {one}" for one in needs]))
        wheel.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
        for path, content in (files or {}).items():
            wheel.writestr(path, content)
    return Path(wheel.filename)
