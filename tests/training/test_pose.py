"""Tuning the cascade on mixed labels, and gestures by its landmarks."""

import json

import cv2
import numpy as np
import pytest
import torch
from hands import WALL, hand, write_photos
from released.scenes import STORED

from signloop.edge import InputError, load_pack
from signloop.edge.perception.canonical import to_canonical
from signloop.edge.perception.engines.cascade import CascadeEngine
from signloop.edge.perception.engines.tuned_cascade import TunedCascadeEngine
from signloop.export import save_pack
from signloop.kernels.colour import standardise
from signloop.simulation.hands.rig import built_rig
from signloop.training import evaluate, train_gestures, train_pose
from signloop.training.hands.networks import Detector
from signloop.training.pose.batches import Batches, Pool
from signloop.training.pose.inheriting import inherited_locator
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.losses import TrainingModel, cascade_loss
from signloop.training.pose.networks import Cascade
from signloop.training.pose.skeletons import Skeletons
from signloop.training.pose.tuned_networks import TunedCascade, TunedLocator
from signloop.training.weights import load_weights, read_weights

GESTURES = ("palm", "peace", "rock", "three", "call", "four")


def coco(folder, split, seeds, label):
    folder.mkdir(exist_ok=True)
    images, annotations = [], []
    for seed in seeds:
        render = hand(GESTURES[seed % 6], seed)
        cv2.imwrite(str(folder / f"{seed}.png"), render.over(WALL[:192, :192]))
        images.append({"id": seed, "file_name": f"{seed}.png", "width": 192, "height": 192})
        outline = cv2.findContours(render.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
        # These labels lie nearer the hand's middle than the starter pack's, so only training can learn them.
        landmarks = render.landmarks + 0.25 * (render.landmarks.mean(axis=0) - render.landmarks)
        keypoints = np.column_stack([landmarks, np.full(21, 2)]).ravel().tolist()
        annotations.append({"image_id": seed, label: keypoints if label == "keypoints" else [outline.ravel().tolist()]})
    (folder / f"{split}.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return folder


def test_one_run_mixes_landmarks_masks_and_model_labelled_photos(tmp_path):
    flat = coco(coco(tmp_path / "flat", "train", range(8), "keypoints"), "test", range(8, 12), "keypoints")
    sets = [flat, coco(tmp_path / "masks", "train", range(3), "segmentation")]
    sets.append(write_photos(tmp_path / "photos", {"palm": "palm"}, 4))
    pack = save_pack(train_pose(sets, labeller="pose", effort=0.3, progress=False), tmp_path / "pack", progress=False)
    report = evaluate(pack, flat, plot=tmp_path / "pck.png")
    assert (report["hands"], report["auc_3d"], pack.manifest.training.data) == (4, None, "flat, masks, photos")
    assert report["pck"] >= 0.85
    assert report["error_share"] < 0.93 * evaluate("pose", flat)["error_share"]
    assert pack.manifest.networks["landmarker"].weights != load_pack("pose").manifest.networks["landmarker"].weights
    assert cv2.imread(str(tmp_path / "pck.png")).shape[1] >= 500


@pytest.mark.parametrize("pack", ["pose", STORED / "packs/pose"], ids=["starter", "released"])
def test_a_pack_is_tuned_in_its_own_design(tmp_path, pack):
    parent = load_pack(pack)
    trained = train_pose(coco(tmp_path, "train", range(2), "keypoints"), start_from=parent, effort=0.01, progress=False)
    for name, network in trained.networks.items():
        assert network.samples.shape[1:] == parent.manifest.networks[name].input_shape
        before = read_weights(parent, name)
        assert 0 < max((now - before[key]).abs().max() for key, now in network.module.named_parameters()) < 0.1


def taught(network, engine, label, lift_apart=False):
    """The parts of the cascade that a hand with only that label changes."""
    image, rng = hand("palm").over(WALL[:192, :192]), np.random.default_rng(0)
    batches = Batches([Pool([Labelled(image, (label,))], 1)], rng, engine=engine)
    network.zero_grad()
    crops, wanted = map(torch.from_numpy, batches.for_cascade(4, rng, 1))
    wanted[:, :2] = torch.nan
    cascade_loss(TrainingModel(network, lift_apart)(crops).clamp(-11), wanted).backward()
    return {name for name, part in network.named_children() if any(p.grad.abs().max() > 0 for p in part.parameters())}


@pytest.mark.parametrize(
    ("build", "engine", "front", "flat", "solid"),
    [
        (
            lambda: Cascade(2),
            CascadeEngine,
            {"early", "middle", "coarse", "to_middle", "to_fine", "mask"},
            {"stages"},
            {"read_maps", "trunk", "rotation", "canonical"},
        ),
        (
            TunedCascade,
            TunedCascadeEngine,
            {"trunk", "features", "mask"},
            {"first_stage", "stages"},
            {"looks", "depth_maps", "depths", "to_lifter", "lifter"},
        ),
    ],
)
def test_each_label_teaches_its_own_stage_and_all_before_it(build, engine, front, flat, solid):
    render, network = hand("palm"), build()
    assert taught(network, engine, HandLabel(mask=lambda: render.mask * np.uint8(255))) == front
    assert taught(network, engine, HandLabel(render.landmarks)) == front | flat
    label = HandLabel(shape=render.joints - render.joints[0], is_right=True, stated_box=render.box)
    assert taught(network, engine, label) == front | flat | solid
    assert "stages" not in taught(network, engine, label, lift_apart=True)


def test_the_stages_see_the_paper_s_numbers_of_channels():
    assert [stage.narrow[0].in_channels for stage in Cascade(8).stages] == [130, 151, 151, 151, 151]
    tuned = TunedCascade()
    later = [stage.of_features.in_channels + stage.of_heat.in_channels for stage in tuned.stages]
    assert [tuned.first_stage.in_channels, *later] == [130, 151, 151, 151, 151]


def test_a_skeleton_s_points_are_the_view_of_its_pose():
    rng = np.random.default_rng(0)
    points, poses = Skeletons(built_rig().landmarks[None], rng, 20).batch(rng, noise=0)
    for flat, pose in zip(points.reshape(-1, 21, 2)[:20], poses, strict=False):
        canonical, rotation = pose[:63].reshape(21, 3), pose[63:].reshape(3, 3)
        joints = canonical @ rotation.T
        np.testing.assert_allclose(to_canonical(joints)[1], rotation, atol=1e-4)
        assert np.corrcoef((flat - flat[0]).ravel(), joints[:, :2].ravel())[0, 1] > 0.98


def test_the_pruned_locator_gives_what_the_detector_gave():
    load_weights(load_pack("gestures"), "locator", detector := Detector())
    views = standardise(np.stack([hand(GESTURES[seed % 6], seed).over(WALL[:192, :192]) for seed in range(25)]))
    (locator := TunedLocator().eval()).load_state_dict(inherited_locator(detector, [views[1:]]))
    with torch.no_grad():
        wanted, got = (one(torch.from_numpy(views[:1]))[..., 0] for one in (detector, locator))
    assert wanted.max() > 0 and abs(got.max() - wanted.max()) < 0.5
    assert (got - wanted).abs().mean() < 0.2 * wanted.std()


def test_gestures_by_landmarks_make_a_pack_of_their_own_that_refuses_other_poses(tmp_path):
    photos = write_photos(tmp_path / "photos", {"open": "palm", "vee": "peace", "none": None}, 16)
    pack = save_pack(train_gestures(photos, method="landmarks", progress=False), tmp_path / "pack", progress=False)
    assert (pack.gestures.method, pack.manifest.scores["test"]["none_named"]) == ("landmarks", 0)
    assert evaluate(pack, photos, backend="onnx")["accuracy"] >= 7 / 8
    assert evaluate(pack, write_photos(tmp_path / "other", {"like": "like"}, 8))["unknown_passed"] == 0


def test_landmarks_are_kept_where_they_beat_networks_that_hardly_trained(tmp_path):
    photos = write_photos(tmp_path, {"open": "palm", "vee": "peace"}, 14)
    trained = train_gestures(photos, pose="pose", width=2, effort=0.002, progress=False)
    assert (trained.gestures.method, trained.networks, trained.lender.name) == ("landmarks", {}, "pose")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start_from": "motions"}, "Give a pose pack"),
        ({"start_from": "gestures"}, "only a pack of the cascade"),
        ({"start_from": "pose", "width": 4}, "its width is 8"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        train_pose(tmp_path, **options)
