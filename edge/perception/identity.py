"""Keeping each person's id through crossings, turns and short absences. In doubt, a person does not get their id.

The trackers before this one follow a body from frame to frame, and may slip from one person to another.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from signloop.edge.perception.clothes import Lookalike, Neighbour, difference
from signloop.edge.perception.light import Light

# A match's weight is the log of how much likelier it is than a newcomer. One is taken only if every other way of
# matching is less likely by this much.
_SURE = 2.0
_NEWCOMERS_A_SQUARE_M = 0.004
# What it adds that a tracker has followed the body without a break, and what each second unseen takes away.
_FOLLOWED, _UNBROKEN_S, _FADING = 1.5, 0.25, 0.15
_REMEMBERED_S = 10.0
# How far a trunk is from where it is expected: at once, more each second unseen, and at most. Someone who was walking
# may have stopped or turned back, so they drift at half their speed.
_PLACE_M, _DRIFT_M_S, _FURTHEST_M = 0.14, 0.08, 2.0
# The vehicle may be driving towards them.
_NEARING_M_S, _MOST_NEARED_M = 0.2, 0.6
# The same for the camera's aim: its shake, and its turning.
_SHAKE_RAD, _TURN_RAD_S, _FURTHEST_RAD = 0.02, 0.02, 0.05
# Time constants: of the filter on the place, of someone unseen who walks on, and of the memory of their clothes.
_FILTER_S, _COASTING_S, _CLOTHES_S = 0.18, 0.8, 1.5
# The usual change in `Sighting.clothes`, and the most that other clothes take from a weight.
_CLOTHES_SD, _OTHER_CLOTHES = 0.11, 12.0
# A lookalike who comes near this soon after being apart is taken to be there until seen apart again, or this long.
_APPROACH_S, _MERGED_S = 1.5, 4.0
# Where a lookalike has a track too, it is near within the first distance across, and apart up to the second.
_NEAR_M, _APART_M = 0.6, 2.0
# A track that leaves a merge has gone once it is this far from the person's place.
_GONE_M = 1.0
# Nobody's trunk moves this far from one frame to the next, or grows by this power of e in half a second.
_JUMP_M, _JUMP_SIZE = 0.22, 0.26
# Someone unknown who appears this near to where a person was, this recently, may be that person.
_BESIDE_M, _TRAIL_S = 0.45, 2.0


@dataclass(frozen=True)
class Sighting:
    """A body in one frame. `key` is its tracker's id, and None for a shape that may as well be a rock."""

    key: int | None
    bearing_rad: float
    range_m: float
    has_depth: bool
    clothes: Sequence[float] | None = None
    lookalike: Lookalike | None = None
    neighbours: Sequence[Neighbour] = ()

    @property
    def range_sd(self) -> float:
        """As a share of the range, which without depth is judged from the body's size."""
        return 0.01 if self.has_depth else 0.1

    def without_light(self, level: float) -> "Sighting":
        if self.clothes is None:
            return self
        own = [value - level for value in self.clothes]
        beside = [Neighbour([value - level for value in one.colour], own) for one in self.neighbours]
        return replace(self, clothes=own, neighbours=beside)


class _Identity:
    """A place is a bearing and the log of a range, so that the camera's turning moves near and far people alike.

    Only the bearing has a speed. A range that is judged from size jumps too much to give one.
    """

    def __init__(self, person_id: int, t: float, first: Sighting) -> None:
        self.id, self.born_at, self.seen_at, self.last, self.clothes = person_id, t, t, first, first.clothes
        self.is_person = first.key is not None
        self._place, self._speed = _place_of(first), 0.0
        self._trail = [(t, self._place)]
        # When a lookalike was last apart, when one came near from there, and when something else was near.
        self._apart_at = self._merged_at = self._wall_at = -math.inf
        # Whether there has been a merge since the person was last known.
        self._was_merged = False
        # The tracks that were in this merge, and when each was last seen to have gone.
        self._gone_at: dict[int | None, float] = {}
        # What was lately beside the person, and when.
        self._neighbours: list[tuple[float, Neighbour]] = []

    def is_remembered(self, t: float) -> bool:
        """What was seen only briefly, such as a part of someone who is half hidden, must not linger as a rival."""
        return t - self.seen_at <= min(
            _REMEMBERED_S if self.is_person else 2.0, 4 * (self.seen_at - self.born_at) + 0.1
        )

    def weight(self, t: float, seen: Sighting) -> float:
        unseen_s, range_m = t - self.seen_at, seen.range_m
        spread_m = min(_PLACE_M + max(_DRIFT_M_S, abs(self._speed) * range_m / 2) * unseen_s, _FURTHEST_M)
        across = math.hypot(spread_m / range_m, min(_SHAKE_RAD + _TURN_RAD_S * unseen_s, _FURTHEST_RAD))
        # A nearer shape may be a part of whoever hides the person, so only a body can have come nearer unseen.
        neared_m = _NEARING_M_S * unseen_s * (seen.key is not None)
        along = math.hypot(min(_PLACE_M + neared_m, _MOST_NEARED_M) / range_m, seen.range_sd)
        (bearing, log_range), expected = _place_of(seen), self._expected(t)
        weight = -math.log(2 * math.pi * across * along * range_m**2 * _NEWCOMERS_A_SQUARE_M) - _FADING * unseen_s
        # Someone who walked into a merge is as likely to have walked on as to have slowed down.
        least, most = sorted(
            (expected[0], self._place[0] + self._speed * unseen_s if self._was_merged else expected[0])
        )
        weight -= (
            (max(least - bearing, bearing - most, 0) / across) ** 2 + ((log_range - expected[1]) / along) ** 2
        ) / 2
        is_followed = seen.key is not None and seen.key == self.last.key and unseen_s <= _UNBROKEN_S
        return weight + _FOLLOWED * is_followed - _unlikeness(seen.clothes, self.clothes)

    def watch_leavers(self, t: float, sightings: Sequence[Sighting]) -> None:
        """A lookalike may be out of sight again before the person whom they hid is found."""
        if t - self._merged_at > _MERGED_S:
            self._gone_at = {}
            return
        for seen in sightings:
            gap_m = abs(seen.bearing_rad - self._expected(t)[0]) * seen.range_m
            if gap_m < _NEAR_M and seen.clothes and _unlikeness(seen.clothes, self.clothes) < 2 * _SURE:
                self._gone_at[seen.key] = -math.inf
            elif seen.key in self._gone_at:
                self._gone_at[seen.key] = t if gap_m > _GONE_M else -math.inf

    def is_merged(self, t: float, seen: Sighting, tracked: Lookalike | None) -> bool:
        """Whether someone in the same clothes has come so near that a match may be either. Call it for each match.

        `tracked` is what other tracks say, which is surer than the colours beside `seen`.
        """
        if seen.lookalike == "all round":
            self._wall_at = t
        # Before a wall in the colour of the clothes, a lookalike with no track shows only when this one jumps to them.
        is_blind = t - self._wall_at <= _APPROACH_S
        lookalike = tracked or (None if is_blind and seen.lookalike == "apart" else seen.lookalike)
        if tracked != "near" and any(t - at <= _APPROACH_S for key, at in self._gone_at.items() if key != seen.key):
            self._merged_at = -math.inf
        if lookalike == "apart":
            self._apart_at, self._merged_at = t, -math.inf
        elif t - self._merged_at > _MERGED_S:
            has_come = lookalike == "near" and t - self._apart_at <= _APPROACH_S and (tracked or not is_blind)
            if has_come or (is_blind and self._has_jumped(t, seen)):
                self._merged_at, self._was_merged = t, True
            elif lookalike == "near":
                # A wall is near all the time, and has not come from anywhere.
                self._wall_at = t
        return t - self._merged_at <= _MERGED_S

    def may_be_lookalike(self, t: float, seen: Sighting, tracked: Lookalike | None) -> bool:
        """Two come out of a merge. If only one has a track to weigh, it is the person only in the person's place."""
        gap_m = abs(seen.bearing_rad - self._expected(t)[0]) * math.exp(self._place[1])
        return self._was_merged and tracked != "apart" and gap_m > _BESIDE_M

    def _has_jumped(self, t: float, seen: Sighting) -> bool:
        moved_rad = seen.bearing_rad - self.last.bearing_rad - self._speed * (t - self.seen_at)
        # A tracker may slide on to the nearer one over several frames.
        _, (_, earlier_log_range) = self._trail[-2:][0]
        has_grown = earlier_log_range - math.log(seen.range_m) > _JUMP_SIZE
        return t - self.seen_at <= _UNBROKEN_S and (abs(moved_rad) * seen.range_m > _JUMP_M or has_grown)

    def is_covered(self, seen: Sighting, sightings: Sequence[Sighting]) -> bool:
        """Whether what was beside the person has taken their place. It may differ by no more than shade would."""
        if seen.clothes is None or self.clothes is None:
            return False
        others = [one.clothes for one in sightings if one.clothes and _gap_m(seen, one) >= _NEAR_M]
        gone = self._no_longer_beside(-math.inf, seen)
        return any(one.wears(seen.clothes, self.clothes, others) for _, one in gone)

    def _no_longer_beside(self, since: float, seen: Sighting) -> list[tuple[float, Neighbour]]:
        return [(at, one) for at, one in self._neighbours if at >= since and not any(map(one.is_same, seen.neighbours))]

    def may_be_left_behind(self, t: float, newcomer: Sighting) -> bool:
        """Whether its tracker may have slipped on to a passer-by, so that `newcomer` is who it was before."""
        (bearing, log_range), range_m = _place_of(newcomer), newcomer.range_m
        return _unlikeness(newcomer.clothes, self.clothes) < _SURE and any(
            t - at <= _TRAIL_S
            and abs(bearing - place[0]) * range_m < _BESIDE_M < abs(self._place[0] - place[0]) * range_m
            and abs(log_range - place[1]) < math.hypot(_BESIDE_M / range_m, 2 * newcomer.range_sd)
            for at, place in self._trail
        )

    def update(self, t: float, seen: Sighting) -> None:
        """An alpha-beta filter that is critically damped at any frame rate."""
        if (elapsed_s := t - self.seen_at) <= 0:
            return
        kept, expected, place = math.exp(-elapsed_s / _FILTER_S), self._expected(t), _place_of(seen)
        errors = place[0] - expected[0], place[1] - expected[1]
        fading, gain = math.exp(-elapsed_s / _COASTING_S), (1 - kept) ** 2 / elapsed_s
        self._place = place[0] - kept**2 * errors[0], place[1] - kept**2 * errors[1]
        self._speed = fading * self._speed + gain * errors[0]
        if seen.clothes is not None:
            share = 1 - math.exp(-min(elapsed_s, _UNBROKEN_S) / min(_CLOTHES_S, t - self.born_at))
            pairs = zip(self.clothes or seen.clothes, seen.clothes, strict=True)
            self.clothes = [old + share * (new - old) for old, new in pairs]
        self._neighbours = self._no_longer_beside(t - _APPROACH_S, seen) + [(t, one) for one in seen.neighbours]
        if t - self._trail[-1][0] >= _UNBROKEN_S:
            self._trail = [*self._trail[-round(_TRAIL_S / _UNBROKEN_S) :], (t, self._place)]
        self._was_merged = False
        self.seen_at, self.last, self.is_person = t, seen, self.is_person or seen.key is not None

    def _expected(self, t: float) -> tuple[float, float]:
        moving_s = _COASTING_S * (1 - math.exp((self.seen_at - t) / _COASTING_S))
        return self._place[0] + moving_s * self._speed, self._place[1]


class Identities:
    def __init__(self) -> None:
        self._known: list[_Identity] = []
        self._ids, self._light = itertools.count(), Light()
        # By tracker's key, the id that someone has while it is not sure who they are. With it they can give a stop.
        self._provisional: dict[int | None, int] = {}

    def assign(self, t: float, sightings: Sequence[Sighting]) -> list[int | None]:
        """An id for each sighting, or None for a shape that has never been seen to be a person."""
        level = self._light.level(t, {one.key: one.clothes for one in sightings if one.key is not None and one.clothes})
        sightings = [one.without_light(level) for one in sightings]
        self._known = known = [one for one in self._known if one.is_remembered(t)]
        for one in known:
            one.watch_leavers(t, sightings)
        weights = [[max(one.weight(t, seen), 0.0) for seen in sightings] for one in known]
        matches = dict(_best_first(weights))
        owners: dict[int, _Identity] = {}
        for row, column in matches.items():
            one, seen = known[row], sightings[column]
            tracked = _tracked_lookalike(seen, sightings)
            is_unsure = one.is_merged(t, seen, tracked) or one.may_be_lookalike(t, seen, tracked)
            if not (is_unsure or one.is_covered(seen, sightings)) and _margin(weights, matches, row) >= _SURE:
                owners[column] = one
                one.update(t, seen)
        # A sighting that may yet turn out to be one of these is no newcomer.
        unsure = [weights[row] for row, column in matches.items() if column not in owners]
        provisional: dict[int | None, int] = {}
        for column, seen in enumerate(sightings):
            if column not in owners:
                person_id = self._provisional[seen.key] if seen.key in self._provisional else next(self._ids)
                if not any(own[column] for own in unsure):
                    owners[column] = self._admit(t, seen, person_id)
                elif seen.key is not None:
                    provisional[seen.key] = person_id
        self._provisional = provisional
        sure = {column: one.id for column, one in owners.items() if one.is_person}
        return [sure.get(column, self._provisional.get(seen.key)) for column, seen in enumerate(sightings)]

    def _admit(self, t: float, seen: Sighting, person_id: int) -> _Identity:
        for one in self._known:
            if seen.key is not None and one.is_person and one.may_be_left_behind(t, seen):
                one.id = next(self._ids)
        self._known.append(_Identity(person_id, t, seen))
        return self._known[-1]


def _tracked_lookalike(seen: Sighting, sightings: Sequence[Sighting]) -> Lookalike | None:
    """Where the nearest other track in the same clothes is. Depth tells people apart without it."""
    gaps_m = [
        _gap_m(seen, other)
        for other in sightings
        if other is not seen and not seen.has_depth and seen.clothes and other.clothes
        if _unlikeness(seen.clothes, other.clothes) < _SURE
    ]
    gap_m = min(gaps_m, default=math.inf)
    return None if gap_m > _APART_M else "near" if gap_m < _NEAR_M else "apart"


def _gap_m(one: Sighting, other: Sighting) -> float:
    return abs(other.bearing_rad - one.bearing_rad) * min(other.range_m, one.range_m)


def _unlikeness(clothes: Sequence[float] | None, earlier: Sequence[float] | None) -> float:
    if clothes is None or earlier is None:
        return 0.0
    return min((difference(clothes, earlier) / _CLOTHES_SD) ** 2 / 2, _OTHER_CLOTHES)


def _place_of(seen: Sighting) -> tuple[float, float]:
    return seen.bearing_rad, math.log(seen.range_m)


def _best_first(weights: Sequence[Sequence[float]]) -> Iterator[tuple[int, int]]:
    """Pairs of a row and a column, each used once. Where a swap would be better, `_margin` is negative."""
    pairs = [(-weight, row, column) for row, own in enumerate(weights) for column, weight in enumerate(own) if weight]
    rows, columns = set[int](), set[int]()
    for _, row, column in sorted(pairs):
        if row not in rows and column not in columns:
            rows.add(row)
            columns.add(column)
            yield row, column


def _margin(weights: Sequence[Sequence[float]], matches: dict[int, int], row: int) -> float:
    """How much weight is lost, at least, if `row` gives up its match: to another row, or for a free column."""
    own, column = weights[row], matches[row]
    rivals = [0.0, *(weight for other, weight in enumerate(own) if other not in matches.values())]
    for other, theirs in enumerate(weights):
        if other != row:
            taken = matches.get(other)
            rivals.append(theirs[column] + (0.0 if taken is None else own[taken] - theirs[taken]))
    return own[column] - max(rivals)
