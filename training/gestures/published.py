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
from signloop.edge.formats.pack import Features, Pack
from signloop.edge.formats.settings.gestures import CLASSIFIER
from signloop.edge.perception.engines import skin_cnn, ss_roi
from signloop.edge.perception.images import cut, grey, shrunk
from signloop.edge.perception.regions import square
from signloop.simulation.hands.backgrounds import background
from signloop.training.gestures.augment import Rng, placing, relit, warped
from signloop.training.gestures.photos import ANY_HAND, Photo
from signloop.training.gestures.published_networks import LeNet, SkinCnn, load_first_weights
from signloop.training.gestures.svm import close_up, false_boxes, fit_svm, scene
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.loop import Stage, Trainer
from signloop.training.trained import TrainedNetwork
from signloop.training.weights import load_weights

# Gives one input, as uint8, and its class.
Draw = Callable[[Rng], tuple[np.ndarray, int]]
FIRST_WEIGHTS_TERMS = (
    "pretrained on the open photos and renders of the starter pack 'gestures', so that pack's terms hold, "
    "among them HaGRID's variant of CC BY-SA 4.0 (Kapitanov et al.)"
)
# The updates for each square root of the number of photos, and the rate.
_FRESH, _TUNING, _BATCH = (100, 0.05), (65, 0.02), 48
# So many of skin-cnn's examples get one of the paper's flips or turns.
_TURNED_SHARE, _TURNS_RAD = 0.04, np.radians([0, 30, -30, 60, -60, 90, -90])
SQUARE_PX = 80
# LeNet's examples are cut from patches of this size, which are so many times as wide as its crop.
PATCH_PX, PATCH_ROOM = 72, 1.6
_NO_HAND_SHARE = {"boxed": 0.25, "cut": 0.04}
_SVM_SCENES, _CLOSE_UPS_A_SCENE = 1200, 6
_RANGE_SAMPLES = 150


def skin_examples(photos: Sequence[Photo], labels: Sequence[str], skin: Ellipse, masking: skin_cnn.Masking) -> Draw:
    named = [(photo, next(iter(photo.labels), NO_SIGN)) for photo in photos]
    squares = [(shrunk(one.image, (SQUARE_PX,) * 2), labels.index(name)) for one, name in named if name != ANY_HAND]

    def draw(rng: Rng) -> tuple[np.ndarray, int]:
        image, label = squares[rng.integers(len(squares))]
        return masking(varied_square(image, rng)[0], skin)[0], label

    return draw


def varied_square(image: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """What skin-cnn masks, from an image of SQUARE_PX, and the map from the one to the other."""
    size = skin_cnn.INPUT_PX
    middle, scale = np.full(2, size / 2), size / SQUARE_PX * np.exp(rng.normal(0.04, 0.12))
    place = placing(rng, np.full(2, SQUARE_PX / 2), middle + rng.normal(0, 0.05 * size, 2), scale, 0.1)
    if rng.random() < _TURNED_SHARE:
        turn = rng.choice(_TURNS_RAD)
        cos, sin, flip = np.cos(turn), np.sin(turn), 1 if turn else -1
        again = np.array([(cos, -sin * flip), (sin, cos * flip)])
        place = np.column_stack([again @ place[:, :2], again @ (place[:, 2] - middle) + middle])
    return relit(warped(image, place, size, True), rng, recolour=False), place


def patch(image: np.ndarray, box: np.ndarray, form: ss_roi.Form) -> np.ndarray:
    return cut(image, *square(box, PATCH_ROOM * ss_roi.CROP_MARGIN), PATCH_PX, border=form.border)


def varied_crop(image: np.ndarray, size: int, looseness: float, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """LeNet's input from a patch, and the map from the one to the other."""
    scale = size * PATCH_ROOM / PATCH_PX * np.exp(rng.normal(0, 0.1))
    place = placing(rng, np.full(2, PATCH_PX / 2), size * rng.normal(0.5, looseness, 2), scale, 0.17)
    return grey(relit(warped(image, place, size, True), rng, False))[..., None], place


def lenet_examples(
    photos: Sequence[Photo], labels: Sequence[str], false: Sequence[np.ndarray], form: ss_roi.Form
) -> Draw:
    """`false` are patches that the SVM might take for hands. Without any, images with no hand stand in."""
    hands = [
        (patch(photo.image, box if photo.is_boxed else ss_roi.edge_box(photo.image), form), labels.index(label))
        for photo in photos
        for box, label in zip(photo.boxes, photo.labels, strict=True)
        if label != ANY_HAND
    ]
    empty = [*false] or [patch(one.image, ss_roi.edge_box(one.image), form) for one in photos if not one.labels]
    no_hand_share, looseness = (_NO_HAND_SHARE["boxed"], 0.06) if false else (_NO_HAND_SHARE["cut"], 0.03)

    def draw(rng: Rng) -> tuple[np.ndarray, int]:
        if rng.random() < no_hand_share:
            image, label = empty[rng.integers(len(empty))], form.classes(len(labels)) - 1
        else:
            image, label = hands[rng.integers(len(hands))]
        return varied_crop(image, form.crop_px, looseness, rng)[0], label

    return draw


def teach_classifier(network: nn.Module, draw: Draw, updates: float, rate: float, trainer: Trainer) -> np.ndarray:
    """Train `network`, and return typical inputs for its INT8 ranges."""

    def batch(rng: Rng, processes: int, size: int = _BATCH) -> tuple[np.ndarray, np.ndarray]:
        images, classes = zip(*(draw(rng) for _ in range(max(size // processes, 2))), strict=True)
        return skin_cnn.network_input(np.stack(images)), np.array(classes)

    stage = Stage("gestures", math.ceil(updates), rate, bfloat16=True, optimiser=partial(RelativeMuon, boost=1))
    trainer.fit(network, stage, batch, nn.functional.cross_entropy)
    return range_samples(batch(np.random.default_rng(trainer.seed), 1, 2 * _RANGE_SAMPLES)[0][:, None], _RANGE_SAMPLES)


def published_features(parent: Pack | None) -> Features:
    """A pack that is trained further keeps its inputs and its layers."""
    return "colour-2" if parent is None else parent.manifest.features


def teach_skin_cnn(
    photos: Sequence[Photo],
    labels: Sequence[str],
    skin: Ellipse,
    width: int,
    parent: Pack | None,
    is_pretrained: bool,
    effort: float,
    trainer: Trainer,
) -> TrainedNetwork:
    masking, channels = skin_cnn.MASKINGS[published_features(parent)]
    settings = _settings(parent, len(labels), {"width": width, "channels": channels, "stride": 2})
    network = SkinCnn(**settings)
    if parent is not None:
        load_weights(parent, CLASSIFIER, network, labels)
    elif is_pretrained:
        load_first_weights(network)
    draw = skin_examples(_with_empty_scenes(photos, trainer), labels, skin, masking)
    samples = teach_classifier(network, draw, *_schedule(photos, effort, is_pretrained or parent is not None), trainer)
    return TrainedNetwork(network.cpu(), settings, samples)


def teach_ss_roi(
    photos: Sequence[Photo],
    labels: Sequence[str],
    width: int,
    parent: Pack | None,
    is_pretrained: bool,
    effort: float,
    trainer: Trainer,
) -> tuple[TrainedNetwork, dict[str, np.ndarray] | None]:
    """LeNet, and the SVM's arrays. There are none where no hand has a box: the images are then cut around theirs."""
    form = ss_roi.FORMS[published_features(parent)]
    settings = _settings(parent, form.classes(len(labels)), {"width": width, "stride": 2})
    network, arrays, false = LeNet(**settings), None, list[np.ndarray]()
    if parent is not None:
        load_weights(parent, CLASSIFIER, network, labels)
    elif is_pretrained:
        load_first_weights(network)
    if any(photo.is_boxed and photo.labels for photo in photos):
        svm, false = _taught_svm([photo for photo in photos if photo.is_boxed], form, effort, trainer)
        arrays = {"support": svm.support.astype(np.float16), "weights": svm.weights}
        arrays |= {"bias": np.array(svm.bias), "gamma": np.array(svm.gamma)}
    draw = lenet_examples(_with_empty_scenes(photos, trainer), labels, false, form)
    samples = teach_classifier(network, draw, *_schedule(photos, effort, is_pretrained or parent is not None), trainer)
    return TrainedNetwork(network.cpu(), settings, samples), arrays


def _taught_svm(
    photos: Sequence[Photo], form: ss_roi.Form, effort: float, trainer: Trainer
) -> tuple[ss_roi.Svm, list[np.ndarray]]:
    """With patches of the boxes that it is likeliest to mistake for hands."""
    rng = np.random.default_rng(trainer.seed)
    boxed, empty = [photo for photo in photos if photo.labels], [photo for photo in photos if not photo.labels]
    count = max(round(min(_SVM_SCENES * min(effort, 1), 2 * len(boxed))), 10)
    drawn = [boxed[i % len(boxed)] for i in rng.permutation(max(_CLOSE_UPS_A_SCENE * count, len(boxed)))]
    searched = track(drawn[:count] + empty[: count // 8], f"{'boxes':<22}", console=trainer.console)
    scenes = [scene(photo, empty, rng) for photo in searched]
    svm = fit_svm(scenes + [close_up(one, rng) for one in drawn[: _CLOSE_UPS_A_SCENE * count]], form.descriptor, rng)
    return svm, [patch(one.image, box, form) for one in scenes for box in false_boxes(one, svm, form.descriptor)]


def _settings(parent: Pack | None, classes: int, fresh: dict[str, int]) -> dict[str, int]:
    return (fresh if parent is None else dict(parent.manifest.networks[CLASSIFIER].settings)) | {"classes": classes}


def _schedule(photos: Sequence[Photo], effort: float, has_weights: bool) -> tuple[float, float]:
    updates, rate = _TUNING if has_weights else _FRESH
    return effort * updates * math.sqrt(len(photos)), rate


def _with_empty_scenes(photos: Sequence[Photo], trainer: Trainer) -> Sequence[Photo]:
    """With no `none` to learn from, an empty scene would get a gesture."""
    rng, count = np.random.default_rng(trainer.seed), (len(photos) // 16 + 4) * all(one.labels for one in photos)
    return [*photos, *(Photo(background(rng, 96, 96), np.empty((0, 4)), ()) for _ in range(count))]
