"""`signloop record`, `signloop calibrate signer` and `run --signer`."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import SIGNLOOP, of_type, said, signed, signloop
from taught import words_in

from signloop.cli.main import main
from signloop.edge import load_clip, run, save_clip
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.formats.signer import load_signer
from signloop.edge.recognisers.signs.tracks import PoseLayout, TrackCleaner
from signloop.simulation.filming import Film, Scene
from signloop.simulation.signer import Signer


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in `tmp_path`, on `clip` if there is one. Gives its exit code and its lines on stderr."""
    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def call(line, clip=None):
        if clip is not None:
            save_clip(clip, "source.npz")
        monkeypatch.setattr(sys, "argv", ["signloop", *line.split(), "--source", "source.npz"])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err.splitlines()

    yield call
    for number, handler in handlers.items():
        signal.signal(number, handler)


def rows(performance):
    """Each row's glosses, and which of the performed words its clip holds."""
    entries = load_dataset("set").entries
    return [(" ".join(entry.glosses), words_in(load_clip(entry.path), performance)) for entry in entries]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_prompts_come_in_rounds_and_a_second_run_adds_only_what_is_missing(command, tmp_path):
    (tmp_path / "prompts.txt").write_text("swipe_left clap\n")
    line = "record set clap --prompts prompts.txt --takes 2 --person Ann"
    first, second = signed("clap", "swipe_left clap", "clap"), signed("swipe_left clap", "clap", seed=1)
    code, told = command(line, first.clip)
    prompts = [text for text in told if text.startswith("[")]
    assert prompts == ["[1/4] clap", "[2/4] swipe_left clap", "[3/4] clap", "[4/4] swipe_left clap"]
    assert code == 1
    assert "1 take is missing" in told[-1]

    before = files(tmp_path)
    code, told = command(line)
    assert (code, sum("already there" in text for text in told), files(tmp_path)) == (1, 3, before)

    assert command(line.replace(" clap ", " "), second.clip)[0] == 0
    assert rows(first)[:3] == [("clap", [0]), ("swipe_left clap", [1, 2]), ("clap", [3])]
    assert rows(second)[3:] == [("swipe_left clap", [0, 1])]
    (tmp_path / "source.npz").unlink()
    assert command(line) == (0, ["Done: set has every take. Next: signloop train signs set -o PACK"])


def test_a_lost_hand_in_a_recording_never_shifts_the_words(command):
    performance = signed("clap", "swipe_left", "clap", "swipe_left")
    clip, (start_s, _) = performance.clip, performance.spans[1]
    clip.joints[(clip.t > start_s) & (clip.t < start_s + 0.6), -2:] = np.nan
    code, told = command("record set clap swipe_left --takes 2", clip)
    assert code == 2
    assert "the take of 'swipe_left' can't be kept (a hand was lost from view)" in told[-1]
    assert rows(performance) == [("clap", [0])]

    code, told = command("record set clap --takes 2")
    assert code == 0
    assert "Not kept: a hand was lost from view. Once more." in told
    assert rows(performance) == [("clap", [0]), ("clap", [2])]


def test_a_take_keeps_its_depth(command, tmp_path):
    performance = signed("clap", fps=10)
    scene = Scene.around(performance.signer, np.random.default_rng(0)).framing(performance.true_joints(), 0.1)
    source = Film(performance, scene).whole()
    assert command("record set clap --takes 1 --stored-joints", source)[0] == 0
    take = load_clip(tmp_path / "set/clips/clap_001.npz")
    first = next(i for i, depth in enumerate(source.depth) if np.array_equal(depth, take.depth[0]))
    assert np.array_equal(take.depth, source.depth[first : first + len(take.t)])
    assert np.array_equal(take.joints, source.joints[first : first + len(take.t)])
    assert np.array_equal(take.intrinsics, source.intrinsics)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_recorder_that_is_stopped_while_saving_can_go_on(command, tmp_path, number, code):
    save_clip(signed(*["clap"] * 40, fps=15).clip, tmp_path / "source.npz")
    line = "record set clap --takes 40"
    with subprocess.Popen([*SIGNLOOP, *line.split(), "--source", "source.npz"], stderr=subprocess.PIPE) as process:
        for _ in range(2):
            next(text for text in process.stderr if text == b"Saving.\n")
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == code
    assert 1 <= len([load_clip(entry.path) for entry in load_dataset("set").entries]) < 40
    assert command(line)[0] == 0
    assert len({load_clip(entry.path).joints.tobytes() for entry in load_dataset("set").entries}) == 40


def test_no_room_for_a_clip_loses_nothing(command, tmp_path):
    command("record set clap --takes 1", signed("clap", "clap").clip)
    before = files(tmp_path)
    done = signloop(
        *["record", "set", "clap", "--source", "source.npz"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, files(tmp_path)) == (2, before)
    assert "a take can't be stored (File too large). Earlier takes are safe." in done.stderr


def test_no_room_for_the_index_takes_the_clip_out_again(command, tmp_path, monkeypatch):
    command("record set clap --takes 1", signed("clap", "clap").clip)
    before, fsync = files(tmp_path), os.fsync

    def fsync_until_full(descriptor):
        if any(os.path.samestat(os.fstat(descriptor), path.stat()) for path in tmp_path.glob("set/.index*")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync_until_full)
    code, told = command("record set clap")
    assert (code, files(tmp_path)) == (2, before)
    assert "No space left" in told[-1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("record set", "nothing to record"),
        ("record set clap --split dev", "Choose train, val, test"),
        ("record source.npz clap", "not a folder"),
        ("record set clap --signer absent.json", "absent.json"),
        ("calibrate signer -o source.npz", "it is the source"),
        ("calibrate signer -o absent/me.json", "no file can be written"),
    ],
)
def test_a_bad_command_is_one_message_and_writes_nothing(command, tmp_path, line, message):
    code, (told,) = command(line, signed("clap").clip)
    assert (code, os.listdir(tmp_path)) == (2, ["source.npz"])
    assert message in told


@pytest.mark.parametrize(
    ("hand", "body"), [("right", {"size": 0.8}), ("left", {"left_handed": True, "seated": True, "size": 1.1})]
)
def test_a_signer_is_measured_and_then_read(command, hand, body):
    performance = signed("wave wave", rest_s=2, **body)
    assert command("calibrate signer -o me.json", performance.clip)[0] == 0
    signer = load_signer("me.json")
    at_rest = dict(zip(performance.clip.joint_names, performance.true_joints()[0], strict=True))
    length = np.linalg.norm(at_rest["neck"] - at_rest["spine_mid"])
    assert (signer.dominant_hand, signer.body_length) == (hand, pytest.approx(length, rel=0.03))
    for place, palm in ((signer.rest_left, "palm_left"), (signer.rest_right, "palm_right")):
        assert place == pytest.approx((at_rest[palm] - at_rest["spine_mid"]) / length, abs=0.1)
    clip = signed("swipe_left", "swipe_right", seed=1, **body).clip
    assert said(run("motions", clip, signer="me.json")) == ["swipe_left", "swipe_right"]


def test_hands_that_rest_high_end_a_sentence_once_that_is_known(command, monkeypatch):
    monkeypatch.setattr(Signer, "rest", lambda *_: np.array([(0.1, 0.28, -0.2), (-0.1, 0.28, -0.2)]))
    assert command("calibrate signer -o me.json", signed("wave wave", rest_s=2).clip)[0] == 0
    performance = signed("wave", "wave", seed=1)

    def first_verdict_s(signer):
        return of_type(run("motions", performance.clip, signer=signer), "sentence", "rejected")[0]["t"]

    assert first_verdict_s("me.json") < performance.spans[1][0] < first_verdict_s(None)


def test_a_known_length_stands_in_for_a_hidden_torso(command):
    command("calibrate signer -o me.json", signed("wave wave", rest_s=2, torso_m=0.25).clip)
    clip, signer = signed("wave", torso_m=0.25).clip, load_signer("me.json")
    clip.joints[:, clip.joint_names.index("spine_mid")] = np.nan
    known, guessed = (TrackCleaner(PoseLayout(clip.contents), one) for one in (signer, None))
    for cleaner in (known, guessed):
        cleaner.push(clip)
    assert known.body_length == pytest.approx(0.25, rel=0.03) != guessed.body_length


@pytest.mark.parametrize(
    ("sentence", "change", "message"),
    [
        ("clap clap", lambda clip: clip, "both hands moved alike"),
        ("wave", lambda clip: clip.select(clip.t < 1.9), "no hand was seen to move"),
        ("wave wave", lambda clip: replace(clip, joints=clip.joints * np.nan), "nobody was seen"),
        ("wave wave", lambda clip: replace(clip, joints=clip.joints * 1000), "Give joints in metres"),
    ],
)
def test_a_signer_who_cant_be_measured_leaves_the_old_file(command, tmp_path, sentence, change, message):
    (tmp_path / "me.json").write_text("old")
    code, told = command("calibrate signer -o me.json", change(signed(sentence, rest_s=2).clip))
    assert (code, (tmp_path / "me.json").read_text()) == (2, "old")
    assert message in told[-1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "camera"}, "not a signer's calibration"),
        ({"format_version": 2}, "Upgrade Signloop"),
        ({"body_length": 34}, "0.1 to 0.8 metres"),
        ({"rest_left": [0.5, 0.8]}, "needs 3 numbers"),
        ({"dominant_hand": "both"}, "dominant_hand"),
        ({"dims": 2}, "measured in 2-D"),
    ],
)
def test_run_refuses_a_signer_file_that_does_not_fit(command, tmp_path, changes, message):
    fields = {"kind": "signer", "dims": 3, "body_length": 0.34, "rest_left": None, "rest_right": None}
    (tmp_path / "me.json").write_text(json.dumps(fields | {"dominant_hand": "left"} | changes))
    code, (told,) = command("run motions --signer me.json", signed("clap").clip)
    assert code == 2
    assert told.startswith("signloop: me.json: ")
    assert message in told


def test_a_new_recording_is_refused_where_uneven_takes_leave_its_first_word_unclear(command):
    assert command("record set wave --takes 1", signed("wave", seed=1).clip)[0] == 0
    code, lines = command("record set wave clap knock --takes 2", signed("wave", "clap", "knock").clip)
    assert (code, "not clear with which it begins" in lines[-1]) == (2, True)
    assert len(load_dataset("set").entries) == 1
