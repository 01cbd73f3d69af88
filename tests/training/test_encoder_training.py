from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import safetensors.torch
from helpers import said
from invented import hands_of, take, without_rests, write_takes
from trained import onnx_pack

from signloop.edge import InputError, load_pack, run, save_clip
from signloop.edge.recognisers.signs.vocabulary import load_vocabulary, with_signs
from signloop.export import export_pack
from signloop.training import train_signs

WORDS = 6
QUICK = {"effort": 0.04, "device": "cpu", "progress": False}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Hands alone. One person is left-handed."""
    folder = tmp_path_factory.mktemp("invented")
    return write_takes(folder, WORDS, 5, lambda clip, person: hands_of(clip.mirrored() if person == 1 else clip))


@pytest.fixture(scope="module")
def trained(dataset):
    return train_signs(dataset, checkpoints=dataset / "checkpoints", **QUICK)


@pytest.fixture(scope="module")
def pack(trained, dataset):
    return onnx_pack(trained, dataset / "pack")


def test_single_signs_with_hands_tune_the_starter_s_encoder(pack):
    assert (pack.manifest.features, pack.signs.encoder.reads_body) == ("sign-runs-1", False)
    assert "INCLUDE" in pack.manifest.training.terms
    assert all(said(run(pack, take(word, 50), backend="onnx")) == [f"w{word}"] for word in range(WORDS))


def test_a_second_run_takes_up_the_checkpoints(trained, dataset, capfd):
    again = train_signs(dataset, checkpoints=dataset / "checkpoints", **QUICK | {"progress": True})
    assert "Resuming 'signs with all clips'" in capfd.readouterr().err
    first, second = (safetensors.torch.save(one.networks["encoder"].module.state_dict()) for one in (trained, again))
    assert (first == second, again.signs) == (True, trained.signs)


def test_it_warns_if_its_own_takes_are_not_read(trained, pack):
    assert trained.warning(pack, "onnx") is None
    deaf = with_signs(pack, [replace(sign, floor=2.0) for sign in load_vocabulary(pack).signs])
    assert "reads only 0 rightly. It misreads 0, rejects 20" in trained.warning(deaf, "onnx")


def test_it_exports_to_int8_for_onnx_runtime(pack, dataset, tmp_path):
    report = export_pack(pack, dataset, output=tmp_path / "copy", variants=["onnx-int8"], examples=6, progress=False)
    assert report["rows"][-1]["networks"]["encoder"]["float_layers"] == []
    assert said(run(load_pack(tmp_path / "copy"), take(0, 50), backend="onnx:onnx-int8")) == ["w0"]


def test_a_direction_keeps_its_side_for_a_left_handed_signer(tmp_path):
    def swipe(towards_left, seed):
        clip = hands_of(take(2, seed))
        return replace(clip, hands=clip.hands + np.outer(clip.t, (0.3 if towards_left else -0.3, 0))[:, None, None])

    rows = ["file,glosses,split"]
    for seed in range(8):
        save_clip(swipe(seed % 2, seed), tmp_path / f"{seed}.npz")
        rows.append(f"{seed}.npz,{('go_right', 'go_left')[seed % 2]},train")
    (tmp_path / "index.csv").write_text("\n".join(rows))
    pack = onnx_pack(train_signs(tmp_path, **QUICK), tmp_path / "pack")
    readings = [said(run(pack, clip, backend="onnx")) for clip in (swipe(True, 50), swipe(True, 50).mirrored())]
    assert readings == [["go_left"], ["go_right"]]


def test_sentences_need_spans_and_every_sign_needs_a_hand(tmp_path):
    clip = without_rests(take(0), take(1))
    save_clip(clip, tmp_path / "a.npz")
    save_clip(replace(clip, hands=np.full_like(clip.hands, np.nan), joints=clip.joints * np.nan), tmp_path / "b.npz")
    rows, middle = "file,glosses,split,spans\na.npz,w0 w1,train,{}\nb.npz,{},train,", len(take(0).t) - 9
    spans = f"0-{middle} {middle}-{len(clip.t)}"
    for row, cause in ((("", "w0"), "has no spans"), ((spans, "w2"), "no hand is tracked in any clip of 'w2'")):
        (tmp_path / "index.csv").write_text(rows.format(*row))
        with pytest.raises(InputError, match=cause):
            train_signs(tmp_path, method="encoder", **QUICK)
    (tmp_path / "index.csv").write_text(rows.format(spans, "none"))
    pack = onnx_pack(train_signs(tmp_path, method="encoder", **QUICK), tmp_path / "pack")
    assert said(run(pack, clip, backend="onnx")) == ["w0 w1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "svm"}, "none by that name"),
        ({"method": "encoder", "width": 16}, "the BiLSTM's options"),
        ({"method": "encoder", "start_from": "motions"}, "its method is bilstm"),
    ],
)
def test_options_that_do_not_fit_the_method_are_refused(dataset, options, cause):
    with pytest.raises(InputError, match=cause):
        train_signs(dataset, **options)


def test_depth_in_any_clip_leaves_the_data_set_to_the_bilstm(tmp_path):
    clip = hands_of(take(0))
    save_clip(clip, tmp_path / "a.npz")
    depth = np.zeros((len(clip.t), 16, 16), np.uint16)
    save_clip(replace(clip, depth=depth, intrinsics=np.array([20.0, 20, 8, 8])), tmp_path / "b.npz")
    with (
        patch("signloop.training.signs.recipe.train_bilstm", side_effect=NotImplementedError),
        pytest.raises(NotImplementedError),
    ):
        train_signs(tmp_path, **QUICK)
