"""The main job on real recordings. benchmarks/ has the full protocols."""

import csv
import json

import pytest
from helpers import ROOT
from in_process import signloop

from signloop.edge.formats.dataset import load_dataset

COPYCAT = ROOT.parent / "shared/data/copycat"


@pytest.mark.skipif(not COPYCAT.is_dir(), reason="the CopyCat recordings are not distributed with Signloop")
@pytest.mark.usefixtures("few_varied_runs")
def test_a_short_training_on_asl_sentences_reads_a_new_signer(tmp_path, monkeypatch):
    # The export gate reads its clips in PyTorch, which is slow, and then in each runtime.
    monkeypatch.setattr("signloop.training.signs.bilstm.GATE_CLIPS", 40)
    entries = load_dataset(COPYCAT).split("train")
    splits = {
        "train": [entry for entry in entries[::6] if entry.person != "s1"],
        "test": [entry for entry in entries[::3] if entry.person == "s1"],
    }
    rows = [(one.path, one.person, " ".join(one.glosses), split) for split, part in splits.items() for one in part]
    with (tmp_path / "index.csv").open("w", newline="") as index:
        csv.writer(index).writerows([("file", "person", "glosses", "split"), *rows])
    done = signloop("train", "signs", tmp_path, "-o", tmp_path / "asl", "--effort", "0.4")
    assert done.returncode == 0, done.stderr
    assert json.loads(signloop("eval", tmp_path / "asl", tmp_path, "--json").stdout)["wer"] < 0.2
