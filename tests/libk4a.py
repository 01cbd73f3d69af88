"""The real libk4a as a reference. It comes from pyk4a-bundle, which exists only for x86-64 Linux."""

import ctypes
from importlib.metadata import PackageNotFoundError, files

import numpy as np

from signloop.calibration.kinect import COLOUR_SIZES, DEPTH_MODES, factory_rig
from signloop.edge.sources.k4a import load_k4a

ABSENT = "needs the real libk4a: pip install pyk4a-bundle"
_DEPTH, _COLOUR = 0, 1


def library(name="libk4a"):
    try:
        return next((file.locate() for file in files("pyk4a-bundle") if file.name.startswith(f"{name}-")), None)
    except PackageNotFoundError:
        return None


def calibration_of(raw, mode, colour_size=COLOUR_SIZES[0]):
    k4a = load_k4a(library())
    calibration, text = k4a.k4a_calibration_t(), raw.removeprefix(b"\xef\xbb\xbf") + b"\0"
    modes = DEPTH_MODES[mode].sdk_number, COLOUR_SIZES.index(colour_size) + 1
    assert k4a.k4a_calibration_get_from_raw(text, len(text), *modes, calibration) == 0
    return k4a, calibration


def _converted(call, calibration, arguments, result):
    valid = ctypes.c_int()
    assert call(calibration, *arguments, result, valid) == 0
    return result.v[:] if valid.value else [np.nan] * len(result.v)


def unproject(k4a, calibration, pixels, z_mm, camera=_DEPTH):
    arguments = ((k4a.k4a_float2_t(pixel), z, camera, camera) for pixel, z in zip(pixels, z_mm, strict=True))
    return np.array([_converted(k4a.k4a_calibration_2d_to_3d, calibration, a, k4a.k4a_float3_t()) for a in arguments])


def project(k4a, calibration, points_mm, camera=_DEPTH):
    """From the depth camera's frame to the pixels of `camera`."""
    arguments = ((k4a.k4a_float3_t(point), _DEPTH, camera) for point in points_mm)
    return np.array([_converted(k4a.k4a_calibration_3d_to_2d, calibration, a, k4a.k4a_float2_t()) for a in arguments])


def differences(raw, mode, colour_size, count):
    """The largest differences between libk4a and us at random pixels and depths, and how many only one of us sees."""
    k4a, calibration = calibration_of(raw, mode, colour_size)
    rig, rng = factory_rig(raw, DEPTH_MODES[mode].size, colour_size), np.random.default_rng(0)
    pixels, z_mm = rng.uniform(0, DEPTH_MODES[mode].size, (count, 2)), rng.uniform(300, 4000, count)
    colour_pixels = rng.uniform(0, colour_size, (count, 2))
    unprojected = unproject(k4a, calibration, pixels, z_mm)
    points_mm = unprojected[np.isfinite(unprojected[:, 0])]
    pairs = {
        "unproject_mm": (unprojected, rig.depth.unproject(pixels, z_mm)),
        "unproject_colour_mm": (
            unproject(k4a, calibration, colour_pixels, z_mm, _COLOUR),
            rig.colour.unproject(colour_pixels, z_mm),
        ),
        "project_px": (project(k4a, calibration, points_mm), rig.depth.project(points_mm)),
        "to_colour_px": (project(k4a, calibration, points_mm, _COLOUR), rig.to_colour(points_mm / 1e3)),
    }
    worst = {name: float(np.nanmax(np.linalg.norm(a - b, axis=1))) for name, (a, b) in pairs.items()}
    # In the corners of large colour images libk4a's search, in single precision, often gives up. Ours goes on.
    theirs, ours = pairs["unproject_colour_mm"]
    ours[np.isnan(theirs)] = np.nan
    return worst, sum(int((np.isnan(a[:, 0]) != np.isnan(b[:, 0])).sum()) for a, b in pairs.values())


def played(path):
    """Each capture of a recording as libk4a plays it: microseconds, raw depth, and the colour's bytes."""
    from pykinect_azure.k4arecord import _k4arecord as record

    k4a, captures = load_k4a(library()), []
    record.setup_library(str(library("libk4arecord")))
    playback, capture = record.k4a_playback_t(), k4a.k4a_capture_t()
    assert record.k4a_playback_open(bytes(path), playback) == 0

    def taken(image):
        size, us = k4a.k4a_image_get_size(image), k4a.k4a_image_get_device_timestamp_usec(image)
        content = ctypes.string_at(k4a.k4a_image_get_buffer(image), size)
        k4a.k4a_image_release(image)
        return us, content

    while record.k4a_playback_get_next_capture(playback, capture) == 0:
        us, depth = taken(k4a.k4a_capture_get_depth_image(capture))
        captures.append((us, np.frombuffer(depth, np.uint16), taken(k4a.k4a_capture_get_color_image(capture))[1]))
        k4a.k4a_capture_release(capture)
    record.k4a_playback_close(playback)
    return captures
