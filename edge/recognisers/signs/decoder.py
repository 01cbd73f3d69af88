"""One utterance, read while it is signed: score its steps, segment, classify runs of segments, search."""

from collections import deque
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from signloop.edge.formats.settings.signs import MAX_UTTERANCE_S
from signloop.edge.recognisers.signs.beam import Beam
from signloop.edge.recognisers.signs.features import (
    FIRST_WORD,
    HOP_STEPS,
    NOT_A_WORD,
    PAST_STEPS,
    UNKNOWN_SIGN,
    WINDOW_STEPS,
    WORD_STATES,
    frame_input,
)
from signloop.edge.recognisers.signs.model import SignModel
from signloop.edge.recognisers.signs.segmenters import SEGMENTERS
from signloop.edge.recognisers.signs.tracks import STEP_HZ
from signloop.kernels import search
from signloop.kernels.alignment import score_runs

MAX_STEPS = round(MAX_UTTERANCE_S * STEP_HZ)
RUNS_PER_BOUNDARY = 3
_BOUNDARIES_PER_ADVANCE = 2
_WORDS_PER_RUN = 5
# A run that is this far behind the best way to reach a boundary is not worth classifying.
_RUN_MARGIN = 8.0
_SHORTEST_WORD_STEPS = 4
_UNKNOWN_SIGN_STEPS = round(0.4 * STEP_HZ)
_FLOOR = 1e-4
# Five with words, and the one without.
_HYPOTHESES = 6


@dataclass(frozen=True)
class Word:
    """`start` and `end` are steps from the utterance's first."""

    gloss: str
    start: int
    end: int
    by_networks: float
    by_summary: float

    @property
    def confidence(self) -> float:
        return min(self.by_networks, self.by_summary)


@dataclass(frozen=True)
class Hypothesis:
    words: tuple[Word, ...]
    confidence: float
    # How likely it is that a sign outside the vocabulary was signed.
    unknown: float = 0.0


class Decoder:
    """Holds one utterance at a time, in buffers that are allocated once."""

    def __init__(self, model: SignModel) -> None:
        self._model = model
        words, rows = len(model.labels), MAX_STEPS + HOP_STEPS
        self._longest_word = round(model.settings.longest_word_s * STEP_HZ)
        self._usual_summary_prob = np.array(model.settings.usual_summary_prob)
        self._poses = np.zeros((rows + WINDOW_STEPS, model.layout.width), np.float32)
        self._raised = np.zeros(len(self._poses), np.bool_)
        self._features = frame_input(model.layout, self._poses[:rows])
        self._state_scores = np.zeros((rows, 2 * words, WORD_STATES), np.float32)
        self._skip_scores = np.zeros(rows)
        self._class_prob = np.zeros((rows, FIRST_WORD + words), np.float32)
        self._likeliest = np.zeros(rows, np.int64)
        self._boundaries = np.zeros(rows, np.int64)
        self._classifier_prob = np.zeros((rows, RUNS_PER_BOUNDARY * _WORDS_PER_RUN, 2))
        self._beam = Beam(model.grammar, model.settings.hand_switch_cost, rows)
        self._waiting_boundaries: deque[int] = deque()
        self.runs_per_boundary = RUNS_PER_BOUNDARY
        self.begin(self._poses[:PAST_STEPS])

    def begin(self, past: np.ndarray) -> None:
        """Start an utterance, after the PAST_STEPS poses `past`."""
        self._poses[:PAST_STEPS] = past
        self._segmenter = SEGMENTERS[self._model.settings.cutter]()
        self._waiting_boundaries.clear()
        self._stored = PAST_STEPS
        self._scored = self._last_boundary = 0
        self._length: int | None = None
        self._is_segmented = False

    def favour(self, dominant_hand: str) -> None:
        self._beam.favour(dominant_hand)

    def append(self, pose: np.ndarray, raised: bool) -> None:
        if self._stored < len(self._poses):
            self._poses[self._stored], self._raised[self._stored - PAST_STEPS] = pose, raised
            self._stored += 1

    def end(self, length: int) -> int:
        """End the utterance after `length` steps, or later if the search is already past them."""
        self._length = max(min(length, MAX_STEPS), int(self._boundaries[self._last_boundary]), 1)
        while self._waiting_boundaries and self._waiting_boundaries[-1] >= self._length:
            self._waiting_boundaries.pop()
        return self._length

    @property
    def done(self) -> bool:
        return self._is_segmented and not self._waiting_boundaries

    @property
    def boundaries(self) -> np.ndarray:
        return self._boundaries[: self._last_boundary + 1]

    @property
    def between_words(self) -> bool:
        """Whether the frame network saw no word at the newest boundary."""
        return bool(self._likeliest[self._boundaries[self._last_boundary]] == NOT_A_WORD)

    def advance(self) -> bool:
        """Do one bounded share of the work. Returns whether the search moved on."""
        if self._length is None:
            if self._scored + WINDOW_STEPS <= self._stored and self._scored < MAX_STEPS:
                self._score_hop()
                self._segment(self._scored, complete=False)
        elif self._scored < self._length:
            self._score_hop()
        if self._length is not None and self._scored >= self._length and not self._is_segmented:
            self._segment(self._length, complete=True)
            if self._boundaries[self._last_boundary] < self._length:
                self._waiting_boundaries.append(self._length)
            self._is_segmented = True
        moved = bool(self._waiting_boundaries)
        for _ in range(min(_BOUNDARIES_PER_ADVANCE, len(self._waiting_boundaries))):
            self._search_to(self._waiting_boundaries.popleft())
        return moved

    def leading_words(self) -> tuple[Word, ...]:
        return self._words(self._beam.leading(self._last_boundary))

    def hypotheses(self) -> list[Hypothesis]:
        """The best hypotheses of the finished utterance. One with no words means that nothing was signed."""
        hypotheses = []
        for share, path in self._beam.finished(self._last_boundary, _HYPOTHESES):
            words = self._words(path)
            opinions = [1 - self._unknown_between(words), *(word.by_networks for word in words)]
            if words:
                # One badly tracked word can throw the discriminant, so only its mean counts.
                opinions.append(fmean(word.by_summary for word in words))
            hypotheses.append(Hypothesis(words, share * min(opinions), 1 - min(opinions)))
        return hypotheses

    def _score_hop(self) -> None:
        first, model = self._scored, self._model
        window = self._poses[first : self._stored].take(np.arange(WINDOW_STEPS), axis=0, mode="clip")
        features = frame_input(model.layout, window)
        prob = model.frame_probabilities(features)
        hop = slice(first, first + HOP_STEPS)
        states = prob[:, FIRST_WORD:].reshape(HOP_STEPS, -1, WORD_STATES)
        weight = model.settings.frame_weight
        self._state_scores[hop] = weight * np.log(states + _FLOOR)
        # An unknown sign is not skipped. It is read as some word, whose low confidence rejects the sentence.
        no_word = np.log(prob[:, NOT_A_WORD] + _FLOOR)
        self._skip_scores[hop] = weight * (no_word - model.settings.raised_skip_cost * self._raised[hop])
        self._class_prob[hop, :FIRST_WORD] = prob[:, :FIRST_WORD]
        self._class_prob[hop, FIRST_WORD:] = states.reshape(HOP_STEPS, 2, -1, WORD_STATES).sum(axis=(1, 3))
        self._likeliest[hop] = self._class_prob[hop].argmax(axis=1)
        self._features[:, hop] = features[:, PAST_STEPS : PAST_STEPS + HOP_STEPS]
        self._scored += HOP_STEPS

    def _segment(self, steps: int, complete: bool) -> None:
        palms = self._model.layout.palms(self._poses[PAST_STEPS : PAST_STEPS + steps])
        self._waiting_boundaries.extend(self._segmenter.new_boundaries(palms, self._likeliest[:steps], complete))

    def _search_to(self, end: int) -> None:
        settings, boundary = self._model.settings, self._last_boundary + 1
        skip_score = float(self._skip_scores[self._boundaries[boundary - 1] : end].sum())
        starts: list[int] = []
        forms: list[int] = []
        scores: list[float] = []
        for start, hand, run_forms, frame_scores in self._promising_runs(boundary, end, skip_score):
            prob, by_summary = self._model.word_probabilities(self._features[hand, self._boundaries[start] : end])
            classes = self._model.form_classes[run_forms]
            word_prob, summary_prob = prob[classes], by_summary[classes - FIRST_WORD]
            # Confidence asks which sign this is, and leaves aside whether the run is segmented well.
            opinions = self._classifier_prob[boundary, len(forms) : len(forms) + len(run_forms)]
            opinions[:, 0] = word_prob / max(prob[UNKNOWN_SIGN:].sum(), 1e-30)
            opinions[:, 1] = summary_prob / self._usual_summary_prob[classes - FIRST_WORD]
            starts += [start] * len(run_forms)
            forms.extend(run_forms)
            by_run = settings.word_weight * np.log(word_prob + _FLOOR)
            by_run += settings.summary_weight * np.log(summary_prob + _FLOOR)
            scores.extend(frame_scores + by_run + settings.word_bonus)
        self._beam.extend(boundary, skip_score, np.array(starts, np.int64), np.array(forms, np.int64), np.array(scores))
        self._boundaries[boundary], self._last_boundary = end, boundary

    def _promising_runs(
        self, boundary: int, end: int, skip_score: float
    ) -> list[tuple[int, int, np.ndarray, np.ndarray]]:
        """The few runs up to `end` that the frame scores favour: start boundary, hand, best forms, their scores."""
        first = int(self._boundaries[:boundary].searchsorted(end - self._longest_word))
        stop = int(self._boundaries[:boundary].searchsorted(end - _SHORTEST_WORD_STEPS, side="right"))
        if first >= stop:
            return []
        frame_scores = score_runs(self._state_scores, self._boundaries[first:stop], end)
        totals = frame_scores + self._beam.entry[first:stop]
        best_start, best_total = totals.argmax(axis=0), totals.max(axis=0)
        too_low = max(best_total.max(), self._beam.best_score(boundary - 1) + skip_score) - _RUN_MARGIN
        contenders = np.argsort(-best_total, kind="stable")[: 2 * _WORDS_PER_RUN]
        contenders = contenders[best_total[contenders] > too_low]
        words, runs = len(self._model.labels), []
        wanted = dict.fromkeys(zip(best_start[contenders].tolist(), (contenders // words).tolist(), strict=True))
        for row, hand in list(wanted)[: self.runs_per_boundary]:
            of_hand = totals[row, hand * words : (hand + 1) * words]
            forms = hand * words + np.argsort(-of_hand, kind="stable")[:_WORDS_PER_RUN]
            runs.append((first + row, hand, forms, frame_scores[row, forms]))
        return runs

    def _words(self, path: np.ndarray) -> tuple[Word, ...]:
        words = []
        for row in path.tolist():
            word = row[search.FORM] % len(self._model.labels)
            start, end = int(self._boundaries[row[search.START]]), int(self._boundaries[row[search.END]])
            by_frames = self._class_prob[start:end, FIRST_WORD + word].sum() / (end - start)
            by_classifier, by_summary = self._classifier_prob[row[search.END], row[search.CANDIDATE]]
            by_networks = float(by_frames + by_classifier) / 2
            words.append(Word(self._model.labels[word], start, end, by_networks, min(float(by_summary), 1.0)))
        return tuple(words)

    def _unknown_between(self, words: tuple[Word, ...]) -> float:
        """How likely it is that `words` pass over a sign. A sentence with a hole in it is a wrong one."""
        signed = 1 - self._class_prob[: self._length, NOT_A_WORD]
        for word in words:
            signed[word.start : word.end] = 0
        return min(float(np.convolve(signed, np.ones(_UNKNOWN_SIGN_STEPS)).max()) / _UNKNOWN_SIGN_STEPS, 1.0)
