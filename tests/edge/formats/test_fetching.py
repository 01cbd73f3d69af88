"""Fetching a starter pack's models, from a server on loopback that holds two small models of our own."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from in_process import signloop

from signloop.edge import InputError, load_pack
from signloop.edge.backends import load_networks
from signloop.edge.core.clip import Modalities
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats import pack as packs
from signloop.edge.maintenance.doctor import examine


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if (content := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def packaged(model):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("inside/model.tflite", model)
    with tarfile.open(fileobj=(tarball := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("inside/model.tflite")
        member.size = len(model)
        archive.addfile(member, io.BytesIO(model))
    return {"/one.whl": wheel.getvalue(), "/two.tgz": tarball.getvalue()}


@pytest.fixture
def server(motions, tmp_path, monkeypatch):
    """It serves the packages of the starter pack `lent`."""
    sources = json.loads((packs.STARTER_PACKS / "holistic" / "sources.json").read_text())
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model = motions.contents[motions.manifest.networks["summary"].variants["tflite-int8"].name]
        server.files, server.asked = packaged(model), []
        sources["packages"] = [
            {
                "url": f"http://127.0.0.1:{server.server_port}{name}",
                "sha256": hashlib.sha256(content).hexdigest(),
                "size_bytes": len(content),
                "models": {name[1:4]: {"path": "inside/model.tflite", "outputs": [0]}},
            }
            for name, content in server.files.items()
        ]
        (tmp_path / "starters" / "lent").mkdir(parents=True)
        (tmp_path / "starters" / "lent" / "sources.json").write_text(json.dumps(sources))
        monkeypatch.setattr(packs, "STARTER_PACKS", tmp_path / "starters")
        monkeypatch.setenv("SIGNLOOP_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_first_use_downloads_once_and_says_what_and_under_which_licence(server, motions, caplog):
    pack = load_pack("lent")
    assert ["Apache-2.0" in message and "http://127.0.0.1" in message for message in caplog.messages] == [True, True]
    values = np.random.default_rng(0).normal(size=pack.manifest.networks["two"].input_shape).astype(np.float32)
    assert np.array_equal(load_networks(pack)["two"](values), load_networks(motions)["summary"](values))
    assert load_pack("lent").contents == load_pack(pack.folder).contents == pack.contents
    assert (pack.name, server.asked) == ("lent", ["/one.whl", "/two.tgz"])


def test_damage_in_the_cache_is_repaired(server, tmp_path):
    pack = load_pack("lent")
    for path in (pack.folder / next(iter(pack.contents)), tmp_path / "cache" / "downloads" / "two.tgz"):
        path.write_bytes(path.read_bytes()[::-1])
    assert load_pack("lent").contents == pack.contents
    assert server.asked[2:] == ["/two.tgz"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: None, "can't be downloaded .Not Found"),
        (lambda content: content[:100], "cut short"),
        (lambda content: content[::-1], "checksum is wrong"),
        (lambda content: content + bytes(100), "checksum is wrong"),
    ],
)
def test_a_bad_download_leaves_nothing_and_can_be_tried_again(server, tmp_path, spoil, cause):
    whole = server.files["/two.tgz"]
    server.files["/two.tgz"] = spoil(whole)
    with pytest.raises(InputError, match=f"two.tgz.*{cause}"):
        load_pack("lent")
    assert [path.name for path in (tmp_path / "cache").rglob("*") if path.is_file()] == ["one.whl"]
    server.files["/two.tgz"] = whole
    assert set(load_pack("lent").manifest.networks) == {"one", "two"}


def test_offline_the_message_names_a_remedy_that_works(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"`signloop packs fetch`.*copy one.whl and two.tgz into .*downloads"):
        load_pack("lent")
    for name, content in server.files.items():
        (tmp_path / "cache" / "downloads" / name[1:]).write_bytes(content)
    assert load_pack("lent").manifest.kind == "pose"


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(InputError, match="SIGNLOOP_CACHE"):
        load_pack("lent")


def test_processes_that_fetch_at_once_all_get_the_whole_pack(server):
    code = f"import signloop.edge.formats.pack as p; p.STARTER_PACKS = p.Path({str(packs.STARTER_PACKS)!r}); "
    command = [sys.executable, "-c", code + "print(*p.load_pack('lent').contents)"]
    children = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    printed = [child.communicate(timeout=120)[0].split() for child in children]
    assert printed == [list(load_pack("lent").contents)] * 3


def test_listing_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNLOOP_CACHE", str(tmp_path))
    (line,) = [line for line in signloop("packs", "list").stdout.splitlines() if line.startswith("holistic")]
    assert "packs fetch" in line
    assert not any(tmp_path.iterdir())


def test_doctor_says_that_the_models_are_missing_and_downloads_nothing(motions, tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNLOOP_CACHE", str(tmp_path / "cache"))
    flat = motions.manifest.model_copy(update={"inputs": Modalities(hand_dims=2)})
    packs.write_pack(tmp_path / "flat", flat, motions.contents)
    findings = examine([str(tmp_path / "flat")], None, open_profile(None), None)
    assert next(one for one in findings if "packs fetch" in one.remedy).status == "warning"
    assert not (tmp_path / "cache" / "downloads").exists()
