import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch
from helpers import of_type
from in_process import signloop
from rendered_hands import cut_out, filmed, hand_box, palm_pixel

from signloop.edge import InputError, load_pack, run
from signloop.export.onnx import to_onnx
from signloop.training import evaluate, train_handshape
from signloop.training.handshape.network import FEATURES, PUBLISHED, ShapeNetwork, ShapeNetworkShape

SHAPES = ("one", "shaka", "three")
SPLITS = ("train",) * 8 + ("val", "test", "test", "test")


@pytest.fixture(scope="module")
def hands(tmp_path_factory):
    """Twelve people show each shape twice. One image is cut around the hand, and the other is boxed."""
    folder, rows = tmp_path_factory.mktemp("hands"), ["file,person,label,split,x1,y1,x2,y2"]
    for person, split in enumerate(SPLITS):
        film, middles = filmed(" ".join(SHAPES * 2), seed=person, size=0.9 + 0.04 * (person % 5))
        for take, (shape, middle) in enumerate(zip(SHAPES * 2, middles, strict=True)):
            frame, file = film[middle], f"{person}-{take}.png"
            cv2.imwrite(str(folder / file), (cut_out(frame) if take < 3 else frame).depth[0])
            rows.append(",".join(map(str, (file, f"p{person}", shape, split, *(() if take < 3 else hand_box(frame))))))
    (folder / "index.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def pack(hands, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "shapes"
    done = signloop("train", "handshape", hands, "-o", folder, "--width", 8, "--effort", 0.5)
    assert done.returncode == 0, done.stderr
    assert "3 shapes" in done.stderr and "On 18 test images" in done.stderr
    return load_pack(folder)


def with_rows(hands, tmp_path, *rows):
    folder = shutil.copytree(hands, tmp_path / "hands")
    cv2.imwrite(str(folder / "empty.png"), np.zeros((40, 40), np.uint16))
    cv2.imwrite(str(folder / "colour.png"), np.zeros((40, 40, 3), np.uint8))
    (folder / "damaged.png").write_bytes((folder / "0-0.png").read_bytes()[:200])
    (folder / "index.csv").write_text("\n".join(["file,label,split,x1,y1,x2,y2", *rows]))
    return folder


def test_the_int8_pack_names_the_shapes_of_new_people(pack, hands):
    report = json.loads(signloop("eval", pack.folder, hands, "--json").stdout)
    assert (report["backend"], report["images"], list(report["people"])) == ("litert", 18, ["p10", "p11", "p9"])
    assert pack.manifest.scores["test"]["accuracy"] == report["accuracy"] > 0.9
    assert evaluate(pack, hands, backend="onnx")["accuracy"] > 0.9


def test_the_val_split_is_left_to_score_on(pack, hands):
    assert (pack.labels, pack.manifest.training.people) == (SHAPES, SPLITS.count("train"))
    assert evaluate(pack, hands, split="val")["images"] == 6


def test_eval_counts_unknown_labels_and_missing_hands_as_wrong(pack, hands, tmp_path):
    rows = ("0-0.png,ONE,test", "0-1.png,fist,test", "empty.png,none,test", "empty.png,one,test,0,0,30,30")
    folder = with_rows(hands, tmp_path, *rows)
    report = evaluate(pack, folder)
    assert (report["accuracy"], report["unknown_labels"]) == (0.5, ["fist"])
    assert [(row["signed"], row["recognised"]) for row in report["confusions"]] == [("fist", "shaka"), ("ONE", None)]
    with pytest.raises(InputError, match="no images in the split 'val'"):
        evaluate(pack, folder, split="val")
    with pytest.raises(InputError, match="--cutter does not apply"):
        evaluate(pack, folder, cutter="published")


def test_run_names_the_hand_in_an_image(pack, hands):
    done = signloop("run", pack.folder, "--source", hands / "9-1.png")
    assert done.returncode == 0, done.stderr
    (event,) = of_type(map(json.loads, done.stdout.splitlines()), "hands")
    assert (event["pack"], [hand["label"] for hand in event["hands"]]) == ("shapes", ["shaka"])


@pytest.mark.parametrize(("side", "stored_joints"), [("right", True), ("left", True), ("right", False)])
def test_run_follows_the_shapes_of_a_depth_stream(pack, side, stored_joints):
    film, middles = filmed("three shaka one", seed=20, left_handed=side == "left")
    events = of_type(run(pack, film, stored_joints=stored_joints), "hands")
    for shape, middle in zip(("three", "shaka", "one"), middles, strict=True):
        told = [event for event in events if event["frame"] <= middle][-1]
        (hand,) = told["hands"]
        assert (hand["label"], hand["side"]) == (shape, side)
        palm = palm_pixel(film[told["frame"]], side)
        assert (hand["box"][:2] < palm).all() and (palm < hand["box"][2:]).all()
    assert events[-1]["hands"] == [] and len(events) < len(film) / 4


def test_a_start_from_a_pack_keeps_the_rows_of_its_labels(pack, hands, tmp_path):
    folder = with_rows(hands, tmp_path, "0-0.png,new,train", "0-1.png,Shaka,train", "empty.png,new,train")
    trained = train_handshape(folder, start_from=pack, effort=0.001, progress=False)
    before = safetensors.torch.load(pack.contents[pack.manifest.networks["shapes"].weights.name])
    assert trained.labels == ("Shaka", "new")
    after = trained.networks["shapes"].module.state_dict()
    assert torch.allclose(after["classify.weight"][0], before["classify.weight"][1], atol=1e-3)
    assert torch.allclose(after["body.0.weight"], before["body.0.weight"], atol=1e-3)
    with pytest.raises(InputError, match="its width is 8, not 16"):
        train_handshape(folder, start_from=pack, width=16)
    with pytest.raises(InputError, match="it is a signs pack"):
        train_handshape(folder, start_from="motions")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0-1.png,two,test", "number of labels in its train split is 1"),
        ("colour.png,two,train", "colour.png: it is a colour or 8-bit image"),
        ("empty.png,two,train", "empty.png: no hand was found in it"),
        ("0-1.png,two,train,0.1,0.1,0.9,0.9", "Give the box in this image's pixels"),
        ("0-1.png,two,train\ndamaged.png,two,test", "damaged.png: it is no readable image"),
    ],
)
def test_a_bad_data_set_is_refused_before_training(hands, tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        train_handshape(with_rows(hands, tmp_path, "0-0.png,one,train", row), progress=False)


def test_a_pack_whose_labels_were_edited_is_refused(pack, hands):
    with pytest.raises(InputError, match="don't fit its method and labels"):
        evaluate(replace(pack, manifest=pack.manifest.model_copy(update={"labels": SHAPES[:2]})), hands)


def test_the_published_size_builds_and_exports_to_onnx():
    torch.manual_seed(0)
    network, crops = ShapeNetwork(ShapeNetworkShape(61, **PUBLISHED)), torch.rand(2, 1, 224, 224)
    with torch.no_grad():
        # With untrained statistics the signal dies out, and any export would agree.
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        assert network.features(crops).shape == (2, FEATURES)
        wanted = network.eval()(crops).numpy()
    session = onnxruntime.InferenceSession(to_onnx(network, crops[:1].numpy()))
    got = np.concatenate([session.run(None, {"input": crop[None].numpy()})[0] for crop in crops])
    assert got.shape == (2, 61)
    assert abs(got - wanted).max() < 0.05 * abs(wanted[0] - wanted[1]).max()
