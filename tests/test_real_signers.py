"""The main job on real recordings. benchmarks/ has the full protocols."""

import csv
import json

import pytest
from helpers import ROOT
from in_process import signloop

from signloop.edge.formats.dataset import load_dataset

COPYCAT = ROOT.parent / "shared/data/copycat"


@pytest.mark.skipif(not COPYCAT.is_dir(), reason="the CopyCat recordings are not distributed with Signloop")
def test_a_short_training_on_asl_sentences_reads_a_new_signer(tmp_path):
    rows = [
        (entry.path, entry.person, " ".join(entry.glosses), "test" if entry.person == "s1" else "train")
        for entry in load_dataset(COPYCAT).split("train")[::3]
    ]
    with (tmp_path / "index.csv").open("w", newline="") as index:
        csv.writer(index).writerows([("file", "person", "glosses", "split"), *rows])
    done = signloop("train", "signs", tmp_path, "-o", tmp_path / "asl", "--effort", "0.6")
    assert done.returncode == 0, done.stderr
    assert json.loads(signloop("eval", tmp_path / "asl", tmp_path, "--json").stdout)["wer"] < 0.2
