"""MediaPipe's real models, from the wheel that scripts/test fetches."""

import io
import zipfile

import cv2
import numpy as np
import pytest
from hands import WALL, hand, write_photos
from helpers import FETCHED, of_type
from in_process import signloop

from signloop.edge import InputError, load_pack, run
from signloop.edge.perception.importing import import_mediapipe
from signloop.simulation.hands.video import with_hand

WHEEL = next(FETCHED.glob("downloads/*.whl"), None)
pytestmark = pytest.mark.skipif(WHEEL is None, reason="scripts/test has not fetched the wheel")


@pytest.fixture(scope="module")
def models():
    with zipfile.ZipFile(WHEEL) as wheel:
        return [
            wheel.read(f"mediapipe/modules/{name}/{name}_full.tflite") for name in ("palm_detection", "hand_landmark")
        ]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported") / "hands"
    assert "Apache-2.0" in signloop("packs", "import", WHEEL, "-o", folder).stderr
    return load_pack(folder)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_turned_hand_gets_its_landmarks_and_side(imported, tmp_path, side):
    render = hand("three") if side == "right" else hand("three").mirrored()
    scale = 130 / (render.box[2:] - render.box[:2]).max()
    truth = (150, 115) + scale * (render.landmarks - render.box.reshape(2, 2).mean(axis=0))
    cv2.imwrite(str(tmp_path / "a.png"), np.rot90(with_hand(WALL, render, (150, 115), 130)))
    (found,) = of_type(run(imported, tmp_path / "a.png"), "hands")[0]["hands"]
    assert found["side"] == side
    assert np.linalg.norm(found["landmarks"] - np.column_stack([truth[:, 1], 320 - truth[:, 0]]), axis=1).mean() < 10


def test_a_folder_and_both_bundles_give_the_wheel_s_pack(imported, models, tmp_path):
    (tmp_path / "Modelle/ä").mkdir(parents=True)
    for name, model in zip(("Palm_Detection_Full.tflite", "ä/hand_landmark_full.tflite"), models, strict=True):
        (tmp_path / "Modelle" / name).write_bytes(model)
    bundle = zipped(dict(zip(("hand_detector.tflite", "hand_landmarks_detector.tflite"), models, strict=True)))
    # Google's bundles begin with bytes that align the models.
    (tmp_path / "a.task").write_bytes(b"\0\0" + bundle)
    (tmp_path / "b.task").write_bytes(zipped({"hand_landmarker.task": bundle}))
    for name in ("Modelle", "a.task", "b.task"):
        assert import_mediapipe(tmp_path / name, tmp_path / "pack").manifest == imported.manifest
    assert import_mediapipe(WHEEL, tmp_path / "pack", lite=True).manifest != imported.manifest


def test_files_that_are_missing_swapped_or_cut_short_are_named(models, tmp_path):
    palms, landmarks = models
    for members, cause in (
        ([palms], "it has no hand_landmark_full.tflite"),
        ([landmarks, palms], "hand_detector.tflite is not that model"),
        ([palms, landmarks[:99_999]], "hand_landmarks_detector.tflite is not that model"),
    ):
        names = ("hand_detector.tflite", "hand_landmarks_detector.tflite")
        (tmp_path / "a.task").write_bytes(zipped(dict(zip(names, members, strict=False))))
        with pytest.raises(InputError, match=cause):
            import_mediapipe(tmp_path / "a.task", tmp_path / "pack")
    assert not (tmp_path / "pack").exists()


def test_export_adds_onnx_that_gives_the_same_landmarks(imported, tmp_path):
    pytest.importorskip("torch")
    from signloop.export import export_pack

    photos = write_photos(tmp_path / "photos", {"palm": "palm"}, 4)
    with pytest.raises(InputError, match="no INT8"):
        export_pack(imported, photos, variants=["tflite-int8"])
    export_pack(imported, photos, output=tmp_path / "pack", progress=False)
    usual, *others = (
        [
            one["landmarks"]
            for event in of_type(run(tmp_path / "pack", photos, backend=name), "hands")
            for one in event["hands"]
        ]
        for name in ("litert", "onnx", "onnx:onnx-fp16")
    )
    assert len(usual) >= 3
    np.testing.assert_allclose(others, [usual] * 2, atol=0.5)
