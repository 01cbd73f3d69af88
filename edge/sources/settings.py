"""How a source is opened."""

from dataclasses import dataclass
from pathlib import Path

from signloop.calibration.kinect import DEPTH_MODES
from signloop.edge.core.errors import InputError


@dataclass(frozen=True)
class SourceSettings:
    # Whether the source shows a mirror image, which is then undone.
    mirror: bool = False
    # libk4a, or the folder that holds it. By default the system's.
    kinect_library: Path | None = None
    depth_mode: str = "nfov"
    # A file from `signloop calibrate camera`, to undo the distortion of a webcam, a video or a photo.
    camera: Path | None = None
    # Whether a Kinect or its recording also gives colour, which is costly to decode.
    colour: bool = False
    # Whether a live Kinect's joints come from the Body Tracking SDK, where that is installed.
    sdk_joints: bool = True
    # Whether a camera that does not work at the start is waited for, like one that is lost later.
    wait: bool = False

    def __post_init__(self) -> None:
        if self.depth_mode not in DEPTH_MODES:
            raise InputError(f"depth mode '{self.depth_mode}'", "there is none", f"Choose {', '.join(DEPTH_MODES)}.")
