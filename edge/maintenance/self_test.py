"""Trying packs before the service depends on them. This also compiles every kernel and builds every engine they need.

It runs as a program of its own, with the service's user and caches, so a runtime that crashes or hangs only fails it.
"""

import argparse
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import repeat
from pathlib import Path

import numpy as np

from signloop.calibration.kinect import DEPTH_MODES
from signloop.calibration.lens import Lens
from signloop.edge.backends import backend_threads, borrowed_backend, choose_backend
from signloop.edge.backends.trials import run_trials
from signloop.edge.core.clip import Clip, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.options import RunOptions
from signloop.edge.device.layout import as_service
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.pack import Pack, load_pack
from signloop.edge.maintenance.checks import run_checks
from signloop.edge.maintenance.fitting import borrowed_packs, check_fit
from signloop.edge.recognisers.signs.tracks import LANDMARKS
from signloop.edge.runtime.running import start
from signloop.edge.sources.clips import clip_stream, with_colour
from signloop.edge.sources.csi import require_argus
from signloop.edge.sources.k4a import load_k4a
from signloop.edge.sources.opencv import require_opencv
from signloop.edge.sources.realsense import load_realsense
from signloop.edge.sources.stream import Stream
from signloop.firmware_config.profile import Profile
from signloop.firmware_config.source_names import camera_kind, without_password

LIMIT_S = 30 * 60
_FRAMES = 3


def self_test(state: Path, folders: Mapping[str, Path], profile: Path | None) -> None:
    """Try the packs in `folders` together, each under its name. Raises InputError if they fail."""
    names = ", ".join(folders)
    command = [
        sys.executable,
        "-I",
        "-m",
        __name__,
        *(f"--pack={name}/{one.absolute()}" for name, one in folders.items()),
    ]
    if profile is not None:
        command.append(f"--profile={profile.absolute()}")
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=LIMIT_S, cwd=state, **as_service(state)
        )
    except subprocess.TimeoutExpired as error:
        cause = f"the self-test did not end in {LIMIT_S // 60} minutes"
        raise InputError(names, cause, "Nothing was changed. Run `signloop doctor`.") from error
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2]
        cause = said if done.returncode > 0 else f"it crashed with signal {-done.returncode}"
        raise InputError(names, f"the self-test failed: {cause}", "Nothing was changed.")


def try_packs(packs: Sequence[Pack], profile_file: Path | None) -> None:
    """Run each pack on the profile's back end and on frames like its camera's, or with no profile on blank input.

    Then run all of them on their check inputs.
    """
    profile = open_profile(profile_file)
    check_fit(packs, profile)
    with backend_threads(profile.threads):
        for pack in () if profile.backend == "auto" else borrowed_packs(packs):
            _check_parity(pack, borrowed_backend(pack, profile.backend))
        for pack in packs:
            _check_parity(pack, profile.backend)
            needs = pack.manifest.inputs
            source: Stream | Clip | None = _like_camera(profile) if profile_file else None
            # A camera has no landmarks of its own.
            feeding = [one for one in packs if one.manifest.kind == "pose" and source is not None and needs.hand_dims]
            source = source or (
                _with_colour(Clip(np.arange(_FRAMES) / 30), "blank frames") if needs.colour else _blank(needs)
            )
            plain = open_profile(None, backend=profile.backend, mirror=profile.camera.mirror)
            list(start([*feeding, pack], source, plain, RunOptions(), threading.Event()))
        run_checks(packs, profile.backend)
    if profile.kiosk.serve:
        require_opencv()
        # A release that lacks one of the server's libraries must fail here.
        import_module("signloop.edge.kiosk.serving")
        from signloop.edge.kiosk.visitor.live_image import LiveImage

        # Drawing has kernels of its own. Nothing is served.
        LiveImage()


def _check_parity(pack: Pack, backend: str) -> None:
    choice = choose_backend(pack, backend)
    # `auto` chooses only among those that passed.
    for trial in () if backend == "auto" else run_trials(pack):
        if trial.choice == choice and not trial.ok:
            raise InputError(f"{pack.name} on {choice}", trial.detail, trial.remedy)


def _like_camera(profile: Profile) -> Stream | None:
    source, t = profile.camera.source, np.arange(_FRAMES) / 30
    if (kind := camera_kind(source)) == "csi":
        require_argus()
    if kind in ("kinect", "realsense") or (kind == "ros" and profile.camera.depth_topic):
        require_opencv()
        if kind == "realsense":
            load_realsense()
        elif profile.camera.kinect_library is not None:
            load_k4a(profile.camera.kinect_library)
        width, height = DEPTH_MODES[profile.camera.depth_mode].size
        lens = Lens(width, height, 0.8 * width, 0.8 * width, width / 2, height / 2)
        wall = lens.undistort_depth(np.full((height, width), 2000, np.uint16))
        return _with_colour(Clip(t, depth=np.stack([wall] * _FRAMES), intrinsics=lens.intrinsics), source)
    return _with_colour(Clip(t), f"camera {without_password(source)}") if kind else None


def _with_colour(clip: Clip, name: str) -> Stream:
    return with_colour(clip_stream(name, [clip]), repeat(np.full((480, 640, 3), 128, np.uint8)))


def _blank(needs: Modalities) -> Clip:
    joints = np.full((_FRAMES, len(needs.joint_names), needs.joint_dims), np.nan) if needs.joint_dims else None
    hands = np.full((_FRAMES, 2, LANDMARKS, needs.hand_dims), np.nan) if needs.hand_dims else None
    depth, intrinsics = np.full((_FRAMES, 64, 64), 2000, np.uint16), np.array([50.0, 50, 32, 32])
    t = np.arange(_FRAMES) / 30
    return Clip(t, joints, needs.joint_names, hands, *((depth, intrinsics) if needs.depth else ()))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--pack", action="append", metavar="NAME/FOLDER")
    parser.add_argument("--profile", type=Path)
    given = parser.parse_args()
    try:
        named = (pack.split("/", 1) for pack in given.pack)
        try_packs([replace(load_pack(folder), name=name) for name, folder in named], given.profile)
    except InputError as error:
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    main()
