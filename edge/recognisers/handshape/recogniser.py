"""Naming the shapes of raised hands, frame by frame."""

import math
from dataclasses import dataclass

import numpy as np

from signloop.edge.core.clip import Modalities
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Observation
from signloop.edge.core.recogniser import Recogniser, Result
from signloop.edge.formats.pack import Pack
from signloop.edge.recognisers.handshape.crops import CROP_PX, hand_crop
from signloop.edge.recognisers.handshape.model import ShapeModel, load_shape_model
from signloop.edge.recognisers.handshape.stills import cut_out_view, is_too_small_for_a_body
from signloop.edge.recognisers.setup import Setup
from signloop.kernels.hand_crop import SIDE_MM, hand_centre

_SIDES = ("right", "left")
# A palm is raised above this level, in body lengths below spine-mid. One that is raised already may sink further.
_RAISED_BELOW_SPINE, _SLACK = 0.3, 0.15
_SMOOTHING_S = 0.1
_LOST_AFTER_S = 0.2


@dataclass(frozen=True)
class _Hand:
    probabilities: np.ndarray
    box: list[int]
    seen_at: float


class ShapeRecogniser(Recogniser):
    needs = Modalities(depth=True)

    def __init__(self, model: ShapeModel) -> None:
        self._model = model
        self._reset()

    def _reset(self) -> None:
        self._hands: dict[int, _Hand] = {}
        self._frames = 0
        self._still: tuple[np.ndarray, float] | None = None

    def update(self, observation: Observation) -> list[Result]:
        frame = observation.frame
        assert frame.depth_mm is not None and frame.intrinsics is not None
        t, depth_mm = frame.t, frame.depth_mm
        # The tracker sometimes takes a cut-out hand and its background for a person.
        is_cut_out = self._frames == 0 and is_too_small_for_a_body(depth_mm, frame.intrinsics[0])
        for number, side in enumerate(_SIDES):
            before = self._hands.get(number)
            if before is not None and t - before.seen_at > _LOST_AFTER_S:
                del self._hands[number]
                before = None
            palm = None if is_cut_out else _raised_palm(frame, side, was_raised=before is not None)
            hand = None if palm is None else self._read(depth_mm, frame.intrinsics, palm, side == "left", t)
            if hand is not None:
                self._hands[number] = hand if before is None else _smoothed(before, hand)
        self._frames += 1
        # Only the stream's end tells whether this is a still image.
        self._still = (depth_mm, frame.intrinsics[0]) if self._frames == 1 and not self._hands else None
        hands = [self._described(number, hand, side=_SIDES[number]) for number, hand in self._hands.items()]
        return [{"type": "hands", "hands": sorted(hands, key=lambda hand: -hand["confidence"])}]

    def flush(self, broken: bool = False) -> list[Result]:
        still = None if broken else self._still
        self._reset()
        if still is None:
            return []
        depth_mm, camera_focal_px = still
        view = cut_out_view(depth_mm, self._model.focal_px, camera_focal_px)
        hand = None if view is None else self._read(depth_mm, *view, False, 0.0)
        return [{"type": "hands", "hands": [] if hand is None else [self._described(0, hand)]}]

    def _read(
        self, depth_mm: np.ndarray, intrinsics: np.ndarray, palm: np.ndarray, mirror: bool, t: float
    ) -> _Hand | None:
        crop = hand_crop(depth_mm, intrinsics, palm)
        if not crop.any():
            return None
        probabilities = self._model.probabilities(crop[:, ::-1] if mirror else crop)
        return _Hand(probabilities, _box(crop, depth_mm, np.asarray(intrinsics, np.float64), palm), t)

    def _described(self, number: int, hand: _Hand, **more: str) -> Result:
        best = int(hand.probabilities.argmax())
        confidence = round(float(hand.probabilities[best]), 3)
        return {"id": number, "box": hand.box, "confidence": confidence, "label": self._model.labels[best], **more}


def load(pack: Pack, setup: Setup) -> ShapeRecogniser:
    recogniser = ShapeRecogniser(load_shape_model(pack, setup.backend))
    # Reading a square at arm's length loads every kernel before the first tick needs one.
    depth_mm, palm = np.pad(np.full((20, 20), 1000, np.uint16), 50), np.array([[0, 0, 1]], np.float32)
    intrinsics = np.array([200.0, 200, 60, 60])
    recogniser.update(Observation(Frame(0.0, None, depth_mm, None, intrinsics, palm, ("palm_right",))))
    recogniser.flush(broken=True)
    return recogniser


def _raised_palm(frame: Frame, side: str, was_raised: bool) -> np.ndarray | None:
    """With no torso to compare it with, any tracked palm counts as raised."""
    if frame.joints is None or frame.joints.shape[1] != 3:
        return None
    joints = dict(zip(frame.joint_names, frame.joints.astype(np.float64), strict=True))
    palm, neck, spine = (joints.get(name, np.full(3, np.nan)) for name in (f"palm_{side}", "neck", "spine_mid"))
    down = spine - neck
    is_low = (palm - spine) @ down > (_RAISED_BELOW_SPINE + _SLACK * was_raised) * (down @ down)
    return None if is_low or np.isnan(palm).any() else palm


def _smoothed(before: _Hand, now: _Hand) -> _Hand:
    kept = math.exp(min(before.seen_at - now.seen_at, 0) / _SMOOTHING_S)
    return _Hand(kept * before.probabilities + (1 - kept) * now.probabilities, now.box, now.seen_at)


def _box(crop: np.ndarray, depth_mm: np.ndarray, intrinsics: np.ndarray, palm: np.ndarray) -> list[int]:
    """What the crop kept, in the image's pixels."""
    u, v, z_mm = hand_centre(depth_mm, intrinsics, palm)
    columns, rows = np.flatnonzero(crop.any(axis=0)), np.flatnonzero(crop.any(axis=1))
    cells = np.array([[columns[0], rows[0]], [columns[-1] + 1, rows[-1] + 1]]) - CROP_PX / 2
    corners = cells * SIDE_MM / CROP_PX * intrinsics[:2] / z_mm + (u + 0.5, v + 0.5)
    return [round(value) for value in corners.clip(0, depth_mm.shape[::-1]).ravel()]
