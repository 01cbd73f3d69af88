"""What each method of finding hands does for the tracker."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Generic, TypeVar, cast

import numpy as np

from signloop.edge.core.observation import Detection, Observation, output_of
from signloop.edge.perception.regions import Region
from signloop.edge.perception.views import DetectorView

D = TypeVar("D", bound=Detection)
# The presence at which a hand is taken to be there.
FOUND = 0.5
# A blurred hand gets a low presence. Where the body puts one, less than usual will do.
FOUND_AT_WRIST = 0.3
SEARCH_EVERY_S = 0.09


class HandFilter(ABC, Generic[D]):
    """Smooths one engine's detections of one hand, and predicts where the hand is next."""

    # A lost hand keeps its id within so many of its box's sizes, whichever engine finds it again.
    same_place = math.inf

    def __init__(self, first: D) -> None:
        self.smoothed = self.raw = first

    @abstractmethod
    def predict(self, dt: float) -> Region:
        """Where to refine, `dt` seconds after the last detection."""

    def update(self, detection: D, dt: float) -> None:
        self.smoothed = self.raw = detection

    def resume(self, detection: D, dt: float) -> None:
        """As `update`, for a hand that was lost and is found again."""
        self.smoothed = self.raw = detection

    @abstractmethod
    def distance(self, detection: D, dt: float) -> float:
        """From the last detection, which was `dt` seconds before. Up to 1, the two may be of one hand."""

    def surprise(self, detection: D, dt: float) -> float:
        """How unlike the prediction it is. Of two tracks that come upon one hand, the less surprised keeps it."""
        return 0.0

    def unlikeness(self, detection: D, dt: float) -> float:
        """As `distance`, with the hand's look too. It is 0 where the engine can't tell two hands by their looks."""
        return 0.0

    def duplicates(self, detection: D) -> bool:
        """Whether a detection in the same frame is this hand over again."""
        return False

    def covers(self, region: Region) -> bool:
        """Whether refining there would only find this hand again."""
        return False


class Engine(ABC, Generic[D]):
    """An engine keeps no tracks. Its attributes tell the tracker how often it can afford to be called."""

    # How long after its frame the result of `detect` lands, in stream time.
    search_s = 0.03
    # How often the image is searched: as a rule, and while every known hand is in view and none can give a command.
    search_every_s = relaxed_every_s = SEARCH_EVERY_S
    # How many new regions are tried in one tick, and whether hints are among them.
    tries_a_tick, takes_hints = 1, False
    # The presence at which a known hand is kept, and for how long its place is still refined without that.
    kept, blink_s = FOUND, 0.1
    # Whether `refine` only moves what `detect` found, so that each search replaces the last one's hands.
    only_carries = False
    # For how long a hand that has not moved goes without a new look.
    rest_s = 0.0
    # For how long a proposal that was no hand is not tried again.
    refused_s = 0.0
    # With this, a large image is also searched in tiles, and each view mostly when it has changed.
    view: DetectorView | None = None

    @abstractmethod
    def detect(self, image: np.ndarray) -> Sequence[Region]:
        """Regions that may hold a hand, best first. It runs beside `refine`, so it shares no network with that."""

    def detect_in(self, image: np.ndarray, views: Sequence[np.ndarray]) -> list[Region]:
        """As `detect` in each of those boxes. Their regions take turns, so that no view keeps another's waiting."""
        found = [
            [replace(one, middle=np.add(one.middle, (x1, y1))) for one in self.detect(image[y1:y2, x1:x2])]
            for x1, y1, x2, y2 in views
        ]
        return [region for regions in itertools.zip_longest(*found) for region in regions if region is not None]

    def views(self, image: np.ndarray) -> list[np.ndarray]:
        """The boxes in which all of `image` is searched."""
        return [np.array((0, 0, *image.shape[1::-1]))] if self.view is None else self.view.boxes(image)

    @abstractmethod
    def refine(self, image: np.ndarray, region: Region) -> D:
        """The hand in about that region."""

    def refine_all(self, image: np.ndarray, regions: Sequence[Region]) -> list[D]:
        """As `refine` for each. An engine may run its network on them in one batch, which is faster on a GPU."""
        return [self.refine(image, region) for region in regions]

    def settle(self, image: np.ndarray, region: Region) -> D:
        """As `refine`, from a region that is only rough."""
        return self.refine(image, region)

    @abstractmethod
    def read_still(self, image: np.ndarray, hints: Sequence[Region] = ()) -> list[D]:
        """The hands of an image that may be the only one, best first. It may take several ticks' time."""

    @abstractmethod
    def new_filter(self, first: D) -> HandFilter[D]: ...

    def warm(self) -> None:
        """Load every kernel before the first tick needs one."""
        image = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
        self.read_still(image)
        detection = self.refine(image, Region(np.full(2, 32.0), 40.0))
        self.new_filter(detection).duplicates(detection)

    def detections(self, observation: Observation) -> Mapping[int, D]:
        """This engine's, by hand id and best first."""
        return cast(Mapping[int, D], output_of(self, observation).detections)
