"""A made-up Kinect's factory calibration, and recordings as k4arecorder lays them out."""

import json
import struct

import cv2
import numpy as np

from signloop.calibration.kinect import DEPTH_MODES

SDK_MODE_NAMES = {
    "nfov": "NFOV_UNBINNED",
    "nfov-binned": "NFOV_2X2BINNED",
    "wfov": "WFOV_UNBINNED",
    "wfov-binned": "WFOV_2X2BINNED",
}


def factory_json(model="BrownConrady", colour_height=3072):
    """`model` may be Rational6KT, and `colour_height` 2304, as in early units."""
    centre = [0, 0] if model == "BrownConrady" else [0.001, -0.0007]

    def pose(turn, shift):
        return {"Rotation": cv2.Rodrigues(np.array(turn, float))[0].ravel().tolist(), "Translation": shift}

    def camera(place, purpose, size, parameters, radius, rt):
        return {
            "Intrinsics": {
                "ModelParameterCount": 14,
                "ModelParameters": [*parameters, *centre, -6e-4, 9e-4],
                "ModelType": f"CALIBRATION_LensDistortionModel{model}",
            },
            "Location": f"CALIBRATION_CameraLocation{place}",
            "Purpose": f"CALIBRATION_CameraPurpose{purpose}",
            "MetricRadius": radius,
            "Rt": rt,
            "SensorWidth": size[0],
            "SensorHeight": size[1],
        }

    def inertial(kind):
        lengths = {"BiasTemperatureModel": 12, "BiasUncertainty": 3, "MixingMatrixTemperatureModel": 36, "Noise": 6}
        return {
            **{name: [0] * length for name, length in lengths.items()},
            "Rt": pose([0, 0, 0], [0, 0, 0]),
            "SecondOrderScaling": [0] * 9,
            "SensorType": f"CALIBRATION_InertialSensorType_{kind}",
            "TemperatureC": 0,
        }

    depth = [0.508, 0.512, 0.49, 0.491, 0.5, 0.02, 0.001, 0.84, 0.11, 0.005]
    colour = [0.503, 0.497, 0.475, 0.475 * 4096 / colour_height, 0.5, -2.6, 1.5, 0.38, -2.43, 1.43]
    beside = pose([-0.1, 0.002, -0.003], [-0.032, -0.002, 0.004])
    cameras = [
        camera("D0", "Depth", (1024, 1024), depth, 1.74, pose([0, 0, 0], [0, 0, 0])),
        camera("PV0", "PhotoVideo", (4096, colour_height), colour, 0, beside),
    ]
    sensors = [inertial("Gyro"), inertial("Accelerometer")]
    return json.dumps({"CalibrationInformation": {"Cameras": cameras, "InertialSensors": sensors}}).encode()


def jpeg(grey, size=(1280, 720)):
    return cv2.imencode(".jpg", np.full((size[1], size[0], 3), grey, np.uint8))[1].tobytes()


def _element(id_, *content):
    """EBML: an id, a size in eight bytes, and the content."""
    parts = (c.to_bytes(8, "big") if isinstance(c, int) else c.encode() if isinstance(c, str) else c for c in content)
    body = b"".join(parts)
    return bytes.fromhex(id_) + (1 << 56 | len(body)).to_bytes(8, "big") + body


def write_recording(path, depths, images=(), mode="nfov-binned", calibration=None):
    """`depths` and `images` are pairs of microseconds and an array or a JPEG. An empty `calibration` is left out."""
    e, calibration = _element, factory_json() if calibration is None else calibration

    def track(number, name, size, fourcc, bits):
        header = struct.pack("<IiiHH4sIiiII", 40, *size, 1, bits, fourcc, size[0] * size[1] * bits // 8, 0, 0, 0, 0)
        codec = e("86", "V_MS/VFW/FOURCC"), e("63A2", header), e("23E383", 33_333_333)
        video = e("E0", e("B0", size[0]), e("BA", size[1]))
        return e("AE", e("D7", number), e("73C5", number), e("83", 1), e("536E", name), *codec, video)

    def tag(number, name, value):
        return e("7373", e("63C0", e("63C5", number)), e("67C8", e("45A3", name), e("4487", value)))

    tracks = [track(1, "DEPTH", DEPTH_MODES[mode].size, b"b16g", 16)]
    tags = [tag(1, "K4A_DEPTH_MODE", SDK_MODE_NAMES[mode])]
    if images:
        tracks.append(track(2, "COLOR", (1280, 720), b"MJPG", 24))
        tags.append(tag(2, "K4A_COLOR_MODE", "MJPG_720P"))
    blocks = [(us, 1, depth.astype(">u2").tobytes()) for us, depth in depths] + [(us, 2, p) for us, p in images]
    attached = e("466E", "calibration.json"), e("4660", "application/octet-stream"), e("465C", calibration)
    segment = [
        # libk4a takes an Info at the segment's very start for a missing one.
        e("EC", bytes(16)),
        e("1549A966", e("2AD7B1", 1000), e("4D80", "tests"), e("5741", "tests")),
        e("1654AE6B", *tracks),
        e("1941A469", e("61A7", *attached, e("46AE", 1))) if calibration else b"",
        e("1254C367", *tags),
        *(e("1F43B675", e("E7", us), e("A3", bytes([128 | n, 0, 0, 128]), body)) for us, n, body in sorted(blocks)),
    ]
    path.write_bytes(e("1A45DFA3", e("4282", "matroska"), e("4287", 2), e("4285", 2)) + e("18538067", *segment))
    return path
