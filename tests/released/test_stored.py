"""What the release wrote opens whole. test_events.py runs the stored packs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tomli
from brokers import ABSENT, MOSQUITTO, Mosquitto, Subscriber, until
from helpers import said
from released.scenes import STORED, stored_pack

from signloop.edge import load_clip, load_pack, run
from signloop.edge.formats.camera import load_camera
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.formats.signer import load_signer
from signloop.edge.formats.skin import load_skin
from signloop.firmware_config.profile import load_profile
from signloop.training import evaluate

CLIPS, CALIBRATIONS = STORED / "clips", STORED / "calibrations"


def assert_holds(opened, stored, folder=None):
    """Every stored value is in `opened`, which may have more. Paths start from `folder`."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(opened[key] if isinstance(opened, dict) else getattr(opened, key), value, folder)
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair, folder)
    elif isinstance(opened, Path):
        assert opened == folder / stored
    else:
        # TOML has no null, so a profile has an empty string for it.
        assert opened == stored or (opened, stored) == (None, "")


@pytest.mark.parametrize("name", sorted(folder.name for folder in (STORED / "packs").iterdir()))
def test_a_pack_has_all_its_settings_and_files(name, tmp_path):
    pack, folder = load_pack(stored_pack(name, tmp_path)), STORED / "packs" / name
    stored = json.loads((folder / "pack.json").read_text())
    assert_holds(pack.manifest, stored)
    assert (pack.name, list(pack.labels)) == (name, stored["labels"])
    assert all(pack.contents[file.name] == file.read_bytes() for file in folder.iterdir() if file.suffix != ".json")


def test_a_pack_runs_from_its_onnx_files_too():
    assert said(run(STORED / "packs/hand-signs", CLIPS / "hands.npz", backend="onnx")) == ["circle_cw"]


@pytest.mark.parametrize(
    ("name", "contents"), [("joints", (3, 0, False)), ("hands", (0, 2, False)), ("depth", (3, 0, True))]
)
def test_a_clip_has_all_its_arrays(name, contents):
    clip = load_clip(CLIPS / f"{name}.npz")
    assert (clip.contents.joint_dims, clip.contents.hand_dims, clip.contents.depth) == contents
    with np.load(CLIPS / f"{name}.npz") as stored:
        for key, array in stored.items():
            np.testing.assert_array_equal(getattr(clip, key), array, key)


def test_a_data_set_has_its_rows_and_is_scored():
    entries = load_dataset(STORED / "dataset").entries
    assert [(one.person, " ".join(one.glosses), one.split, one.spans) for one in entries] == [
        ("sim000", "knock triangle circle_ccw", "train", ((23, 34), (40, 58), (63, 88))),
        ("sim000", "", "train", None),
        ("sim001", "triangle", "test", ((37, 74),)),
        ("sim001", "clap circle_ccw circle_ccw", "test", ((28, 61), (73, 103), (117, 148))),
    ]
    report = evaluate("motions", STORED / "dataset")
    assert (report["clips"], report["wer"]) == (2, 0)


def test_a_camera_file_gives_its_lens():
    lens = load_camera(CALIBRATIONS / "camera.json")
    assert (lens.width, lens.height) == (640, 480)
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((542.4736, 545.6246, 328.5053, 233.8565))
    distortion = (-0.250956, 0.077046, 0, 0, 0, 0, 0.001074, -0.001796)
    assert (*lens.radial, *lens.tangential) == pytest.approx(distortion, abs=1e-6)


def test_a_signer_file_gives_its_measures_and_is_run_with():
    file = CALIBRATIONS / "signer.json"
    assert_holds(load_signer(file), json.loads(file.read_text()))
    assert said(run("motions", CLIPS / "joints.npz", signer=file)) == ["wave clap"]


def test_a_skin_file_gives_its_ellipse():
    file = CALIBRATIONS / "skin.json"
    assert_holds(load_skin(file), json.loads(file.read_text())["ellipse"])


@pytest.mark.parametrize("name", ["desktop", "field", "kiosk", "rover", "every-setting"])
def test_a_profile_has_every_value_that_it_sets(name):
    file = STORED / "profiles" / f"{name}.toml"
    stored = tomli.loads(file.read_text())
    stored.pop("extends", None)
    assert_holds(load_profile(file), stored, file.parent)


@pytest.mark.skipif(MOSQUITTO is None, reason=ABSENT)
def test_queued_sentences_reach_the_broker_unchanged_and_before_new_ones(tmp_path):
    queue = shutil.copytree(STORED / "queue", tmp_path / "queue")
    waiting = [json.loads(file.read_text()) for file in sorted(queue.iterdir())]
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as heard:
        (tmp_path / "device.toml").write_text(broker.table())
        for event in run("motions", CLIPS / "joints.npz", profile=tmp_path / "device.toml"):
            if event["type"] == "sentence":
                until(lambda: len(heard.on("sentence")) >= 3)
    assert said(heard.on("sentence")) == ["wave clap", "swipe_left", "wave clap"]
    assert_holds(heard.on("sentence")[:2], waiting)
