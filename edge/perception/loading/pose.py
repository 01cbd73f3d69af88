"""From a pose pack to its engine."""

from collections.abc import Callable, Mapping

from signloop.edge.backends import Network, borrowed_backend, load_networks
from signloop.edge.formats.pack import Manifest, Pack, lender_of, misfit
from signloop.edge.formats.settings.pose import HAND_RECROP, LANDMARKER, POSE_DETECTOR, REFINER, PoseSettings
from signloop.edge.perception.engines import cascade, holistic, mediapipe, refined, tuned, tuned_cascade, tuned_format
from signloop.edge.perception.engines.pose import PoseEngine

_CELLS = cascade.VIEW_PX // (2 * cascade.MASK_CELL_PX)
_WIDTH, _HEIGHT = tuned_format.VIEW_PX
_TUNED_CELLS = (1, _HEIGHT // tuned_format.CELL_PX, _WIDTH // tuned_format.CELL_PX)
# The method `cascade` has two designs, which the networks' shapes tell apart.
TUNED_CASCADE = "tuned cascade"
# Each network's input and output.
SHAPES: dict[str, dict[str, tuple[tuple[int, ...], tuple[int, ...]]]] = {
    "cascade": {
        POSE_DETECTOR: ((1, cascade.VIEW_PX, cascade.VIEW_PX, 3), (1, _CELLS, _CELLS, 4)),
        LANDMARKER: ((1, cascade.CROP_PX, cascade.CROP_PX, 3), (1, cascade.SAID + 21 * cascade.MAP_CELLS**2)),
    },
    TUNED_CASCADE: {
        POSE_DETECTOR: ((1, _HEIGHT, _WIDTH, 3), (*_TUNED_CELLS, tuned_cascade.LOCATOR_VALUES)),
        LANDMARKER: (
            (1, tuned_cascade.CROP_PX, tuned_cascade.CROP_PX, 3),
            (1, cascade.SAID + 21 * tuned_cascade.MAP_CELLS**2),
        ),
    },
    "mediapipe": {
        POSE_DETECTOR: (
            (1, mediapipe.VIEW_PX, mediapipe.VIEW_PX, 3),
            (1, len(mediapipe.ANCHORS), sum(mediapipe.PALM_VALUES)),
        ),
        LANDMARKER: ((1, mediapipe.CROP_PX, mediapipe.CROP_PX, 3), (1, sum(mediapipe.HAND_VALUES))),
    },
    "tuned": {
        POSE_DETECTOR: ((1, _HEIGHT, _WIDTH, 3), (*_TUNED_CELLS, tuned_format.CELL_VALUES)),
        LANDMARKER: ((1, tuned_format.CROP_PX, tuned_format.CROP_PX, 3), (1, sum(tuned_format.HAND_VALUES))),
    },
    "refined": {REFINER: ((1, *[tuned_format.FINE_CROP_PX] * 2, 3), (1, sum(tuned_format.FINE_VALUES)))},
}
SHAPES["holistic"] = SHAPES["mediapipe"] | {
    HAND_RECROP: ((1, holistic.CROP_PX, holistic.CROP_PX, 3), (1, 1, 1, 4)),
}
_ENGINES: dict[str, Callable[[Network, Network], PoseEngine]] = {
    "cascade": cascade.CascadeEngine,
    TUNED_CASCADE: tuned_cascade.TunedCascadeEngine,
    "mediapipe": mediapipe.MediaPipeEngine,
    "tuned": tuned.TunedEngine,
}


def load_pose_engine(pack: Pack, backend: str = "auto") -> PoseEngine:
    check_pose_pack(pack)
    return pose_engine_of(pack.manifest, load_networks(pack, backend), backend)


def pose_engine_of(manifest: Manifest, networks: Mapping[str, Network], backend: str = "litert") -> PoseEngine:
    """`backend` runs the networks that the pack borrows."""
    assert manifest.pose is not None
    if (lender := lender_of(manifest)) is not None:
        small = load_networks(lender, borrowed_backend(lender, backend))
        return refined.RefinedEngine(tuned.TunedEngine(small[POSE_DETECTOR], small[LANDMARKER]), networks[REFINER])
    if manifest.pose.method == "holistic":
        return holistic.HolisticEngine(networks)
    return _ENGINES[design_of(manifest.pose, manifest)](networks[POSE_DETECTOR], networks[LANDMARKER])


def design_of(pose: PoseSettings, manifest: Manifest) -> str:
    """Its key in SHAPES."""
    return TUNED_CASCADE if pose.method == "cascade" and manifest.shapes() == SHAPES[TUNED_CASCADE] else pose.method


def check_pose_pack(pack: Pack) -> None:
    manifest = pack.manifest
    wanted = SHAPES[design_of(pack.pose, manifest)]
    if manifest.shapes() != wanted or manifest.features != "colour-1" or not manifest.inputs.colour:
        raise misfit(pack)
