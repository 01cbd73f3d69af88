"""One person in colour: the body between its readings, and the hand at each wrist."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from signloop.edge.core.observation import Person
from signloop.edge.perception.body_points import (
    EARS,
    ELBOWS,
    FACE,
    HIPS,
    NOSE,
    PALMS,
    SHOULDERS,
    WRISTS,
    BodyDetection,
)
from signloop.edge.perception.engines.pose import PoseDetection
from signloop.edge.perception.regions import WRIST, size_of
from signloop.kernels.filters import one_euro

# The One Euro filter: its cutoff at rest, and what one shoulder width a second adds to that.
_CUTOFF_HZ, _SPEED_HZ = 1.0, 20.0
_LONGEST_PREDICTION_S = 0.1
# The landmarks of a hand that the body's PALMS stand for.
_PALM = [WRIST, 17, 5]
# Lengths are in shoulder widths. A hand is this near its wrist, or this near once it belongs there.
_NEW_HAND, _OWN_HAND = 0.8, 2.0
# What a hand of the other side adds to its misfit.
_OTHER_SIDE = 0.3
# A hand may be in view while its palm is estimated this far outside the image, and may soon be from this far.
_IN_VIEW, _NEAR_VIEW = 0.1, 0.3
_VISIBLE = 0.1
# A hand is raised from this far below the shoulders.
_RAISED = 0.8


class PersonTrack:
    """`points` are the body model's, smoothed. A side is 0 for the person's left, and 1 for their right."""

    def __init__(self, person_id: int, body: BodyDetection, t: float) -> None:
        self.id, self.seen_at, self.raised_at = person_id, t, -math.inf
        self._state = np.full((2, *body.points.shape), np.nan)
        self.size_px = _size_px(body.points)
        # The id of each side's hand, which is kept while the hand is lost, and that hand if this frame has it.
        self.hand_ids: list[int | None] = [None, None]
        self._hands: list[PoseDetection | None] = [None, None]
        self.tried_at = [-math.inf, -math.inf]
        self.update(body, t)

    @property
    def is_followed(self) -> bool:
        return self.read_at == self.seen_at

    def update(self, body: BodyDetection, t: float) -> None:
        self.points = one_euro(body.points, t - self.seen_at, _CUTOFF_HZ, _SPEED_HZ / self.size_px, self._state)
        self.size_px += 0.3 * (_size_px(body.points) - self.size_px)
        self.region, self._visibility = body.region, body.visibility
        self.seen_at = self.read_at = t

    def predict(self, t: float) -> None:
        places, px_per_s = self._state
        self.points = places + px_per_s * min(t - self.seen_at, _LONGEST_PREDICTION_S)

    def misfit(self, side: int, hand_id: int, hand: PoseDetection) -> float:
        """Up to 1, the hand may be that side's."""
        # A hand that is held out to the camera is large, and hides its arm.
        scale_px = max(self.size_px, 1.5 * size_of(hand.landmarks))
        apart = math.dist(hand.landmarks[_PALM].mean(axis=0), self.points[PALMS[side]].mean(axis=0)) / scale_px
        reach = _OWN_HAND if hand_id == self.hand_ids[side] else _NEW_HAND
        return apart / reach + _OTHER_SIDE * abs(hand.right - side)

    def hold(self, side: int, hand_id: int, hand: PoseDetection, t: float) -> None:
        self.hand_ids[side], self._hands[side] = hand_id, hand
        if hand.landmarks[:, 1].mean() < self.points[SHOULDERS, 1].mean() + _RAISED * self.size_px:
            self.raised_at = t

    def release(self, side: int, in_view: Collection[int]) -> None:
        self._hands[side] = None
        if self.hand_ids[side] in in_view:
            self.hand_ids[side] = None

    def empty_sides(self, image_shape: Sequence[int]) -> list[int]:
        """Those with no hand, though one may be in view there."""
        return [side for side in self._near(image_shape, _IN_VIEW) if self._visibility[WRISTS[side]] > _VISIBLE]

    def awaits_hand(self, image_shape: Sequence[int]) -> bool:
        return bool(self._near(image_shape, _NEAR_VIEW))

    def person(self) -> Person:
        """A hand that is tracked gives its wrist and palm, more exactly and more often than the body does."""
        points = self.points.astype(np.float32)
        for palm, hand in zip(PALMS, self._hands, strict=True):
            if hand is not None:
                points[palm] = hand.landmarks[_PALM]
        trunk = [points[among].mean(axis=0) for among in (EARS, SHOULDERS, SHOULDERS + HIPS)]
        joints = np.vstack([*trunk, points[SHOULDERS + ELBOWS + WRISTS], points[PALMS].mean(axis=1)])
        return Person(self.id, joints, points[FACE], joints)

    def _near(self, image_shape: Sequence[int], margin: float) -> list[int]:
        """The sides with no hand whose palm is in the image, or within `margin` of it."""
        half = np.array(image_shape[1::-1]) / 2
        outside = (np.abs(self.points[PALMS] - half) - half).max(axis=2).min(axis=1) / self.size_px
        return [side for side in (0, 1) if self._hands[side] is None and outside[side] < margin]


def _size_px(points: np.ndarray) -> float:
    """The shoulders' width. For someone who has turned, it is judged from the height of the head."""
    neck = points[SHOULDERS].mean(axis=0)
    return max(math.dist(*points[SHOULDERS]), 1.4 * math.dist(points[NOSE], neck), 1.0)
