import json
import os
import pty
import re
import shutil
import signal
import subprocess

import in_process
import pytest
from helpers import SIGNLOOP, of_type, said, signed, signloop

from signloop.cli.printing import printable
from signloop.edge import save_clip
from signloop.edge.formats.dataset import load_dataset
from signloop.simulation.corpus import demo_stream


def events_of(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_demo_says_that_it_is_simulated_and_reads_what_was_performed():
    done = signloop("demo")
    status, performed = done.stderr.splitlines()
    assert "simulated" in status
    assert "not a sign language" in status
    assert performed == f"Performed: {' | '.join(said(events_of(done)))}"


def test_the_back_end_that_auto_took_is_said_on_stderr(tmp_path, monkeypatch):
    monkeypatch.delenv("SIGNLOOP_BACKEND")
    save_clip(signed("wave").clip, tmp_path / "clip.npz")
    done = signloop("run", "motions", "--source", tmp_path / "clip.npz")
    assert said(events_of(done)) == ["wave"]
    assert re.search("motions.*(litert|onnx|tflite-runtime|tensorrt)", done.stderr)


def test_the_demo_runs_under_a_profile_whose_camera_it_leaves_aside(tmp_path):
    (tmp_path / "mine.toml").write_text("[camera]\nsource = 0\nmirror = true\n[cpu]\ncores = [1023]")
    command = [*SIGNLOOP, "demo", "--frames", "--stored-joints", "--profile", tmp_path / "mine.toml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        body, status = (json.loads(process.stdout.readline()) for _ in range(2))
        process.stdout.close()
    first = demo_stream(0)[1][0]
    assert body["joints"]["neck"] == pytest.approx(first.joints[0, first.joint_names.index("neck")], abs=1e-3)
    assert (status["state"], status["source"]) == ("not_applied", "simulated signer")


def test_a_terminal_gets_text(tmp_path):
    save_clip(signed("clap wave").clip, tmp_path / "clip.npz")
    ours, theirs = pty.openpty()
    subprocess.run([*SIGNLOOP, "run", "motions", "--source", "clip.npz"], stdout=theirs, cwd=tmp_path, check=True)
    text = os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    assert text.startswith("clip.npz")
    assert " s  clap wave  (" in text
    assert printable("Tür\x1b[2J") == "Tür\\x1b[2J"


def test_a_data_set_plays_each_clip_as_a_stream_and_eval_scores_the_same_events(corpus, tmp_path):
    events = events_of(in_process.signloop("run", "motions", "--source", corpus))
    test = load_dataset(corpus).split("test")
    read = [of_type([event for event in events if event.get("source") == entry.file], "sentence") for entry in test]
    right = [" ".join(said(found)) == " ".join(entry.glosses) for entry, found in zip(test, read, strict=True)]
    (report,) = events_of(in_process.signloop("eval", "motions", corpus, "--json", "--plot", tmp_path / "cuts.png"))
    assert report["sentence_accuracy"] == report["people"]["sim004"]["sentence_accuracy"] == sum(right) / len(right)
    assert report["wer"] < 0.1
    assert (tmp_path / "cuts.png").read_bytes().startswith(b"\x89PNG")


def test_eval_prints_people_and_confusions(corpus, tmp_path):
    shutil.copytree(corpus, tmp_path, dirs_exist_ok=True)
    save_clip(signed("wave").clip, tmp_path / "a.npz")
    (tmp_path / "index.csv").write_text("file,person,glosses,split\na.npz,[b]Zoë,clap,test\n", encoding="utf-8")
    cells = [line.replace("│", " ").split() for line in signloop("eval", "motions", tmp_path).stdout.splitlines()]
    assert ["[b]Zoë", "1", "1", "100.0%", "0.0%", "100.0%", "0.0%"] in cells
    assert ["clap", "wave", "1"] in cells


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run motions --source cut.npz", "cut.npz: not a readable .npz clip"),
        ("run motions --source gone.npz", "gone.npz: no such clip"),
        ("run nothing --source good.npz", "nothing: no such pack"),
        ("run pack --source good.npz", "pack/pack.json: not valid JSON"),
        ("run motions --source good.npz --backend gpu", "back end 'gpu'"),
        ("run motions --source good.npz --min-confidence 80", "min_confidence 80.0"),
        ("run motions --source good.npz --sentences gone.txt", "gone.txt: No such file"),
        ("run motions", "source: none was given"),
        ("run motions --profile typo.toml", 'typo.toml: it has the unknown key "bakend". The nearest'),
        ("run --source good.npz --installed .", ".: no pack is installed"),
        ("run motions --source good.npz --installed .", "motions: a pack was named beside --installed"),
        ("eval motions .", "cut.npz: not a readable .npz clip"),
        ("eval motions pack", "pack: it has no index.csv"),
        ("train signs . -o good.npz", "good.npz: it exists and is not a pack"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(pack_copy, tmp_path, capfd, arguments, message):
    save_clip(signed("wave").clip, tmp_path / "good.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "good.npz").read_bytes()[:500])
    (tmp_path / "index.csv").write_text("file,glosses,split\ngood.npz,wave,train\ncut.npz,wave,test\n")
    (tmp_path / "typo.toml").write_text('bakend = "onnx"')
    (pack_copy / "pack.json").write_text("[" * 100_000)
    done = in_process.signloop(*arguments.split(), cwd=tmp_path)
    assert capfd.readouterr() == ("", "")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert done.stderr.startswith(f"signloop: {message}")


def realtime_demo():
    process = subprocess.Popen(
        [*SIGNLOOP, "demo", "--realtime", "--frames"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    assert json.loads(process.stdout.readline())["type"] == "body"
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_its_summary(number):
    with realtime_demo() as process:
        process.send_signal(number)
        assert json.loads(process.stdout.readlines()[-1])["type"] == "summary"
        assert process.wait(60) == 0


def test_a_reader_that_leaves_ends_the_run_quietly():
    with realtime_demo() as process:
        process.stdout.close()
        assert len(process.stderr.readlines()) == 2
        assert process.wait(60) == 2
