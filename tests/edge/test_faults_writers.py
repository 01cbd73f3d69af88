"""Each writer, killed at each step and in the middle of a write, and on a disk with no room.

Installed packs, the installer and the recorder have such tests of their own.
"""

import itertools
import json
import os
import resource
import shutil
import signal
from contextlib import suppress

import av
import numpy as np
import pytest
from devices import edition, killed_at

from signloop.calibration.checkerboard import Fit
from signloop.calibration.lens import Lens
from signloop.edge import Clip, InputError, load_clip, load_pack, save_clip
from signloop.edge.device.state import read_cached, write_cached
from signloop.edge.formats.calibrations import save_calibration
from signloop.edge.formats.camera import load_camera, save_camera
from signloop.edge.formats.pack import write_pack
from signloop.edge.formats.signer import SignerCalibration, load_signer
from signloop.edge.recording.index_rows import add_row, read_rows
from signloop.edge.sinks.captions import Captions
from signloop.edge.sinks.file import EventFile
from signloop.edge.sinks.mqtt.disk_queue import DiskQueue
from signloop.edge.sinks.overlay.video import video_file
from signloop.edge.sinks.registry import copied_to

# Each writes its edition 1 or 2 over or beside the last, or with none, tells which is stored.


def clip(folder, edition):
    if not edition:
        return len(load_clip(folder / "take.npz").t)
    return save_clip(Clip(np.arange(edition) / 30, np.ones((edition, 1, 3)), ("head",)), folder / "take.npz")


def index(folder, edition):
    if not edition:
        return len(read_rows(folder / "index.csv"))
    return add_row(folder / "index.csv", {"file": f"{edition}.npz", "person": "a", "glosses": "b", "split": "train"})


def pack(folder, number):
    if not number:
        return load_pack(folder / "pack").manifest.training.seed
    new = edition(load_pack("body"), number)
    return write_pack(folder / "pack", new.manifest, new.contents)


def calibration(folder, edition):
    if not edition:
        return load_signer(folder / "me.json").body_length
    fields = {"kind": "signer", "dims": 2, "rest_left": None, "rest_right": None, "dominant_hand": "left"}
    return save_calibration(SignerCalibration(body_length=edition, **fields), folder / "me.json")


def camera(folder, edition):
    if not edition:
        return load_camera(folder / "camera.json").fx - 50
    fit = Fit(lens=Lens(64, 64, 50.0 + edition, 50.0, 32.0, 32.0), views=9, error_px=0.1, coverage=1)
    return save_camera(fit, folder / "camera.json")


def captions(folder, edition):
    if not edition:
        return (folder / "talk.srt").read_text().count("wave\n\n")
    sentences = [{"type": "sentence", "spans": [[0, 1]], "glosses": ["wave"]}] * edition
    return list(copied_to([Captions(folder / "talk.srt")], iter(sentences)))


def video(folder, edition):
    if not edition:
        with av.open(str(folder / "film.mp4")) as container:
            return len(list(container.decode()))
    with video_file(folder / "film.mp4", 16, 16, 1) as add:
        return [add(np.zeros((16, 16, 3), np.uint8), t) for t in range(edition)]


def cache(folder, edition):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGNLOOP_CACHE", str(folder))
        return write_cached("engine", bytes(edition)) if edition else len(read_cached("engine"))


def sentence_queue(folder, edition):
    disk_queue = DiskQueue(folder, 1, [].append)
    with disk_queue.opened():
        if edition:
            return disk_queue.add(json.dumps([edition] * 20).encode())
        assert (json.loads(disk_queue.oldest()[1])[0], len(disk_queue)) == (1, len(os.listdir(folder)))
        return len(disk_queue)


def event_log(folder, edition):
    """The limit makes the second edition begin a new file."""
    events = [{"type": "body", "edition": edition, "joints": "." * 100}] if edition else []
    list(copied_to([EventFile(folder / "events.jsonl", 4e-4, [].append, realtime=False)], iter(events)))
    lines = [line for file in sorted(folder.iterdir(), reverse=True) for line in file.read_text().splitlines()]
    return len([json.loads(line) for line in lines if line.endswith("}")])


WRITERS = [clip, index, pack, calibration, camera, captions, video, cache, sentence_queue, event_log]


@pytest.fixture(params=WRITERS)
def writer(request, tmp_path):
    (tmp_path / "first").mkdir()
    request.param(tmp_path / "first", 1)
    return request.param


def cut_short(writer, folder, is_killed):
    """Write edition 2 in a child whose files can't outgrow 20 bytes. Beyond that it is killed, or gets an error."""

    def work():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
        with suppress(InputError, OSError):
            writer(folder, 2)

    if (child := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGXFSZ * is_killed


def test_a_writer_that_is_killed_or_out_of_room_leaves_the_old_or_the_new_and_can_go_on(writer, tmp_path):
    for is_killed in (True, False):
        folder = shutil.copytree(tmp_path / "first", tmp_path / f"cut-{is_killed}")
        cut_short(writer, folder, is_killed)
        assert writer(folder, 0) == 1
        assert is_killed or not list(folder.rglob("*.partial"))
        writer(folder, 2)
        assert writer(folder, 0) == 2
    for step in itertools.count():
        folder = shutil.copytree(tmp_path / "first", tmp_path / str(step))
        if not killed_at(step, lambda folder=folder: writer(folder, 2)):
            break
        assert writer(folder, 0) in (1, 2)
    assert (step > 0, writer(folder, 0)) == (True, 2)
