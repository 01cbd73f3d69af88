"""`packs import` of a model in the format of the contest asl-signs, and the pack that it makes."""

import json
import zipfile
from dataclasses import replace

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from helpers import of_type, said
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from signloop.cli.packs import packs
from signloop.edge import Clip, Frame, InputError, Pipeline, load_pack, run
from signloop.edge.core.clip import JOINT_NAMES
from signloop.edge.recognisers.signs.contest.importing import LABEL_MAP, import_contest_model
from signloop.edge.recognisers.signs.contest.selfie import as_selfie, frame_points
from signloop.edge.recognisers.signs.loading import load_encoder, load_recogniser
from signloop.edge.recognisers.signs.tracks import AT_REST

# Where the right hand is held for each sign, in shoulder widths from the middle of the spine.
PLACES = {"TV": (-0.1, -1.5), "thank you": (-0.9, -1.3), "none": (-0.1, -0.7), "a": (-0.9, -0.5), "b": (0.7, -1.2)}
RIGHT_INDEX_TIP = 530


def signing(*names, hold_s=1.0):
    """The right hand rises, is held at each place in turn, and drops."""
    places = np.repeat([PLACES.get(name, name) for name in names], round(30 * hold_s), axis=0)
    rest = np.tile(AT_REST["palm_right"][:2], (20, 1))
    path = np.concatenate([rest, np.linspace(rest[0], places[0], 4), places, np.linspace(places[-1], rest[0], 4), rest])
    joints = np.tile([AT_REST[name][:2] for name in JOINT_NAMES], (len(path), 1, 1))
    joints[:, [JOINT_NAMES.index("wrist_right"), JOINT_NAMES.index("palm_right")]] = path[:, None]
    hands = joints[:, -2:, None] + np.linspace(0.1, -0.1, 21)[:, None] * (0.2, 1)
    return Clip(np.arange(len(path)) / 30, 0.3 * joints + 0.6, JOINT_NAMES, 0.3 * hands + 0.6)


def selfie(clip, frames=24):
    return as_selfie(clip.t, frame_points(clip), frames).landmarks


def tiny_model(points=543, with_softmax=False):
    """It scores each sign by how near the right index finger's tip is to its place, on average."""
    middles = np.array([selfie(signing(name))[:, RIGHT_INDEX_TIP].mean(axis=0) for name in PLACES], np.float32)
    model, graph = schema.ModelT(), schema.SubGraphT()
    model.version, model.subgraphs, model.buffers, model.operatorCodes = 3, [graph], [schema.BufferT()], []
    graph.tensors, graph.operators = [], []

    def tensor(shape, values=None):
        graph.tensors.append(one := schema.TensorT())
        one.shape, one.shapeSignature = [abs(length) for length in shape], list(shape)
        if values is not None:
            one.type = schema.TensorType.INT32 if values.dtype == np.int32 else schema.TensorType.FLOAT32
            one.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        return len(graph.tensors) - 1

    def apply(name, given, constants, shape, options, **fields):
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
        operator.builtinOptions = getattr(schema, f"{options}T")()
        vars(operator.builtinOptions).update(fields)
        operator.opcodeIndex = len(model.operatorCodes)
        operator.inputs = [given, *(tensor(values.shape, values) for values in constants)]
        operator.outputs = graph.outputs = [tensor(shape)]
        model.operatorCodes.append(code)
        graph.operators.append(operator)
        return operator.outputs[0]

    graph.inputs = [tensor((-1, points, 3))]
    tip = apply("GATHER", 0, [np.int32([RIGHT_INDEX_TIP])], (-1, 1, 3), "GatherOptions", axis=1)
    mean = apply("MEAN", tip, [np.int32([0])], (1, 3), "ReducerOptions")
    weights = [200 * middles, -100 * (middles**2).sum(axis=1)]
    logits = apply("FULLY_CONNECTED", mean, weights, (1, len(PLACES)), "FullyConnectedOptions")
    if with_softmax:
        apply("SOFTMAX", logits, [], (1, len(PLACES)), "SoftmaxOptions", beta=1.0)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def write_source(folder, model, labels=None):
    (folder / "models").mkdir(parents=True, exist_ok=True)
    (folder / "models/model.tflite").write_bytes(model)
    (folder / LABEL_MAP).write_text(json.dumps(labels or {name: number for number, name in enumerate(PLACES)}))
    return folder


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = write_source(tmp_path_factory.mktemp("contest"), tiny_model())
    CliRunner().invoke(packs, ["import", str(folder), "-o", str(folder / "asl")], catch_exceptions=False)
    return load_pack(folder / "asl")


def test_a_sign_gives_a_sentence_with_its_span_and_five_hypotheses(pack):
    assert pack.labels == ("TV", "thank_you", "none_sign", "a", "b")
    (event,) = of_type(run(pack, signing("thank you"), backend="onnx"), "sentence", "rejected")
    assert (event["glosses"], len(event["alternatives"]), event["confidence"] > 0.9) == (["thank_you"], 4, True)
    np.testing.assert_allclose(event["spans"], [(0.77, 1.8)], atol=0.1)


def test_either_hand_may_sign_slowly_or_without_a_rest_between_signs(pack):
    assert said(run(pack, signing("a").mirrored())) == ["a"]
    assert said(run(pack, signing("TV", hold_s=2.2))) == ["TV"]
    assert said(run(pack, signing("TV", "a", "b"), min_confidence=0.4)) == ["TV a b"]


def test_a_sign_between_two_is_unsure_and_one_that_is_not_allowed_is_unknown(pack, tmp_path):
    (between,) = of_type(run(pack, signing((-0.1, -1.1)), min_confidence=0.9), "sentence", "rejected")
    assert (between["reason"], len(between["alternatives"])) == ("unsure", 5)
    (tmp_path / "only.txt").write_text("a\ntv a\n")
    results = [run(pack, signing(*names), only_sentences=tmp_path / "only.txt") for names in (["TV"], ["TV", "a"])]
    (alone,), (both,) = (of_type(events, "sentence", "rejected") for events in results)
    assert (alone["reason"], both["glosses"]) == ("unknown_sign", ["TV", "a"])


def test_a_pipeline_reads_it(pack):
    clip, events = signing("b"), []
    with Pipeline([pack]) as pipeline:
        for t, joints, hands in zip(clip.t, clip.joints, clip.hands, strict=True):
            events += pipeline.process(Frame(t=t, joints=joints, joint_names=JOINT_NAMES, hands=hands))
    assert said(events) == ["b"]


def test_the_model_sees_a_right_handed_selfie_whatever_the_framing():
    clip = signing("thank you")
    landmarks = selfie(clip)
    assert (np.isnan(landmarks[:, 468:489]).all(), np.isnan(landmarks).sum()) == (True, 24 * 21 * 3)
    lips, right_shoulder, left_shoulder = landmarks[0, [13, 501, 500], :2]
    assert right_shoulder[0] < lips[0] < left_shoulder[0] and lips[1] < left_shoulder[1]
    far = replace(clip, joints=clip.joints / 3 + 0.2, hands=clip.hands[:, ::-1] / 3 + 0.2)
    np.testing.assert_allclose([selfie(far), selfie(clip.mirrored())], [landmarks] * 2, atol=1e-4)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(0, 1))
def test_any_loss_of_tracking_gives_well_formed_events(pack, seed, lost):
    clip, rng = signing("TV", "a", hold_s=0.6), np.random.default_rng(seed)
    for points in (clip.joints, clip.hands):
        points[rng.random(points.shape[:2]) < lost * rng.random()] = np.nan
    for event in load_recogniser(pack).read(clip):
        json.dumps(event, allow_nan=False)
        assert all(0 <= one["confidence"] <= 1 for one in event["alternatives"])


def test_a_submission_with_probabilities_and_a_list_of_labels_reads_alike(pack, tmp_path):
    with zipfile.ZipFile(tmp_path / "submission.zip", "w") as archive:
        archive.writestr("model.tflite", tiny_model(with_softmax=True))
    (tmp_path / "signs.json").write_text(json.dumps(list(PLACES)), "utf-8-sig")
    other = import_contest_model(tmp_path / "submission.zip", tmp_path / "asl", tmp_path / "signs.json")
    ours, theirs = (load_recogniser(one).read(signing((-0.1, -1.12)))[0]["alternatives"] for one in (pack, other))
    assert [one["confidence"] for one in theirs] == pytest.approx([one["confidence"] for one in ours], abs=1e-3)


@pytest.mark.parametrize(
    ("model", "labels", "cause"),
    [
        (lambda: tiny_model()[:300], None, "no whole TFLite model"),
        (lambda: tiny_model(points=600), None, r"it takes \(-1, 600, 3\)"),
        (tiny_model, {"a": 0, "b": 1}, "it has 2 signs, and model.tflite gives 5"),
        (tiny_model, {"a": 1, "b": 2}, "no sign has the number 0"),
        (tiny_model, {"0": "a", "1": "A"}, "'a' stands twice"),
        (tiny_model, {"a": None}, "no sign with its number"),
    ],
)
def test_a_model_or_a_label_map_that_does_not_fit_says_why(tmp_path, model, labels, cause):
    with pytest.raises(InputError, match=cause):
        import_contest_model(write_source(tmp_path, model(), labels), tmp_path / "asl")
    assert not (tmp_path / "asl").exists()


def test_nothing_can_be_taught_to_it(pack):
    with pytest.raises(InputError, match="imported TFLite model"):
        load_encoder(pack)
