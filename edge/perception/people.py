"""Following people in colour, and choosing the signer among them."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from signloop.edge.core.observation import Person
from signloop.edge.perception.body_points import NOSE, SHOULDERS, BodyDetection, Candidate
from signloop.edge.perception.camera_motion import CameraMotion
from signloop.edge.perception.engine import FOUND, FOUND_AT_WRIST
from signloop.edge.perception.engines.pose import PoseDetection, PoseEngine
from signloop.edge.perception.person_track import PersonTrack
from signloop.edge.perception.regions import Region
from signloop.edge.perception.search import Search

if TYPE_CHECKING:
    from signloop.edge.perception.engines.people import PeopleEngine

MAX_PEOPLE = 4
# Where anyone may give a stop, more are followed.
_MAX_IN_CROWD = 8
# How long after its frame a search lands, and how often one begins: with nobody in view, and with somebody.
_SEARCH_S, _SEARCH_EMPTY_S, _SEARCH_EVERY_S = 0.03, 0.29, 0.99
# How often a body is read: the signer's, and another's, which goes before the signer's once it is overdue.
_SIGNER_EVERY_S, _BYSTANDER_EVERY_S, _OVERDUE_S = 0.09, 0.19, 0.45
# Without hands to find, how often a body is read whose arms are raised, and one whose arms hang.
_ACTIVE_EVERY_S, _RESTING_EVERY_S = 0.09, 0.15
# Below this presence, a second run at a wrist finds nothing either.
_WORTH_REFINING = 0.02
# Someone who comes back within this time keeps their id, and their place as the signer.
_REMEMBERED_S = 1.0
_LOST_S = 0.25
# The body network can go on seeing someone who has left, so a search must find their face this often.
_UNFOUND_S = 5.0
# Two faces within this share of the shoulders' width are one.
_SAME_FACE = 0.4
# What a person's standing is multiplied by: for having raised a hand, for being the signer, and for signing now.
_HAS_SIGNED, _IS_SIGNER, _IS_SIGNING = 1.4, 1.3, 1.7


class PeopleTracker:
    """`hand_engine` looks for a hand at each wrist. `beside` is as in Search."""

    def __init__(self, engine: "PeopleEngine", hand_engine: PoseEngine | None, beside: bool = False) -> None:
        self.engine, self._search = engine, Search(engine.detect_people, _SEARCH_S, beside)
        self.hand_engine = hand_engine
        # Whether newcomers matter as much as the signer, since any of them may command a vehicle.
        self.follows_everyone = False
        self.reset()

    def reset(self) -> None:
        self._search.reset()
        self._tracks: list[PersonTrack] = []
        self._untried: list[Region] = []
        self._ids, self._t, self._close_up_at = itertools.count(), -math.inf, -math.inf
        self._signer: PersonTrack | None = None
        # How far the camera's own movement has shifted this frame. It is measured only while everyone is followed.
        self.shift_px, self._motion = np.zeros(2), CameraMotion()

    @property
    def signer_id(self) -> int | None:
        return None if self._signer is None else self._signer.id

    @property
    def people(self) -> tuple[Person, ...]:
        return tuple(track.person() for track in self._tracks)

    @property
    def in_view(self) -> tuple[Person, ...]:
        """Without those who are only remembered, and with one track for each face."""
        followed: list[PersonTrack] = []
        for track in self._tracks:
            if track.is_followed and _with_face(followed, track.points[NOSE], self.engine.face_error) is None:
                followed.append(track)
        return tuple(track.person() for track in followed)

    @property
    def sees_arms(self) -> bool:
        """Whether the signer's hands can be found from the body. With only a head and shoulders, wrists are guesses."""
        return self._signer is not None and self._signer.shows_arms

    def owner(self, hand_id: int) -> tuple[int, int] | None:
        """Whose hand it is, and on which side: 0 for their left."""
        return next(((one.id, one.hand_ids.index(hand_id)) for one in self._tracks if hand_id in one.hand_ids), None)

    def is_signers(self, hand_id: int) -> bool:
        """With no signer in view, as in a close-up, any hand that is nobody else's is."""
        return self.owner(hand_id) is None if self._signer is None else hand_id in self._signer.hand_ids

    def has_lost(self, hand_id: int) -> bool:
        """Whether that hand is missing from its arm, and is better looked for at the wrist than where it was."""
        return any(track.has_lost(hand_id) for track in self._tracks)

    def step(self, image: np.ndarray, t: float, signer_head: np.ndarray | None = None) -> None:
        """Begin a frame. `signer_head` is where another sensor sees the head of the person whom it follows."""
        is_first, self._t = self._t == -math.inf and not self._search.is_busy, t
        self._tracks = [
            track for track in self._tracks if t - track.seen_at <= _REMEMBERED_S and t - track.found_at <= _UNFOUND_S
        ]
        if self.follows_everyone:
            # A lost track would only double the one that finds its person again. Identities remember who was there.
            self._tracks = [track for track in self._tracks if track.read_at - track.seen_at <= _LOST_S]
            self.shift_px = self._motion.shift_px(image)
        for track in self._tracks:
            track.shift(self.shift_px)
            track.predict(t)
        if is_first:
            # It may be the only image, so it is read whole.
            self._search.began_at = t
            for region in self._unknown(self.engine.detect_people(image)):
                self._add(image, self.engine.read_body(image, self.engine.read_body(image, region).region))
        elif (found := self._search.landed(t)) is not None:
            self._untried = self._unknown(found)
        self._choose_signer(image.shape[1], signer_head)
        is_settled = self._signer is not None and self._signer.is_followed and not self.follows_everyone
        self._search.begin(image, t, _SEARCH_EVERY_S if is_settled else _SEARCH_EMPTY_S)

    def claim(self, hands: Mapping[int, PoseDetection]) -> None:
        """Give each of this frame's hands, by id, to the arm that fits it best, if any does."""
        self._tracks = [track for track in self._tracks if not any(map(track.is_part_of, hands.values()))]
        self._signer = self._signer if self._signer in self._tracks else None
        pairs = [
            (misfit, hand_id, track, side)
            for track, (hand_id, hand) in itertools.product(self._tracks, hands.items())
            # The body network may lend an arm a neighbour's hand, so only the nearest person can take up a new one.
            if track.holds(hand_id) or track is min(self._tracks, key=lambda one: one.reach_to(hand))
            for side, misfit in enumerate(track.misfits(hand_id, hand))
        ]
        owners: dict[tuple[PersonTrack, int], int] = {}
        for misfit, hand_id, track, side in sorted(pairs, key=lambda pair: pair[0]):
            if misfit <= 1 and (track, side) not in owners and hand_id not in owners.values():
                owners[track, side] = hand_id
        for track, side in itertools.product(self._tracks, (0, 1)):
            if (owned := owners.get((track, side))) is not None:
                track.hold(side, owned, hands[owned], self._t)
            else:
                track.release(side, hands)
        if self._tracks and any(all(track.is_dwarfed_by(hand) for track in self._tracks) for hand in hands.values()):
            self._close_up_at = self._t
            self._signer = self._signer if self._is_signing(self._signer) else None

    def wrists(self) -> list[Region]:
        """Everybody's, for an image that is read whole."""
        return [track.hand_region(side) for track in self._tracks for side in track.empty_sides(self._t)]

    def runs(self, image: np.ndarray, only_signer: bool = False) -> Iterator[PoseDetection | None]:
        """This frame's work, the most needed first. Taking an item runs one landmark network, which may find a hand.

        Call `claim` first, so that the wrists which have a hand are left alone.
        """
        signer, others = self._signer, [track for track in self._tracks if track is not self._signer]
        other = min(others, key=lambda track: track.read_at, default=None)
        unread_s = -math.inf if other is None else self._t - other.read_at
        if self._untried:
            self._add(image, self.engine.read_body(image, self._untried.pop(0)))
            yield None
        if other is not None and unread_s >= _OVERDUE_S:
            self._read(image, other)
            yield None
            yield from () if only_signer else self._try_wrists(image, other)
        if signer is not None:
            if self._t - signer.read_at >= _SIGNER_EVERY_S or signer.expects_hand(image):
                self._read(image, signer)
                yield None
            yield from self._try_wrists(image, signer)
        if other is not None and _BYSTANDER_EVERY_S <= unread_s < _OVERDUE_S:
            self._read(image, other)
            yield None
        for track in () if only_signer else others:
            yield from self._try_wrists(image, track)

    def read_next(self, image: np.ndarray) -> None:
        """In place of `claim` and `runs`, where no hand engine is tied to the bodies. It reads at most two."""

        def due_at(track: PersonTrack) -> float:
            every_s = _ACTIVE_EVERY_S if track.has_raised_arm else _RESTING_EVERY_S
            return track.read_at + (every_s if track.is_followed else 0.0)

        if self._untried:
            self._add(image, self.engine.read_body(image, self._untried.pop(0)))
        if (track := min(self._tracks, key=due_at, default=None)) is not None and due_at(track) <= self._t:
            self._read(image, track)

    def _unknown(self, found: list[Candidate]) -> list[Region]:
        """Note whom a search has found again, and give the regions of those who are new or were lost."""
        regions = []
        for one in found:
            if (track := _with_face(self._tracks, one.face, self.engine.face_error)) is not None:
                track.found_at = self._t
            if one.is_sure if track is None else not track.is_followed:
                regions.append(one.region)
        return regions

    def _read(self, image: np.ndarray, track: PersonTrack) -> None:
        track.read_at, body = self._t, self.engine.read_body(image, track.region)
        # A crop holds the neighbours too, and the network may slip on to one of them.
        if body.presence >= FOUND and _with_face(self._tracks, body.points[NOSE]) in (track, None):
            track.update(image, body, self._t)

    def _try_wrists(self, image: np.ndarray, track: PersonTrack) -> Iterator[PoseDetection]:
        """Each empty wrist is tried once for each reading of the body."""
        for side in track.empty_sides(self._t):
            if self.hand_engine is not None and track.tried_at[side] < track.seen_at:
                track.tried_at[side] = self._t
                yield (hand := self.hand_engine.settle(image, track.hand_region(side)))
                if _WORTH_REFINING <= hand.presence < FOUND_AT_WRIST:
                    yield self.hand_engine.refine(image, self.hand_engine.around(hand.landmarks))

    def _add(self, image: np.ndarray, body: BodyDetection) -> None:
        if body.presence < FOUND:
            return
        if (known := _with_face(self._tracks, body.points[NOSE], self.engine.face_error)) is not None:
            known.found_at = self._t
            # A detector's crop is rougher than that of a track which is being followed.
            if not known.is_followed:
                known.update(image, body, self._t)
        elif len(self._tracks) < (_MAX_IN_CROWD if self.follows_everyone else MAX_PEOPLE):
            self._tracks.append(PersonTrack(next(self._ids), image, body, self._t))

    def _choose_signer(self, width_px: int, head: np.ndarray | None) -> None:
        def standing(track: PersonTrack) -> float:
            off_centre = min(abs(track.points[SHOULDERS, 0].mean() / width_px - 0.5), 0.5)
            kept = _IS_SIGNING if self._is_signing(track) else _IS_SIGNER
            signed = _HAS_SIGNED if track.raised_at > -math.inf else 1.0
            return float(track.size_px * (1 - off_centre) ** 1.5 * signed * (kept if track is self._signer else 1.0))

        named = None if head is None else _with_face(self._tracks, head)
        # The nearest person may be one of whom only a hand is in view.
        is_close_up = self._t - self._close_up_at <= _REMEMBERED_S and not self._is_signing(self._signer)
        self._signer = named or (None if is_close_up else max(self._tracks, key=standing, default=None))

    def _is_signing(self, track: PersonTrack | None) -> bool:
        return track is not None and self._t - track.raised_at <= _REMEMBERED_S


def _with_face(tracks: list[PersonTrack], place: np.ndarray, within: float = _SAME_FACE) -> PersonTrack | None:
    apart = {track: math.dist(track.points[NOSE], place) / track.size_px for track in tracks}
    return min((track for track in tracks if apart[track] <= within), key=apart.__getitem__, default=None)
