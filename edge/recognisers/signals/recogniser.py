"""Naming the arm signal of each person in view."""

from collections import deque

import numpy as np

from signloop.edge.backends import Network, load_networks
from signloop.edge.core.clip import Modalities
from signloop.edge.core.observation import Observation
from signloop.edge.core.probabilities import softmax
from signloop.edge.core.recogniser import SHOWN, Recogniser, Result
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.body.view import BODY
from signloop.edge.recognisers.setup import Setup
from signloop.edge.recognisers.signals.window import (
    AGES_S,
    CLASSES,
    JOINTS,
    NETWORK,
    SIGNALS,
    WRISTS_Y,
    check_signals_pack,
    window_features,
)

# The confidence at which a signal begins: with depth, and without, where joints are rougher. It ends below the third.
THRESHOLD, _FLAT_THRESHOLD, _ENDED = 0.9, 0.8, 0.5
# For each class, the one that a mirror shows.
_MIRRORED = [CLASSES.index({"turn_left": "turn_right", "turn_right": "turn_left"}.get(name, name)) for name in CLASSES]
# A frame stands for a step of the window if it is at most this far from it.
_NEAR_S = 0.11
# How much lower one wrist is than the other, in shoulder widths: what steers nothing, and what steers fully.
_DEAD_ZONE, _FULL = 0.2, 0.55
_STEERING_STEPS = 10


class _Arms:
    """One person's recent joints, and the signal that was last reported of them."""

    def __init__(self) -> None:
        self.times, self._joints = deque[float](), deque[np.ndarray]()
        self.label: str | None = None

    def add(self, t: float, joints: np.ndarray) -> None:
        self.times.append(t)
        self._joints.append(joints[JOINTS])
        while t - self.times[0] > AGES_S[0] + _NEAR_S:
            self.times.popleft()
            self._joints.popleft()

    def window(self) -> np.ndarray:
        apart_s = np.abs(np.subtract.outer(self.times[-1] - AGES_S, self.times))
        window = np.array([self._joints[frame] for frame in apart_s.argmin(axis=1)], np.float32)
        window[apart_s.min(axis=1) > _NEAR_S] = np.nan
        return window


class SignalRecogniser(Recogniser):
    # Perception finds people in whatever the source has.
    needs = Modalities()

    def __init__(self, network: Network) -> None:
        self._network = network
        self._arms: dict[int, _Arms] = {}

    def update(self, observation: Observation) -> list[Result]:
        t, people, values = observation.frame.t, {}, {}
        for person in observation.people:
            (arms := self._arms.setdefault(person.id, _Arms())).add(t, person.joints)
            # The past alone must not renew a command.
            if np.isfinite((window := arms.window())[-1, -2:]).any():
                people[person.id], values[person.id] = self._read(window)
        threshold = _FLAT_THRESHOLD if any(one.joints.shape[1] == 2 for one in observation.people) else THRESHOLD
        changes = self._changes(people, threshold)
        self._arms = {person: arms for person, arms in self._arms.items() if t - arms.times[-1] <= AGES_S[0]}
        return [*changes, {"type": SHOWN, "people": people, "values": values, "threshold": threshold}]

    def flush(self, broken: bool = False) -> list[Result]:
        changes, self._arms = self._changes({}, THRESHOLD), {}
        return changes

    def _read(self, window: np.ndarray) -> tuple[dict[str, float], float]:
        """Each signal's confidence, and the steering. Without depth, reading the mirror image too steadies them."""
        is_flat = window.shape[-1] == 2
        features = window_features(
            np.stack([window, window * np.array([-1, 1], np.float32)]) if is_flat else window[None]
        )
        scores = self._network(features[:1])[0].copy()
        if is_flat:
            scores = (scores + self._network(features[1:])[0, _MIRRORED]) / 2
        return dict(zip(SIGNALS, softmax(scores).tolist(), strict=False)), _steering(features[0, 0])

    def _changes(self, people: dict[int, dict[str, float]], threshold: float) -> list[Result]:
        results = []
        for person, arms in self._arms.items():
            confidences = people.get(person, {})
            label = next((name for name, confidence in confidences.items() if confidence >= threshold), None)
            if label != arms.label and confidences.get(arms.label or "", 0) < _ENDED:
                arms.label, confidence = label, None if label is None else round(confidences[label], 3)
                results.append({"type": "signal", "person": person, "label": label, "confidence": confidence})
        return results


def _steering(steps: np.ndarray) -> float:
    """As with a wheel, the lower hand shows the side. It is positive for the image's left."""
    on_right, on_left = steps[-_STEERING_STEPS:, WRISTS_Y].T
    lower = float(np.median(on_left - on_right))
    return float(np.sign(lower) * np.clip((abs(lower) - _DEAD_ZONE) / (_FULL - _DEAD_ZONE), 0, 1))


def load(pack: Pack, setup: Setup) -> Recogniser:
    check_signals_pack(pack)
    networks = load_networks(pack, setup.backend)
    setup.engines.follows_everyone, setup.engines.suit_network = True, networks[BODY]
    return SignalRecogniser(networks[NETWORK])
