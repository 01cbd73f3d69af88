"""Measuring a signer who rests and then waves."""

from collections import deque

import numpy as np

from signloop.calibration.signer import has_moved, leading_side, resting_places, travels
from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import any_seen
from signloop.edge.core.observation import Observation
from signloop.edge.core.recogniser import BREAK_S, Recogniser, Result
from signloop.edge.formats.signer import BODY_LENGTHS_M, SignerCalibration
from signloop.edge.recognisers.signs.tracks import STEP_HZ, PoseLayout, TrackCleaner
from signloop.edge.recording.takes import cue

PATIENCE_S = 30.0
_REST_STEPS = round(0.8 * STEP_HZ)
_WAVE_STEPS = round(2.0 * STEP_HZ)
_REMEDY = "Rest both hands for two seconds, then wave with the hand that you sign with most."


class SignerMeasurer(Recogniser):
    """Gives `cue`s, then a `signer` with its `calibration` or an InputError."""

    def __init__(self, contents: Modalities, source: str) -> None:
        self.needs, self._layout, self._source = contents, PoseLayout(contents), source
        self._first_t: float | None = None
        self._last_t = 0.0
        self._poses: deque[np.ndarray] = deque(maxlen=_REST_STEPS)
        self._rest: np.ndarray | None = None
        self._places = np.empty(0)
        self._length = 0.0
        self._travel = np.zeros(2)
        self._moved_steps = 0
        self._is_done = False

    def update(self, observation: Observation) -> list[Result]:
        frame, results = observation.frame, []
        t = frame.t
        if self._first_t is None or t - self._last_t > BREAK_S:
            self._cleaner = TrackCleaner(self._layout)
            self._poses.clear()
        if self._first_t is None:
            self._first_t = t
            results.append(cue("Rest your hands as you will between sentences, and keep still."))
        self._last_t = t
        is_present = any_seen(frame.joints) or any_seen(frame.hands)
        for pose in self._cleaner.push(frame.clip):
            self._poses.append(pose)
            if self._rest is not None:
                self._travel += travels(self._layout.palms(np.array(self._poses)[-2:]), self._rest)
                self._moved_steps += has_moved(self._travel)
            elif not is_present or not self._cleaner.body_length:
                self._poses.clear()
            elif len(self._poses) == _REST_STEPS and self._find_rest():
                results.append(cue("Now wave with the hand that you sign with most."))
        is_clear = self._moved_steps >= _WAVE_STEPS and leading_side(self._travel) is not None
        return results + (self.flush() if is_clear or t - self._first_t > PATIENCE_S else [])

    def flush(self, broken: bool = False) -> list[Result]:
        if broken or self._is_done:
            return []
        if self._rest is None:
            raise InputError(self._source, "nobody was seen with the hands at rest", _REMEDY)
        side = leading_side(self._travel)
        if side is None:
            cause = "both hands moved alike" if has_moved(self._travel) else "no hand was seen to move after the rest"
            raise InputError(self._source, cause, _REMEDY)
        dims = self._layout.dims
        if dims == 3 and not BODY_LENGTHS_M[0] <= self._length <= BODY_LENGTHS_M[1]:
            raise InputError(self._source, f"its neck is {self._length:.3g} m from spine-mid", "Give joints in metres.")
        left, right = (None if np.isnan(place[0]) else tuple(place.round(3).tolist()) for place in self._places)
        calibration = SignerCalibration(
            kind="signer",
            dims=3 if dims == 3 else 2,
            body_length=float(f"{self._length:.4g}"),
            rest_left=left,
            rest_right=right,
            dominant_hand="right" if side else "left",
        )
        self._is_done = True
        return [{"type": "signer", "calibration": calibration}]

    def _find_rest(self) -> bool:
        poses = np.array(self._poses, np.float64)
        places = resting_places(self._layout.palms(poses), poses[:, -2:] > 0.5)
        if places is not None:
            self._places, self._length = places, self._cleaner.body_length
            self._rest = np.median(self._layout.palms(poses), axis=0)
        return places is not None
