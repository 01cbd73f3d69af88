"""`--save-video`, decoded again, and `--show` on a real X server."""

import os
import resource
import subprocess
import threading

import av
import numpy as np
import pytest
from helpers import said, signed, signloop
from PIL import ImageGrab

from signloop.edge import InputError, run, save_clip
from signloop.edge.sinks.overlay import painter, viewer
from signloop.edge.sinks.overlay.lettering import write
from signloop.edge.sinks.overlay.painter import CAPTION_TOP, STRIP_TOP, Painter
from signloop.edge.sources import clip_stream
from signloop.simulation.filming import Film, Scene

PERFORMANCE = signed("swipe_left", fps=15)
CLIP = PERFORMANCE.clip


def decoded(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def where(image, colour):
    """The pixels (x, y) that have about this colour."""
    return np.argwhere(np.abs(image.astype(int) - colour).max(axis=-1) < 25)[:, ::-1]


def has_caption(image, text):
    wanted = np.zeros_like(image)
    write(wanted, text, 12, CAPTION_TOP + 6, 30, painter.WHITE)
    return np.abs(image.astype(int) - wanted)[CAPTION_TOP:STRIP_TOP].max() < 100


@pytest.mark.parametrize("name", ["out.mp4", "out.MKV"])
def test_a_video_has_each_frame_at_its_time_with_joints_cuts_and_caption(tmp_path, name):
    assert said(run("motions", CLIP, save_video=tmp_path / name)) == ["swipe_left"]
    times, images = zip(*decoded(tmp_path / name), strict=True)
    assert times == pytest.approx(CLIP.t, abs=0.002)
    first, last = images[0], images[-1]
    left, right = (where(first[:CAPTION_TOP], colour)[:, 0].mean() for colour in (painter.LEFT, painter.RIGHT))
    assert right < painter.WIDTH / 2 < left
    assert (has_caption(first, "swipe_left"), has_caption(last, "swipe_left")) == (False, True)
    for colour in (painter.BOUNDARY, painter.WORD):
        assert len(where(first[STRIP_TOP:], colour)) < 10 < 100 < len(where(last[STRIP_TOP:], colour))


def test_a_verdict_that_comes_with_the_end_of_the_source_is_held(tmp_path):
    clip = CLIP.select(CLIP.t < PERFORMANCE.rests[0])
    list(run("motions", clip, save_video=tmp_path / "out.mp4"))
    t, image = decoded(tmp_path / "out.mp4")[-1]
    assert t > clip.t[-1] + 1
    assert has_caption(image, "swipe_left")


def test_a_palm_is_drawn_on_its_pixel_of_the_depth():
    clip = Film(PERFORMANCE, Scene.around(PERFORMANCE.signer, np.random.default_rng(0)))[0]
    stream = clip_stream("film", [clip])
    image = Painter(stream).paint(next(stream.frames))
    palm, (height, width) = clip.joints[0, clip.joint_names.index("palm_left")], clip.depth.shape[1:]
    pixel = palm[:2] / palm[2] * clip.intrinsics[:2] + clip.intrinsics[2:]
    x, y = ((pixel - (width / 2, height / 2)) * CAPTION_TOP / height + (painter.WIDTH / 2, CAPTION_TOP / 2)).astype(int)
    assert (image[y - 4 : y + 5, x - 4 : x + 5] == painter.LEFT).all()


def test_words_in_any_script_can_be_told_apart():
    canvases = np.zeros((4, 50, 300, 3), np.uint8)
    for canvas, word in zip(canvases, ["Tür", "Tör", "門", "水"], strict=True):
        write(canvas, word, 0, 0, 30, painter.WHITE)
    assert len({canvas.tobytes() for canvas in canvases if canvas.any()}) == 4


def test_a_run_that_is_left_early_still_finishes_its_video(tmp_path):
    events = run("motions", CLIP, frames=True, realtime=True, save_video=tmp_path / "out.mp4")
    next(event for event in events if event["frame"] >= 3)
    events.close()
    assert 0 < len(decoded(tmp_path / "out.mp4")) < len(CLIP.t)


@pytest.mark.parametrize(("name", "message"), [("out.gif", "End it in"), ("absent/out.mp4", "folder that exists")])
def test_a_video_that_cant_be_written_is_refused_at_the_start(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        run("motions", CLIP, save_video=tmp_path / name)
    assert not os.listdir(tmp_path)


def test_no_room_for_the_video_is_one_message_and_keeps_the_old_one(tmp_path):
    save_clip(CLIP, tmp_path / "clip.npz")
    (tmp_path / "out.mp4").write_text("old")
    list(run("motions", CLIP))  # The kernels' cache is written while there is room.
    done = signloop(
        *["run", "motions", "--source", "clip.npz", "--save-video", "out.mp4"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        "signloop: out.mp4: the video can't be written (File too large). Check the free space and the permissions."
    ]
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "out.mp4").read_text()) == (["clip.npz", "out.mp4"], "old")


def xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True, timeout=60).stdout.split()


@pytest.mark.parametrize("ending", ["key", "display lost"])
def test_a_window_shows_the_signer_and_its_end_is_the_end_of_the_run(x_server, ending):
    stop = threading.Event()
    events = run("motions", signed(rest_s=60, fps=15).clip, frames=True, show=True, stop=stop)

    def shows_both_arms():
        screen = np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]))[..., ::-1]
        return all((screen == colour).all(axis=-1).sum() > 500 for colour in (painter.LEFT, painter.RIGHT))

    assert any(shows_both_arms() for _ in events)
    if ending == "key":
        (window,) = xdotool("search", "--onlyvisible", "--name", viewer.TITLE)
        xdotool("mousemove", "--window", window, "100", "100", "windowfocus", "--sync", window, "key", "q")
    else:
        x_server.terminate()
    assert list(events)[-1]["type"] == "summary"
    assert stop.is_set()
    assert not xdotool("search", "--name", viewer.TITLE)


def test_no_display_is_one_message(tmp_path, monkeypatch, capfd):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="no window can be opened"):
        run("motions", CLIP, show=True, save_video=tmp_path / "out.mp4")
    assert (os.listdir(tmp_path), capfd.readouterr().err) == ([], "")
