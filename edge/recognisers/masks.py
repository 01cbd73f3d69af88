"""Colour frames in, hands with their masks and gestures out."""

import numpy as np

from signloop.calibration.lens import Rig
from signloop.edge.core.frames import Frame
from signloop.edge.core.recogniser import Result, Watcher
from signloop.edge.core.slowness import Slowness
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.engines.mask_rcnn import Instance, MaskDetector
from signloop.edge.perception.images import whole_box
from signloop.edge.perception.mask_loading import load_detector
from signloop.edge.perception.mask_tracker import MaskTracker, Track

# An older reading asks for no command. It is under the usual hold time, so one reading alone can't pass the gate.
FRESH_S = 0.25
_SLOW = f"gesture commands need masks read within {FRESH_S / 2:g} s. For commands, use a slim pack"


class MaskRecogniser(Watcher):
    def __init__(
        self,
        detector: MaskDetector,
        labels: tuple[str, ...],
        takes_s: float,
        every_frame: bool = False,
        beside: bool = False,
    ) -> None:
        super().__init__(every_frame)
        self._tracker, self._labels = MaskTracker(detector.find, takes_s, beside), labels
        self._slowness = Slowness(_SLOW, ticks=30)
        # Reading an image loads every kernel before the first tick needs one.
        image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        detector.find(image, least_presence=0)
        hand = Instance(np.array([16.0, 16, 48, 48]), 1.0, np.ones(1), np.ones((2, 2), np.float32), None)
        Track.of(hand, image, 0.0).carry(image, 0.0)

    def watch(self, frame: Frame, rig: Rig | None, frame_events: bool = True) -> list[Result]:
        assert frame.colour is not None
        tracks = self._tracker.step(frame.colour, frame.t)
        self.confidences = {
            track.id: dict(zip(self._labels, (track.hand.presence * track.hand.probabilities).tolist(), strict=True))
            for track in tracks
            if track.is_unchanged and frame.t - track.read_at <= FRESH_S
        }
        results = self._slowness.note((self._tracker.delay_s or 0) > FRESH_S / 2)
        return results + self._tell([self._described(track, frame.colour) for track in tracks], frame_events)

    def finish(self, broken: bool = False) -> list[Result]:
        self._tracker.reset()
        return super().finish(broken)

    def _described(self, track: Track, image: np.ndarray) -> Result:
        hand = track.hand
        return {
            "id": track.id,
            "box": [round(corner) for corner in hand.box.clip(0, np.tile(whole_box(image)[2:], 2)).tolist()],
            "confidence": round(hand.mask_score, 3),
            "label": self._labels[hand.label],
            "quality": None if hand.quality is None else round(hand.quality, 3),
            "polygons": hand.polygons(*image.shape[:2]),
        }


def load_mask_recogniser(
    pack: Pack, backend: str = "auto", every_frame: bool = False, beside: bool = False
) -> MaskRecogniser:
    return MaskRecogniser(load_detector(pack, backend), pack.labels, pack.masks.takes_s, every_frame, beside)
