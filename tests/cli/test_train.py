import json
import signal
import subprocess
import sys
from functools import partial

from helpers import SIGNLOOP, said, signed
from in_process import signloop
from trained import write_dataset

from signloop.edge import load_pack, run


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_interrupted_train_leaves_the_pack_intact_and_the_same_command_finishes_it(corpus, pack_copy):
    before = files(pack_copy)
    arguments = ["train", "signs", str(corpus), "-o", str(pack_copy), "--from", "motions", "--effort", "0.1"]
    # A test run in the background of a shell would pass on an ignored Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*SIGNLOOP, *arguments], stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        next(line for line in process.stderr if line.startswith("frames"))
        process.send_signal(signal.SIGINT)
        assert "Run the same command" in process.stderr.read()
        assert process.wait(60) == 130
    assert files(pack_copy) == before

    done = signloop(*arguments)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "Resuming 'frames'" in done.stderr
    assert [path.name for path in pack_copy.parent.iterdir()] == ["pack"]
    assert files(pack_copy).keys() & before.keys() == {"pack.json"}
    report = json.loads(signloop("eval", pack_copy, corpus, "--json").stdout)
    assert load_pack(pack_copy).manifest.scores["test"]["wer"] == report["wer"] < 0.15
    assert not any(str(corpus.parent).encode() in content for content in files(pack_copy).values())


def test_two_processes_under_torchrun_write_one_working_pack(tmp_path_factory, tmp_path):
    words = write_dataset(tmp_path_factory.mktemp("words"), ["swipe_left", "clap", "wave"] * 6)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone"]
    arguments = ["train", "signs", str(words), "-o", "pack", "--width", "48", "--effort", "0.5", "--device", "cpu"]
    done = subprocess.run(
        [*torchrun, "--local-addr", "127.0.0.1", "-m", "signloop.cli", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Wrote pack") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["pack"]
    assert said(run(tmp_path / "pack", signed("clap wave").clip, min_confidence=0)) == ["clap wave"]
