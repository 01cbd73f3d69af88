"""Naming gestures by a pose pack's landmarks."""

from dataclasses import dataclass

import numpy as np

from signloop.edge.core.probabilities import softmax
from signloop.edge.formats.pack import Pack, stored_arrays
from signloop.edge.perception.canonical import bone_length
from signloop.edge.perception.engines.gesture import GestureDetection
from signloop.edge.perception.engines.pose import PoseDetection
from signloop.edge.perception.loading.gestures import check_gestures_pack

FEATURES = 63
_GAMMA, _DEPTH_WEIGHT = 0.12, 0.7
# A gesture's score is about 1 for its examples, and falls to 0 far from all of them.
_SHARPNESS, _UNKNOWN_SCORE = 12.0, 0.45


def features(hand: PoseDetection) -> np.ndarray:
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

    def classify(self, hand: PoseDetection) -> GestureDetection:
        scores = likeness(features(hand).reshape(1, -1).astype(np.float32), self.centres)[0] @ self.weights
        return GestureDetection(hand.box, hand.presence, softmax(_SHARPNESS * np.append(scores, _UNKNOWN_SCORE)))


def load_classifier(pack: Pack) -> LandmarkClassifier:
    check_gestures_pack(pack)
    with stored_arrays(pack) as stored:
        centres = stored["centres"].astype(np.float32).reshape(-1, FEATURES)
        weights = stored["weights"].astype(np.float32).reshape(len(centres), len(pack.labels) - 1)
    return LandmarkClassifier(centres, weights)
