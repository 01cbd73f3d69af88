from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import FETCHED
from rich.console import Console

from signloop.edge import load_pack
from signloop.edge.formats.pack import TrainingRecord
from signloop.edge.perception.engines.refined import RefinedEngine
from signloop.edge.perception.engines.tuned_format import CELL_PX, SHAPE_UNIT_M
from signloop.edge.perception.images import cut
from signloop.edge.perception.importing import import_mediapipe
from signloop.edge.perception.loading.pose import load_pose_engine
from signloop.edge.perception.regions import Region
from signloop.export.packing import unexported_pack
from signloop.export.rebuilding import rebuild_networks
from signloop.kernels.boxes import overlaps, peak_boxes
from signloop.kernels.colour import standardise
from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.poses import GESTURES, posed
from signloop.simulation.hands.rendering import render
from signloop.simulation.hands.rig import built_rig
from signloop.training.gestures.pretraining import pretrained
from signloop.training.hands.crops import crop_batch
from signloop.training.hands.data import Steps, drawn_backdrops, glove_renders, signing_renders, without_copies
from signloop.training.hands.decoys import with_drawn_decoys
from signloop.training.hands.distilling import RefinerLoss, pair_batch
from signloop.training.hands.labelling import Teacher
from signloop.training.hands.losses import LandmarkerLoss, detector_loss
from signloop.training.hands.masking import masked
from signloop.training.hands.mining import mine
from signloop.training.hands.networks import Detector, Landmarker, Refiner
from signloop.training.hands.optimiser import RelativeMuon
from signloop.training.hands.packing import gestures_pack, landmarks_pack
from signloop.training.hands.photos import Hand, Photo, fitted
from signloop.training.hands.pools import Pool, TrainingData
from signloop.training.hands.pretrained import load_trunk
from signloop.training.hands.scenes import Scene
from signloop.training.hands.signing import signing_photos
from signloop.training.hands.views import cell_targets, view_batch
from signloop.training.loop import Stage, as_function, open_trainer
from signloop.training.pose.inheriting import inherited_cascade
from signloop.training.pose.starter_batches import signer_batch
from signloop.training.pose.tflite_graph import TfliteGraph
from signloop.training.pose.tuned_networks import TunedCascade
from signloop.training.weights import load_weights

WHEEL = next(FETCHED.glob("downloads/*.whl"), None)
RECORD = TrainingRecord(data="renders", terms="", clips=0, people=0, seed=0)


@pytest.fixture(scope="module")
def lite(tmp_path_factory):
    if WHEEL is None:
        pytest.skip("scripts/test has not fetched the wheel")
    return import_mediapipe(WHEEL, tmp_path_factory.mktemp("lite") / "pack", lite=True)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    photos = [*glove_renders([built_rig()], 4, rng), *signing_renders([built_rig()], 4, rng)]
    photos += [masked(replace(on_wall("palm")[0], kind=kind)) for kind in ("scene", "cut")]
    data = TrainingData([Pool([(one, one.hands[0])], 1, 1) for one in photos], drawn_backdrops(4, rng), [])
    return with_drawn_decoys(data, 0.001, 0)


def on_wall(gesture):
    rng = np.random.default_rng(1)
    made = render(Look().dressed(built_rig(), rng), posed(GESTURES[gesture], rng), rng, 192)
    hand = Hand(made.box, gesture, made.landmarks, made.joints - made.joints[0], 1.0)
    return Photo(gesture, made.over(np.full((192, 192, 3), (150, 90, 40))), [hand]), made


def test_the_trunk_starts_as_mediapipes_model(lite):
    model, network = lite.contents[lite.manifest.networks["landmarker"].weights.name], Landmarker().eval()
    load_trunk(network, model)
    crop = torch.rand(1, 224, 224, 3, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ours, theirs = network.values(network.trunk(crop)[-1].mean((2, 3)))[0], TfliteGraph(model)(crop)[0]
    shape = theirs[65:].view(21, 3)
    np.testing.assert_allclose(ours[:63] * SHAPE_UNIT_M, (shape - shape[0]).flatten(), atol=1e-4)
    np.testing.assert_allclose(ours[63:].sigmoid(), theirs[63:65], atol=1e-4)


def test_the_refiner_starts_as_mediapipes_model_and_only_its_first_layers_learn(lite, data):
    trained = RefinerLoss(lite.contents[lite.manifest.networks["landmarker"].weights.name]).eval()
    photo, made = on_wall("peace")
    theirs, ours = load_pose_engine(lite), RefinedEngine(None, as_function(trained.refiner, torch.device("cpu")))
    wanted, found = (one.refine(photo.image, one.around(made.landmarks)) for one in (theirs, ours))
    np.testing.assert_allclose(found.landmarks, wanted.landmarks, atol=3)
    np.testing.assert_allclose(found.shape, wanted.shape, atol=0.01)
    assert found.side == wanted.side
    before, pairs = deepcopy(trained.refiner.state_dict()), pair_batch(data, np.random.default_rng(0), 4)
    with open_trainer(0, "cpu", False) as trainer:
        trainer.fit(trained, Stage("brief", 1, 0.01, optimiser=partial(RelativeMuon, boost=1)), lambda *_: pairs, None)
    changed = {name for name, values in trained.refiner.state_dict().items() if not values.equal(before[name])}
    assert "trunk.stem.narrow.weight" in changed
    assert not any(part in name for name in changed for part in ("running", "stages.2", "top", "values"))
    pack = unexported_pack(landmarks_pack(trained.refiner, data, [], RECORD), Path("brief"))
    assert rebuild_networks(pack).keys() == {"refiner"}


def test_the_teacher_labels_a_boxed_hand_and_leaves_an_empty_box_alone(lite):
    teacher, (photo, made) = Teacher(*[load_pose_engine(lite)] * 2), on_wall("peace")
    photo = teacher.label(replace(photo, hands=[Hand(made.box), Hand(np.array([0.0, 0, 40, 40]))]))
    assert np.linalg.norm(photo.hands[0].landmarks - made.landmarks, axis=1).mean() < 8
    assert photo.hands[0].right > 0.5 and photo.hands[1].landmarks is None
    mask, above_wrist = masked(photo).image[..., 3] > 127, slice(int(made.landmarks[0, 1]))
    assert (mask & made.mask)[above_wrist].sum() > 0.75 * (mask | made.mask)[above_wrist].sum()


def test_a_signer_s_video_gives_a_labelled_photo_for_each_new_pose(lite, tmp_path):
    (tmp_path / "signer").mkdir()
    shots = [on_wall("palm"), on_wall("peace")]
    video = cv2.VideoWriter(str(tmp_path / "signer/take.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 7, (392, 392))
    for photo, _ in (shots[0], shots[0], shots[1], shots[1]):
        video.write(cv2.copyMakeBorder(photo.image, 200, 0, 200, 0, cv2.BORDER_REPLICATE))
    video.release()
    photos = signing_photos(tmp_path, Teacher(*[load_pose_engine(lite)] * 2), 1)
    assert [len(photo.hands) for photo in photos] == [1, 1]
    for photo in photos:
        (hand,), is_wall = photo.hands, np.abs(photo.image.astype(int) - (150, 90, 40)).max(axis=2) < 20
        assert hand.gesture == "" and is_wall[tuple(hand.landmarks.astype(int).T[::-1])].mean() < 0.25


def test_mining_takes_an_unlabelled_hand_for_a_doubt_and_never_for_a_decoy(lite):
    engine, photo = load_pose_engine(lite), masked(replace(on_wall("palm")[0], hands=[]))
    mined = mine([photo] * 4, 4, engine, engine, np.random.default_rng(0))
    assert mined.doubts
    # A stray crop may show a part of the hand, and that is rightly a decoy.
    hand = on_wall("palm")[1].box.astype(float)
    assert all(overlaps(region.box, hand[None])[0] < 0.4 for _, region in mined.decoys)


def test_a_smaller_mirrored_copy_of_a_test_photo_is_left_out():
    test, other = on_wall("peace")[0], on_wall("fist")[0]
    copy = Photo("copy", cv2.flip(fitted(test, 120).image, 1), [])
    assert without_copies([copy, other], [test]) == [other]


@pytest.mark.parametrize("seed", range(5))
def test_labels_follow_a_hand_that_is_turned_stretched_and_mirrored(seed):
    rng, (photo, _) = np.random.default_rng(seed), on_wall("palm")
    image = np.zeros((192, 192, 4), np.uint8)
    cv2.circle(image, photo.hands[0].landmarks[8].astype(int).tolist(), 3, (255,) * 4, cv2.FILLED)
    scene = Scene(np.zeros((128, 128, 3), np.uint8))
    scene.add(replace(photo, image=image, kind="render"), Region(rng.normal(96, 4, 2), 170, rng.normal(0, 2)), rng)
    scene.stretch(np.eye(2) + rng.normal(0, 0.1, (2, 2)))
    scene.mirror()
    (hand,), spot = scene.hands, np.argwhere(scene.image.min(axis=2) > 150).mean(axis=0)[::-1] + 0.5
    assert np.abs(spot - hand.landmarks[8]).max() < 1.5 and hand.right == 0
    boxes, _ = peak_boxes(np.ascontiguousarray(cell_targets(scene)[..., :5]), 0.9)
    np.testing.assert_allclose(boxes * CELL_PX, [hand.box], atol=0.01)


def test_both_networks_learn_and_make_a_pack_that_can_be_exported_again(data):
    torch.manual_seed(0)
    rng, detector, landmarker = np.random.default_rng(0), Detector(), LandmarkerLoss(Landmarker())
    crops, views = [part[:6] for part in crop_batch(data, rng)], view_batch(data, rng, 11)
    stage = Stage("brief", 12, 0.02, optimiser=partial(RelativeMuon, boost=3))

    @torch.no_grad()
    def losses():
        images, targets = map(torch.from_numpy, views)
        return np.array(
            [landmarker.train()(*map(torch.from_numpy, crops)), detector_loss(detector.train()(images), targets)]
        )

    before = losses()
    with open_trainer(0, "cpu", False) as trainer:
        trainer.fit(landmarker, stage, lambda *_: crops, None)
        trainer.fit(detector, stage, lambda *_: views, detector_loss)
    assert (losses() < 0.85 * before).all()
    pack = unexported_pack(gestures_pack(detector, landmarker, data, [], RECORD, 2), Path("brief"))
    assert rebuild_networks(pack).keys() == {"locator", "landmarker"}


def test_a_step_that_was_finished_is_not_run_again(tmp_path):
    assert Steps(tmp_path, Console(quiet=True)).run("labels", lambda: [1, 2]) == [1, 2]
    assert Steps(tmp_path, Console(quiet=True)).run("labels", pytest.fail) == [1, 2]


@pytest.mark.parametrize("method", ["skin-cnn", "ss-roi"])
def test_pretraining_gives_weights_that_fit_the_shipped_ones(data, method):
    with open_trainer(0, "cpu", False) as trainer:
        network = pretrained(method, data, trainer, effort=0.001)
    with np.load(network.first_weights) as shipped:
        assert all(
            one.isfinite().all() and one.shape == shipped[name].shape for name, one in network.body.state_dict().items()
        )


def test_signers_scenes_have_hands_at_the_frame_s_lower_edge(data):
    batches = [signer_batch(data, np.random.default_rng(seed)) for seed in range(4)]
    own = np.concatenate([targets for images, targets in batches if images.shape[1] == 160])
    assert (own[:, -4:, :, 0].max(axis=(1, 2)) == 1).mean() > 0.9


def test_a_new_cascade_knows_a_hand_from_the_refiner():
    load_weights(load_pack("landmarks"), "refiner", refiner := Refiner())
    (cascade := TunedCascade().eval()).load_state_dict(inherited_cascade(refiner))
    photo, made = on_wall("palm")
    region = Region.around(made.landmarks, 0, 1.45)
    crop = cut(photo.image, region.middle, region.side, 160)
    with torch.no_grad():
        said = cascade(torch.from_numpy(standardise(np.stack([crop, crop[:, ::-1], np.zeros_like(crop)]))))
    assert (said[:, 0] > 0).tolist() == [True, True, False]
