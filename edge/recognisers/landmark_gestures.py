"""Naming gestures by a pose pack's landmarks."""

from dataclasses import dataclass

import numpy as np

from signloop.calibration.lens import Rig
from signloop.edge.core.frames import Frame
from signloop.edge.core.probabilities import softmax
from signloop.edge.core.recogniser import Result, Watcher
from signloop.edge.perception.canonical import bone_length
from signloop.edge.perception.landmarker import Hand, Landmarker
from signloop.edge.perception.pose_tracker import PoseTracker
from signloop.edge.perception.reader import Sighting
from signloop.edge.perception.regions import box_of
from signloop.edge.recognisers.pose import described

FEATURES = 63
_GAMMA, _DEPTH_WEIGHT = 0.12, 0.7
# A gesture's score is about 1 for its examples, and falls to 0 far from all of them.
_SHARPNESS, _UNKNOWN_SCORE = 12.0, 0.45


def features(hand: Hand) -> np.ndarray:
    """(21, 3): the landmarks about their middle at unit radius, and their depths. They keep the hand's turn."""
    flat, depths = hand.landmarks - hand.landmarks.mean(axis=0), hand.shape[:, 2] / bone_length(hand.shape)
    radius = max(float(np.sqrt(np.square(flat).sum(axis=1).mean())), 1e-6)
    return np.column_stack([flat / radius, _DEPTH_WEIGHT * (depths - depths.mean())])


def likeness(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    apart = np.square(rows).sum(axis=1)[:, None] + np.square(centres).sum(axis=1) - 2 * rows @ centres.T
    return np.exp(-_GAMMA * apart)


@dataclass(frozen=True)
class LandmarkClassifier:
    """Kernel ridge regression. `weights` has a row for each of `centres`, and a column for each gesture."""

    centres: np.ndarray
    weights: np.ndarray

    def sighting(self, hand: Hand) -> Sighting:
        scores = likeness(features(hand).reshape(1, -1).astype(np.float32), self.centres)[0] @ self.weights
        return Sighting(box_of(hand.landmarks), hand.presence, softmax(_SHARPNESS * np.append(scores, _UNKNOWN_SCORE)))


class LandmarkGestures(Watcher):
    def __init__(
        self,
        landmarker: Landmarker,
        classifier: LandmarkClassifier,
        labels: tuple[str, ...],
        every_frame: bool,
        beside: bool,
    ) -> None:
        super().__init__(every_frame)
        # A stop may come from the second hand.
        self._tracker, self._classifier, self._labels = PoseTracker(landmarker, beside, eager=True), classifier, labels
        self._tracker.warm()

    def watch(self, frame: Frame, rig: Rig | None, frame_events: bool = True) -> list[Result]:
        assert frame.colour is not None
        found = [(track, self._classifier.sighting(track.hand)) for track in self._tracker.step(frame.colour, frame.t)]
        self.confidences = {track.id: seen.confidences(self._labels) for track, seen in found}
        hands = [
            described(track, frame.colour)
            | {"confidence": round(seen.confidence, 3), "label": self._labels[seen.label]}
            for track, seen in sorted(found, key=lambda pair: pair[1].rank)
        ]
        return self._tell(hands, frame_events)

    def finish(self, broken: bool = False) -> list[Result]:
        self._tracker.reset()
        return super().finish(broken)
