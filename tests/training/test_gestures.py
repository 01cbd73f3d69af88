"""The default methods, trained on renders, exported, and scored through the runtime."""

import cv2
import numpy as np
import pytest
from hands import write_photos
from trained import onnx_pack

from signloop.edge import InputError, load_pack
from signloop.export import save_pack
from signloop.simulation.hands.poses import GESTURES, Gesture
from signloop.training import evaluate, train_gestures

THREE = {"open": "palm", "shut": "fist", "vee": "peace", "none": None}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), THREE, 24)


def packed(dataset, folder, **options):
    return save_pack(train_gestures(dataset, progress=False, **options), folder / "pack", progress=False)


def test_the_default_method_is_tuned_to_new_labels_with_no_boxes_given(tmp_path):
    dataset = write_photos(tmp_path / "photos", THREE, 12, boxes=False)
    pack = packed(dataset, tmp_path, effort=0.15)
    report = evaluate(pack, dataset, plot=tmp_path / "mistakes.png")
    assert (pack.labels, report["none_named"]) == (("open", "shut", "vee", "none"), 0)
    assert report["accuracy"] == pack.manifest.scores["test"]["accuracy"] >= 8 / 9 - 1e-3
    assert np.trace(report["matrix"]) >= 11
    assert cv2.imread(str(tmp_path / "mistakes.png")).shape[1] > 1000
    assert "CC BY-SA" in pack.manifest.training.terms


def test_an_added_gesture_leaves_the_old_ones_as_they_were(tmp_path):
    dataset = write_photos(tmp_path / "photos", {"pinkie": Gesture("fffu", "over", np.zeros(4))}, 16)
    starter = load_pack("gestures-small")
    trained = train_gestures(dataset, start_from=starter, add=True, progress=False)
    assert trained.labels == (*GESTURES, "pinkie", "none")
    np.testing.assert_allclose(trained.gestures.prototypes[:16], starter.gestures.prototypes, atol=2e-4)
    # In INT8, whose ranges must cover the old gestures too.
    pack = onnx_pack(trained, tmp_path / "pack", int8=True)
    old = write_photos(tmp_path / "old", {name: name for name in GESTURES}, 1)
    assert evaluate(pack, dataset, backend="onnx")["accuracy"] >= 0.75
    assert evaluate(pack, old, backend="onnx")["accuracy"] >= 14 / 16


def test_a_gesture_is_added_to_the_starter_pack_with_its_networks_as_they_are(tmp_path):
    dataset = write_photos(tmp_path / "photos", {"pinkie": Gesture("fffu", "over", np.zeros(4))}, 16)
    pack = packed(dataset, tmp_path, add=True)
    assert (pack.labels, pack.manifest.networks) == (
        (*GESTURES, "pinkie", "none"),
        load_pack("gestures").manifest.networks,
    )
    assert pack.manifest.scores["test"]["accuracy"] >= 0.75


@pytest.mark.parametrize("start_from", [None, "gestures-small"])
def test_a_gesture_that_would_share_its_confidence_with_a_stop_is_not_added(tmp_path, start_from):
    with pytest.raises(InputError, match="'hello': the pack can't tell it from 'palm'"):
        train_gestures(write_photos(tmp_path, {"hello": "palm"}, 4), start_from=start_from, add=True, progress=False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "svm"}, "none by that name"),
        ({"method": "ss-roi", "start_from": "gestures"}, "its method is landmarks"),
        ({"start_from": "motions"}, "Give a gestures pack"),
        ({"method": "skin-cnn", "add": True}, "--add"),
        ({"add": True, "fresh": True}, "no pack to add to"),
        ({"mesh": "nowhere"}, "no usable rigged hand"),
    ],
)
def test_options_that_do_not_fit_are_refused(photos, options, cause):
    with pytest.raises(InputError, match=cause):
        train_gestures(photos, progress=False, **options)
