"""Whether someone is signing: by how far the hands are lifted, or else by their being in view."""

from typing import NamedTuple

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.formats.signer import SignerCalibration
from signloop.edge.recognisers.signs.tracks import STEP_HZ, PoseLayout
from signloop.kernels import activity, body_frame, hands, presence
from signloop.kernels.filters import STEP_SLACK

_RETURN_STEPS = round(0.4 * STEP_HZ)


class Activity(NamedTuple):
    """What the hands do in one step."""

    signing: bool
    # Whether a hand is well away from its rest.
    raised: bool
    # Whether hands are up whose place of rest was never seen.
    shown: bool
    # Whether the signing hand is unseen.
    blind: bool
    # Whether the hands hang or lie, and whether they do so where they were seen to rest.
    hanging: bool
    lowered: bool


class ActivityDetector:
    """Follows one stream, as its TrackCleaner does, in whole clips or frame by frame."""

    def __init__(self, layout: PoseLayout, longest_hold_s: float, signer: SignerCalibration | None = None) -> None:
        self._layout, self._longest_hold_s = layout, longest_hold_s
        has_torso = layout.anchor in (body_frame.BY_TORSO, body_frame.BY_SHOULDERS)
        # Without a torso the rest height is only the lower hand's, and the other may lie higher.
        self._first_rest_y = body_frame.REST_BELOW_SPINE - (0.0 if has_torso else activity.RAISED)
        self._lift_state = np.zeros(activity.STATE_SHAPE)
        homes = (signer.rest_left, signer.rest_right) if signer else ()
        for hand, place in zip(self._lift_state, homes, strict=False):
            if place is not None:
                hand[activity.HOME :] = (*place[:2], 1.0)
        self._goes_by_landmarks = bool(layout.inputs.hand_dims) and not has_torso
        self._may_rest_unseen = not any(homes)
        self._presence_state = np.zeros(presence.STATE_SHAPE)
        self._first_t: float | None = None
        self._steps = 0
        # Above 0 until the heights agree that the hands are down again.
        self._returning = 0

    @property
    def may_have_signed(self) -> bool:
        """Whether hands have moved that were there from the first frame, with no body to say how high they are."""
        return self._may_rest_unseen and presence.has_stirred(self._presence_state)

    def push(self, frames: Clip, poses: np.ndarray) -> list[Activity]:
        """One for each of `poses`, which are those that the cleaner made of `frames`."""
        found = self._presence(frames, len(poses))
        lifting, lift = activity.palm_lift(
            self._layout.palms(poses).copy(),
            1 / STEP_HZ,
            body_frame.REST_BELOW_SPINE,
            self._first_rest_y,
            self._longest_hold_s,
            self._lift_state,
        )
        steps = []
        for i, (shown, hanging, lowered) in enumerate(found.tolist()):
            shown, blind = shown and self._may_rest_unseen, self._layout.is_blind(poses[i])
            # A false hand upsets the heights, so hands that are back where they rested overrule them.
            raised = (bool(lift[i] > activity.RAISED) and not lowered) or (shown and not blind)
            self._returning = _RETURN_STEPS if raised else self._returning - (not lifting[i])
            signing = (bool(lifting[i]) and not (lowered and self._returning > 0)) or shown
            steps.append(Activity(signing, raised, shown, blind, hanging, lowered))
        return steps

    def _presence(self, frames: Clip, steps: int) -> np.ndarray:
        if not self._goes_by_landmarks:
            return np.zeros((steps, 3), np.bool_)
        assert frames.hands is not None
        palms, shapes, radii = hands.describe_hands(np.ascontiguousarray(frames.hands, np.float64))
        found = presence.hand_presence(
            frames.t, palms, shapes, radii, _shoulders(frames), self._longest_hold_s, self._presence_state
        )
        if self._first_t is None:
            self._first_t = float(frames.t[0])
        # A step goes by the frame that completed it, with the slack that `resample` allows.
        step_t = self._first_t + (np.arange(self._steps, self._steps + steps) - STEP_SLACK) / STEP_HZ
        self._steps += steps
        return found.take(frames.t.searchsorted(step_t), axis=0, mode="clip")


def _shoulders(frames: Clip) -> np.ndarray:
    """(frames, 2, 2), NaN if there are none. A stream may have them though the pack reads only hands."""
    names, held = ("shoulder_left", "shoulder_right"), frames.contents
    if frames.joints is None or held.joint_dims != held.hand_dims or not set(names) <= set(held.joint_names):
        return np.full((len(frames.t), 2, 2), np.nan)
    return np.ascontiguousarray(frames.joints[:, [held.joint_names.index(name) for name in names], :2], np.float64)
