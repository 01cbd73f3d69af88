"""A signs pack that learnt from landmarks, on colour video."""

import shutil
from functools import partial

import numpy as np
import pytest
from hands import write_video
from helpers import said, signed
from in_process import signloop
from trained import onnx_pack

from signloop.edge import InputError, load_clip, load_pack, run, save_clip
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.maintenance.doctor_camera import check_camera
from signloop.edge.maintenance.fitting import check_fit
from signloop.edge.perception.engines.cascade import CascadeEngine
from signloop.simulation.hands.rig import built_rig
from signloop.simulation.hands.signing import ColourSigner
from signloop.training import evaluate, train_signs

pytestmark = pytest.mark.usefixtures("few_varied_runs")

WORDS = ("wave", "circle_cw")


def signer(word, seed, rest_s=0.6):
    return ColourSigner(signed(word, seed=seed, rest_s=rest_s), built_rig(), seed)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("landmarks"), ["file,glosses,split"]
    for seed in range(24):
        save_clip(signer(WORDS[seed % 2], seed).true_clip(), folder / f"{seed}.npz")
        rows.append(f"{seed}.npz,{WORDS[seed % 2]},train")
    (folder / "index.csv").write_text("\n".join(rows))
    trained = train_signs(folder, width=16, effort=0.15, min_confidence=0, progress=False)
    return onnx_pack(trained, folder / "pack")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    images = ((np.ascontiguousarray(image[::2, ::2]), 1) for image in signer("wave", 100, 1.5).images())
    return write_video(tmp_path_factory.mktemp("video") / "wave.avi", *images)


def test_it_reads_a_video_through_a_pose_pack(pack, video, tmp_path):
    assert said(run([pack, "pose"], video, backend="onnx", captions=tmp_path / "a.vtt"))[0].startswith("wave")
    assert "\nwave" in (tmp_path / "a.vtt").read_text()


def test_a_device_s_checks_know_what_the_pose_pack_gives(pack, video):
    profile, pose = open_profile("kiosk"), load_pack("pose")
    assert {finding.status for finding in check_camera(str(video), profile.camera, [pose, pack])} == {"ok", "skipped"}
    check_fit([pack, pose], profile)
    with pytest.raises(InputError, match="only one pose pack"):
        check_fit([pose, pose], profile)


def test_a_take_is_recorded_from_colour_as_landmarks(video, tmp_path):
    done = signloop("record", tmp_path / "set", "hello", "--pose", "pose", "--source", video, "--takes", 1)
    assert done.returncode == 0, done.stderr
    (entry,) = load_dataset(tmp_path / "set").entries
    assert np.nanmin(load_clip(entry.path).hands[..., 1]) < 0.4


def test_eval_reads_a_folder_of_videos_once_and_as_run_does(pack, video, tmp_path, monkeypatch):
    for name in ("Wave (2).AVI", "dance.avi"):
        shutil.copy(video, tmp_path / name)
    score = partial(evaluate, pack, tmp_path, pose="pose", backend="onnx")
    first, (told,) = score(), said(run([pack, "pose"], video, backend="onnx"))
    assert (first["clips"], first["top_1"], first["answered"]) == (1, told == "wave", 1)
    assert first["unknown"] == {"clips": 1, "accepted": 1, "glosses": ["dance"]}
    monkeypatch.setattr(CascadeEngine, "refine", None)
    assert score()["people"] == first["people"]
    (tmp_path / "dance.avi").write_bytes(b"changed")
    monkeypatch.undo()
    with pytest.raises(InputError, match=r"dance\.avi"):
        score()


def test_training_takes_a_folder_of_videos(video, tmp_path):
    for name in ("a/1.avi", "a/2.avi", "thank you/1.avi"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(video, tmp_path / name)
    trained = train_signs(tmp_path, pose="pose", width=8, effort=0.01, progress=False)
    assert (trained.labels, trained.inputs.hand_dims) == (("a", "thank_you"), 2)
