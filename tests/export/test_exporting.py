"""`signloop export`, on each kind of pack."""

import json
import shutil
from dataclasses import replace

import cv2
import pytest
from helpers import filmed, said, signed
from invented import take as invented_take
from rendered_hands import cut_out
from rendered_hands import filmed as filmed_hand
from typer import Typer
from typer.testing import CliRunner

from signloop.cli.export import export
from signloop.edge import InputError, load_pack, run, save_clip, teach
from signloop.edge.formats.pack import write_pack
from signloop.export import export_pack
from signloop.export.packing import unexported_pack
from signloop.export.variants import VARIANTS
from signloop.training import evaluate, train_handshape, train_signs

pytestmark = pytest.mark.usefixtures("few_varied_runs")

QUICK = {"variants": ["onnx-fp16"], "examples": 4, "progress": False}


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def command(*arguments):
    app = Typer()
    app.command()(export)
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def weights_only(trained, folder):
    pack = unexported_pack(trained, folder)
    write_pack(folder, pack.manifest, pack.contents)
    return folder


def with_index(folder, *rows):
    folder.mkdir(exist_ok=True)
    (folder / "index.csv").write_text("\n".join(["file,glosses,split", *rows]))
    return folder


@pytest.fixture(scope="module")
def hands(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("hands"), ["file,label,split"]
    for person, split in enumerate(("train", "train", "train", "val", "test")):
        film, middles = filmed_hand("one shaka one shaka", seed=person)
        for take, (shape, middle) in enumerate(zip(("one", "shaka") * 2, middles, strict=True)):
            cv2.imwrite(str(folder / f"{person}-{take}.png"), cut_out(film[middle]).depth[0])
            rows.append(f"{person}-{take}.png,{shape},{split}")
    (folder / "index.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def depth(tmp_path_factory):
    folder = tmp_path_factory.mktemp("depth")
    for text in ("wave", "clap"):
        done = signed(text, fps=10, rest_s=0.3, neck=(0, -0.2, 1.8))
        save_clip(filmed(done), folder / f"{text}.npz")
        save_clip(done.clip, folder / f"{text}-joints.npz")
    return with_index(folder, "wave.npz,wave,train", "clap.npz,clap,train", "wave-joints.npz,wave,train")


def test_a_handshape_pack_gets_all_five_variants_and_each_scores_as_eval_does(hands, tmp_path):
    pack = weights_only(train_handshape(hands, width=4, effort=0.3, progress=False), tmp_path / "pack")
    report = json.loads(command(pack, hands, "--json").stdout)
    assert load_pack(pack).manifest.networks["shapes"].variants.keys() == VARIANTS.keys()
    assert (report["split"], report["examples"], report["test_examples"]) == ("val", 4, 4)
    reference, *rows = report["rows"]
    assert reference["error"] < 0.5
    for row in rows:
        scored = evaluate(pack, hands, backend=f"{row['backend']}:{row['variant']}")
        assert row["test_error"] == pytest.approx(1 - scored["accuracy"])
        assert row["loss"] <= 1 and row["latency_ms"] > 0
    sizes = {row["variant"]: row["bytes"] for row in rows}
    assert sizes["onnx-fp16"] < sizes["onnx"] and sizes["tflite-int8"] < sizes["tflite-float"]


@pytest.fixture(scope="module")
def signs(depth, tmp_path_factory):
    """With the hand-shape network, whose samples only depth gives."""
    trained = train_signs(depth, start_from="motions", effort=0.01, stored_joints=True, progress=False)
    return weights_only(trained, tmp_path_factory.mktemp("signs"))


def test_a_signs_pack_is_exported_with_its_hand_shape_network(signs, depth, tmp_path):
    report = export_pack(signs, depth, output=tmp_path, variants=["onnx", "onnx-fp16"], progress=False)
    assert report["rows"][-1]["networks"].keys() == {"frames", "words", "summary", "shapes"}
    assert report["rows"][0]["error"] == evaluate(tmp_path, depth, split="train", backend="onnx")["wer"]


def test_a_network_that_the_data_never_reaches_gets_no_made_up_ranges(signs, depth, tmp_path):
    with pytest.raises(InputError, match="reaches the 'shapes' network"):
        export_pack(signs, with_index(tmp_path, f"{depth}/wave-joints.npz,wave,train"), **QUICK)


def test_the_body_pack_is_scored_on_the_depth_clips_that_have_joints(depth, tmp_path):
    report = export_pack("body", depth, output=tmp_path, variants=["onnx-int8"], max_loss=10, progress=False)
    assert (report["measure"], report["examples"]) == ("palms missed", 2)
    assert report["rows"][0]["error"] < 0.7
    assert 0 < report["rows"][1]["drift"] < 0.2


@pytest.fixture(scope="module")
def joints_pack(corpus, tmp_path_factory):
    trained = train_signs(corpus, start_from="motions", hand_shape="off", effort=0.02, progress=False)
    folder = weights_only(trained, tmp_path_factory.mktemp("joints"))
    export_pack(folder, corpus, **QUICK | {"variants": ["onnx"]})
    return folder


@pytest.fixture
def pack(joints_pack, tmp_path):
    return shutil.copytree(joints_pack, tmp_path / "pack")


def test_a_signs_pack_gains_a_variant_that_runs_and_keeps_its_others(pack, corpus):
    before = files(pack)
    done = command(pack, corpus, "--variant", "onnx-int8", "--examples", 8, "--max-loss", 20)
    assert [line.split()[:2] for line in done.stdout.splitlines()[3:5]] == [
        ["weights", "pytorch"],
        ["onnx-int8", "onnx"],
    ]
    assert before.keys() < files(pack).keys()
    assert load_pack(pack).manifest.scores["gate"].keys() == {"onnx", "onnx-int8"}
    assert said(run(pack, signed("clap").clip, backend="onnx:onnx-int8", min_confidence=0)) == ["clap"]


def test_the_test_split_is_scored_as_eval_does_and_changes_no_file(pack, corpus, tmp_path):
    rows = [line.split(",") for line in (corpus / "index.csv").read_text().splitlines()[1:]]
    listed = [f"{corpus / file},{glosses},{split}" for file, _, glosses, split, _ in rows]
    both, one = listed[:4] + listed[-6:], listed[:4]
    options = {"variants": ["onnx-int8"], "max_loss": 20, "progress": False}
    report = export_pack(pack, with_index(tmp_path / "data", *both), output=tmp_path / "both", **options)
    scored = evaluate(tmp_path / "both", tmp_path / "data", backend="onnx:onnx-int8")
    assert report["rows"][1]["test_error"] == scored["wer"]
    export_pack(pack, with_index(tmp_path / "data", *one), output=tmp_path / "one", **options)
    assert files(tmp_path / "both") == files(tmp_path / "one")


def test_one_refused_variant_leaves_the_pack_as_it_was(pack, corpus, monkeypatch):
    monkeypatch.setitem(VARIANTS, "onnx-int8", replace(VARIANTS["onnx-fp16"], reducer=None, largest_drift=0))
    before = files(pack)
    with pytest.raises(InputError, match=r"onnx-int8 is refused.*Nothing was written"):
        export_pack(pack, corpus, **QUICK | {"variants": ["onnx-fp16", "onnx-int8"]})
    assert files(pack) == before


def test_a_pack_that_is_replaced_meanwhile_is_not_written_over(pack, corpus, motions):
    opened = load_pack(pack)
    write_pack(pack, motions.manifest, motions.contents)
    with pytest.raises(InputError, match="changed during the export"):
        export_pack(opened, corpus, **QUICK)
    assert load_pack(pack).manifest == motions.manifest


def test_a_starter_pack_is_not_written_to(corpus, motions):
    for named in ("motions", motions, motions.folder):
        with pytest.raises(InputError, match=r"starter pack.*-o"):
            export_pack(named, corpus)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"variants": ["int8"]}, "none by that name"),
        ({"max_loss": float("nan")}, "out of range"),
        ({"max_loss": -1}, "out of range"),
        ({"examples": 0}, "too few"),
    ],
)
def test_a_wrong_option_is_refused(corpus, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        export_pack("motions", corpus, output=tmp_path, **options)


@pytest.mark.parametrize("row", ["wave,test", "hello,train", "none,train"])
def test_a_data_set_with_nothing_to_calibrate_on_is_refused(pack, depth, tmp_path, row):
    with pytest.raises(InputError, match="train split has no clips of the pack's glosses"):
        export_pack(pack, with_index(tmp_path / "data", f"{depth}/wave-joints.npz,{row}"), **QUICK)


def test_clips_that_lack_the_packs_inputs_are_named(pack, tmp_path):
    clip, data = signed("wave").clip, with_index(tmp_path / "data", "flat.npz,wave,train")
    save_clip(replace(clip, joints=clip.joints[..., :2]), data / "flat.npz")
    with pytest.raises(InputError, match=r"flat\.npz: the pack needs 3-D joints"):
        export_pack(pack, data, **QUICK)


@pytest.mark.parametrize("settings", [{"width": 10**7}, {"width": -1}, {"fold": 0}])
def test_settings_that_do_not_fit_the_weights_are_refused(pack, corpus, settings):
    manifest = json.loads((pack / "pack.json").read_text())
    manifest["networks"]["words"]["settings"] |= settings
    (pack / "pack.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"pack\.json: its settings don't fit its weights"):
        export_pack(pack, corpus, **QUICK)


def test_a_taught_pack_is_exported_with_its_folder_of_takes_and_keeps_its_phrases(tmp_path):
    (takes := tmp_path / "takes").mkdir()
    save_clip(invented_take(0), takes / "tea.npz")
    taught = teach(takes, tmp_path / "taught", start_from="isl").pack
    assert export_pack(taught, takes, output=tmp_path / "copy", **QUICK)["rows"][-1]["error"] == 0
    assert b"thank_you," in load_pack(tmp_path / "copy").phrases
