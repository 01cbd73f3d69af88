"""One frame of a stream."""

from dataclasses import dataclass

import numpy as np

from signloop.edge.core.clip import Clip


@dataclass(frozen=True)
class Frame:
    """`t` is seconds from the stream's first frame, and `clip` holds this frame alone."""

    index: int
    t: float
    clip: Clip
    # (H, W, 3) uint8, in OpenCV's order: blue, green, red.
    colour: np.ndarray | None = None
