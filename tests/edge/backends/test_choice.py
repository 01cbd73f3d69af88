import sys

import numpy as np
import pytest
from hands import showing
from helpers import said, signed

from signloop.edge import Frame, InputError, Pipeline, run
from signloop.edge.backends import BACKENDS, backend_threads, choose_backend, load_networks
from signloop.edge.backends.catalogue import installed_backends


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_back_end_reads_the_same_sentences(motions, backend):
    if reason := installed_backends()[backend]:
        pytest.skip(reason)
    script = ["circle_cw knock", "swipe_right arm_cross draw_x"]
    assert said(run(motions, signed(*script).clip, backend=backend)) == script


def test_a_choice_names_its_variant_unless_that_is_the_usual_one(with_every_onnx):
    pack = with_every_onnx("motions")
    assert [choose_backend(pack, wanted) for wanted in ("onnx", "onnx:onnx", "onnx:onnx-int8")] == [
        "onnx",
        "onnx",
        "onnx:onnx-int8",
    ]
    values = np.ones(pack.manifest.networks["frames"].input_shape, np.float32)
    exact, rounded = (load_networks(pack, wanted)["frames"](values) for wanted in ("onnx", "onnx:onnx-int8"))
    assert not np.array_equal(exact, rounded)


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("gpu", "none by that name"),
        ("", "none by that name"),
        ("auto:onnx", "none by that name"),
        ("litert:onnx", "no such variant. After the colon, use tflite-int8, tflite-float"),
        ("onnx:", "no such variant"),
        ("onnx:onnx-fp16", "has no onnx-fp16 models. Run `signloop export`"),
    ],
)
def test_what_can_t_be_had_is_refused(keeping, wanted, message):
    with pytest.raises(InputError, match=message):
        load_networks(keeping("onnx", "tflite-int8"), wanted)


def test_a_named_back_end_is_never_replaced(motions, keeping, monkeypatch):
    with pytest.raises(InputError, match="no tflite-int8 models"):
        load_networks(keeping("onnx"), "litert")
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    assert installed_backends()["litert"] == "ai_edge_litert is not installed"
    with pytest.raises(InputError, match=r"ai_edge_litert is not installed\. Run: pip"):
        load_networks(motions, "litert")


def test_the_environment_fixes_auto_but_not_a_name(motions, monkeypatch):
    monkeypatch.setenv("SIGNLOOP_BACKEND", "onnx")
    assert (choose_backend(motions, "auto"), choose_backend(motions, "litert")) == ("onnx", "litert")


def test_tflite_runtime_is_refused_on_numpy_2(motions, monkeypatch):
    if absence := BACKENDS["tflite-runtime"].absence():
        pytest.skip(absence)
    load_networks(motions, "litert")
    monkeypatch.setattr(np, "__version__", "2.1.0")
    with pytest.raises(InputError, match=r"does not work with numpy 2\.1\.0.*needs numpy 1"):
        load_networks(motions, "tflite-runtime")


def test_threads_reach_the_runtimes(motions, monkeypatch):
    import onnxruntime
    from ai_edge_litert import interpreter

    counts, session, lite = [], onnxruntime.InferenceSession, interpreter.Interpreter

    def noted_session(model, options, **others):
        counts.append(options.intra_op_num_threads)
        return session(model, options, **others)

    def noted_lite(**options):
        counts.append(options["num_threads"])
        return lite(**options)

    monkeypatch.setattr(onnxruntime, "InferenceSession", noted_session)
    monkeypatch.setattr(interpreter, "Interpreter", noted_lite)
    for backend in ("onnx", "litert"):
        counts.clear()
        with backend_threads(2):
            load_networks(motions, backend)
            load_networks(motions, backend, threads=3)
        load_networks(motions, backend)
        assert counts == [threads for threads in (2, 3, 1) for _ in motions.manifest.networks]


def test_borrowed_hand_networks_run_beside_a_variant_that_they_lack(with_every_onnx, cache, monkeypatch):
    image, variant = showing("peace"), "onnx:onnx-fp16"
    pipelines = [Pipeline(with_every_onnx(name), backend=variant) for name in ("landmarks", "fingerspelling")]
    monkeypatch.setenv("SIGNLOOP_BACKEND", variant)
    for pipeline in (*pipelines, Pipeline(with_every_onnx("fingerspelling"))):
        pipeline.process(Frame(0.0, image))
        assert [hand.side for hand in pipeline.observation.hands] == ["right"]
    with pytest.raises(InputError, match="landmarks: it has no onnx-fp16 models"):
        Pipeline("landmarks")
