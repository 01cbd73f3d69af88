"""Colour frames in; landmarks out, as events and for the packs that read them."""

from dataclasses import replace

import numpy as np

from signloop.calibration.lens import Lens, Rig
from signloop.edge.core.clip import Modalities
from signloop.edge.core.frames import Frame
from signloop.edge.core.recogniser import Result, Watcher
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.fusion import placed
from signloop.edge.perception.landmarker import MAX_HANDS, Landmarker
from signloop.edge.perception.perception import with_landmarks
from signloop.edge.perception.pose_loading import load_landmarker
from signloop.edge.perception.pose_tracker import PoseTracker, Track
from signloop.edge.perception.regions import WRIST, box_of
from signloop.edge.sources.stream import Stream

# Landmarks lie inside the fingers, so a hand's box is larger than theirs by this share on each side.
_BOX_ROOM = 0.08


class PoseRecogniser(Watcher):
    """`see` tracks, as a part of perception, and `watch` then tells of what it found.

    `wanted_dims` is 3 for packs that read hands in metres, which only a source with depth can give.
    """

    def __init__(
        self, landmarker: Landmarker, every_frame: bool = False, beside: bool = False, wanted_dims: int = 2
    ) -> None:
        super().__init__(every_frame)
        self._tracker, self._wanted_dims = PoseTracker(landmarker, beside), wanted_dims
        self._tracker.warm()
        lens = Lens(64, 64, 50.0, 50.0, 32.0, 32.0)
        lens.unproject(np.zeros((1, 2)), 1.0)
        self._found: list[tuple[Track, np.ndarray | None]] = []
        self._rig: Rig | None = None
        self._dims = 2

    def begin(self, stream: Stream, held: Modalities) -> Modalities:
        self.finish()
        self._rig = stream.rig if held.depth else None
        held = with_landmarks(held, stream, self._wanted_dims)
        self._dims = held.hand_dims
        return held

    def see(self, frame: Frame) -> Frame:
        """`frame`, with the hands in its clip."""
        assert frame.colour is not None
        self._found = [(track, self._in_space(track, frame)) for track in self._tracker.step(frame.colour, frame.t)]
        hands = np.full((1, MAX_HANDS, 21, self._dims), np.nan, np.float32)
        for slot, (track, points) in enumerate(sorted(self._found, key=lambda found: found[0].id)):
            if self._dims == 2:
                hands[0, slot] = track.hand.landmarks / len(frame.colour)
            elif points is not None:
                hands[0, slot] = points
        return replace(frame, clip=replace(frame.clip, hands=hands))

    def watch(self, frame: Frame, rig: Rig | None, frame_events: bool = True) -> list[Result]:
        assert frame.colour is not None
        return self._tell([described(track, frame.colour, points) for track, points in self._found], frame_events)

    def finish(self, broken: bool = False) -> list[Result]:
        self._tracker.reset()
        self._found = []
        return super().finish(broken)

    def _in_space(self, track: Track, frame: Frame) -> np.ndarray | None:
        clip = frame.clip
        if self._rig is None or clip.depth is None or clip.intrinsics is None:
            return None
        return placed(track.hand, clip.depth[0], clip.intrinsics, self._rig)


def described(track: Track, image: np.ndarray, points: np.ndarray | None = None) -> Result:
    """`points` are the landmarks' places in the camera's frame, where they are known."""
    hand, box = track.hand, box_of(track.hand.landmarks)
    box += _BOX_ROOM * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1])
    return {
        "id": track.id,
        "box": [round(corner) for corner in box.clip(0, image.shape[1::-1] * 2).tolist()],
        "confidence": round(hand.presence, 3),
        "side": track.side,
        "landmarks": hand.landmarks.round(1).tolist(),
        "landmarks_3d": (hand.shape if points is None else points - points[WRIST]).round(4).tolist(),
        "position": None if points is None else points[WRIST].round(4).tolist(),
    }


def load_pose_recogniser(
    pack: Pack, backend: str = "auto", every_frame: bool = False, beside: bool = False, wanted_dims: int = 2
) -> PoseRecogniser:
    return PoseRecogniser(load_landmarker(pack, backend), every_frame, beside, wanted_dims)
