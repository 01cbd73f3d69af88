"""Camera files: a webcam's lens, as JSON."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from signloop.calibration.checkerboard import Fit
from signloop.calibration.lens import Lens
from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import replacing
from signloop.edge.formats.versioned import read_json, validated

FORMAT_VERSION = 1
_REMEDY = "Make it again with 'signloop calibrate camera'."
_Side = Annotated[int, Field(ge=16, le=16_384)]
_Focal = Annotated[float, Field(ge=10, lt=1e5)]
_Centre = Annotated[float, Field(gt=-1e5, lt=1e5)]


class _CameraFile(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format_version: Annotated[int, Field(ge=1)]
    width: _Side
    height: _Side
    fx: _Focal
    fy: _Focal
    cx: _Centre
    cy: _Centre
    # In OpenCV's order: k1, k2, p1, p2, k3.
    distortion: tuple[float, float, float, float, float]
    views: int | None = None
    error_px: float | None = None


def save_camera(fit: Fit, path: Path) -> None:
    """Written whole or not at all."""
    lens = fit.lens
    stored = _CameraFile(
        format_version=FORMAT_VERSION,
        width=lens.width,
        height=lens.height,
        fx=lens.fx,
        fy=lens.fy,
        cx=lens.cx,
        cy=lens.cy,
        distortion=(lens.radial[0], lens.radial[1], *lens.tangential, lens.radial[2]),
        views=fit.views,
        error_px=round(fit.error_px, 3),
    )
    with replacing(path) as file:
        file.write(stored.model_dump_json(indent=2).encode() + b"\n")


def load_camera(path: Path) -> Lens:
    fields = read_json(path, _REMEDY)
    if not isinstance(fields, dict) or "format_version" not in fields:
        raise InputError(path, "it has no format_version, so it is no camera file", _REMEDY)
    stored = validated(_CameraFile, fields, path, FORMAT_VERSION, _REMEDY)
    k1, k2, p1, p2, k3 = stored.distortion
    radial = (k1, k2, k3, 0.0, 0.0, 0.0)
    return Lens(stored.width, stored.height, stored.fx, stored.fy, stored.cx, stored.cy, radial, tangential=(p1, p2))
