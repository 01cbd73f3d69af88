import json

import av
import cv2
import numpy as np
import pytest
from checkerboards import LENS, photos
from fake_webcam import plug_in
from hypothesis import given
from hypothesis import strategies as st

from signloop.calibration.checkerboard import Fit, find_corners, fit_lens
from signloop.cli import calibrate_camera
from signloop.cli.calibrate_camera import camera
from signloop.edge import InputError
from signloop.edge.formats.camera import load_camera, save_camera


def folder_of(tmp_path, images):
    for i, image in enumerate(images):
        cv2.imwrite(str(tmp_path / f"{i:02}.png"), image)
    return str(tmp_path)


def assert_is_the_lens(lens):
    assert lens.intrinsics == pytest.approx(LENS.intrinsics, abs=5)
    assert lens.radial[:2] == pytest.approx(LENS.radial[:2], abs=0.04)


def test_a_folder_of_photos_gives_the_lens(tmp_path, capsys):
    (tmp_path / "._00.png").write_text("what macOS leaves on a memory stick")
    camera(folder_of(tmp_path, [*photos(10), photos(10)[0], np.zeros((8, 8), np.uint8)]), tmp_path / "camera.json")
    assert_is_the_lens(load_camera(tmp_path / "camera.json"))
    assert "over 10 views" in capsys.readouterr().out


def test_a_video_gives_the_lens(tmp_path):
    with av.open(str(tmp_path / "board.mkv"), "w") as container:
        track = container.add_stream("ffv1", rate=3, width=640, height=480)
        for photo in photos(10):
            container.mux(track.encode(av.VideoFrame.from_ndarray(photo, format="bgr24")))
        container.mux(track.encode())
    camera(str(tmp_path / "board.mkv"), tmp_path / "camera.json", corners="6 X 9")
    assert_is_the_lens(load_camera(tmp_path / "camera.json"))


def test_a_webcam_is_read_until_there_are_enough_views(tmp_path, monkeypatch):
    monkeypatch.setattr(calibrate_camera, "_BETWEEN_SEARCHES_S", 0)
    captures = plug_in(monkeypatch, photos(10) * 2)
    camera("0", tmp_path / "camera.json", views=9)
    assert_is_the_lens(load_camera(tmp_path / "camera.json"))
    assert json.loads((tmp_path / "camera.json").read_text())["views"] == 9
    assert captures[0].is_released


def test_a_large_photos_corners_are_given_in_its_own_pixels():
    small, large = (find_corners(cv2.resize(photos(10)[0], None, fx=n, fy=n), (9, 6)) for n in (1, 4))
    assert large.mean(axis=0) == pytest.approx((small.mean(axis=0) + 0.5) * 4 - 0.5, abs=0.5)


def test_one_blurred_view_is_left_out_and_a_bent_board_is_refused():
    views, rng = [find_corners(photo, (9, 6)) for photo in photos(10)], np.random.default_rng(0)
    shaken = [view + rng.normal(0, 3, view.shape) for view in views]
    fit = fit_lens([*views, shaken[0]], (9, 6), (640, 480))
    assert (fit.views, fit.error_px < 0.3) == (10, True)
    with pytest.raises(ValueError, match="bent or blurred"):
        fit_lens(shaken, (9, 6), (640, 480))


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (list, {}, "holds no images"),
        (list, {"corners": "9"}, "Write it like 9x6"),
        (lambda: photos(10)[:1], {"corners": "10x7"}, "no board with 10x7 inner corners"),
        (lambda: photos(10)[:3], {}, "3 different views"),
        (lambda: photos(8, tilt=0.0), {}, "tilted too little"),
        (lambda: [photos(10)[0], np.rot90(photos(10)[1])], {}, "480x640, and the pictures before it are 640x480"),
        (lambda: [np.ones((32, 32), np.uint16)], {}, "depth, and no colour"),
    ],
)
def test_what_cant_give_a_lens_is_refused_and_the_old_file_is_kept(tmp_path, images, options, message):
    (tmp_path / "camera.json").write_text("old")
    with pytest.raises(InputError, match=message):
        camera(folder_of(tmp_path, images()), tmp_path / "camera.json", **options)
    assert (tmp_path / "camera.json").read_text() == "old"


@pytest.fixture
def stored(tmp_path):
    save_camera(Fit(LENS, 10, 0.1, 1.0), tmp_path / "camera.json")
    return json.loads((tmp_path / "camera.json").read_text())


def test_a_camera_file_keeps_the_lens_and_a_newer_one_is_refused(tmp_path, stored):
    assert load_camera(tmp_path / "camera.json") == LENS
    for text, message in [
        (json.dumps({**stored, "format_version": 2, "fisheye": True}), "Upgrade Signloop"),
        (json.dumps({**stored, "fx": 0.8}), "fx: .* 10"),
        ("[1]", "no camera file"),
        ("{", "not valid JSON"),
    ]:
        (tmp_path / "camera.json").write_text(text)
        with pytest.raises(InputError, match=message):
            load_camera(tmp_path / "camera.json")


@given(st.data(), st.none() | st.text(max_size=3) | st.floats() | st.integers() | st.lists(st.floats(), max_size=6))
def test_any_value_in_a_camera_file_gives_a_finite_lens_or_an_input_error(tmp_path, stored, data, value):
    (tmp_path / "camera.json").write_text(json.dumps({**stored, data.draw(st.sampled_from(list(stored))): value}))
    try:
        assert np.isfinite(load_camera(tmp_path / "camera.json").vector[:-1]).all()
    except InputError as error:
        assert "camera.json" in str(error)
