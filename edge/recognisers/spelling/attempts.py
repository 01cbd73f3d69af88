"""Following the raised hand frame by frame, and cutting its samples where a word would end."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.event_types import Reason
from signloop.edge.core.frames import Frame
from signloop.edge.core.probabilities import softmax
from signloop.edge.recognisers.spelling.shapes import NONE, shape_features, shape_of
from signloop.edge.recognisers.spelling.spotting import LONGEST_HOLD_S, REACH
from signloop.edge.recognisers.spelling.track import Sample, fingertip_change, palm_length, place_of

_SHOULDERS = ("shoulder_left", "shoulder_right")
# A hand spells above this line, in shoulder widths below the shoulders.
_CHEST = 0.8
# Above the shoulders, it is before the face within this many shoulder widths of the middle.
_FACE = 0.3
# A steady hand's palm and fingertips are slower than this, in palm lengths a second over the last moment.
_STEADY_PALM, _STEADY_FINGERTIP, _MOMENT_S = 1.4, 2.2, 0.06
# A word ends when the hand has been down, has vanished from where it spelled, or has shown no letter, for so long.
_DOWN_S, _VANISHED_S, _IDLE_S = 0.35, 0.8, 1.2
# A hand that is unseen for this long may have shown a letter meanwhile.
_LOST_S = 0.25
_SAME_HOLD = 0.35
_LONGEST_S, _MOST_SAMPLES = 40.0, 2400
_DRAWING = [shape_of(symbol) for symbol in "IJZ1"]


@dataclass
class Attempt:
    """What the hand did since it was raised, or since the last word."""

    samples: list[Sample] = field(default_factory=list)
    # Why a part of it was not seen, or not read.
    fault: Reason | None = None
    # Whether it ended with a hand that just stays as it is, or lay wholly below the attempt before it.
    may_be_rest: bool = False


class AttemptCutter:
    """Follows one stream. `fault` is for an attempt that is under way at its first frame."""

    def __init__(self, network: Network, fault: Reason | None = None) -> None:
        self.attempt = Attempt(fault=fault)
        self._network, self._recent = network, deque[Sample](maxlen=16)
        # The newest samples in which the hand was up, in which it showed a letter, and at which its hold began.
        self._up: Sample | None = None
        self._letter: Sample | None = None
        self._hold: Sample | None = None
        self._top_y = self._top_before_y = math.inf

    def push(self, frame: Frame) -> Attempt | None:
        """The attempt that ends with this frame, if any."""
        sample = self._sample(frame)
        if sample is not None and not self._has_dropped(sample):
            return self._take(sample)
        if self._up is None:
            self.attempt.fault = None
            return None
        has_vanished = sample is None and np.isnan(_hands(frame)[:, 0, 0]).any() and self._is_in_place(self._up)
        return self.cut() if frame.t - self._up.t >= (_VANISHED_S if has_vanished else _DOWN_S) else None

    def cut(self, fault: Reason | None = None) -> Attempt:
        """A `fault` spoils what came before and what follows."""
        ended, self.attempt = self.attempt, Attempt(fault=fault)
        ended.fault = ended.fault or fault
        if self._letter is not None:
            ended.may_be_rest |= self._top_y > self._top_before_y + REACH * self._letter.palm_length
            self._top_before_y = self._top_y
        self._up, self._letter, self._top_y = None, None, math.inf
        return ended

    def _take(self, sample: Sample) -> Attempt | None:
        if self._hold is None or _change(self._hold, sample) > _SAME_HOLD or not self._follows(sample):
            self._hold = sample
        if sample.t - self._hold.t > LONGEST_HOLD_S:
            self.attempt.may_be_rest = self._up is not None
            return None if self._up is None else self.cut()
        if self._up is not None and sample.t - self._up.t > _LOST_S and self._is_in_place(self._up):
            self.attempt.fault = self.attempt.fault or "hands_lost"
        samples, self._up = self.attempt.samples, sample
        samples.append(sample)
        if sample.is_steady and sample.probabilities[NONE] < 0.5:
            self._letter, self._top_y = sample, min(self._top_y, float(sample.place[1]))
        if sample.t - samples[0].t > _LONGEST_S or len(samples) >= _MOST_SAMPLES:
            return self.cut("too_long")
        idle_s = sample.t - (self._letter or samples[0]).t
        return self.cut() if idle_s > (LONGEST_HOLD_S if _may_draw(sample) else _IDLE_S) else None

    def _follows(self, sample: Sample) -> bool:
        return len(self._recent) > 1 and sample.t - self._recent[-2].t < _VANISHED_S

    def _is_in_place(self, sample: Sample) -> bool:
        return self._letter is not None and sample.place[1] - self._letter.place[1] < sample.palm_length

    def _has_dropped(self, sample: Sample) -> bool:
        return sample.place[1] > self._top_y + REACH * sample.palm_length and not _may_draw(sample)

    def _sample(self, frame: Frame) -> Sample | None:
        """Of the higher hand, if it is raised."""
        hands = _hands(frame)
        places = place_of(hands)
        on_body = _on_body(places, frame)
        is_raised = ~np.isnan(places[:, 1]) & ~(on_body[:, 1] > _CHEST)
        raised = sorted(np.flatnonzero(is_raised), key=lambda slot: places[slot, 1])
        if not raised:
            return None
        landmarks, place = hands[raised[0]], places[raised[0]]
        length, probabilities = palm_length(landmarks), shape_probabilities(self._network, landmarks)
        has_partner = len(raised) > 1 and bool(places[raised[1], 1] < place[1] + REACH * length)
        before = next((one for one in reversed(self._recent) if frame.t - one.t >= _MOMENT_S), None)
        is_steady = False
        if before is not None and (seconds := frame.t - before.t) <= _LOST_S:
            palm, fingertip = math.dist(place, before.place), float(fingertip_change(landmarks, before.landmarks))
            is_steady = max(palm / _STEADY_PALM, fingertip / _STEADY_FINGERTIP) < length * seconds
        is_at_face = bool(abs(on_body[raised[0], 0]) < _FACE and on_body[raised[0], 1] < 0)
        sample = Sample(frame.t, landmarks, place, length, probabilities, is_steady, has_partner, is_at_face)
        self._recent.append(sample)
        return sample


def shape_probabilities(network: Network, landmarks: np.ndarray) -> np.ndarray:
    return softmax(network(shape_features(landmarks[None]))[0].astype(np.float64))


def _hands(frame: Frame) -> np.ndarray:
    assert frame.hands is not None
    return frame.hands.astype(np.float64)


def _on_body(places: np.ndarray, frame: Frame) -> np.ndarray:
    """In shoulder widths from between the shoulders. NaN where those are not seen."""
    if frame.joints is None or frame.joints.shape[1] != 2 or not set(_SHOULDERS) <= set(frame.joint_names):
        return np.full_like(places, np.nan)
    left, right = (frame.joints[frame.joint_names.index(name)] for name in _SHOULDERS)
    return (places - (left + right) / 2) / max(math.dist(left, right), 1e-6)


def _may_draw(sample: Sample) -> bool:
    return bool(sample.probabilities[_DRAWING].sum() > 0.5)


def _change(one: Sample, other: Sample) -> float:
    moved = max(math.dist(one.place, other.place), float(fingertip_change(one.landmarks, other.landmarks)))
    return moved / other.palm_length
