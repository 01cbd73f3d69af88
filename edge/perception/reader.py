"""What each method does for the tracker, and reading a still image with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from signloop.kernels.boxes import suppress

# The presence at which a hand is taken to be there.
FOUND = 0.5
# Two boxes hold one hand if they share this much of the smaller.
SAME_HAND = 0.6
_WORTH_A_SECOND_LOOK, _NAMED = 0.05, 0.5


@dataclass(frozen=True)
class Sighting:
    """`presence` says how surely this is a hand. `probabilities` are the pack's labels', with `none` last."""

    box: np.ndarray
    presence: float
    probabilities: np.ndarray

    @property
    def label(self) -> int:
        """A gesture is named only if it is likelier than not, the doubt that this is a hand included."""
        best = int(self.probabilities.argmax())
        return best if self.presence * self.probabilities[best] >= _NAMED else len(self.probabilities) - 1

    @property
    def confidence(self) -> float:
        return self.presence * float(self.probabilities[self.label])

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts best first. A gesture goes before a hand that shows none."""
        shows_none = self.label == len(self.probabilities) - 1
        return shows_none, -self.presence if shows_none else -self.confidence

    def confidences(self, labels: Sequence[str]) -> dict[str, float]:
        return dict(zip(labels, (self.presence * self.probabilities).tolist(), strict=True))

    def joined(self, other: "Sighting") -> "Sighting":
        """With what another look at the same hand made of it."""
        probabilities = (self.probabilities + other.probabilities) / 2
        return replace(self, presence=(self.presence + other.presence) / 2, probabilities=probabilities)


class Reader(Protocol):
    # How long a search may take, in stream time.
    search_s: float
    # What a user should know of the last look, if anything.
    warning: str

    def propose(self, image: np.ndarray) -> np.ndarray:
        """Boxes (N, 4) that may hold a hand, best first. It runs beside `look`, so it shares no network with that."""

    def look(self, image: np.ndarray, box: np.ndarray, mirrored: bool = False) -> Sighting:
        """The hand at about `box`, with a better box. `mirrored` reads its mirror image."""


def inspect(reader: Reader, image: np.ndarray, box: np.ndarray) -> Sighting:
    """A first look only places the box."""
    first = reader.look(image, box)
    return reader.look(image, first.box, mirrored=True) if first.presence >= _WORTH_A_SECOND_LOOK else first


def distinct(sightings: Sequence[Sighting]) -> list[Sighting]:
    """The surest of those that show one hand."""
    boxes, presences = np.reshape([one.box for one in sightings], (-1, 4)), np.array([s.presence for s in sightings])
    return [sightings[row] for row in suppress(boxes, presences, SAME_HAND, True, len(sightings))]


def read_still(reader: Reader, image: np.ndarray, hints: Sequence[np.ndarray] = ()) -> list[Sighting]:
    """Every look at an image, best first. Those with a presence of FOUND are hands. `hints` are more boxes to try."""
    sightings = []
    for box in (*hints, *reader.propose(image)):
        seen = inspect(reader, image, box)
        if seen.presence >= _WORTH_A_SECOND_LOOK:
            seen = reader.look(image, seen.box).joined(reader.look(image, seen.box, mirrored=True))
        sightings.append(seen)
    return sorted(distinct(sightings), key=lambda one: (one.presence < FOUND, one.rank))
