"""Labelled hands to learn from: open photos, open tables of landmarks, and the rigged hand."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.formats.clip import load_clip
from signloop.edge.formats.dataset import NO_SIGN, load_dataset
from signloop.edge.formats.files import read_text
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.formats.pack import HOLISTIC, load_starter
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.recognisers.spelling.shapes import SYMBOLS, shape_of
from signloop.simulation.hands.alphabet import HANDSHAPES, no_letter, spelling_pose
from signloop.simulation.hands.rig import built_rig
from signloop.training.pose.labelling import model_labelled

TERMS = (
    "ASL letters (David Lee), public domain; ASL alphabet hand landmarks (Boris Graudt), CC0; landmarks of "
    "nejohnson2/real-time-asl-translator, MIT; landmarks of 13lack13lood/Hands-On-Fluency-backend and Insitee/ASL, and "
    "digits (Arda Mavi, Zeynep Dikle), Apache-2.0; resting hands of INCLUDE (Sridhar, Ganesan, Kumar, Khapra), "
    "CC BY 4.0; Signloop's own rigged hand. The landmarks of photos are model-labelled by MediaPipe"
)
# MediaPipe gives x and z in image widths, and y in heights. Each set's aspect ratio is inferred from its palms.
_WIDE, _NARROW = np.array([16 / 9, 1, 16 / 9]), np.array([4 / 3, 1, 4 / 3])
_KEYPOINTS = "model/keypoint_classifier/keypoint.csv"
# In the tables, J and Z mostly show the I and the 1 that they begin with. The others are not ASL's shapes.
_LEFT_OUT = {"asl-ai": "JZ", "translator": "JZP", "fluency": "IJ"}
# One person in three of `digits` is enough, as they differ little.
_DIGITS_EVERY = 3


@dataclass(frozen=True)
class Hands:
    """`landmarks` are (N, 21, 3) at any scale, with a depth of 0 where it is not known. `shapes` index SHAPES."""

    landmarks: np.ndarray
    shapes: np.ndarray

    @classmethod
    def of(cls, labelled: Iterable[tuple[np.ndarray, str]]) -> "Hands":
        kept = [(points, label) for points, label in labelled if label in SYMBOLS or label == NO_SIGN]
        solid = [np.pad(points, ((0, 0), (0, 3 - points.shape[1]))) for points, _ in kept]
        return cls(np.array(solid, np.float32).reshape(-1, 21, 3), np.array([shape_of(label) for _, label in kept]))


def open_hands(data: Path, tables: Path) -> dict[str, Hands]:
    """By source. Of the data sets, only the train splits are read."""
    letters, digits = ([e for e in load_image_set(data / n) if e.split == "train"] for n in ("asl_letters", "digits"))
    people = sorted({entry.person for entry in digits})[::_DIGITS_EVERY]
    sources = {
        "asl-ai": _arrays(tables / "asl-ai/data/raw_gestures"),
        "translator": _solid_rows(tables / "real-time-asl-translator/data/asl_landmarks.csv"),
        "fluency": _flat_rows(tables / "Hands-On-Fluency-backend" / _KEYPOINTS, [""] * 5 + list(ascii_uppercase)),
        "insitee": _flat_rows(tables / "ASL" / _KEYPOINTS, "ABCDEFGHIL"),
        "include_words": _resting(data / "include_words"),
        "asl_letters": photo_hands(letters),
        "digits": photo_hands([entry for entry in digits if entry.person in people]),
    }
    return {
        name: Hands.of(pair for pair in labelled if pair[1] not in _LEFT_OUT.get(name, ()))
        for name, labelled in sources.items()
    }


def photo_hands(entries: Sequence[ImageEntry]) -> Iterator[tuple[np.ndarray, str]]:
    """Model-labelled, for each photo in which just one hand is surely found."""
    labels = {str(entry.path): entry.label.upper() for entry in entries}
    for photo in model_labelled(entries, load_pose_engine(load_starter(HOLISTIC), "auto")):
        (hand, *others), label = photo.hands, labels[str(photo.origin)]
        if others or hand.landmarks is None:
            continue
        if hand.shape is None:
            yield hand.landmarks, label
        else:
            px_per_m = hand.landmarks.std(axis=0).sum() / hand.shape[:, :2].std(axis=0).sum()
            yield np.column_stack([hand.landmarks, px_per_m * hand.shape[:, 2]]), label


def rigged_hands(count: int, rng: np.random.Generator) -> Hands:
    """`count` of each shape, and several times as many that show none."""
    rest = built_rig().landmarks
    shapes = [*HANDSHAPES.items()] * count + [(NO_SIGN, no_letter(rng)) for _ in range(8 * count)]
    return Hands.of((spelling_pose(shape, rest, rng).transforms(rest)[1], label) for label, shape in shapes)


def _arrays(folder: Path) -> Iterator[tuple[np.ndarray, str]]:
    if not (paths := sorted(folder.glob("?/*.npy"))):
        raise InputError(folder, "it has no landmarks", "Clone the repositories that docs/fingerspelling.md lists.")
    return ((np.load(path).reshape(21, 3) * _WIDE, path.parent.name) for path in paths)


def _solid_rows(path: Path) -> Iterator[tuple[np.ndarray, str]]:
    _, *rows = csv.reader(read_text(path).splitlines())
    return ((np.array(row[2:], float).reshape(21, 3) * _NARROW, row[0]) for row in rows)


def _flat_rows(path: Path, labels: Sequence[str]) -> Iterator[tuple[np.ndarray, str]]:
    rows = csv.reader(read_text(path).splitlines())
    return ((np.array(row[1:], float).reshape(21, 2), labels[int(row[0])]) for row in rows)


def _resting(folder: Path) -> Iterator[tuple[np.ndarray, str]]:
    """Each clip begins and ends with the hands hanging."""
    for entry in load_dataset(folder).split("train"):
        hands = load_clip(entry.path).hands
        assert hands is not None
        yield from ((hand, NO_SIGN) for hand in hands[[0, -1]].reshape(-1, 21, 2) if hand[9, 1] > hand[0, 1])
