"""Training the default method's detector and classifier."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import torch
from rich.progress import track
from torch.nn import functional

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.settings.gestures import CLASSIFIER, DETECTOR, GestureSettings
from signloop.edge.perception.engine import FOUND
from signloop.edge.perception.engines.learned import VECTOR, VIEW, LearnedEngine, detect_boxes
from signloop.edge.perception.regions import Region
from signloop.kernels.boxes import overlaps
from signloop.simulation.hands.rendering import Render, varied_hands
from signloop.simulation.hands.rig import Rig, built_rig
from signloop.training.gestures.augment import Rng
from signloop.training.gestures.networks import Classifier, Detector, TrainingModel, classifier_loss, detector_loss
from signloop.training.gestures.photos import ANY_HAND, Photo
from signloop.training.gestures.scenes import Pool, Scenes
from signloop.training.loop import Stage, Trainer, as_function
from signloop.training.trained import TrainedNetwork, relative_drift
from signloop.training.weights import load_weights

WIDTH = 8
_DETECTOR_BATCH, _CLASSIFIER_BATCH = 24, 48
MIN_CONFIDENCE, _WORTH_CORRECTING = 0.9, 0.1
_CORRECTED_PHOTOS, _EMPTY_PHOTOS, _ALIKE = 6000, 400, 0.72
_MINED_PHOTOS, _IMPRINTED_CROPS, _RANGE_SAMPLES = 2500, 200, 100
# Boxes that people and trackers draw leave about this much room around a hand.
BOX_ROOM = 0.05


@dataclass(frozen=True)
class Schedule:
    detector_updates: int
    classifier_updates: int
    correcting_updates: int
    rate: float
    # For photos that have no hands which show none of their gestures.
    spliced_share: float

    @classmethod
    def of(cls, updates: tuple[int, int, int], times: float, rate: float, spliced_share: float = 0.0) -> "Schedule":
        detector, classifier, correcting = (math.ceil(times * count) for count in updates)
        return cls(detector, classifier, correcting, rate, spliced_share)


class Networks:
    """The detector and the classifier, fresh or from a pack."""

    def __init__(self, labels: Sequence[str], width: int, parent: Pack | None) -> None:
        self.labels, self._settings = labels, {"width": width}
        self.detector, self.model = Detector(width), TrainingModel(Classifier(width), len(labels) - 1)
        if parent is not None:
            load_weights(parent, DETECTOR, self.detector)
            load_weights(parent, CLASSIFIER, self.model.namer)
            known = dict(zip(map(name_key, parent.labels), parent.gestures.prototypes, strict=False))
            for row, key in enumerate(map(name_key, labels[:-1])):
                if key in known:
                    self.model.prototypes.data[row] = torch.tensor(known[key])

    def boxed(self, photos: Iterable[Photo], device: torch.device) -> Iterator[Photo]:
        """A hand that has no box gets the one that these networks find, or else keeps the whole image."""
        engine = self.engine(device)
        for photo in photos:
            found = [] if photo.is_boxed or len(photo.boxes) != 1 else engine.read_still(photo.image)
            best = max(found, key=lambda one: one.presence, default=None)
            yield photo if best is None or best.presence < FOUND else replace(photo, boxes=best.box[None])

    def teach(self, pools: Sequence[Pool], schedule: Schedule, trainer: Trainer) -> dict[str, TrainedNetwork]:
        rng = np.random.default_rng(trainer.seed)
        scenes = Scenes(pools, self.labels, rng, schedule.spliced_share)
        stage = Stage(DETECTOR, schedule.detector_updates, schedule.rate, bfloat16=True)
        trainer.fit(self.detector, stage, partial(scenes.detector_batch, _DETECTOR_BATCH), detector_loss)
        detector = as_function(self.detector.to(trainer.device).eval(), trainer.device)
        clutter = (scenes.backdrops.clutter(rng) for _ in range(schedule.classifier_updates // 4))
        for photo in chain(scenes.photos[:: len(scenes.photos) // _MINED_PHOTOS + 1], clutter):
            false = [
                box for box in detect_boxes(detector, photo.image) if not (overlaps(box, photo.boxes, True) > 0.3).any()
            ]
            scenes.false_finds += [(photo, box) for box in false]
        stage = Stage(CLASSIFIER, schedule.classifier_updates, schedule.rate, bfloat16=True)
        trainer.fit(self.model, stage, partial(scenes.classifier_batch, _CLASSIFIER_BATCH), classifier_loss)
        return self.correct(pools, schedule, trainer)

    def correct(self, pools: Sequence[Pool], schedule: Schedule, trainer: Trainer) -> dict[str, TrainedNetwork]:
        """`refine` moves a box to whatever is most like a hand, so the classifier is also trained on those boxes."""
        rng = np.random.default_rng([trainer.seed, 1])
        plain = [
            replace(pool, photos=[replace(photo, landmarks=None) for photo in pool.photos[:_CORRECTED_PHOTOS]])
            for pool in pools
        ]
        scenes = Scenes(plain, self.labels, rng, schedule.spliced_share)
        scenes.no_hand_share, scenes.turned_share = 0.45, 0.2
        # Real scenes with no hand are the best negatives, so each is searched, upside down and nearer too.
        empty = [
            view for photo in [one for one in scenes.photos if not one.labels][:_EMPTY_PHOTOS] for view in _views(photo)
        ]
        for name, rate_share in (("correcting", 0.25), ("correcting again", 0.12)):
            engine, count = self.engine(trainer.device), schedule.correcting_updates
            real = (scenes.photos[i] for i in rng.permutation(len(scenes.photos))[: count // 2])
            for photo in chain(real, empty, (scenes.backdrops.clutter(rng) for _ in range(count))):
                for region in engine.detect(photo.image):
                    seen = engine.refine(photo.image, Region.of_box(engine.refine(photo.image, region).box))
                    if seen.presence > _WORTH_CORRECTING and not (overlaps(seen.box, photo.boxes, True) > 0.3).any():
                        scenes.false_finds.append((photo, seen.box))
            stage = Stage(name, count, rate_share * schedule.rate, bfloat16=True)
            trainer.fit(self.model, stage, partial(scenes.classifier_batch, _CLASSIFIER_BATCH), classifier_loss)
        return self._trained(scenes, rng)

    def engine(self, device: torch.device) -> LearnedEngine:
        detector, classifier = (
            as_function(part.to(device).eval(), device) for part in (self.detector, self.model.namer)
        )
        return LearnedEngine(detector, classifier, self._prototypes())

    def imprint(self, photos: Sequence[Photo], trainer: Trainer) -> None:
        """Start each prototype where the classifier already puts its gesture, less most of what all of them share."""
        means = self._mean_vectors(photos, np.random.default_rng(trainer.seed), trainer)
        shared = 0.7 * torch.stack(list(means.values())).mean(dim=0)
        for row, mean in means.items():
            self.model.prototypes.data[row] = functional.normalize(mean - shared, dim=0)

    def _mean_vectors(self, photos: Sequence[Photo], rng: Rng, trainer: Trainer) -> dict[int, torch.Tensor]:
        classifier, scenes = (
            as_function(self.model.namer.to(trainer.device).eval(), trainer.device),
            Scenes([Pool(photos, 1)], self.labels, rng),
        )
        return {
            row: functional.normalize(torch.from_numpy(classifier(crops)[:, VECTOR])).mean(dim=0)
            for row, label in enumerate(self.labels[:-1])
            if len(crops := scenes.crops_of(label, _IMPRINTED_CROPS, rng))
        }

    def extend(self, photos: Sequence[Photo], trainer: Trainer) -> dict[str, TrainedNetwork]:
        """Give each of the photos' gestures the mean of its vectors as its prototype. The networks stay as they are."""
        rng = np.random.default_rng(trainer.seed)
        for row, mean in (means := self._mean_vectors(photos, rng, trainer)).items():
            self.model.prototypes.data[row] = mean
        cosines = self._prototypes() @ self._prototypes().T - np.eye(len(self.labels) - 1)
        cosines *= np.isin(range(len(cosines)), list(means))
        if cosines.max() > _ALIKE:
            # They would share their confidence, and neither would pass the gate, though one may be a stop.
            one, other = (self.labels[row] for row in np.unravel_index(cosines.argmax(), cosines.shape))
            raise InputError(
                f"'{other}'", f"the pack can't tell it from '{one}'", "Choose another, or train without --add."
            )
        # The INT8 ranges must also cover the gestures that are kept.
        renders = rendered([built_rig()], 4 * _RANGE_SAMPLES, self.labels, trainer)
        return self._trained(Scenes([Pool(photos, 0.3), Pool(renders, 0.7)], self.labels, rng), rng)

    def _trained(self, scenes: Scenes, rng: np.random.Generator) -> dict[str, TrainedNetwork]:
        views = scenes.detector_batch(2 * _RANGE_SAMPLES, rng, 1)[0]
        views = np.pad(views, ((0, 0), (0, 0), (0, VIEW[0] - views.shape[2]), (0, 0)), "reflect")
        crops = scenes.classifier_batch(4 * _RANGE_SAMPLES, rng, 1)[0]
        return {
            name: TrainedNetwork(
                part.cpu(), self._settings, range_samples(met[:, None], _RANGE_SAMPLES), relative_drift
            )
            for name, part, met in ((DETECTOR, self.detector, views), (CLASSIFIER, self.model.namer, crops))
        }

    def settings(self) -> GestureSettings:
        prototypes = self._prototypes().astype(np.float64).round(4).tolist()
        return GestureSettings(method="learned", min_confidence=MIN_CONFIDENCE, prototypes=prototypes)

    def _prototypes(self) -> np.ndarray:
        return functional.normalize(self.model.prototypes).detach().cpu().numpy()


def _views(photo: Photo) -> Iterator[Photo]:
    height, width = photo.image.shape[:2]
    for part in (photo.image, photo.image[::-1], photo.image[height // 4 :, width // 4 :][:, ::-1]):
        yield replace(photo, image=np.ascontiguousarray(part))


def rendered(rigs: Sequence[Rig], count: int, labels: Sequence[str], trainer: Trainer) -> list[Photo]:
    """Rendered hands as cut-outs. Those whose pose is not among `labels` teach only where hands are."""
    hands = islice(varied_hands(rigs, np.random.default_rng(trainer.seed)), count)
    return [
        _cut_out(label if label in labels else ANY_HAND, render)
        for label, render in track(hands, f"{'rendering':<22}", count, console=trainer.console)
    ]


def _cut_out(label: str, render: Render) -> Photo:
    room = BOX_ROOM * (render.box[2:] - render.box[:2]).max() * np.array([-1, -1, 1, 1])
    return Photo(render.image, (render.box + room)[None], (label,), render.landmarks)
