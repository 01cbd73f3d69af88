"""The calibration that an Azure Kinect or a Femto Bolt gets in the factory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_pascal

from signloop.calibration.lens import Lens, Rig

Size = tuple[int, int]
COLOUR_SIZES = ((1280, 720), (1920, 1080), (2560, 1440), (2048, 1536), (3840, 2160), (4096, 3072))
# What libk4a takes where the factory gave no radius, as for every colour camera.
_USUAL_RADIUS = 1.7


@dataclass(frozen=True)
class DepthMode:
    """The square sensor is binned to `side` pixels, and an image of `size` is cut from it at `corner`."""

    sdk_number: int
    fps: int
    side: int
    corner: tuple[int, int]
    size: Size


DEPTH_MODES = {
    "nfov": DepthMode(2, 30, 1024, (192, 180), (640, 576)),
    "nfov-binned": DepthMode(1, 30, 512, (96, 90), (320, 288)),
    "wfov": DepthMode(4, 15, 1024, (0, 0), (1024, 1024)),
    "wfov-binned": DepthMode(3, 30, 512, (0, 0), (512, 512)),
}


class _Stored(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, allow_inf_nan=False, protected_namespaces=())


class _Intrinsics(_Stored):
    model_parameters: Annotated[list[float], Field(min_length=14)]
    model_type: Literal["CALIBRATION_LensDistortionModelBrownConrady", "CALIBRATION_LensDistortionModelRational6KT"]


class _Pose(_Stored):
    rotation: Annotated[list[float], Field(min_length=9, max_length=9)]
    translation: tuple[float, float, float]

    def matrix(self) -> np.ndarray:
        return np.vstack([np.column_stack([np.reshape(self.rotation, (3, 3)), self.translation]), [0, 0, 0, 1]])


class _Camera(_Stored):
    intrinsics: _Intrinsics
    location: str
    metric_radius: float
    rt: _Pose
    sensor_width: Annotated[int, Field(gt=0, lt=2**16)]
    sensor_height: Annotated[int, Field(gt=0, lt=2**16)]

    def lens(self) -> Lens:
        """The factory counts in shares of the sensor, from its corner: an image of one pixel."""
        cx, cy, *rest = self.intrinsics.model_parameters
        is_6kt = self.intrinsics.model_type.endswith("6KT")
        return sdk_lens((1, 1), [cx - 0.5, cy - 0.5, *rest], is_6kt, self.metric_radius)


class _Information(_Stored):
    cameras: list[_Camera]


class _Calibration(_Stored):
    calibration_information: _Information


def sdk_lens(size: Size, parameters: Sequence[float], is_6kt: bool, radius: float) -> Lens:
    """A lens from parameters in libk4a's order. `is_6kt` is the model of early units."""
    cx, cy, fx, fy, *radial, centre_x, centre_y, p2, p1 = parameters[:14]
    if not (0.05 < fx / size[0] < 20 and 0.05 < fy / size[1] < 20 and abs(cx) <= size[0] and abs(cy) <= size[1]):
        raise ValueError("a focal length or principal point is impossible")
    radius = radius if radius > 1e-4 else _USUAL_RADIUS
    return Lens(*size, fx, fy, cx, cy, tuple(radial), (centre_x, centre_y), (p1, p2), 1.0 if is_6kt else 2.0, radius)


def factory_rig(raw: bytes, depth_size: Size, colour_size: Size = COLOUR_SIZES[0]) -> Rig:
    """The cameras that a `calibration.json` describes, in the modes that have these sizes. Raises ValueError."""
    try:
        # The device hands it over as a C string.
        stored = _Calibration.model_validate_json(raw.rstrip(b"\0").decode("utf-8-sig"))
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc'])) or 'text'}: {first['msg']}") from error
    cameras = {camera.location: camera for camera in stored.calibration_information.cameras}
    depth, colour = (cameras.get(f"CALIBRATION_CameraLocation{place}") for place in ("D0", "PV0"))
    if depth is None or colour is None:
        raise ValueError("it lacks the depth camera or the colour camera")
    mode = next((mode for mode in DEPTH_MODES.values() if mode.size == depth_size), None)
    if mode is None:
        raise ValueError(f"no depth mode has {depth_size[0]}x{depth_size[1]} pixels")
    # Every colour mode has the sensor's whole width, and the middle of its height.
    width, height = colour_size
    whole = round(width * colour.sensor_height / colour.sensor_width)
    return Rig(
        depth.lens().scaled(mode.side, mode.side).cropped(*mode.corner, *mode.size),
        colour.lens().scaled(width, whole).cropped(0, (whole - height) / 2, width, height),
        np.ascontiguousarray((colour.rt.matrix() @ np.linalg.inv(depth.rt.matrix()))[:3]),
    )
