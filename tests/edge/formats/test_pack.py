import contextlib
import itertools
import json
import os

import pytest
from helpers import said, signed

from signloop.edge import InputError, load_pack, run
from signloop.edge.formats.pack import STARTER_PACKS, StoredFile, write_pack


def edit(folder, change):
    fields = json.loads((folder / "pack.json").read_text())
    change(fields)
    (folder / "pack.json").write_text(json.dumps(fields))


def with_file(pack, network, variant, content):
    """The pack's manifest and contents with one model replaced, and its checksum to match."""
    manifest = pack.manifest.model_copy(deep=True)
    file = manifest.networks[network].variants[variant] = StoredFile.of(f"{network}.onnx", content)
    return manifest, {**pack.contents, file.name: content}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=2), "format 2.*Upgrade"),
        (lambda m: m.pop("labels"), "labels: Field required"),
        (lambda m: m["labels"].pop(), "not among its labels"),
        (lambda m: m["labels"].append("more"), "don't fit its labels"),
        (lambda m: m["networks"].pop("words"), "don't fit its labels"),
        (lambda m: m["inputs"].update(joint_dims=7), "inputs"),
        (lambda m: m["signs"].update(min_confidence=float("nan")), "signs.min_confidence"),
        (lambda m: m["networks"]["words"]["weights"].update(name="../x.safetensors"), "weights.name"),
    ],
)
def test_a_wrong_manifest_is_named(pack_copy, change, cause):
    edit(pack_copy, change)
    with pytest.raises(InputError, match=rf"pack\.json: .*{cause}"):
        run(pack_copy, signed("wave").clip)


@pytest.mark.parametrize("pattern", ["pack.json", "*.tflite", "*.onnx", "*.safetensors"])
def test_a_cut_short_or_missing_file_is_named(pack_copy, pattern):
    path = next(pack_copy.glob(pattern))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=path.name):
        load_pack(pack_copy)
    path.unlink()
    with pytest.raises(InputError, match=path.name):
        load_pack(pack_copy)


def test_a_model_that_its_runtime_refuses_is_named(motions, pack_copy):
    write_pack(pack_copy, *with_file(motions, "words", "onnx", b"no model"))
    with pytest.raises(InputError, match=r"\.onnx: onnxruntime can't run it"):
        run(pack_copy, signed("wave").clip, backend="onnx")


def test_a_manifest_saved_by_a_windows_editor_opens(pack_copy):
    path = pack_copy / "pack.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert said(run(pack_copy, signed("wave").clip)) == ["wave"]


@pytest.mark.parametrize("exists", [True, False])
def test_writing_stopped_at_any_step_leaves_the_old_pack_or_the_new(motions, tmp_path, monkeypatch, exists):
    manifest, contents = with_file(motions, "words", "onnx", b"newer")
    for stop_at in itertools.count():
        folder, calls = tmp_path / str(stop_at), itertools.count()
        if exists:
            write_pack(folder, motions.manifest, motions.contents)

        def fsync(_, calls=calls, stop_at=stop_at):
            if next(calls) == stop_at:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            patch.setattr(os, "fsync", fsync)
            write_pack(folder, manifest, contents)
            break
        assert load_pack(folder).manifest in (motions.manifest, manifest) if folder.exists() else not exists
    assert stop_at > 10
    assert {path.name for path in folder.iterdir()} == {"pack.json", *(file.name for file in manifest.files())}


def test_a_folder_of_other_files_is_never_written_to(motions, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is not a pack"):
        write_pack(tmp_path, motions.manifest, motions.contents)
    assert os.listdir(tmp_path) == ["notes.txt"]


def test_the_starter_packs_stay_under_70_mb_together():
    assert 0 < sum(path.stat().st_size for path in STARTER_PACKS.glob("*/*")) < 70e6
