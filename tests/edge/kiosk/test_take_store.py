"""What the operator page stores."""

import io
import subprocess
import sys
import zipfile

import pytest
from helpers import signed

from signloop.edge import InputError, load_clip, save_clip
from signloop.edge.kiosk.enrolment.take_store import TakeStore

CLIP = signed("wave").clip
# For each call that makes a write last, a process that is killed there. Each gets a data set of its own.
KILLED = """
import itertools, os, signal, sys
from pathlib import Path
from signloop.edge import load_clip
from signloop.edge.kiosk.enrolment import take_store

root, take_store.LEAST_FREE_MB = Path(sys.argv[1]), 0
clip = load_clip(root / "clip.npz")
for fatal in itertools.count():
    if not os.fork():
        takes, calls = take_store.TakeStore(root / str(fatal)), itertools.count()
        takes.add(clip, ("kept",), ""), takes.add(clip, ("discarded",), "")
        os.fsync = lambda _: next(calls) == fatal and os.kill(os.getpid(), signal.SIGKILL)
        takes.add(clip, ("new",), "")
        takes.discard("clips/discarded_001.npz")
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


@pytest.fixture(autouse=True)
def any_disk(monkeypatch):
    monkeypatch.setattr("signloop.edge.kiosk.enrolment.take_store.LEAST_FREE_MB", 0)


def test_a_kill_at_any_write_leaves_each_take_whole_or_absent(tmp_path):
    save_clip(CLIP, tmp_path / "clip.npz")
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=True, timeout=300)
    outcomes = set()
    for folder in filter(lambda path: path.is_dir(), tmp_path.iterdir()):
        take_store = TakeStore(folder)
        outcomes.add(" ".join(entry.glosses[0] for entry in take_store.entries()))
        take_store.add(CLIP, ("new",), "")
        assert {len(load_clip(entry.path).t) for entry in take_store.entries()} == {len(CLIP.t)}
    assert outcomes == {"kept discarded", "kept discarded new", "kept new"}


def test_an_index_from_a_spreadsheet_keeps_its_form(tmp_path):
    (folder := tmp_path / "set").mkdir()
    for path in (folder / "a.npz", folder / "b.npz", tmp_path / "shared.npz"):
        save_clip(CLIP, path)
    rows = ["\ufeffOur signs\r\n", "glosses;file;note\r\n", "a;a.npz;Tür\r\n", "b;b.npz;\r\n", "c;../shared.npz;\r\n"]
    (folder / "index.csv").write_bytes("".join(rows).encode())
    take_store = TakeStore(folder)
    with pytest.raises(InputError, match="outside its folder"):
        take_store.zipped()
    take_store.discard("b.npz")
    take_store.discard("../shared.npz")
    take_store.add(CLIP, ("d",), "")
    assert (folder / "index.csv").read_bytes().decode() == "".join(rows[:3]) + "d;clips/d_001.npz;\r\n"
    assert (tmp_path / "shared.npz").exists() and not (folder / "b.npz").exists()
    with zipfile.ZipFile(io.BytesIO(b"".join(take_store.zipped()))) as archive:
        assert archive.namelist() == ["takes/index.csv", "takes/a.npz", "takes/clips/d_001.npz"]
        assert archive.read("takes/a.npz") == (folder / "a.npz").read_bytes()
