"""The two ways to propose word boundaries. Each gives the boundaries that became certain since it was last asked."""

import numpy as np

from signloop.edge.recognisers.signs.tracks import STEP_HZ
from signloop.kernels import transitions

SHORTEST_SEGMENT_STEPS = 3
_LONGEST_SEGMENT_STEPS = round(0.25 * STEP_HZ)
# The paper gives no radius. This one, in body lengths, finds the most boundaries on boston104's train split.
_DENSITY_RADIUS = 0.3


class GenerousSegmenter:
    """Puts a boundary at every peak and trough of speed and wherever the frame network changes its mind."""

    def __init__(self) -> None:
        self._examined = 0
        self._last_boundary = 0

    def new_boundaries(self, palms: np.ndarray, likeliest: np.ndarray, complete: bool) -> list[int]:
        """`palms` (steps, 2, D) and `likeliest` (steps,) cover the utterance so far."""
        first, stop = self._examined, len(palms) - 1
        if stop <= first:
            return []
        offset = max(first - 2, 0)
        speed = transitions.speeds(palms[offset:].reshape(len(palms) - offset, -1).copy())
        boundaries = offset + transitions.generous_cuts(
            speed,
            likeliest[offset:],
            first - offset,
            stop - offset,
            self._last_boundary - offset,
            SHORTEST_SEGMENT_STEPS,
            _LONGEST_SEGMENT_STEPS,
        )
        self._examined = stop
        self._last_boundary = int(boundaries[-1]) if len(boundaries) else self._last_boundary
        return [int(boundary) for boundary in boundaries]


class PublishedSegmenter:
    """The rules of Li, Huang and Hu. They use the utterance's mean speed, so they wait for its end."""

    def new_boundaries(self, palms: np.ndarray, likeliest: np.ndarray, complete: bool) -> list[int]:
        if not complete:
            return []
        dominant = max((palms[:, 0].copy(), palms[:, 1].copy()), key=lambda track: transitions.speeds(track).sum())
        segments = transitions.published_segments(
            transitions.find_transitions(dominant), transitions.point_density(dominant, _DENSITY_RADIUS)
        )
        return sorted(
            {int(boundary) for first, last in segments for boundary in (first, last + 1) if 0 < boundary < len(palms)}
        )


SEGMENTERS: dict[str, type[GenerousSegmenter | PublishedSegmenter]] = {
    "generous": GenerousSegmenter,
    "published": PublishedSegmenter,
}
