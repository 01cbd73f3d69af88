import io
import itertools
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from hands import WALL, hand, showing
from in_process import signloop
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from released.scenes import STORED

from signloop.edge import InputError, load_pack
from signloop.edge.backends import onnx
from signloop.edge.perception.engines.mask_rcnn import Instance
from signloop.edge.perception.regions import Region
from signloop.export import save_pack
from signloop.export.onnx import to_onnx
from signloop.kernels.colour import standardise
from signloop.training import convert_to_coco, evaluate, label_photos, train_masks
from signloop.training.coco_files import encoded
from signloop.training.hands.photos import Hand as PhotoHand
from signloop.training.hands.photos import Photo
from signloop.training.hands.pools import Pool as HandPool
from signloop.training.hands.pools import TrainingData
from signloop.training.loop import open_trainer
from signloop.training.masks.backbones import SLIM, TUNED, ResNet
from signloop.training.masks.cells import teach_cells
from signloop.training.masks.composing import ComposedScenes
from signloop.training.masks.evaluation import Prediction, scores
from signloop.training.masks.scenes import IGNORED, UNSTATED, Hand, Pool, Sample, Scenes
from signloop.training.masks.sets.annotated import Annotated, Outline
from signloop.training.masks.teaching import Design, Networks
from signloop.training.pose.tuned_networks import TunedLocator
from signloop.training.weights import load_weights, read_weights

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


def green_palm():
    made, wall = hand("palm"), Photo("wall", np.zeros((200, 200, 4), np.uint8), [])
    green = made.image[..., 3:] * np.uint8([0, 1, 0, 1])
    shown = Photo("palm", green, [PhotoHand(made.box, "palm", made.landmarks, made.joints)], "render")
    return TrainingData([HandPool([(shown, shown.hands[0])], 0, 1)], [wall], [(wall, Region(np.full(2, 100.0), 50))])


def test_composed_scenes_keep_each_mask_on_its_hand_and_give_decoys_none(monkeypatch):
    """The hand is green and all else is black, and neither gloves nor light change that."""
    monkeypatch.setattr("signloop.training.hands.scenes._GLOVED_SHARE", 0)
    monkeypatch.setattr("signloop.training.masks.composing._ALTERED_SHARE", 0)
    data = green_palm()
    rng = np.random.default_rng(0)
    scenes = [ComposedScenes(data, {"palm": 3}, 128).scene(rng) for _ in range(40)]
    assert {one.label for _, hands in scenes for one in hands} >= {3, UNSTATED}
    assert {len(hands) for _, hands in scenes} >= {0, 1, 2, 3}
    for image, hands in scenes:
        masks = [one.mask > 127 for one in hands if one.label != IGNORED]
        assert all(np.mean(image[mask][:, 1] > 120) > 0.97 for mask in masks) and np.max(sum(masks)) <= 1
        assert hands or np.mean(image[..., 1] > 120) < 0.01


@pytest.mark.parametrize(("off", "depth"), [("bottom_up", TUNED), ("dropout", SLIM), ("mask_iou", TUNED)])
def test_each_change_can_be_switched_off(off, depth):
    torch.manual_seed(0)
    networks, rng = Networks(Design(depth, width=8, **{off: False}), ("a", "b")), np.random.default_rng(0)
    with open_trainer(0, "cpu", False) as trainer:
        networks.teach("discs", partial(Scenes(discs(0, 1), 64, (25, 45), rng).batch, 4), 1, 1e-3, trainer)
    # torchrun needs a gradient for every weight that is not frozen.
    assert all(one.requires_grad == (one.grad is not None) for one in networks.whole.parameters())
    assert all(one.isfinite().all() for one in networks.whole.parameters())
    parts = networks.trained((64, 96), [WALL], trainer)
    exported = {name: onnx.load(to_onnx(one.module, one.samples[0]), "onnxruntime", 1) for name, one in parts.items()}
    has = {
        "bottom_up": any("bottom_up" in key for key in networks.whole.state_dict()),
        "dropout": [one.p for one in networks.whole.modules() if isinstance(one, torch.nn.Dropout)] == [0.7, 0.5],
        "mask_iou": "mask-iou" in exported,
    }
    assert has == {name: name != off for name in has}
    found = networks.detector(exported, (64, 96)).find(showing("palm"), least_presence=0)
    assert all((one.mask_score == one.class_score) == (one.quality in (None, 1)) for one in found)


def test_training_leaves_the_tuned_backbone_as_the_pose_pack_has_it():
    networks, rng = Networks(Design(width=8), ("a", "b")), np.random.default_rng(0)
    load_weights(networks.start_from_starters(), "locator", locator := TunedLocator())
    with open_trainer(0, "cpu", False) as trainer:
        networks.teach("discs", partial(Scenes(discs(0, 1), 64, (25, 45), rng).batch, 2), 1, 1e-2, trainer)
    image = torch.randn(1, 64, 64, 3)
    _, fine, _, _ = networks.whole.backbone.body(image.permute(0, 3, 1, 2))
    assert torch.allclose(fine[:, :11].permute(0, 2, 3, 1), locator.eval()(image), atol=1e-4)


def test_the_backbone_s_cells_learn_the_gesture_of_the_hand_that_they_are_on():
    torch.manual_seed(0)
    networks = Networks(Design(width=8), "abcd")
    networks.start_from_starters()
    body, scenes = networks.whole.backbone.body, ComposedScenes(green_palm(), {"palm": 3}, 64, (0, 0, 0))
    with open_trainer(0, "cpu", False) as trainer:
        teach_cells(body, scenes, 40, trainer)
    image, (palm, *_) = scenes.scene(np.random.default_rng(0))
    names = body(torch.from_numpy(standardise(image[None])).permute(0, 3, 1, 2))[1][0, 11:22].argmax(0)
    assert names[palm.mask[4::8, 4::8] > 127].unique().tolist() == [3]
    assert not any(one.requires_grad for one in body.parameters())


def test_the_release_s_starter_pack_can_be_tuned(corrected):
    parent = load_pack(STORED / "packs/masks")
    trained = train_masks(corrected, start_from=parent, effort=0.001, view=64, progress=False)
    before, now = read_weights(parent, "backbone"), trained.networks["backbone"].module.named_parameters()
    assert 0 < max((one - before[key]).abs().max() for key, one in now) < 0.1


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
