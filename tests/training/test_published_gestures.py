"""`skin-cnn` and `ss-roi`: trained on renders and scored through the runtime, and as release 176bfef stored them."""

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from hands import showing, write_photos
from helpers import of_type
from trained import onnx_pack

from signloop.edge import run
from signloop.edge.core.clip import Modalities
from signloop.edge.formats.pack import TrainingRecord
from signloop.edge.formats.settings.gestures import GestureSettings
from signloop.export import export_pack, save_pack
from signloop.export.onnx import to_onnx
from signloop.training import evaluate, train_gestures
from signloop.training.gestures.published_networks import NETWORKS, PUBLISHED_WIDTHS
from signloop.training.trained import TrainedNetwork, TrainedPack

THREE = {"open": "palm", "shut": "fist", "vee": "peace", "none": None}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), THREE, 24)


def test_ss_roi_finds_and_names_hands_and_exports_like_any_pack(photos, tmp_path):
    trained = train_gestures(photos, method="ss-roi", effort=0.1, progress=False)
    pack = save_pack(trained, tmp_path / "pack", progress=False)
    report = evaluate(pack, photos)
    assert min(report["accuracy"], report["found"]) >= 0.85
    assert (report["none_named"], "CC BY-SA" in pack.manifest.training.terms) == (0, True)
    export_pack(pack, photos, variants=["onnx-int8"], max_loss=10, progress=False)
    assert evaluate(pack.folder, photos, backend="onnx:onnx-int8")["accuracy"] >= 0.8


def test_a_fresh_lenet_has_only_its_data_s_terms_and_needs_no_boxes(tmp_path):
    dataset = write_photos(tmp_path / "photos", THREE, 4, boxes=False)
    trained = train_gestures(dataset, method="ss-roi", fresh=True, effort=0.2, terms="Mine", progress=False)
    assert (trained.record.terms, trained.arrays) == ("Mine", None)
    assert evaluate(onnx_pack(trained, tmp_path / "pack"), dataset, split="train", backend="onnx")["accuracy"] >= 0.75


def test_skin_cnn_names_bare_hands_and_says_when_its_mask_is_empty(photos, tmp_path):
    trained = train_gestures(photos, method="skin-cnn", effort=0.1, progress=False)
    assert "CC BY-SA" in trained.record.terms
    pack = save_pack(trained, tmp_path / "pack", progress=False)
    assert evaluate(pack, photos)["accuracy"] >= 0.85
    for name, look, states in (("bare", {}, []), ("blue", {"colour": (0.6, 0.2, 0.05)}, ["empty_mask"])):
        cv2.imwrite(str(tmp_path / f"{name}.png"), showing("palm", size=160, **look))
        assert [event["state"] for event in of_type(run(pack, tmp_path / f"{name}.png"), "status")] == states


@pytest.mark.parametrize(
    ("method", "size", "convolutions"),
    [("skin-cnn", 64, [64] * 2 + [128] * 2 + [256] * 4 + [512] * 4), ("ss-roi", 28, [6, 16])],
)
def test_the_published_sizes_build_and_export(method, size, convolutions):
    network, image = NETWORKS[method](10, PUBLISHED_WIDTHS[method]).eval(), np.ones((1, size, size, 1), np.float32)
    assert [one.out_channels for one in network.modules() if isinstance(one, torch.nn.Conv2d)] == convolutions
    (scores,) = onnxruntime.InferenceSession(to_onnx(network, image)).run(None, {"input": image})
    np.testing.assert_allclose(scores, network(torch.from_numpy(image)).detach(), atol=1e-4)


def released_pack(method, folder):
    """With the settings and layers of release 176bfef, and seeded weights."""
    rng, settings, size = np.random.default_rng(0), {"classes": 4, "width": 2}, {"skin-cnn": 64, "ss-roi": 28}[method]
    network = NETWORKS[method](**settings).eval()
    for weights in network.parameters():
        if weights.ndim > 1:
            weights.data = torch.tensor(rng.normal(0, (2.5 / weights[0].numel()) ** 0.5, weights.shape)).float()
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear) and layer.bias is not None:
            layer.bias.data[:] = 0
    network.classify.bias.data[-1] = -3
    svm = {"support": rng.uniform(0, 0.25, (9, 189)), "weights": rng.uniform(0, 3, 9), "bias": 0.0, "gamma": 3.0}
    trained = TrainedPack(
        "gestures",
        "colour-1",
        tuple(THREE),
        Modalities(colour=True),
        {"namer": TrainedNetwork(network, settings, np.zeros((1, 1, size, size, 1), np.float32))},
        TrainingRecord(data="none", terms="none", clips=0, people=0, seed=0),
        None,
        gestures=GestureSettings(method=method, min_confidence=0.9),
        arrays={name: np.array(values) for name, values in svm.items()} if method == "ss-roi" else None,
    )
    return onnx_pack(trained, folder)


@pytest.mark.parametrize(
    ("method", "box", "label", "confidence"),
    [("skin-cnn", [110, 66, 210, 231], "open", 0.999), ("ss-roi", [155, 111, 215, 171], "vee", 0.632)],
)
def test_a_released_pack_gives_what_it_gave_and_can_be_trained_further(
    photos, tmp_path, method, box, label, confidence
):
    pack = released_pack(method, tmp_path / "old")
    cv2.imwrite(str(tmp_path / "hand.png"), showing("palm"))
    (event,) = of_type(run(pack, tmp_path / "hand.png", backend="onnx"), "hands")
    hand = event["hands"][0]
    assert (hand["box"], hand["label"]) == (pytest.approx(box, abs=1), label)
    assert hand["confidence"] == pytest.approx(confidence, abs=0.005)
    further = onnx_pack(train_gestures(photos, start_from=pack, effort=0.002, progress=False), tmp_path / "new")
    assert (further.manifest.features, further.manifest.shapes()) == ("colour-1", pack.manifest.shapes())
