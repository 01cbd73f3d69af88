"""What perception makes of one frame. docs/api.md gives each array's shape and unit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from signloop.edge.core.clip import FACE_NAMES, JOINT_NAMES, Clip
from signloop.edge.core.frames import Frame, frame_of


@dataclass(frozen=True, eq=False)
class Person:
    """`joints` has a row for each of `joint_names`: in metres where there is depth, and else in pixels.

    For someone seen in colour, `landmarks` are those joints in its pixels, and so is `face`, by `face_names`.
    """

    joint_names: ClassVar[tuple[str, ...]] = JOINT_NAMES
    face_names: ClassVar[tuple[str, ...]] = FACE_NAMES

    id: int
    joints: np.ndarray
    face: np.ndarray | None = None
    landmarks: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Hand:
    """A hand in the colour image. What none of the running packs can tell is None."""

    id: int
    box: np.ndarray
    confidence: float
    person_id: int | None = None
    side: str | None = None
    landmarks: np.ndarray | None = None
    landmarks_3d: np.ndarray | None = None
    position: np.ndarray | None = None
    mask: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Detection:
    """One engine's view of one hand. `presence` says how surely it is a hand."""

    box: np.ndarray
    presence: float

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts best first. The first value is False for a hand that shows a gesture."""
        return True, -self.presence

    def mask(self, height: int, width: int) -> np.ndarray | None:
        return None


@dataclass(frozen=True)
class EngineOutput:
    """`detections` are by hand id, best first.

    The engine's newest search was of the frame at `searched_at`, and its result came `delay_s` later.
    """

    detections: Mapping[int, Detection]
    searched_at: float
    delay_s: float


@dataclass(frozen=True, eq=False)
class Observation:
    """The people and hands in one frame. `frame` has the signer's joints, face and hands as a clip stores them."""

    frame: Frame
    people: tuple[Person, ...] = ()
    hands: tuple[Hand, ...] = ()
    signer_id: int | None = None
    # Each engine's own detections. A recogniser reads those of its engine through `output_of`.
    _by_engine: Mapping[object, EngineOutput] = field(default_factory=dict, repr=False)


def observation_of(clip: Clip) -> Observation:
    """For a clip of one frame, whose joints and hands are tracked already."""
    return Observation(frame_of(clip))


def is_other_signer(observation: Observation, signer_id: int | None) -> bool:
    """Whether someone else has taken that signer's place. Two people's movements must not be read as one's."""
    return signer_id is not None and observation.signer_id not in (None, signer_id)


def output_of(engine: object, observation: Observation) -> EngineOutput:
    return observation._by_engine[engine]
