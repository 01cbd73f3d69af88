import io
import itertools
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from hands import WALL, showing
from in_process import signloop
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from signloop.edge import InputError
from signloop.edge.backends import onnx
from signloop.edge.perception.engines.mask_rcnn import Instance, MaskDetector
from signloop.export import save_pack
from signloop.export.onnx import to_onnx
from signloop.training import convert_to_coco, evaluate, label_photos, train_masks
from signloop.training.coco_files import encoded
from signloop.training.loop import open_trainer
from signloop.training.masks.backbones import ResNet
from signloop.training.masks.evaluation import Prediction, scores
from signloop.training.masks.scenes import IGNORED, UNSTATED, Hand, Pool, Sample, Scenes
from signloop.training.masks.sets.annotated import Annotated, Outline
from signloop.training.masks.standing import standing_people
from signloop.training.masks.teaching import Design, Networks

NAMES = {"fist": "Faust", "palm": "offen"}


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    """Photos that the starter pack outlined, and whose labels a person then changed."""
    photos, folder = tmp_path_factory.mktemp("photos"), tmp_path_factory.mktemp("labelled")
    for number, gesture in itertools.product(range(10), NAMES):
        (split := photos / ("train" if number % 3 else "test")).mkdir(exist_ok=True)
        image = showing(gesture, (110 + 10 * number, 120), 80 + 4 * number, seed=number)
        cv2.imwrite(str(split / f"{gesture}{number}.png"), image)
    assert label_photos("masks", photos, folder) == {"written": 20, "kept": 0, "left_out": []}
    for file in folder.glob("*/*.json"):
        stored = json.loads(file.read_text())
        stored["shapes"] = [shape | {"label": NAMES[file.stem[:4]]} for shape in stored["shapes"]]
        file.write_text(json.dumps(stored))
    assert label_photos("masks", photos, folder)["kept"] == 20
    return folder


def test_corrected_predictions_train_a_pack_whose_results_pycocotools_reads(corrected, tmp_path):
    pack = save_pack(train_masks(corrected, effort=0.05, view=128, progress=False), tmp_path / "pack", progress=False)
    assert pack.labels == ("Faust", "offen") and "started from 'masks'" in pack.manifest.training.terms
    convert_to_coco(corrected, tmp_path / "coco")
    report = evaluate(pack, tmp_path / "coco", results=tmp_path / "results.json")
    assert report["mask_ap50"] > 0.8 and report["best_mask_iou"] > 0.7
    assert report["mask_ap50"] == pack.manifest.scores["test"]["mask_ap50"]
    truth = COCO(tmp_path / "coco" / "test.json")
    scorer = COCOeval(truth, truth.loadRes(str(tmp_path / "results.json")), "segm")
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    assert scorer.stats[:2] == pytest.approx([report["mask_ap"], report["mask_ap50"]], abs=1e-3)


def test_eval_prints_what_it_can_for_labels_that_the_pack_lacks(corrected):
    printed = signloop("eval", "masks", corrected).stdout
    assert "whatever the label" in printed and "Faust, offen" in printed and "box AP50" not in printed


def test_labelling_names_a_damaged_photo_and_goes_on(tmp_path):
    (tmp_path / "bad.jpg").write_bytes(b"no picture")
    cv2.imwrite(str(tmp_path / "leer.png"), WALL)
    done = signloop("convert", tmp_path, "-o", tmp_path, "--masks", "masks")
    assert done.returncode == 2 and "bad.jpg: it is no readable image" in done.stderr
    assert json.loads((tmp_path / "leer.json").read_text())["shapes"] == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backbone": "vgg"}, "resnet101"),
        ({"weights": "."}, "only a new ResNet"),
        ({"start_from": "gestures"}, "Give a masks pack"),
        ({"start_from": "masks", "bottom_up": False}, "Leave --bottom-up out"),
        ({"view": 5000}, "out of range"),
        ({"backbone": "resnet18", "weights": Path(__file__).parent}, "model.safetensors: it can't be read"),
    ],
)
def test_options_that_do_not_fit_are_refused(corrected, options, cause):
    with pytest.raises(InputError, match=cause):
        train_masks(corrected, progress=False, **options)


def discs(*labels):
    mask = cv2.circle(np.zeros((40, 40), np.uint8), (20, 20), 15, 255, cv2.FILLED)
    return [Pool([Sample(np.dstack([mask] * 4), (Hand(mask, label),)) for label in labels], 1)]


def test_hands_in_a_scene_hide_each_other_and_a_hidden_one_loses_its_label():
    rng = np.random.default_rng(0)
    _, boxes, labels, masks = Scenes(discs(0), 64, (25, 45), rng).batch(60, rng, 1)
    assert set(labels.ravel()) == {0, UNSTATED, IGNORED} and (masks.sum(axis=1) <= 258).all()
    assert all((Hand(mask, 0).box == box).all() for mask, box in zip(masks[:, 0], boxes[:, 0], strict=True))


def test_a_standing_person_s_masks_lie_on_the_pasted_hands_alone():
    mask = cv2.circle(np.zeros((40, 40), np.uint8), (20, 20), 15, 255, cv2.FILLED)
    green = Sample(np.full((40, 40, 3), (0, 200, 0), np.uint8), (Hand(mask, 0),))
    people = list(standing_people([green], 10, np.random.default_rng(0)))
    assert sum(len(one.hands) for one in people) >= 15
    for one, hand in ((person, hand) for person in people for hand in person.hands):
        assert np.median(one.image[hand.mask > 250], axis=0).argmax() == 1
        assert hand.label == UNSTATED and (hand.box[2:] - hand.box[:2]).max() <= 60


@pytest.mark.parametrize("off", ["bottom_up", "dropout", "mask_iou"])
def test_each_change_can_be_switched_off(off):
    networks, rng = Networks(Design(width=8, **{off: False}), ("a", "b")), np.random.default_rng(0)
    with open_trainer(0, "cpu", False) as trainer:
        networks.teach("discs", Scenes(discs(0, 1), 64, (25, 45), rng), 1, 1e-3, trainer)
    # torchrun needs a gradient for every weight.
    assert all(one.grad is not None and one.isfinite().all() for one in networks.whole.parameters())
    parts = networks.trained((64, 96), [WALL], trainer)
    exported = {name: onnx.load(to_onnx(one.module, one.samples[0]), "onnxruntime", 1) for name, one in parts.items()}
    has = {
        "bottom_up": any("bottom_up" in key for key in networks.whole.state_dict()),
        "dropout": [one.p for one in networks.whole.modules() if isinstance(one, torch.nn.Dropout)] == [0.7, 0.5],
        "mask_iou": "mask-iou" in exported,
    }
    assert has == {name: name != off for name in has}
    found = MaskDetector(exported, (64, 96)).find(showing("palm"), least_presence=0)
    assert all((one.mask_score == one.class_score) == (one.quality in (None, 1)) for one in found)


@pytest.mark.parametrize(
    ("depth", "weights"), [(18, 11_176_512), (34, 21_284_672), (50, 23_508_032), (101, 42_500_160)]
)
def test_the_resnets_have_the_published_number_of_weights(depth, weights):
    with torch.device("meta"):
        network = ResNet(depth)
        maps = network(torch.zeros(1, 3, 64, 96))
    assert sum(one.numel() for one in network.parameters()) == weights
    assert [one.shape[1:] for one in maps] == [(c, 16 >> n, 24 >> n) for n, c in enumerate(network.channels)]


def test_imagenet_weights_come_from_a_folder_and_take_our_colour_order(tmp_path):
    published, ours, image = ResNet(18).eval(), ResNet(18).eval(), torch.randn(1, 3, 32, 32)
    assert {"layer2.0.downsample.1.running_var", "layer4.1.bn2.bias"} < published.state_dict().keys()
    safetensors.torch.save_file(published.state_dict() | {"fc.bias": torch.zeros(9)}, tmp_path / "model.safetensors")
    ours.load_imagenet(tmp_path)
    assert torch.allclose(ours(image.flip(1))[-1], published(image)[-1], atol=1e-4)
    with pytest.raises(InputError, match="not those of the backbone"):
        ResNet(34).load_imagenet(tmp_path)


def test_scores_of_known_predictions():
    def square(left, side=20):
        mask = np.zeros((40, 100), np.uint8)
        mask[:20, left : left + side] = 1
        return encoded(mask)

    def said(left, label, presence, side=20):
        hand = Instance(np.array([left, 0.0, left + side, 20]), presence, np.eye(2)[label], np.ones((1, 1)), side / 20)
        return Prediction(hand, "ab"[label], square(left, side))

    outlines = (Outline("A", square(0)), Outline("b", square(30)), Outline("other", square(60)))
    image = Annotated(Path(), "", io.BytesIO().read, (40, 100), outlines, "test", 1)
    report = scores([image], [[said(0, 0, 0.9, side=16), said(30, 0, 0.6), said(60, 1, 0.55)]], ("a", "b"))
    wanted = {"mask_ap50": 0.5, "any_label_ap50": 1, "best_mask_iou": 0.8, "gestures_right": 0.5}
    assert report | wanted == report and report["unknown_labels"] == ["other"]
    assert scores([image], [[]], ("a", "b"))["mask_ap50"] == 0
    crowded = replace(image, outlines=(outlines[0], Outline("a", square(30, 50), is_crowd=True)))
    assert scores([crowded], [[said(40, 0, 0.9), said(0, 0, 0.8)]], ("a", "b"))["best_mask_iou"] == 1
