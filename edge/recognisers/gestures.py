"""Colour frames in, hands with their gestures out."""

import numpy as np

from signloop.calibration.lens import Lens, Rig
from signloop.calibration.skin import Ellipse
from signloop.edge.core.clip import Clip
from signloop.edge.core.frames import Frame
from signloop.edge.core.recogniser import Result, Watcher
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.gesture_loading import load_classifier, load_reader
from signloop.edge.perception.gesture_tracker import HandTracker, Track
from signloop.edge.perception.images import whole_box
from signloop.edge.perception.pose_loading import load_landmarker
from signloop.edge.perception.reader import Reader
from signloop.edge.recognisers.landmark_gestures import LandmarkGestures

_HAND_M = 0.19
_WARN_EVERY_S = 30.0


class GestureRecogniser(Watcher):
    def __init__(
        self, reader: Reader, labels: tuple[str, ...], every_frame: bool = False, beside: bool = False
    ) -> None:
        super().__init__(every_frame)
        self._reader, self._tracker, self._labels = reader, HandTracker(reader, beside), labels
        self._warned_at = -np.inf

    def watch(self, frame: Frame, rig: Rig | None, frame_events: bool = True) -> list[Result]:
        assert frame.colour is not None
        tracks, results = self._tracker.step(frame.colour, frame.t, _palm_boxes(frame.clip, rig)), []
        self.confidences = {track.id: track.seen.confidences(self._labels) for track in tracks}
        if self._reader.warning and frame.t - self._warned_at >= _WARN_EVERY_S:
            self._warned_at = frame.t
            results.append({"type": "status", "state": "empty_mask", "detail": self._reader.warning})
        return results + self._tell([self._described(track, frame.colour) for track in tracks], frame_events)

    def finish(self, broken: bool = False) -> list[Result]:
        self._tracker.reset()
        self._warned_at = -np.inf
        return super().finish(broken)

    def _described(self, track: Track, image: np.ndarray) -> Result:
        box = track.seen.box.clip(0, np.tile(whole_box(image)[2:], 2))
        return {
            "id": track.id,
            "box": [round(corner) for corner in box.tolist()],
            "confidence": round(track.seen.confidence, 3),
            "label": self._labels[track.seen.label],
        }


def _palm_boxes(clip: Clip, rig: Rig | None) -> list[np.ndarray]:
    """Where the palms that were tracked in depth lie in the colour. Depth finds a glove as well as a bare hand."""
    if rig is None or clip.joints is None or clip.contents.joint_dims != 3:
        return []
    palms = clip.joints[0, [name.startswith("palm") for name in clip.joint_names]].astype(np.float64)
    corner = np.array([_HAND_M / 2, _HAND_M / 2, 0])
    boxes = np.hstack([rig.to_colour(palms - corner), rig.to_colour(palms + corner)])
    return [box for box in boxes if (box[:2] < box[2:]).all()]


def load_gesture_recogniser(
    pack: Pack, backend: str = "auto", every_frame: bool = False, beside: bool = False, skin: Ellipse | None = None
) -> Watcher:
    if pack.gestures.method == "landmarks":
        return LandmarkGestures(load_landmarker(pack, backend), load_classifier(pack), pack.labels, every_frame, beside)
    reader = load_reader(pack, backend, skin)
    recogniser = GestureRecogniser(reader, pack.labels, every_frame, beside)
    # Reading a few images loads every kernel before the first tick needs one.
    image = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    reader.look(image, whole_box(image))
    lens, palm = Lens(64, 64, 50.0, 50.0, 32.0, 32.0), Clip(np.zeros(1), np.array([[(0.0, 0, 1)]]), ("palm_left",))
    for index in range(3):
        recogniser.watch(Frame(index, float(index), palm, image), Rig(lens, lens, np.eye(3, 4)))
    recogniser.finish()
    return recogniser
