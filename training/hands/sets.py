"""Which sets the starter learns from, and each one's share of the training."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.perception.regions import square
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.rig import built_rig
from signloop.training.hands import photos as read
from signloop.training.hands.crops import TURNED
from signloop.training.hands.data import (
    Steps,
    drawn_backdrops,
    gesture_renders,
    glove_renders,
    name_unsorted,
    signing_renders,
    skin_places,
    suit_renders,
    without_copies,
)
from signloop.training.hands.labelling import Teacher
from signloop.training.hands.masking import masked
from signloop.training.hands.photos import Photo
from signloop.training.hands.pools import Pool, TrainingData
from signloop.training.hands.signing import signing_photos

Sets = dict[str, list[Photo]]
# Each set's share of the hands that the landmarker and the detector see.
_SHARES = {
    "hagrid_frames": (0.15, 0.32),
    "hagrid_cuts": (0.32, 0.14),
    "hagrid_idle": (0.07, 0.04),
    "hagrid_crops": (0.03, 0.07),
    "asl_letters": (0.03, 0.04),
    "finger_counts": (0.01, 0.01),
    "digits": (0.01, 0.01),
    "signing": (0.08, 0.1),
    "gloves_near": (0.07, 0.14),
    "gloves_far": (0.05, 0.14),
    "gesture_renders": (0.04, 0.03),
    "glove_renders": (0.09, 0.06),
    "signing_renders": (0.02, 0.02),
    "suit_renders": (0.2, 0.16),
}
_RENDERS = {glove_renders: 6000, signing_renders: 9000, gesture_renders: 1500, suit_renders: 3000}
_DRAWN, _GLOVES_PX = 2000, {"gloves_near": 320, "gloves_far": 512}
# A hand with only a box counts this much beside one with landmarks, and only if it is large enough to be seen.
_BOX_ONLY_SHARE, _SMALLEST_PX = 0.3, 32


def labelled_sets(data: Path, teacher: Teacher, effort: float, seed: int, steps: Steps) -> Sets:
    """An `effort` under 1 takes only that share of each set."""

    def some(photos: Iterable[Photo], every: int = 1) -> Iterable[Photo]:
        return islice(photos, 0, None, max(round(every / effort), every))

    sources = {
        "hagrid_frames": some(read.hagrid_frames(data / "hagrid")),
        "hagrid_cuts": some(read.hagrid_cuts(data / "hagrid")),
        **{name: some(read.image_set_photos(data / name)) for name in ("hagrid_crops", "asl_letters", "finger_counts")},
        "digits": some(read.image_set_photos(data / "digits"), 3),
        "gloves_near": some(read.glove_photos(data / "gloves_near")),
        "gloves_far": some(read.glove_photos(data / "gloves_far"), 3),
    }

    def prepared() -> Sets:
        sets: Sets = {name: steps.run(name, partial(list, map(teacher.label, own))) for name, own in sources.items()}
        tests = [*map(teacher.label, read.image_set_photos(data / "hagrid_crops", "test"))]
        tests += read.image_set_photos(data / "gloves", "test")
        sets["hagrid_cuts"] = [one for one in sets["hagrid_cuts"] if one.hands[0].landmarks is not None]
        name_unsorted(sets["hagrid_cuts"], [one for one in sets["hagrid_frames"] if not one.is_validation])
        sets["signing"] = steps.run("signing", partial(signing_photos, data / "signing", teacher, effort))
        sets["empty"] = list(some(read.empty_scenes(data / "empty")))
        for name, own in sets.items():
            kept = without_copies(own, tests)
            steps.console.print(f"{name}: {len(kept)} photos, without {len(own) - len(kept)} that a test split has.")
            sets[name] = [masked(read.fitted(one, _GLOVES_PX.get(name, 1000))) for one in kept]
        return sets

    sets = steps.run("photos", prepared)
    rigs = [built_rig(), load_rig(data / "meshes/makehuman"), *[load_rig(data / "meshes")] * 3]
    for number, (renders, count) in enumerate(_RENDERS.items()):
        step = partial(renders, rigs, max(round(count * min(effort, 4)), 16), np.random.default_rng([seed, number]))
        sets[renders.__name__] = steps.run(renders.__name__, step)
    return sets


def training_data(sets: Mapping[str, list[Photo]], seed: int) -> TrainingData:
    rng, pools = np.random.default_rng(seed), []
    train = {name: [one for one in own if not one.is_validation] for name, own in sets.items()}
    cuts = train["hagrid_cuts"]
    train["hagrid_idle"] = [one for one in cuts if one.hands[0].gesture == NO_SIGN]
    train["hagrid_cuts"] = [one for one in cuts if one.hands[0].gesture != NO_SIGN]
    for name, (landmarker_share, detector_share) in _SHARES.items():
        hands = [(photo, hand) for photo in train[name] for hand in photo.hands]
        # Few other hands lie on their side or hang down.
        hands += 2 * [one for one in hands if one[1].gesture in TURNED]
        marked = [one for one in hands if one[1].landmarks is not None]
        boxed = [one for one in hands if one[1].landmarks is None and square(one[1].box, 1)[1] >= _SMALLEST_PX]
        for own, weight in ((marked, 1.0), (boxed, _BOX_ONLY_SHARE)):
            part = len(own) / max(len(marked) + len(boxed), 1)
            pools.append(Pool(own, landmarker_share * part * weight, detector_share * part))
    backdrops = [*train["hagrid_frames"] * 2, *train["gloves_far"], *train["empty"], *drawn_backdrops(_DRAWN, rng)]
    decoys = [(photo, place) for photo in train["hagrid_frames"] for place in skin_places(photo, rng)]
    return TrainingData(pools, backdrops, decoys)
