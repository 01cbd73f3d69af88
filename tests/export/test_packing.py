"""The gate, on small networks whose weak spots are known, through the real converters and runtimes."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn

from signloop.edge import InputError
from signloop.edge.backends import load_networks
from signloop.edge.core.clip import Modalities
from signloop.edge.formats.pack import TrainingRecord
from signloop.edge.perception.body.view import INPUT_SHAPE
from signloop.export import save_pack
from signloop.export.gate import Fault, Gate
from signloop.export.onnx import to_onnx
from signloop.export.onnx_reduced import OnnxFp16, OnnxInt8
from signloop.export.packing import unexported_pack
from signloop.export.precision import Converter
from signloop.export.tflite import TfliteInt8, to_tflite
from signloop.export.variants import VARIANTS
from signloop.training.body.network import BodyNetwork
from signloop.training.task import Trial
from signloop.training.trained import TrainedNetwork, TrainedPack
from signloop.training.weights import read_weights, round_to_half

CLASSES = 4
INPUTS = np.random.default_rng(0).normal(size=(300, 1, CLASSES)).astype(np.float32)
INPUTS[np.arange(300), 0, np.arange(300) % CLASSES] = 5


def passing_on(outlier=1.0, gain=1.0):
    """Six layers that give back their input. Between the third and fourth, one value is `outlier` times as large."""
    layers = [nn.Linear(CLASSES, CLASSES) for _ in range(6)]
    for number, layer in enumerate(layers):
        layer.weight.data, layer.bias.data = torch.eye(CLASSES) * (1 + number / 100), torch.full([CLASSES], number / 50)
    layers[2].weight.data[0] *= outlier
    layers[3].weight.data[:, 0] /= outlier
    layers[5].weight.data *= gain
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU()))).eval()


def share_wrong(networks):
    wrong = [[network(x).argmax() != x.argmax() for x in INPUTS] for network in networks.values()]
    return float(np.any(wrong, axis=0).mean())


def exactness(networks):
    """A task that no rounding survives."""
    return float(
        np.abs(networks["a"](INPUTS[0]) - passing_on()(torch.from_numpy(INPUTS[0])).detach().numpy()).max() > 1e-4
    )


def trained(error=share_wrong, **modules):
    networks = {name: TrainedNetwork(module, {}, INPUTS[:50]) for name, module in modules.items()}
    record = TrainingRecord(data="numbers", terms="", clips=300, people=1, seed=0)
    trial = Trial(len(INPUTS), error)
    return TrainedPack("handshape", "hand-crop-1", tuple("wxyz"), Modalities(), networks, record, lambda _: trial)


@pytest.fixture(scope="module")
def sturdy(tmp_path_factory):
    return save_pack(trained(a=passing_on()), tmp_path_factory.mktemp("sturdy"), progress=False)


def test_a_network_that_rounds_well_is_int8_throughout(sturdy):
    variants = sturdy.manifest.networks["a"].variants
    assert variants.keys() == {"onnx", "tflite-int8"}
    assert sturdy.manifest.scores["gate"]["tflite-int8"]["float_layers"] == {}
    tensors = Interpreter(model_content=sturdy.contents[variants["tflite-int8"].name]).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}


def test_weights_that_were_rounded_to_half_are_stored_so_and_come_back_exactly(tmp_path):
    exact, rounded = nn.Linear(CLASSES, 200), nn.Linear(CLASSES, 200)
    round_to_half(rounded)
    pack = unexported_pack(trained(a=exact, b=rounded), tmp_path)
    sizes = [len(pack.contents[pack.manifest.networks[name].weights.name]) for name in "ab"]
    assert sizes[0] - sizes[1] == pytest.approx(2 * CLASSES * 200, abs=16)
    for name, network in (("a", exact), ("b", rounded)):
        torch.testing.assert_close(read_weights(pack, name), network.state_dict(), rtol=0, atol=0)


def test_only_the_sensitive_layers_of_the_sensitive_network_stay_in_float(tmp_path):
    # The outputs are so flat that little probability moves, and only the task's score shows the damage.
    pack = save_pack(trained(a=passing_on(), b=passing_on(1e4, gain=0.01)), tmp_path, progress=False)
    record = pack.manifest.scores["gate"]["tflite-int8"]
    assert record["float_layers"] == {"b": ["dense3", "dense4"]}
    for backend in record["loss"]:
        assert share_wrong(load_networks(pack, f"{backend}:tflite-int8")) <= 0.01


def test_both_interpreters_check_a_tflite_file(sturdy):
    pytest.importorskip("tflite_runtime")
    assert sturdy.manifest.scores["gate"]["tflite-int8"]["loss"].keys() == {"litert", "tflite-runtime"}


def test_training_gets_float_tflite_where_no_int8_passes(tmp_path, capsys):
    pack = save_pack(trained(exactness, a=passing_on()), tmp_path)
    assert pack.manifest.networks["a"].variants.keys() == {"onnx", "tflite-float"}
    assert "tflite-int8 is left out: on litert, it loses 100 points" in capsys.readouterr().err
    assert exactness(load_networks(pack, "litert")) == 0


@pytest.mark.parametrize(
    ("model", "cause"), [(to_onnx(passing_on(gain=-1), INPUTS[0]), "disagrees"), (b"no model", "can't run it")]
)
def test_a_broken_conversion_is_refused_though_the_score_is_blind_to_it(tmp_path, monkeypatch, model, cause):
    monkeypatch.setitem(VARIANTS, "onnx", replace(VARIANTS["onnx"], to_float=lambda *_: model))
    with pytest.raises(InputError, match=f"onnx is refused: on onnx, 'a' .*{cause}"):
        save_pack(trained(lambda _: 0.0, a=passing_on()), tmp_path / "pack", progress=False)
    assert not list(tmp_path.iterdir())


def converted(pack, variant, module, error=share_wrong, max_loss=1.0):
    networks = trained(a=module).networks
    return Converter(networks, Gate(pack, networks, Trial(300, error), max_loss), print).convert(variant)


def test_onnx_int8_keeps_a_sensitive_layer_in_float_unless_the_limit_is_raised(sturdy):
    assert converted(sturdy, "onnx-int8", passing_on(1e4, 0.01)).float_layers == {"a": ["dense4"]}
    lenient = converted(sturdy, "onnx-int8", passing_on(1e4, 0.01), max_loss=100)
    assert lenient.float_layers == {}
    assert lenient.measurements["onnx"].error > 0.5


def test_fp16_keeps_weights_that_it_cannot_hold_in_float(sturdy):
    assert converted(sturdy, "onnx-fp16", passing_on(1e9)).float_layers == {"a": ["dense3", "dense4"]}


def test_a_variant_is_never_float_throughout_under_another_name(sturdy):
    assert isinstance(converted(sturdy, "onnx-int8", passing_on(), exactness), Fault)


@pytest.mark.parametrize("reducer", [OnnxFp16, OnnxInt8])
@pytest.mark.parametrize("float_layers", [(), ("dense1", "dense4")])
def test_reduced_onnx_is_valid_and_has_what_tensorrt_needs(reducer, float_layers):
    model = onnx.load_from_string(reducer(to_onnx(passing_on(), INPUTS[0]), INPUTS).reduced(float_layers))
    onnx.checker.check_model(model, full_check=True)
    graph = model.graph
    assert {end.type.tensor_type.elem_type for end in (*graph.input, *graph.output)} == {onnx.TensorProto.FLOAT}
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    matrices = [values.dtype for values in stored.values() if values.ndim == 2]
    assert matrices.count(np.float16 if reducer is OnnxFp16 else np.int8) == 6 - len(float_layers)
    for zero_point in (stored[node.input[2]] for node in graph.node if node.op_type.endswith("uantizeLinear")):
        assert zero_point.dtype == np.int8 and not zero_point.any()


def test_fp16_takes_a_network_that_resizes_its_maps():
    network, view = BodyNetwork(2).eval(), np.random.default_rng(0).random(INPUT_SHAPE, np.float32)
    model = OnnxFp16(to_onnx(network, view), view).reduced(["conv3"])
    onnx.checker.check_model(model, full_check=True)
    (maps,) = onnxruntime.InferenceSession(model).run(None, {"input": view})
    np.testing.assert_allclose(maps, network(torch.from_numpy(view)).detach().numpy(), atol=2e-3)


def test_small_kernels_share_a_scale_only_where_their_ranges_are_even():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(16, 24, 1), nn.ReLU(), nn.Conv2d(24, 8, 1)).eval()
    network[2].weight.data[0] *= 20
    samples = torch.randn(4, 1, 16, 2, 2).numpy()
    int8 = TfliteInt8(to_tflite(network, samples[0]), samples)

    def scales(float_layers):
        tensors = Interpreter(model_content=int8.reduced(float_layers)).get_tensor_details()
        counts = {tuple(tensor["shape"]): len(tensor["quantization_parameters"]["scales"]) for tensor in tensors}
        return counts[24, 1, 1, 16], counts[8, 1, 1, 24]

    assert scales([]) == (1, 8)
    assert scales(["conv1"]) == (0, 8)


def test_a_layer_that_gives_only_zeros_still_runs_in_int8():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(4, 8, 1), nn.ReLU(), nn.Conv2d(8, 4, 1)).eval()
    network[0].bias.data[:] = -20
    samples = torch.randn(4, 1, 4, 2, 2).numpy()
    interpreter = Interpreter(model_content=TfliteInt8(to_tflite(network, samples[0]), samples).reduced(()))
    interpreter.allocate_tensors()
    interpreter.invoke()
    (output,) = interpreter.get_output_details()
    scale, zero = output["quantization"]
    got = scale * (interpreter.get_tensor(output["index"]).astype(int) - zero)
    np.testing.assert_allclose(got, network(torch.from_numpy(samples[0])).detach().numpy(), atol=0.01)
