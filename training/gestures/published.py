"""Teaching the two published methods."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from rich.progress import track
from torch import nn

from signloop.calibration.int8_ranges import range_samples
from signloop.calibration.skin import Ellipse
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.perception.engines import skin_cnn, ss_roi
from signloop.edge.perception.images import grey, shrunk, whole_box
from signloop.edge.perception.regions import square
from signloop.kernels.colour import standardise
from signloop.simulation.hands.backgrounds import background
from signloop.training.gestures.augment import Rng, placing, relit, warped
from signloop.training.gestures.photos import ANY_HAND, Photo
from signloop.training.gestures.svm import fit_svm, scene
from signloop.training.loop import Stage, Trainer
from signloop.training.trained import TrainedNetwork

# Gives one input, as uint8, and its label.
Draw = Callable[[Rng], tuple[np.ndarray, str]]
_UPDATES_PER_ROOT_PHOTO = {"skin-cnn": 70, "ss-roi": 150}
_BATCH = 32
# So many of skin-cnn's examples get one of the paper's flips or turns, in the first part of its training.
_TURNED_SHARE, _TURNED_PART, _TURNS_RAD = 0.25, 0.25, np.radians([0, 30, -30, 60, -60, 90, -90])
_SVM_SCENES = 1000
_RANGE_SAMPLES = 150


def skin_examples(photos: Sequence[Photo], skin: Ellipse, turned_share: float) -> Draw:
    named = [(photo, next(iter(photo.labels), NO_SIGN)) for photo in photos]
    size = skin_cnn.MASK_PX
    squares = [(shrunk(photo.image, (size, size)), label) for photo, label in named if label != ANY_HAND]

    def draw(rng: Rng) -> tuple[np.ndarray, str]:
        image, label = squares[rng.integers(len(squares))]
        middle = np.full(2, size / 2)
        place = placing(rng, middle, middle + rng.normal(0, 0.05 * size, 2), np.exp(rng.normal(0.03, 0.1)), 0.1)
        if rng.random() < turned_share:
            turn = rng.choice(_TURNS_RAD)
            cos, sin, flip = np.cos(turn), np.sin(turn), 1 if turn else -1
            again = np.array([(cos, -sin * flip), (sin, cos * flip)])
            place = np.column_stack([again @ place[:, :2], again @ (place[:, 2] - middle) + middle])
        return skin_cnn.masked(relit(warped(image, place, size, True), rng, recolour=False), skin)[0], label

    return draw


def lenet_examples(photos: Sequence[Photo]) -> Draw:
    hands = [
        (photo, box if photo.is_boxed else ss_roi.edge_box(photo.image), label)
        for photo in photos
        for box, label in zip(photo.boxes, photo.labels, strict=True)
        if label != ANY_HAND
    ]
    hands += [(photo, whole_box(photo.image), NO_SIGN) for photo in photos if not photo.labels]
    size = ss_roi.CROP_PX

    def draw(rng: Rng) -> tuple[np.ndarray, str]:
        photo, box, label = hands[rng.integers(len(hands))]
        middle, side = square(box, ss_roi.CROP_MARGIN * (1 if photo.labels else rng.uniform(0.2, 1)))
        # At twice the size, since the device averages over what each pixel covers.
        place = placing(
            rng,
            middle,
            size * rng.normal(1, 0.1 if photo.is_boxed else 0.04, 2),
            2 * size / side * np.exp(rng.normal(0, 0.1)),
            0.17,
        )
        return grey(shrunk(relit(warped(photo.image, place, 2 * size), rng, False), (size, size)))[..., None], label

    return draw


def teach_classifier(
    network: nn.Module, draw: Draw, labels: Sequence[str], name: str, updates: float, trainer: Trainer
) -> np.ndarray:
    """Train `network`, and return typical inputs for its INT8 ranges."""

    def batch(rng: Rng, processes: int, size: int = _BATCH) -> tuple[np.ndarray, np.ndarray]:
        images, named = zip(*(draw(rng) for _ in range(max(size // processes, 2))), strict=True)
        return standardise(np.stack(images)), np.array([labels.index(label) for label in named])

    stage = Stage(name, math.ceil(updates), 3e-3, bfloat16=True)
    trainer.fit(network, stage, batch, partial(nn.functional.cross_entropy, label_smoothing=0.02))
    return range_samples(batch(np.random.default_rng(trainer.seed), 1, 2 * _RANGE_SAMPLES)[0][:, None], _RANGE_SAMPLES)


def teach_published(
    method: str,
    network: nn.Module,
    width: int,
    photos: Sequence[Photo],
    labels: Sequence[str],
    skin: Ellipse,
    effort: float,
    trainer: Trainer,
) -> TrainedNetwork:
    if all(photo.labels for photo in photos):
        # With no `none` to learn from, an empty scene would get a gesture.
        rng = np.random.default_rng(trainer.seed)
        photos = [
            *photos,
            *(Photo(background(rng, 96, 96), np.empty((0, 4)), ()) for _ in range(len(photos) // 16 + 4)),
        ]
    updates = effort * _UPDATES_PER_ROOT_PHOTO[method] * len(photos) ** 0.5
    if method == "skin-cnn":
        turned = skin_examples(photos, skin, _TURNED_SHARE)
        teach_classifier(network, turned, labels, "turned gestures", _TURNED_PART * updates, trainer)
        draw, updates = skin_examples(photos, skin, 0), (1 - _TURNED_PART) * updates
    else:
        draw = lenet_examples(photos)
    samples = teach_classifier(network, draw, labels, "gestures", updates, trainer)
    return TrainedNetwork(network.cpu(), {"classes": len(labels), "width": width}, samples)


def svm_arrays(photos: Sequence[Photo], effort: float, trainer: Trainer) -> dict[str, np.ndarray] | None:
    """None where no hand has a box, since the images are then taken to be cut around their hands."""
    usable, rng = [photo for photo in photos if photo.is_boxed], np.random.default_rng(trainer.seed)
    boxed, empty = [photo for photo in usable if photo.labels], [photo for photo in usable if not photo.labels]
    if not boxed:
        return None
    count = max(round(min(_SVM_SCENES * min(effort, 2), 8 * len(boxed))), 10)
    chosen = [boxed[i % len(boxed)] for i in rng.permutation(max(count, len(boxed)))[:count]] + empty[: count // 10]
    svm = fit_svm((scene(one, empty, rng) for one in track(chosen, f"{'boxes':<22}", console=trainer.console)), rng)
    support = svm.support.astype(np.float16)
    return {"support": support, "weights": svm.weights, "bias": np.array(svm.bias), "gamma": np.array(svm.gamma)}
