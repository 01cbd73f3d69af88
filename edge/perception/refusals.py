"""The places where a detector's proposal has just turned out to be no hand."""

import numpy as np

from signloop.edge.perception.regions import Region
from signloop.kernels.boxes import overlaps

# A proposal is the same one from this IoU, unless its score has risen by this much.
_SAME_BOX, _RISEN = 0.6, 0.4


class Refusals:
    """A face or a helmet is proposed by every search, and checking it costs several looks."""

    def __init__(self, kept_s: float) -> None:
        self._kept_s = kept_s
        self._refused: list[tuple[Region, float]] = []

    def note(self, region: Region, t: float) -> None:
        self._refused = [*(pair for pair in self._refused if t - pair[1] < self._kept_s), (region, t)]

    def has(self, region: Region, t: float) -> bool:
        boxes = [one.box for one, at in self._refused if t - at < self._kept_s and region.score < one.score + _RISEN]
        return bool(boxes) and bool(overlaps(region.box, np.array(boxes)).max() >= _SAME_BOX)
