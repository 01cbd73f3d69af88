"""Following hands from frame to frame, while the whole image is searched for more.

Each hand has one track and one id, whichever engines see it.
"""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from signloop.edge.core.observation import Detection, EngineOutput
from signloop.edge.perception.crossings import Crossings
from signloop.edge.perception.engine import FOUND, FOUND_AT_WRIST, Engine, HandFilter
from signloop.edge.perception.people import PeopleTracker
from signloop.edge.perception.refusals import Refusals
from signloop.edge.perception.regions import Region
from signloop.edge.perception.search import Search
from signloop.edge.perception.track import Track, Trail, look_for
from signloop.edge.perception.views import ViewPlanner

MAX_HANDS = 12
# A hand that comes back within this time keeps its id.
_REMEMBERED_S = 1.0
# A lost hand's place is refined for this many blinks, as long as no other hand is in view.
_BLINKS_ALONE = 5
# With bodies, how often a landmark network runs in one tick: for the signer's hands, and then for whatever else is due.
_RUNS_A_TICK = 3
# Whether a hand shows a gesture, where its engine can't tell.
ShowsGesture = Callable[[Any], bool]


@dataclass
class _Searcher:
    """One engine's search, and the regions from it that are still to be tried."""

    search: Search[Sequence[Region]]
    crossings: Crossings
    refusals: Refusals
    is_urgent: bool = False
    untried: list[Region] = field(default_factory=list)
    # Where another sensor expects a hand in this frame, and where other engines see one.
    hints: Sequence[Region] = ()
    others: Sequence[Region] = ()
    searched_at: float = -math.inf
    delay_s: float = 0.0
    planner: ViewPlanner | None = None


class HandTracker:
    """`beside` is as in Search. Call `use` before the first frame."""

    def __init__(self, beside: bool = False) -> None:
        self._beside, self._limit = beside, math.inf
        self._searchers: dict[Engine, _Searcher] = {}
        self._tracks: list[Track] = []
        self._ids = itertools.count()
        self._classifiers: Sequence[tuple[Engine, ShowsGesture]] = ()
        self._may_be_hand: Callable[[Detection], bool] = lambda detection: True
        # Where bodies are followed in colour. Whoever sets it also steps and resets it.
        self.people: PeopleTracker | None = None

    def use(
        self,
        engines: Collection[Engine],
        urgent: Collection[Engine] = (),
        max_hands: int | None = None,
        classifiers: Sequence[tuple[Engine, ShowsGesture]] = (),
    ) -> None:
        """Engines that were in use before keep their tracks. The `urgent` ones may see a stop, and so never relax.

        The search rests while `max_hands` are in view. With no such limit it goes on, and the best MAX_HANDS are kept.
        """
        self._limit, self._classifiers = max_hands or math.inf, classifiers
        self._searchers = {
            engine: self._searchers.get(engine)
            or _Searcher(
                Search(engine.detect_in, engine.search_s, self._beside), Crossings(engine), Refusals(engine.refused_s)
            )
            for engine in engines
        }
        for engine, searcher in self._searchers.items():
            searcher.is_urgent = engine in urgent
        for track in self._tracks:
            track.trails = {engine: trail for engine, trail in track.trails.items() if engine in engines}

    def reset(self) -> None:
        for engine, searcher in self._searchers.items():
            searcher.search.reset()
            searcher.crossings, searcher.refusals = Crossings(engine), Refusals(engine.refused_s)
            searcher.untried, searcher.searched_at, searcher.planner = [], -math.inf, None
        self._tracks, self._ids = [], itertools.count()

    def step(
        self,
        image: np.ndarray,
        t: float,
        hints: Sequence[Region] = (),
        may_be_hand: Callable[[Detection], bool] = lambda detection: True,
    ) -> list[Track]:
        """The hands in this image, best first.

        Another sensor may give `hints`, regions where it expects a hand, and refuse a new one with `may_be_hand`.
        """
        self._may_be_hand = may_be_hand
        self._tracks = [track for track in self._tracks if t - track.seen_at <= _REMEMBERED_S]
        for engine, searcher in self._searchers.items():
            others = [Region.of_box(track.box) for track in self._tracks if track.seen_at == t]
            searcher.hints, searcher.others = (hints, others) if engine.takes_hints else ((), ())
            self._step(engine, searcher, image, t)
            searcher.crossings.resolve(t)
            self._claim(engine, t)
        self._tracks = sorted(
            (track for track in self._tracks if track.trails),
            key=lambda track: (-track.seen_at, *self._rank(track)),
        )[: int(min(self._limit, MAX_HANDS))]
        for track in self._tracks:
            track.in_view_since = min(track.in_view_since, t) if track.seen_at == t else math.inf
        return [track for track in self._tracks if track.seen_at == t]

    def outputs(self, t: float) -> dict[object, EngineOutput]:
        """What each engine saw in the last step, which was at `t`."""
        return {
            engine: EngineOutput(self._detections(engine, t), searcher.searched_at, searcher.delay_s)
            for engine, searcher in self._searchers.items()
        }

    def _step(self, engine: Engine, searcher: _Searcher, image: np.ndarray, t: float) -> None:
        search, people = searcher.search, self._people_of(engine)
        if searcher.searched_at == -math.inf and not search.is_busy:
            # It may be the only image, so it is read whole.
            searcher.searched_at, searcher.delay_s = t, 0.0
            wrists = () if people is None else people.wrists()
            self._add(engine, engine.read_still(image, [*searcher.hints, *searcher.others, *wrists]), t)
            return
        self._land(engine, searcher, t)
        followed = self._follow(engine, image, t)
        tries = engine.tries_a_tick
        if people is not None:
            self._claim(engine, t)
            spare = max(_RUNS_A_TICK - sum(map(people.is_signers, followed)), 1)
            runs = list(itertools.islice(people.runs(image, only_signer=self._limit < math.inf), spare))
            self._add(engine, [hand for hand in runs if hand is not None], t, FOUND_AT_WRIST)
            # A hand that may give a stop never waits for its turn.
            tries = tries if searcher.is_urgent else min(tries, spare - len(runs))
        seen = self._seen(engine, t)
        if len(seen) >= self._limit and not engine.only_carries:
            searcher.untried = []
            return
        is_known = len(seen) == len(self._trails(engine)) > 0 or (people is not None and people.sees_arms)
        is_relaxed = is_known and not searcher.is_urgent
        every_s = engine.relaxed_every_s if is_relaxed else engine.search_every_s
        tries = self._try(engine, searcher, image, t, tries)
        if search.is_due(t, every_s) and (views := self._views(engine, searcher, image, t)):
            search.begin(image, t, every_s, views)
        # A search that takes no time lands at once.
        self._land(engine, searcher, t)
        self._try(engine, searcher, image, t, tries)

    def _try(self, engine: Engine, searcher: _Searcher, image: np.ndarray, t: float, tries: int) -> int:
        """Look in the next regions that no tracked hand covers. Returns how many of the `tries` are left."""
        if not searcher.untried:
            return tries
        seen = self._seen(engine, t)
        untried = [region for region in searcher.untried if not any(one.covers(region) for one in seen)]
        untried = [region for region in untried if not searcher.refusals.has(region, t)]
        tried, searcher.untried = untried[:tries], untried[tries:]
        hands = [engine.settle(image, region) for region in tried]
        for region, hand in zip(tried, hands, strict=True):
            # A hint has no score, which would rise when a hand comes into it.
            if hand.presence < FOUND and region.score:
                searcher.refusals.note(region, t)
        self._add(engine, hands, t)
        return tries - len(tried)

    def _views(self, engine: Engine, searcher: _Searcher, image: np.ndarray, t: float) -> list[np.ndarray]:
        if engine.view is None:
            return engine.views(image)
        if searcher.planner is None or searcher.planner.shape != image.shape:
            searcher.planner = ViewPlanner(image, engine.view)
        trails = [trail for _, trail in self._trails(engine)]
        seen, lost = ([one.filter.raw.box for one in trails if (one.seen_at == t) == flag] for flag in (True, False))
        # Each region of the last view is tried first, or the same few false ones could starve a new hand.
        view = None if searcher.untried else searcher.planner.choose(image, t, seen, lost)
        return [] if view is None else [view]

    def _people_of(self, engine: Engine) -> PeopleTracker | None:
        return self.people if self.people is not None and self.people.hand_engine is engine else None

    def _claim(self, engine: Engine, t: float) -> None:
        if (people := self._people_of(engine)) is not None:
            people.claim(self._detections(engine, t))

    def _rank(self, track: Track) -> tuple[bool, bool, float]:
        """A hand that shows a gesture comes first, and then the signer's."""
        detections = track.detections
        is_plain, doubt = min(one.rank for one in detections.values())
        if len(self._tracks) > min(self._limit, MAX_HANDS):
            is_plain &= not any(shows(detections[one]) for one, shows in self._classifiers if one in detections)
        return is_plain, self.people is not None and not self.people.is_signers(track.id), doubt

    def _trails(self, engine: Engine) -> list[tuple[Track, Trail]]:
        return [(track, track.trails[engine]) for track in self._tracks if engine in track.trails]

    def _detections(self, engine: Engine, t: float) -> dict[int, Any]:
        return {track.id: trail.filter.smoothed for track, trail in self._trails(engine) if trail.seen_at == t}

    def _seen(self, engine: Engine, t: float) -> list[HandFilter]:
        return [trail.filter for _, trail in self._trails(engine) if trail.seen_at == t]

    def _land(self, engine: Engine, searcher: _Searcher, t: float) -> None:
        if (regions := searcher.search.landed(t)) is None:
            return
        # Hands that only other engines can read come last, or they would use up every try of a slow camera.
        searcher.untried, searcher.searched_at = [*searcher.hints, *regions, *searcher.others], searcher.search.began_at
        searcher.delay_s = t - searcher.searched_at
        for _, trail in self._trails(engine) if engine.only_carries else ():
            trail.is_followed = False

    def _follow(self, engine: Engine, image: np.ndarray, t: float) -> list[int]:
        """Returns the ids of the hands that were looked for."""
        trails = sorted(self._trails(engine), key=lambda pair: (-pair[1].seen_at, pair[0].id))
        since = max(trails[0][1].seen_at - engine.blink_s, t - _BLINKS_ALONE * engine.blink_s) if trails else t
        strays, due, people = [], [], self._people_of(engine)
        for track, trail in trails:
            if trail.is_followed and since <= trail.seen_at < t and not (people and people.has_lost(track.id)):
                due.append((track, trail))
        found = look_for([trail for _, trail in due], engine, image, t)
        looks = [(track, trail, detection) for (track, trail), detection in zip(due, found, strict=True)]
        if len(looks) > 1:
            looks.sort(key=lambda look: (-look[1].seen_at, look[1].filter.surprise(look[2], t - look[1].seen_at)))
        for track, trail, detection in looks:
            if detection.presence < engine.kept or any(one.duplicates(detection) for one in self._seen(engine, t)):
                trail.lose()
            # An engine that slips on to another hand must not lend that hand the operator's id.
            elif track.has_parted_from(detection, t):
                del track.trails[engine]
                strays.append(detection)
            else:
                trail.filter.update(detection, t - trail.seen_at)
                trail.seen_at = t
        self._add(engine, strays, t)
        for track, trail in due:
            if trail.seen_at < t and track.in_view_since < t and engine in track.trails:
                seen = [one for one, own in self._trails(engine) if own.seen_at == t]
                self._searchers[engine].crossings.note(track, seen)
        return [track.id for track, _, _ in looks]

    def _add(self, engine: Engine, detections: Sequence[Detection], t: float, found: float = FOUND) -> None:
        """Give each hand that is new to `engine` the track that fits it best, or else one of its own."""
        seen = self._seen(engine, t)
        new: list[HandFilter] = []
        for detection in detections:
            is_new = detection.presence >= found and not any(one.duplicates(detection) for one in (*seen, *new))
            if is_new and self._may_be_hand(detection):
                new.append(engine.new_filter(detection))
        pairs = [(track.misfit(engine, one.raw, t), one, track) for one in new for track in self._tracks]
        for misfit, one, track in sorted(pairs, key=lambda pair: pair[0]):
            trail = track.trails.get(engine)
            if misfit > 1 or one not in new or (trail is not None and trail.seen_at == t):
                continue
            new.remove(one)
            if trail is not None:
                trail.filter.resume(one.raw, t - trail.seen_at)
            track.trails[engine] = Trail(one if trail is None else trail.filter, t)
        self._tracks += [Track(next(self._ids), {engine: Trail(one, t)}) for one in new]
