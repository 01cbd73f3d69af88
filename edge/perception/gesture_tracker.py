"""Following hands from frame to frame, while the whole image is searched for more."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from signloop.edge.perception.images import box_distance, square
from signloop.edge.perception.reader import FOUND, SAME_HAND, Reader, Sighting, inspect, read_still
from signloop.edge.perception.search import Search
from signloop.kernels.boxes import overlaps

MAX_HANDS = 3
_TRIES_A_TICK = 3
# The presence at which a hand is kept, and how long its box is still looked at without that.
_KEPT, _BLINK_S = 0.3, 0.1
# A hand that comes back within this time, and within so many of its own sizes, keeps its id.
_REMEMBERED_S, _SAME_PLACE = 1.0, 0.8
# A box that moves by this share of its side is followed at once. Smaller moves are mostly noise.
_REAL_MOVE, _LEAST_PULL = 0.15, 0.2


@dataclass
class Track:
    """`seen` has the smoothed box, and the mean of the last two looks."""

    id: int
    seen: Sighting
    last_look: Sighting
    seen_at: float


class HandTracker:
    """`beside` is as in Search."""

    def __init__(self, reader: Reader, beside: bool = False) -> None:
        self._reader = reader
        self._search = Search(reader.propose, reader.search_s, beside)
        self.reset()

    def reset(self) -> None:
        self._search.reset()
        self._tracks: list[Track] = []
        self._untried: list[np.ndarray] = []
        self._ids, self._ticks = itertools.count(), 0

    def step(self, image: np.ndarray, t: float, hints: Sequence[np.ndarray] = ()) -> list[Track]:
        """The hands in this image, best first. `hints` are boxes where another sensor sees one."""
        self._ticks += 1
        if self._ticks == 1:
            # It may be the only image, so it is read whole.
            found = [seen for seen in read_still(self._reader, image, hints) if seen.presence >= FOUND]
        else:
            self._follow(image, t)
            found = self._try_proposals(image, t, hints)
        for seen in found:
            self._add(seen, t)
        self._tracks = [track for track in self._tracks if t - track.seen_at <= _REMEMBERED_S]
        self._tracks.sort(key=lambda track: (-track.seen_at, track.seen.rank))
        del self._tracks[MAX_HANDS:]
        return self._seen_at(t)

    def _seen_at(self, t: float) -> list[Track]:
        return [track for track in self._tracks if track.seen_at == t]

    def _is_tracked(self, box: np.ndarray, t: float) -> bool:
        boxes = np.reshape([track.seen.box for track in self._seen_at(t)], (-1, 4))
        return bool((overlaps(box, boxes, True) > SAME_HAND).any())

    def _follow(self, image: np.ndarray, t: float) -> None:
        """Every other look is at the mirror image, so a left hand is read as a right one is."""
        newest = max((track.seen_at for track in self._tracks), default=t)
        for track in sorted(self._tracks, key=lambda track: track.id):
            if newest - track.seen_at > _BLINK_S or t - track.seen_at > 5 * _BLINK_S:
                continue
            look = self._reader.look(image, track.seen.box, mirrored=self._ticks % 2 == 0)
            if look.presence >= _KEPT and not self._is_tracked(look.box, t):
                move = float(np.abs(look.box - track.seen.box).max()) / square(track.seen.box, 1)[1]
                box = track.seen.box + min(max(move / _REAL_MOVE, _LEAST_PULL), 1) * (look.box - track.seen.box)
                track.seen, track.last_look, track.seen_at = replace(look.joined(track.last_look), box=box), look, t

    def _try_proposals(self, image: np.ndarray, t: float, hints: Sequence[np.ndarray]) -> list[Sighting]:
        if (proposed := self._search.poll(image, t)) is not None:
            self._untried = [*hints, *proposed]
        self._untried = [box for box in self._untried if not self._is_tracked(box, t)]
        tried, self._untried = self._untried[:_TRIES_A_TICK], self._untried[_TRIES_A_TICK:]
        return [seen for box in tried if (seen := inspect(self._reader, image, box)).presence >= FOUND]

    def _add(self, seen: Sighting, t: float) -> None:
        if self._is_tracked(seen.box, t):
            return
        lost = [track for track in self._tracks if 0 < t - track.seen_at <= _REMEMBERED_S]
        before = min(lost, key=lambda track: box_distance(track.seen.box, seen.box), default=None)
        if before is not None and box_distance(before.seen.box, seen.box) <= _SAME_PLACE:
            before.seen, before.last_look, before.seen_at = seen, seen, t
        else:
            self._tracks.append(Track(next(self._ids), seen, seen, t))
