"""The Stereo Hand Pose Tracking Benchmark of Zhang et al.: one left hand, seen by a stereo and a depth camera."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.perception.regions import MIDDLE_KNUCKLE, WRIST
from signloop.training.pose.labels import HandLabel, Labelled, projected, seen_shape

# It lists the palm's centre, then the fingers from the little one on, and the thumb last.
_OURS = [0, *(first + joint for first in (17, 13, 9, 5, 1) for joint in range(4))]
_STEREO = np.array([(822.79041, 0, 318.47345), (0, 822.79041, 250.31296), (0, 0, 1)])
_COLOUR = np.array([(607.92271, 0, 314.78337), (0, 607.88192, 236.42484), (0, 0, 1)])
# From the colour camera to the depth camera, in whose frame its labels are.
_TURN, _SHIFT_MM = np.array([0.00531, -0.01196, 0.00301]), np.array([-24.0381, -0.4563, -1.2326])
# The first background is the usual test split.
_TEST = "B1"


def read_stb(folder: Path) -> Iterator[Labelled]:
    for file in sorted(folder.glob("labels/*_[BS][BK].mat")):
        if find_spec("scipy") is None:
            raise InputError(file, "scipy is not installed", "Install the train extra.")
        from scipy.io.matlab import MatReadError, loadmat

        sequence, _, camera = file.stem.rpartition("_")
        try:
            frames = loadmat(file)["handPara"].reshape(3, 21, -1).transpose(2, 1, 0)[:, _OURS].astype(np.float64)
        except (MatReadError, OSError) as error:
            raise InputError(file, f"it is damaged ({error})", "Download it again.") from error
        frames[:, WRIST] = 2 * frames[:, WRIST] - frames[:, MIDDLE_KNUCKLE]
        prefix, matrix = ("BB_left", _STEREO) if camera == "BB" else ("SK_color", _COLOUR)
        frames = frames if camera == "BB" else (frames - _SHIFT_MM) @ cv2.Rodrigues(_TURN)[0]
        for number, joints in enumerate(frames):
            # Each sequence is a download of its own, while the labels of all come in one.
            if (path := folder / "images" / sequence / f"{prefix}_{number}.png").is_file():
                hand = HandLabel(projected(joints, matrix), seen_shape(joints / 1e3), False)
                yield Labelled(path, (hand,), "test" if sequence.startswith(_TEST) else "train")
