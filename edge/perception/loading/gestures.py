"""From a gestures pack to its method's engine."""

from collections.abc import Mapping

import numpy as np

from signloop.calibration.skin import Ellipse
from signloop.edge.backends import Network, load_networks
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.pack import Manifest, Pack, misfit, stored_arrays
from signloop.edge.formats.settings.gestures import CLASSIFIER, DETECTOR
from signloop.edge.perception.engines import learned, skin_cnn, ss_roi
from signloop.edge.perception.engines.gesture import GestureEngine
from signloop.edge.perception.loading.pose import SHAPES, design_of


def load_gesture_engine(pack: Pack, backend: str = "auto", skin: Ellipse | None = None) -> GestureEngine:
    check_gestures_pack(pack)
    return gesture_engine_of(pack.manifest, load_networks(pack, backend), load_svm(pack), skin)


def gesture_engine_of(
    manifest: Manifest, networks: Mapping[str, Network], svm: ss_roi.Svm | None = None, skin: Ellipse | None = None
) -> GestureEngine:
    settings = manifest.gestures
    assert settings is not None
    if settings.method == "skin-cnn":
        return skin_cnn.SkinEngine(networks[CLASSIFIER], skin or settings.skin, skin_cnn.MASKINGS[manifest.features][0])
    if settings.method == "ss-roi":
        return ss_roi.SsRoiEngine(networks[CLASSIFIER], svm, ss_roi.FORMS[manifest.features])
    return learned.LearnedEngine(networks[DETECTOR], networks[CLASSIFIER], np.array(settings.prototypes, np.float32))


def check_gestures_pack(pack: Pack) -> None:
    settings, features, (width, height), cell = pack.gestures, pack.manifest.features, learned.VIEW, learned.CELL_PX
    known = {"skin-cnn": [*skin_cnn.MASKINGS], "ss-roi": [*ss_roi.FORMS]}
    if features not in known.get(settings.method, ["colour-1"]):
        raise misfit(pack)
    channels, form, labels = skin_cnn.MASKINGS[features][1], ss_roi.FORMS[features], len(pack.labels)
    wanted = {
        "learned": {
            DETECTOR: ((1, height, width, 3), (1, height // cell, width // cell, 5)),
            CLASSIFIER: ((1, learned.CROP_PX, learned.CROP_PX, 3), (1, 5 + learned.VECTOR_VALUES)),
        },
        "skin-cnn": {CLASSIFIER: ((1, skin_cnn.INPUT_PX, skin_cnn.INPUT_PX, channels), (1, labels))},
        "ss-roi": {CLASSIFIER: ((1, form.crop_px, form.crop_px, 1), (1, form.classes(labels)))},
        "landmarks": None if pack.manifest.pose is None else SHAPES[design_of(pack.pose, pack.manifest)],
    }[settings.method]
    prototypes = [learned.VECTOR_VALUES] * (len(pack.labels) - 1) * (settings.method == "learned")
    if (
        pack.manifest.shapes() != wanted
        or (pack.labels[-1], pack.manifest.inputs.colour) != (NO_SIGN, True)
        or [len(prototype) for prototype in settings.prototypes] != prototypes
    ):
        raise misfit(pack)


def load_svm(pack: Pack) -> ss_roi.Svm | None:
    if pack.manifest.arrays is None:
        return None
    with stored_arrays(pack) as stored:
        weights = stored["weights"].astype(np.float64).ravel()
        support = (
            stored["support"].astype(np.float32).reshape(len(weights), ss_roi.FORMS[pack.manifest.features].values)
        )
        return ss_roi.Svm(support, weights, float(stored["bias"]), float(stored["gamma"]))
