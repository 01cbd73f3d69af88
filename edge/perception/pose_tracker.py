"""Following both hands' landmarks from frame to frame."""

import itertools
import math
from dataclasses import dataclass, field, replace

import numpy as np

from signloop.edge.perception.canonical import BONE_M
from signloop.edge.perception.landmarker import FOUND, MAX_HANDS, Hand, Landmarker, read_still, settled
from signloop.edge.perception.regions import Region, size_of
from signloop.edge.perception.search import SEARCH_EVERY_S, Search
from signloop.kernels.filters import one_euro

_SEARCH_TAKES_S, _SECOND_HAND_EVERY_S = 0.03, 0.3
# How long a lost hand's place is still looked at, and how long it keeps its id within so many of its sizes.
_BLINK_S, _REMEMBERED_S, _SAME_PLACE = 0.07, 1.0, 2.0
# The One Euro filter: its cutoff at rest, and what one hand size a second adds to that.
_CUTOFF_HZ, _SPEED_HZ = 0.3, 6.0
# Evidence of a hand's side fades in this time. The side changes only when the evidence is clear.
_SIDE_S, _CLEAR_SIDE = 2.0, 0.15


@dataclass
class Track:
    """`hand` is smoothed, and `last_look` is not."""

    id: int
    hand: Hand
    last_look: Hand
    seen_at: float
    side: str = ""
    px_per_s: np.ndarray = field(default_factory=lambda: np.zeros(2))
    _flat_state: np.ndarray = field(default_factory=lambda: np.full((2, 21, 2), np.nan))
    _solid_state: np.ndarray = field(default_factory=lambda: np.full((2, 21, 3), np.nan))
    _votes: float = 0.0

    def note(self, look: Hand, t: float) -> None:
        dt = t - self.seen_at
        moved = (look.landmarks - self.last_look.landmarks).mean(axis=0)
        self.px_per_s = moved / dt if 0 < dt <= 2 * _BLINK_S else np.zeros(2)
        self._votes = self._votes * math.exp(-dt / _SIDE_S) + 1
        right = self.hand.right + (look.right - self.hand.right) / self._votes
        if not self.side or abs(right - 0.5) > _CLEAR_SIDE:
            self.side = "right" if right >= 0.5 else "left"
        landmarks = one_euro(look.landmarks, dt, _CUTOFF_HZ, _SPEED_HZ / size_of(look.landmarks), self._flat_state)
        # A look that mistakes the side has the depths reversed.
        shape = look.shape * (1, 1, 1 if (look.right >= 0.5) == (self.side == "right") else -1)
        shape = one_euro(shape, dt, _CUTOFF_HZ, _SPEED_HZ / (2 * BONE_M), self._solid_state)
        self.hand, self.last_look, self.seen_at = Hand(landmarks, shape, look.presence, right), look, t


class PoseTracker:
    """With `eager`, a second hand is searched for as often as a first. `beside` is as in Search."""

    def __init__(self, landmarker: Landmarker, beside: bool = False, eager: bool = False) -> None:
        self._landmarker, self._eager = landmarker, eager
        self._search = Search(landmarker.propose, _SEARCH_TAKES_S, beside)
        self.reset()

    def warm(self) -> None:
        """Load every kernel before the first tick needs one."""
        image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        self._landmarker.propose(image)
        self._add(self._landmarker.look(image, Region(np.full(2, 32.0), 40.0)), 0.0)
        self.reset()

    def reset(self) -> None:
        self._search.reset()
        self._tracks: list[Track] = []
        self._untried: list[Region] = []
        self._ids, self._is_first = itertools.count(), True

    def step(self, image: np.ndarray, t: float) -> list[Track]:
        """The hands in this image, surest first. It takes a look at each, and tries one new place at most."""
        self._tracks = [track for track in self._tracks if t - track.seen_at <= _REMEMBERED_S]
        if self._is_first:
            # It may be the only image, so it is read whole.
            found, self._is_first = read_still(self._landmarker, image), False
        else:
            self._follow(image, t)
            found = self._try_proposal(image, t)
        for hand in found:
            self._add(hand, t)
        return sorted(self._seen_at(t), key=lambda track: -track.hand.presence)

    def _seen_at(self, t: float) -> list[Track]:
        return [track for track in self._tracks if track.seen_at == t]

    def _is_new(self, look: Hand, t: float) -> bool:
        return look.presence >= FOUND and not look.is_among([track.last_look for track in self._seen_at(t)])

    def _follow(self, image: np.ndarray, t: float) -> None:
        newest = max((track.seen_at for track in self._tracks), default=t)
        for track in sorted(self._tracks, key=lambda track: (-track.seen_at, track.id)):
            if newest - track.seen_at > _BLINK_S or t - track.seen_at > 5 * _BLINK_S:
                continue
            region = self._landmarker.around(track.last_look.landmarks)
            ahead = track.px_per_s * min(t - track.seen_at, _BLINK_S)
            # A small move is noise, and following it would only shake the crop.
            ahead *= np.linalg.norm(ahead) > 0.05 * region.side
            look = self._landmarker.look(image, replace(region, middle=region.middle + ahead))
            if self._is_new(look, t):
                track.note(look, t)

    def _try_proposal(self, image: np.ndarray, t: float) -> list[Hand]:
        seen = [self._landmarker.around(track.last_look.landmarks) for track in self._seen_at(t)]
        is_relaxed = len(seen) == len(self._tracks) > 0 and not self._eager
        every_s = math.inf if len(seen) >= MAX_HANDS else _SECOND_HAND_EVERY_S if is_relaxed else SEARCH_EVERY_S
        if (proposed := self._search.poll(image, t, every_s)) is not None:
            self._untried = proposed
        self._untried = [
            region
            for region in self._untried
            if len(seen) < MAX_HANDS and all(math.dist(region.middle, one.middle) > 0.25 * one.side for one in seen)
        ]
        if not self._untried:
            return []
        look = settled(self._landmarker, image, self._untried.pop(0))
        return [look] if self._is_new(look, t) else []

    def _add(self, look: Hand, t: float) -> None:
        def distance(track: Track) -> float:
            """In hand sizes. The other side counts as one more."""
            apart = math.dist(track.hand.landmarks.mean(axis=0), look.landmarks.mean(axis=0))
            return apart / size_of(look.landmarks) + abs(track.hand.right - look.right)

        lost = [track for track in self._tracks if track.seen_at < t]
        track = min(lost, key=distance, default=None)
        if track is None or distance(track) > _SAME_PLACE:
            if len(self._tracks) >= MAX_HANDS:
                stalest = min(lost, key=lambda one: one.seen_at)
                self._tracks = [one for one in self._tracks if one is not stalest]
            self._tracks.append(track := Track(next(self._ids), look, look, t))
        track.note(look, t)
