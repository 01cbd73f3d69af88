"""Carrying masks from the frame that the networks read to the newest one."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from signloop.edge.perception.engines.mask_rcnn import Instance
from signloop.edge.perception.images import box_distance, cut, grey, square
from signloop.edge.perception.search import Search
from signloop.kernels.heat_maps import peaks

# A hand is matched at this size, within as much again on each side, with this much room around its box.
_PATCH_PX, _MARGIN = 32, 1.2
# The correlation down to which a hand is still there, and that down to which it still shows the same.
_STILL_THERE, _UNCHANGED = 0.4, 0.75
_SHARPNESS = 40.0
# A hand that is found within this time, and within so many of its own sizes, keeps its id.
_REMEMBERED_S, _SAME_PLACE = 1.0, 1.0


@dataclass
class Track:
    """`hand` is as it was read at `read_at`, and moved to where it was at `seen_at`."""

    id: int
    hand: Instance
    read_at: float
    seen_at: float
    patch: np.ndarray
    # Which of the patch's pixels are on the hand, or just beside it.
    counted: np.ndarray
    is_unchanged: bool = True

    @classmethod
    def of(cls, hand: Instance, image: np.ndarray, t: float) -> "Track":
        middle, side = square(hand.box, _MARGIN)
        own = replace(hand, box=hand.box - np.tile(middle - side / 2, 2)).mask(_PATCH_PX, _PATCH_PX, _PATCH_PX / side)
        return cls(
            -1, hand, t, t, grey(cut(image, middle, side, _PATCH_PX)), cv2.dilate(own, np.ones((3, 3), np.uint8))
        )

    def carry(self, image: np.ndarray, t: float) -> None:
        middle, side = square(self.hand.box, _MARGIN)
        around = grey(cut(image, middle, 3 * side, 3 * _PATCH_PX))
        # A place with no contrast has no correlation.
        fits = np.nan_to_num(
            cv2.matchTemplate(around, self.patch, cv2.TM_CCOEFF_NORMED, mask=self.counted), posinf=0, neginf=0
        )
        fits[fits > 1.01] = 0
        if (best := float(fits.max())) >= _STILL_THERE:
            shift = (peaks(_SHARPNESS * fits[..., None])[0] - 0.5 - _PATCH_PX) * side / _PATCH_PX
            self.hand, self.seen_at = replace(self.hand, box=self.hand.box + np.tile(shift, 2)), t
        self.is_unchanged = best >= _UNCHANGED


class MaskTracker:
    """`takes_s` and `beside` are as in Search. One reading follows another, so a fast machine reads every frame."""

    def __init__(self, find: Callable[[np.ndarray], list[Instance]], takes_s: float, beside: bool = False) -> None:
        self._find, self._search = find, Search(find, takes_s, beside)
        self.reset()

    def reset(self) -> None:
        self._search.reset()
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._ids = itertools.count()
        # The image that is being read, and its time.
        self._reading: tuple[np.ndarray, float] | None = None
        # How old the newest reading was when it landed.
        self.delay_s: float | None = None

    def step(self, image: np.ndarray, t: float) -> list[Track]:
        """The hands in this image, best first."""
        if self.delay_s is None:
            # It may be the only image, so it is read at once.
            self._land(self._find(image), image, t, image, t)
            return self._tracks
        if self._reading is not None and (found := self._search.poll(image, t, math.inf)) is not None:
            self._land(found, *self._reading, image, t)
            self._reading = None
        else:
            for track in self._tracks:
                track.carry(image, t)
        if self._reading is None:
            self._search.poll(image, t, 0.0)
            self._reading = image, t
        return [track for track in self._tracks if track.seen_at == t]

    def _land(self, found: list[Instance], read: np.ndarray, read_at: float, image: np.ndarray, t: float) -> None:
        before = [track for track in (*self._tracks, *self._lost) if t - track.seen_at <= _REMEMBERED_S]
        self._tracks, self.delay_s = [Track.of(hand, read, read_at) for hand in found], t - read_at
        for track in self._tracks if read_at < t else ():
            track.carry(image, t)
        for new, old in sorted(itertools.product(self._tracks, before), key=lambda pair: _distance(*pair)):
            if new.id < 0 and _distance(new, old) <= _SAME_PLACE and all(one.id != old.id for one in self._tracks):
                new.id = old.id
        for track in self._tracks:
            track.id = next(self._ids) if track.id < 0 else track.id
        self._lost = [old for old in before if all(old.id != new.id for new in self._tracks)]


def _distance(one: Track, other: Track) -> float:
    return box_distance(one.hand.box, other.hand.box)
