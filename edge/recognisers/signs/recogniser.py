"""An endless stream of frames in, words and sentences out."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.core.event_types import Reason
from signloop.edge.core.observation import Observation, is_other_signer
from signloop.edge.core.options import PROVISIONAL_WORDS, SECOND_CHOICES
from signloop.edge.core.recogniser import BREAK_S, Recogniser, Result
from signloop.edge.formats.signer import SignerCalibration
from signloop.edge.recognisers.signs.activity import Activity, ActivityDetector
from signloop.edge.recognisers.signs.bilstm_decoder import BilstmDecoder
from signloop.edge.recognisers.signs.contest.decoder import ContestDecoder
from signloop.edge.recognisers.signs.decoder import MAX_STEPS, RUNS_PER_BOUNDARY, Decoder, Hypothesis
from signloop.edge.recognisers.signs.encoder import with_lost_hands
from signloop.edge.recognisers.signs.encoder_decoder import EncoderDecoder
from signloop.edge.recognisers.signs.features import PAST_STEPS
from signloop.edge.recognisers.signs.model import SignModel
from signloop.edge.recognisers.signs.tracks import LAG_STEPS, STEP_HZ, TrackCleaner
from signloop.edge.recognisers.signs.utterance import FIDGET_STEPS, Utterance
from signloop.kernels.body_frame import BY_HANDS
from signloop.kernels.filters import STEP_SLACK

_REST_STEPS = round(0.4 * STEP_HZ)
# It takes less for hands that hang where they rested before.
_LOWERED_STEPS = round(0.3 * STEP_HZ)
_BLIND_STEPS = round(0.35 * STEP_HZ)
# Landmarks are lost for up to this long while a hand drops to rest, since it is blurred.
_BLUR_STEPS = round(0.75 * STEP_HZ)
_FOUND_AGAIN_STEPS = round(0.15 * STEP_HZ)
# Hands that rest out of view can't be seen to rest, so that takes this many times as long.
_UNSEEN_REST_SLOWER = 5
_LEAD_STEPS = round(0.2 * STEP_HZ)
_TAIL_STEPS = round(0.1 * STEP_HZ)
_SPLIT_FROM_STEPS = MAX_STEPS * 2 // 3
_HISTORY_STEPS = 256
_LONGEST_CUT_STEPS = round(3 * STEP_HZ)


class SignRecogniser(Recogniser):
    """Finds where utterances start and end, and has the decoder read each."""

    _first_t: float | None
    _last_t: float
    _seen_t: float
    _steps: int
    _blind: int
    _lowered: int
    _seen_rest: int
    _arrived: int
    _rest_needed: float
    _has_answered: bool
    _follows_hole: bool
    _utterance: Utterance | None

    def __init__(self, model: SignModel) -> None:
        self.model, self.needs = model, model.layout.inputs
        # For plots and measurements: gets each finished utterance's boundaries, in seconds.
        self.on_boundaries: Callable[[np.ndarray], None] | None = None
        # For calibration: gets each finished utterance's hypotheses.
        self.on_hypotheses: Callable[[list[Hypothesis]], None] | None = None
        self._decoder = _decoder_of(model)
        self._provisional = True
        self._signer: SignerCalibration | None = None
        self._signer_id: int | None = None
        self._restart()

    def shed(self, stages: Collection[str]) -> None:
        self._provisional = PROVISIONAL_WORDS not in stages
        self._decoder.runs_per_boundary = 1 if SECOND_CHOICES in stages else RUNS_PER_BOUNDARY

    def calibrate(self, signer: SignerCalibration) -> None:
        """Expect this person from the next stream on."""
        self._signer = signer
        self._decoder.favour(signer.dominant_hand)
        self._restart()

    def read(self, clip: Clip, crop_features: np.ndarray | None = None) -> list[Result]:
        """Take a whole clip as a stream of its own. `crop_features` stand in for its depth."""
        features = self.model.crop_features(clip) if crop_features is None else crop_features
        results = []
        for one in (slice(i, i + 1) for i in range(len(clip.t))):
            results += self._take(clip.select(one), None if features is None else features[one])
        return results + self.flush()

    def update(self, observation: Observation) -> list[Result]:
        frame, before, self._signer_id = observation.frame.clip, self._signer_id, observation.signer_id
        is_taken_over = self._is_signing() and is_other_signer(observation, before)
        return self._take(frame, self.model.crop_features(frame), is_taken_over)

    def _take(self, frame: Clip, crop_features: np.ndarray | None, is_taken_over: bool = False) -> list[Result]:
        t, results = float(frame.t[0]), []
        if is_taken_over or (self._first_t is not None and not 0 <= t - self._last_t <= BREAK_S):
            was_signing, late_s = self._is_signing(), self._after_step_s(t)
            # Until a full rest has ended the utterance, more of it may lie in the hole.
            results = self.flush(broken=True)
            self._rest_needed = _REST_STEPS if was_signing else FIDGET_STEPS
            self._follows_hole = True
            if late_s:
                # Steps keep their times across a hole, so that idling changes no close call.
                results += self._take(replace(frame, t=frame.t - late_s), crop_features)
        if self._first_t is None:
            self._first_t = self._seen_t = t
        self._last_t = t
        self._note_absence(frame, t)
        self._decoder.observe(frame)
        if self.model.settings.encoder is not None and self.model.settings.encoder.reads_body:
            frame = with_lost_hands(frame)
        poses = self._cleaner.push(frame, crop_features)
        for pose, activity in zip(poses, self._activity.push(frame, poses), strict=True):
            self._history.append((pose, activity))
            self._steps += 1
            self._follow(activity)
            self._note_breaks(activity)
            results += self._work()
        return results

    def _after_step_s(self, t: float) -> float:
        """How far `t` lies past a step. It is 0 within the slack that `resample` allows, and if time went back."""
        assert self._first_t is not None
        share = (t - self._first_t) * STEP_HZ % 1
        return share / STEP_HZ if STEP_SLACK < share < 1 - STEP_SLACK and t > self._last_t else 0.0

    def flush(self, broken: bool = False) -> list[Result]:
        """End the stream and get ready for another. `broken` says that the signer may not have been done."""
        results = []
        if self._utterance is not None and self._utterance.stop is None:
            if broken:
                self._utterance.fault = self._utterance.fault or "cut_short"
            self._feed(self._utterance)
            self._end(self._utterance, self._utterance.last_seen + _TAIL_STEPS)
        while self._utterance is not None:
            results += self._work()
        if not broken and self._may_be_cut_to_a_sign():
            results += self._read_whole()
        self._restart()
        return results

    def _may_be_cut_to_a_sign(self) -> bool:
        """A short file may show a low sign and no rest. Only the encoder can tell that from hands that fidget."""
        is_short = self._steps <= _LONGEST_CUT_STEPS and not self._follows_hole
        has_encoder = self.model.vocabulary is not None
        return is_short and has_encoder and not self._has_answered and self._activity.may_have_signed

    def _read_whole(self) -> list[Result]:
        self._read_to, results = 0, []
        utterance = self._utterance = self._begin(0)
        for pose, activity in self._history:
            self._decoder.append(pose, not activity.blind)
        utterance.raised, utterance.is_arrival = self._steps, True
        self._end(utterance, self._steps)
        while self._utterance is not None:
            results += self._work()
        return results

    def _restart(self) -> None:
        layout = self.model.layout
        self._cleaner = TrackCleaner(layout, self._signer)
        self._activity = ActivityDetector(layout, self.model.settings.longest_word_s, self._signer)
        self._history: deque[tuple[np.ndarray, Activity]] = deque(maxlen=_HISTORY_STEPS)
        self._first_t = None
        self._has_answered = self._follows_hole = False
        self._last_t = self._seen_t = 0.0
        self._steps = self._read_to = self._blind = self._lowered = self._seen_rest = self._arrived = 0
        # After a break, signing is the remainder of a sentence until there has been this much rest.
        self._rest_needed = 0.0
        self._break: Reason = "cut_short"
        self._signing_since: int | None = None
        self._utterance = None

    def _recall(self, step: int) -> tuple[np.ndarray, Activity]:
        """A recent step's pose, and what the hands did in it."""
        return self._history[max(step - self._steps + len(self._history), 0)]

    def _is_signing(self) -> bool:
        return self._utterance is not None and self._steps - self._utterance.last_signing < _TAIL_STEPS

    def _note_absence(self, frame: Clip, t: float) -> None:
        """Someone who is already signing when first seen may be in mid-sentence. Hands alone always come in so."""
        if self.model.layout.anchor == BY_HANDS or frame.joints is None or not np.isnan(frame.joints).all():
            self._seen_t = t
        elif t - self._seen_t >= _BLIND_STEPS / STEP_HZ:
            self._rest_needed, self._arrived = max(self._rest_needed, _LEAD_STEPS), self._steps

    def _note_breaks(self, now: Activity) -> None:
        """A sentence with a part that was not seen must not pass for a whole one."""
        utterance = self._utterance if self._utterance is not None and self._utterance.stop is None else None
        self._blind = self._blind + 1 if now.signing and now.blind else 0
        if utterance is not None and self._is_lost(utterance, now):
            self._rest_needed, self._break = _REST_STEPS, "hands_lost"
        if not now.signing:
            self._rest_needed -= 1 / _UNSEEN_REST_SLOWER if now.blind else 1
            self._seen_rest = 0 if now.blind else self._seen_rest + 1
        elif self._rest_needed > 0 and utterance is not None:
            utterance.fault = utterance.fault or self._break
        if self._rest_needed <= 0:
            self._break = "cut_short"

    def _is_lost(self, utterance: Utterance, now: Activity) -> bool:
        """Hands that vanish may be on their way to rest. They were lost if they turn up again, still signing."""
        if self._blind >= _BLIND_STEPS:
            utterance.found_again = 0
        elif utterance.found_again is not None and now.signing and not (now.blind or now.hanging):
            utterance.found_again += 1
            return utterance.found_again >= _FOUND_AGAIN_STEPS
        return utterance.rests_in_view and self._blind >= (
            _BLIND_STEPS if self.model.layout.palm_joint else _BLUR_STEPS
        )

    def _follow(self, now: Activity) -> None:
        self._lowered = self._lowered + 1 if now.lowered else 0
        if self._utterance is None or self._utterance.stop is not None:
            # The next utterance waits in the history until the decoder is free.
            if now.signing and self._signing_since is None:
                self._signing_since = self._steps - 1
            if self._utterance is not None or self._signing_since is None:
                return
            self._utterance = self._begin(self._signing_since)
        utterance = self._utterance
        self._feed(utterance)
        if now.signing:
            utterance.last_signing = self._steps
            if not now.blind:
                utterance.last_seen = self._steps
        rested, searched = self._steps - utterance.last_signing, int(self._decoder.boundaries[-1])
        if rested >= (_LOWERED_STEPS if self._lowered >= _LOWERED_STEPS else _REST_STEPS):
            self._end(utterance, utterance.last_seen + _TAIL_STEPS)
        elif searched >= _SPLIT_FROM_STEPS and self._decoder.between_words:
            self._split(utterance, utterance.first + searched)
        elif self._steps - utterance.first >= MAX_STEPS:
            # The split may fall inside a word, which spoils both parts.
            utterance.fault = utterance.fault or "too_long"
            self._rest_needed, self._break = _REST_STEPS, "too_long"
            self._split(utterance, utterance.first + searched if searched else self._steps)

    def _begin(self, signing_since: int) -> Utterance:
        first, self._signing_since = max(signing_since - _LEAD_STEPS, self._read_to), None
        assert self._first_t is not None
        past = np.stack([self._recall(step)[0] for step in range(first - PAST_STEPS, first)])
        self._decoder.begin(past, self._first_t + (first - LAG_STEPS) / STEP_HZ)
        return Utterance(
            self._first_t,
            first,
            fed=first,
            last_signing=self._steps,
            last_seen=self._steps,
            rests_in_view=self._seen_rest >= _LEAD_STEPS,
            is_arrival=signing_since - self._arrived <= _LEAD_STEPS,
        )

    def _split(self, utterance: Utterance, stop: int) -> None:
        self._end(utterance, stop)
        self._signing_since = utterance.stop

    def _feed(self, utterance: Utterance) -> None:
        for step in range(utterance.fed, self._steps):
            pose, activity = self._recall(step)
            self._decoder.append(pose, activity.raised)
            utterance.raised += activity.raised
            is_up = activity.shown and not activity.hanging
            if utterance.is_arrival and (is_up or self.model.layout.palms(pose)[:, 1].min() <= 0):
                utterance.is_arrival = False
        utterance.fed = self._steps

    def _end(self, utterance: Utterance, stop: int) -> None:
        utterance.stop = self._read_to = utterance.first + self._decoder.end(min(stop, self._steps) - utterance.first)

    def _work(self) -> list[Result]:
        utterance = self._utterance
        if utterance is None:
            return []
        moved, min_confidence = self._decoder.advance(), self.model.settings.min_confidence
        if not self._decoder.done:
            if not (moved and self._provisional):
                return []
            return utterance.new_words(self._decoder.leading_words(), int(self._decoder.boundaries[-1]), min_confidence)
        self._utterance = None
        if self.on_boundaries is not None:
            self.on_boundaries(np.array([utterance.seconds(int(step)) for step in self._decoder.boundaries]))
        hypotheses = self._decoder.hypotheses()
        if self.on_hypotheses is not None:
            self.on_hypotheses(hypotheses)
        result = utterance.final_result(hypotheses, min_confidence)
        self._has_answered |= result is not None
        return [] if result is None else [result]


def _decoder_of(model: SignModel) -> Decoder:
    if model.settings.contest is not None:
        return ContestDecoder(model)
    return BilstmDecoder(model) if model.vocabulary is None else EncoderDecoder(model)
