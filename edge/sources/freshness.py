"""Telling a new frame from a repeat of the last one."""

import math

import numpy as np

from signloop.edge.core.frames import Frame

# One pixel in 64 is compared. A sensor's noise changes some of them in every frame.
_STRIDE = 8
# A covered lens or a dark room may give the same image for ever. A lit scene has noise.
_LEAST_CONTRAST = 32
# Video that was converted to another rate repeats an image now and then, but never for this long.
_STUCK_S = 0.5


class Freshness:
    """For one stream. A frame is new if its time is later than the last one's, and its images have changed.

    Only a live source's images are compared, because a file may well hold a still.
    """

    def __init__(self, period_s: float, is_live: bool) -> None:
        self._period_s, self._is_live = period_s, is_live
        self._last_t = -math.inf
        self._samples: dict[str, np.ndarray] = {}
        # The stream's time. It goes on by a period for each frame that repeats a timestamp, so that leases still end.
        self.t = self._new_at = -math.inf
        # Whether the last frame repeated a timestamp, or an image that has stood still for too long to be real.
        self.is_stuck = False

    def is_new(self, frame: Frame) -> bool:
        """Call it once for each frame, in order."""
        is_later, self._last_t = frame.t > self._last_t, frame.t
        self.t = frame.t if is_later else self.t + self._period_s
        has_changed, is_frozen = self.compare(frame) if self._is_live else (True, False)
        if is_new := is_later and has_changed and not is_frozen:
            self._new_at = frame.t
        self.is_stuck = not is_later or frame.t - self._new_at > _STUCK_S
        return is_new

    def compare(self, frame: Frame) -> tuple[bool, bool]:
        """Whether any image differs from the last, and whether one that is not blank repeats it.

        A frame with no image counts as changed.
        """
        images = {"colour": frame.colour, "depth": frame.depth_mm}
        samples = {name: image[::_STRIDE, ::_STRIDE].copy() for name, image in images.items() if image is not None}
        before, self._samples = self._samples, samples
        repeats = [one for name, one in samples.items() if name in before and np.array_equal(one, before[name])]
        is_frozen = any(np.ptp(one, axis=(0, 1)).max() >= _LEAST_CONTRAST for one in repeats)
        return not samples or len(repeats) < len(samples), is_frozen
