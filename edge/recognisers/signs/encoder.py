"""The sign encoder at run time: from a run of landmarks to a point in a space where takes of one sign lie close."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from signloop.edge.backends import Network
from signloop.edge.core.clip import Clip
from signloop.kernels.sign_features import FEATURES, SLOTS, drop_other_hand, run_features
from signloop.kernels.sign_tracks import HAND, HEAD, MOUTH, POINTS, SHOULDERS, WRISTS, palm_length, with_stand_ins

ENCODER = "encoder"
# A run and its mirror image, each with two hands.
INPUT_SHAPE = (2, 2, SLOTS, FEATURES)
_JOINT_POINTS = {
    "head": HEAD, "shoulder_left": SHOULDERS, "shoulder_right": SHOULDERS + 1,
    "palm_left": WRISTS, "palm_right": WRISTS + 1, "wrist_left": WRISTS, "wrist_right": WRISTS + 1,
}  # fmt: skip
_ELBOWS, _HANGING, _IMAGE_FOOT = ("elbow_left", "elbow_right"), 0.3, 0.9
_MOUTH_CORNERS = ("mouth_left", "mouth_right")
_LARGEST, _IMAGE_HEIGHTS = 1e6, 20.0
_PLAIN_HAND = np.array(
    [(0, 0), *((x, -y) for x in np.linspace(0.5, -0.4, 5) for y in (0.9, 1.2, 1.4, 1.6))], np.float32
)
SUMMARY_VALUES = 2 * 4 * FEATURES
# A sign's middle says more than its ends, and the leading hand more than the other.
_ALONG = (np.arange(SLOTS, dtype=np.float32) + 0.5) / SLOTS
_WINDOW = np.sin(np.pi * _ALONG) ** 0.7 / (np.sin(np.pi * _ALONG) ** 0.7).sum()
_MEAN_AND_TREND = np.stack([_WINDOW, _WINDOW * np.cos(np.pi * _ALONG)])
_CHANGE = np.full(SLOTS - 1, 1.5 / (SLOTS - 1), np.float32)
_HAND_GAINS = np.array([[1.0], [0.6]], np.float32)


@dataclass(frozen=True)
class Encoding:
    """`forms` (2, D) are the unit embeddings of a run and of its mirror image.

    `whole` is the logit that the run is one whole sign, and `lead` the evidence, from -1 to 1, that the signer's right
    hand leads.
    """

    forms: np.ndarray
    whole: float
    lead: float


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def summarise(features: np.ndarray) -> np.ndarray:
    """Each feature's mean, trend, spread and change over the slots of runs (runs, 2 hands, SLOTS, FEATURES)."""
    moments = _MEAN_AND_TREND @ features
    spread = np.sqrt(_WINDOW @ (features - moments[:, :, :1]) ** 2)
    change = _CHANGE @ np.abs(features[:, :, 1:] - features[:, :, :-1])
    rows = np.concatenate([moments[:, :, 0], moments[:, :, 1], spread, change], axis=-1)
    return (rows * _HAND_GAINS).reshape(len(features), -1)


def embed(features: np.ndarray, network: Network, projection: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The runs' unit embeddings, and the logit that each is a whole sign.

    Half of an embedding is the network's. The other half is a linear discriminant's, which needs far fewer takes and
    makes other mistakes. The last row of its `projection` is the offset.
    """
    outputs = network(features)
    halves = unit(outputs[:, :-1]), unit(summarise(features) @ projection[:-1] + projection[-1])
    return np.concatenate(halves, axis=1) * np.float32(0.5**0.5), outputs[:, -1]


def sign_cuts(span: Sequence[int] | np.ndarray) -> list[tuple[int, int]]:
    """A loose and a tight cut of one sign. `span` is as `sign_span` gives it."""
    up, arrived, leaving, down = map(int, span)
    return [(up, down), (arrived, leaving)]


def mean_encoding(cuts: Sequence[Encoding]) -> Encoding:
    """Of several cuts of one sign."""
    lead = sum(cut.lead for cut in cuts) / len(cuts)
    return Encoding(unit(np.sum([cut.forms for cut in cuts], axis=0)), max(cut.whole for cut in cuts), lead)


def encoder_frames(clip: Clip, reads_body: bool) -> np.ndarray:
    """The points (frames, POINTS, 2) that the encoder reads. The body counts only if it is in the hands' unit."""
    frames = np.full((len(clip.t), POINTS, 2), np.nan, np.float32)
    if clip.hands is not None:
        hands = clip.hands[..., :2]
        is_whole = (np.abs(hands) < _LARGEST).all(axis=(2, 3)) & (hands[:, :, 0] != hands[:, :, 9]).any(axis=2)
        frames[:, : 2 * HAND] = np.where(is_whole[..., None, None], hands, np.nan).reshape(len(frames), -1, 2)
    if not reads_body or clip.joints is None or (clip.hands is not None and not _share_a_unit(clip.joints, clip.hands)):
        return frames
    for name, point in _JOINT_POINTS.items():
        if name in clip.joint_names:
            frames[:, point] = clip.joints[:, clip.joint_names.index(name), :2]
    if set(_ELBOWS) <= set(clip.joint_names):
        # A wrist that hangs below its elbow is at rest, and one below the image is only the body model's guess.
        elbows_y = clip.joints[:, [clip.joint_names.index(name) for name in _ELBOWS], 1]
        across = np.abs(frames[:, SHOULDERS, :1] - frames[:, SHOULDERS + 1, :1])
        wrists, in_heights = frames[:, WRISTS:], clip.hands is not None and clip.joints.shape[-1] == 2
        wrists[(wrists[..., 1] > elbows_y + _HANGING * across) | (in_heights & (wrists[..., 1] > _IMAGE_FOOT))] = np.nan
    if clip.face is not None and clip.joints.shape[-1] == 2:
        if "nose" in clip.face_names:
            nose = clip.face[:, clip.face_names.index("nose")]
            frames[:, HEAD] = np.where(np.isnan(nose), frames[:, HEAD], nose)
        if set(_MOUTH_CORNERS) <= set(clip.face_names):
            frames[:, MOUTH] = sum(clip.face[:, clip.face_names.index(name)] for name in _MOUTH_CORNERS) / 2
    return frames


def with_lost_hands(frame: Clip) -> Clip:
    """One frame, with a plain upright hand on each raised wrist that has none, so that the signing goes on."""
    if frame.hands is None or frame.joints is None or frame.hands.shape[-1] != 2 or not np.isnan(frame.hands).any():
        return frame
    points = encoder_frames(frame, reads_body=True)
    palm = palm_length(points)
    stand_ins = with_stand_ins(frame.t.astype(np.float64), points, palm, 0.0)[:, :HEAD].reshape(frame.hands.shape)
    return replace(frame, hands=np.where(np.isnan(frame.hands), stand_ins + palm * _PLAIN_HAND, frame.hands))


def _share_a_unit(joints: np.ndarray, hands: np.ndarray) -> bool:
    """Some trackers give joints in metres or pixels beside hands in image heights."""
    in_pixels = (np.abs(joints) > _IMAGE_HEIGHTS).any() and not (np.abs(hands) > _IMAGE_HEIGHTS).any()
    return joints.shape[-1] == hands.shape[-1] and not in_pixels


class Encoder:
    def __init__(self, network: Network, projection: np.ndarray, reads_body: bool) -> None:
        self.reads_body, self._network, self._projection = reads_body, network, projection
        self._features = np.zeros(INPUT_SHAPE, np.float32)

    def run(
        self, t: np.ndarray, frames: np.ndarray, first: int, stop: int, one_handed: bool = False
    ) -> Encoding | None:
        """Of the frames from `first` to `stop`, or of only their leading hand. None if they show no hand."""
        lead = run_features(t, frames, first, stop, self._features)
        if np.isnan(lead):
            return None
        if one_handed:
            drop_other_hand(self._features)
        forms, whole = embed(self._features, self._network, self._projection)
        return Encoding(forms, float(whole.max()), lead)
