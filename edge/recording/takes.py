"""Cutting takes out of a stream: count down, then keep the frames from rest to rest. All times are the stream's."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from signloop.edge.core.clip import Clip, Modalities, joined
from signloop.edge.core.frames import any_seen
from signloop.edge.core.observation import Observation
from signloop.edge.core.recogniser import Recogniser, Result
from signloop.edge.formats.settings.signs import MAX_UTTERANCE_S
from signloop.edge.formats.signer import SignerCalibration
from signloop.edge.recognisers.signs.activity import ActivityDetector
from signloop.edge.recognisers.signs.tracks import STEP_HZ, PoseLayout, TrackCleaner

MAX_TAKE_BYTES = 512 * 1024**2
WAIT_S = 10.0
# As long as makes the recogniser reject a sentence.
_LOST_S = 0.33
_LEAD_S = 0.5
_REST_S = 0.6
# Enough rest before a take, and after one if the stream ends.
_SHORT_REST_S = 0.1
# Hands that rest out of view can't be seen to rest, so that takes this many times as long.
_UNSEEN_REST_SLOWER = 3
_RAISED_S = 0.2
_LONGEST_HOLD_S = 3.0
_STEP_S = 1 / STEP_HZ


@dataclass
class _Take:
    began: float
    raised_s: float = 0.0
    seen_raised_s: float = 0.0
    lost_s: float = 0.0
    # Rest that counts towards its end.
    rest_s: float = 0.0
    signing_s: float = 0.0
    # How much of that time each hand was unseen.
    unseen_s: np.ndarray = field(default_factory=lambda: np.zeros(2))


def cue(text: str, role: str = "remark") -> Result:
    """A line for the signer. A window keeps a "prompt" in view beside each "count"."""
    return {"type": "cue", "text": text, "role": role}


class TakeSegmenter(Recogniser):
    """Gives `cue`s for the signer, and a `take` with a `clip` for each `ask`.

    Signing that is not kept gives a `spoiled` with its `cause`.
    """

    def __init__(self, contents: Modalities, countdown_s: float, signer: SignerCalibration | None = None) -> None:
        self.needs, self._layout = contents, PoseLayout(contents)
        self._countdown_s, self._signer = countdown_s, signer
        self._prompt: str | None = None
        self._is_prompted = False
        self._frames: deque[Clip] = deque()
        self._last_t: float | None = None
        self._seen_at_rest = np.zeros(2, bool)
        self._start_over()

    def ask(self, prompt: str) -> None:
        self._prompt = prompt

    def update(self, observation: Observation) -> list[Result]:
        frame = observation.frame.clip
        t, results = observation.frame.t, []
        if self._last_t is None:
            self._activity = ActivityDetector(self._layout, _LONGEST_HOLD_S, self._signer)
        if self._last_t is None or t - self._last_t > _LOST_S:
            if self._take is not None:
                results = self._reject("the camera was lost")
            elif self._go_at is not None:
                self._start_over()
            # The activity detector is kept, with the resting heights that it has learned.
            self._cleaner = TrackCleaner(self._layout, self._signer)
            self._frames.clear()
            self._rested_s = 0.0
        self._last_t = t
        self._frames.append(frame)
        while self._take is None and t - self._frames[0].t[0] > _LEAD_S:
            self._frames.popleft()
        if self._prompt is not None and not self._is_prompted:
            self._is_prompted = True
            results.append(cue(self._prompt, "prompt"))
        # Landmarks alone show nobody while the hands rest below the image.
        is_present = frame.joints is None or any_seen(frame.joints)
        poses = self._cleaner.push(frame)
        for pose, now in zip(poses, self._activity.push(frame, poses), strict=True):
            if self._take is not None:
                results += self._follow(self._take, t, now.signing, now.raised, pose)
            elif self._prompt is not None:
                results += self._count_down(t, now.signing, pose)
            self._rested_s = self._rested_s + _STEP_S if is_present and not now.signing else 0.0
        if self._take is not None and len(self._frames) * _size(frame) > MAX_TAKE_BYTES:
            results += self._reject(f"it is over {MAX_TAKE_BYTES >> 20} MiB of frames")
        return results

    def flush(self, broken: bool = False) -> list[Result]:
        take, results = self._take, []
        if take is not None and take.raised_s >= _RAISED_S:
            if broken:
                results = [cue("Not kept: it was cut short.")]
            else:
                results = self._accept(take) if self._rested_s >= _SHORT_REST_S else self._reject("it was cut short")
        self._last_t = None
        self._start_over()
        return results

    def _start_over(self) -> None:
        self._take: _Take | None = None
        self._go_at: float | None = None
        self._waiting_since: float | None = None
        self._counted: int | None = None
        self._is_prompted = False

    def _count_down(self, t: float, signing: bool, pose: np.ndarray) -> list[Result]:
        if self._waiting_since is None:
            self._waiting_since = t
        if self._go_at is None:
            if self._rested_s < _SHORT_REST_S:
                if t - self._waiting_since < _LONGEST_HOLD_S:
                    return []
                self._waiting_since = math.inf
                return [cue("Waiting for someone in view, with the hands at rest.")]
            self._go_at = t + self._countdown_s
        left = max(math.ceil(self._go_at - t - 1e-6), 0)
        if left != self._counted:
            self._counted = left
            if left:
                return [cue(f"{left}...", "count")]
            if self._countdown_s and not self._rested_s:
                return self._reject("the hands were not at rest when the count ended")
            self._seen_at_rest = pose[-2:] > 0.5
            return [cue("Go.", "count")]
        if not left and signing:
            self._take = _Take(t)
        elif t - self._go_at > WAIT_S:
            self._start_over()
            return [cue("Nothing was signed. Once more.")]
        return []

    def _follow(self, take: _Take, t: float, signing: bool, raised: bool, pose: np.ndarray) -> list[Result]:
        lost = self._is_lost(pose)
        # A hand that leaves the image on its way to rest is no fault, unless the signing then goes on.
        rests_in_view = bool(self._seen_at_rest.any())
        if signing and take.lost_s >= _LOST_S and (rests_in_view or not lost):
            return self._reject("a hand was lost from view")
        take.lost_s = take.lost_s + _STEP_S if lost else 0.0
        take.raised_s += _STEP_S * (raised and (rests_in_view or not lost))
        take.seen_raised_s += _STEP_S * (raised and not lost)
        take.signing_s += _STEP_S * signing
        take.unseen_s += _STEP_S * signing * (pose[-2:] <= 0.5)
        take.rest_s = 0.0 if signing else take.rest_s + _STEP_S / (_UNSEEN_REST_SLOWER if lost else 1)
        if take.rest_s < _REST_S:
            return self._reject(f"it is over {MAX_UTTERANCE_S:g} s long") if t - take.began > MAX_UTTERANCE_S else []
        if take.raised_s < _RAISED_S:
            self._take = None  # only a fidget
            return []
        return self._accept(take) if self._rested_s else self._reject("the signer was lost from view")

    def _is_lost(self, pose: np.ndarray) -> bool:
        """The recogniser can do without the lower hand, but a sign that is taught must show both."""
        is_up = self._layout.palms(pose)[:, 1] < 0
        return self._layout.is_blind(pose) or bool(self._layout.palm_joint and (is_up & (pose[-2:] <= 0.5)).any())

    def _reject(self, cause: str) -> list[Result]:
        self._start_over()
        return [{"type": "spoiled", "cause": cause}, cue(f"Not kept: {cause}. Once more.")]

    def _accept(self, take: _Take) -> list[Result]:
        # A hand that is lost before it rises seems to rest. But one that was seen at rest would still be seen there.
        was_hidden = self._layout.palm_joint and (self._seen_at_rest & (take.unseen_s > take.signing_s / 2)).any()
        if was_hidden or take.seen_raised_s < max(take.raised_s / 2, _RAISED_S):
            return self._reject("a hand was lost from view")
        clip, self._frames, self._prompt = joined(self._frames), deque(), None
        self._start_over()
        return [cue("Saving."), {"type": "take", "clip": replace(clip, t=clip.t - clip.t[0])}]


def _size(frame: Clip) -> int:
    return sum(array.nbytes for array in (frame.joints, frame.hands, frame.depth) if array is not None)
