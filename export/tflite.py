"""A PyTorch network as a TFLite file, in float or in full INT8."""

from collections.abc import Collection
from typing import Any

import flatbuffers  # type: ignore[import-untyped, unused-ignore]
import numpy as np
import torch
from ai_edge_litert.interpreter import Interpreter  # type: ignore[import-untyped, unused-ignore]
from ai_edge_litert.tools import flatbuffer_utils  # type: ignore[import-untyped, unused-ignore]
from torch import nn

from signloop.export.layers import name_layers
from signloop.export.quiet import quiet

_WEIGHTED = {"CONV_2D": "conv", "DEPTHWISE_CONV_2D": "conv", "TRANSPOSE_CONV": "conv", "FULLY_CONNECTED": "dense"}
_ALIGNMENT = 16
# Padding before a max pool is about minus infinity, and must not stretch a range.
_PADDING = -3e38
# A channel's own scales take 8 bytes, which is much beside a kernel of up to this many weights.
_SMALL_KERNEL = 160
# Such channels share a scale if the widest range is at most this many times the median.
_EVEN_RANGES = 3.0
# A dead layer gives nothing larger. Its own range would need a scale so small that the interpreter aborts.
_DEAD = 1e-6


def to_tflite(network: nn.Module, example: np.ndarray) -> bytes:
    """Each tensor is named after its layer. The converter's names are long, and lose the last layer's."""
    with quiet():
        import litert_torch

        model = _parsed(bytes(litert_torch.convert(network, (torch.from_numpy(example),)).model_content()))
    (graph,) = model.subgraphs
    kinds = [_WEIGHTED.get(flatbuffer_utils.opcode_to_name(model, one.opcodeIndex) or "") for one in graph.operators]
    layers = name_layers(
        [(kind, int(one.inputs[1])) if kind else None for kind, one in zip(kinds, graph.operators, strict=True)]
    )
    owners = {int(graph.inputs[0]): layers[0]}
    for layer, operator in zip(layers, graph.operators, strict=True):
        owners |= dict.fromkeys(map(int, operator.outputs), layer)
    for index, tensor in enumerate(graph.tensors):
        tensor.name = f"{owners.get(index, '')}.{index}".encode()
    return _serialised(model)


class TfliteInt8:
    """`samples` are real inputs, each of the network's whole input shape."""

    def __init__(self, float_model: bytes, samples: np.ndarray) -> None:
        self._model = float_model
        model = _parsed(float_model)
        (graph,) = model.subgraphs
        owned = [(graph.tensors[one.outputs[0]].name.decode().partition(".")[0], one) for one in graph.operators]
        self.layers = list(dict.fromkeys(layer for layer, _ in owned))
        self._one_scale = [layer for layer, operator in owned if _can_share_a_scale(model, operator)]
        computed = [*graph.inputs, *(output for one in graph.operators for output in one.outputs)]
        with quiet():
            ranges = _ranges(float_model, [int(index) for index in computed], samples)
        self._ranges = {graph.tensors[index].name.decode(): extremes for index, extremes in ranges.items()}

    def reduced(self, float_layers: Collection[str]) -> bytes:
        with quiet():
            from ai_edge_quantizer import qtyping, quantizer, recipe

            converter = quantizer.Quantizer(bytearray(self._model), recipe.static_wi8_ai8())
            whole = qtyping.QuantGranularity.TENSORWISE
            for layer in self._one_scale:
                converter.add_static_config(rf"^{layer}\.", "CONV_2D", 8, 8, weight_granularity=whole)
            for layer in float_layers:
                converter.update_quantization_recipe(rf"^{layer}\.", "*", algorithm_key="no_quantize")
            # The quantizer writes into the ranges that it is given.
            ranges = {name: dict(extremes) for name, extremes in self._ranges.items()}
            result = converter.quantize(ranges, enable_progress_report=False)
        return _serialised(_parsed(bytes(result.quantized_model)))


def _ranges(model: bytes, tensors: list[int], samples: np.ndarray) -> dict[int, dict[str, np.ndarray]]:
    """The extremes of each tensor over all samples, in the quantizer's form.

    Its own calibration is many times slower, and averages the ranges, which clips the largest scores.
    """
    interpreter = Interpreter(model_content=model, num_threads=1, experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    (entry,) = interpreter.get_input_details()
    extremes: dict[int, list[np.generic]] = {index: [] for index in tensors}
    for sample in samples:
        interpreter.set_tensor(entry["index"], sample)
        interpreter.invoke()
        for index, seen in extremes.items():
            values = interpreter.get_tensor(index)
            highest = values.max()
            seen += values.min(where=values > _PADDING, initial=highest), highest
    for seen in extremes.values():
        if np.abs(seen).max() < _DEAD:
            seen.append(np.float32(1))
    shapes = {index: (1,) * interpreter.get_tensor(index).ndim for index in tensors}
    return {
        index: {"min": np.reshape(np.min(seen), shapes[index]), "max": np.reshape(np.max(seen), shapes[index])}
        for index, seen in extremes.items()
    }


def _can_share_a_scale(model: Any, operator: Any) -> bool:
    if flatbuffer_utils.opcode_to_name(model, operator.opcodeIndex) != "CONV_2D":
        return False
    tensor = model.subgraphs[0].tensors[operator.inputs[1]]
    kernels = model.buffers[tensor.buffer].data.view(np.float32).reshape(tensor.shape[0], -1)
    ranges = np.abs(kernels).max(axis=1)
    return bool(kernels.shape[1] <= _SMALL_KERNEL and ranges.max() <= _EVEN_RANGES * np.median(ranges))


class _SharingBuilder(flatbuffers.Builder):  # type: ignore[misc]
    """Stores equal vectors once. Each channel has two zero points of 8 bytes, all 0, which outweigh a small kernel."""

    def __init__(self) -> None:
        super().__init__()
        self._stored: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, values: np.ndarray) -> int:
        key = (values.dtype.str, values.tobytes())
        if key not in self._stored:
            if values.dtype == np.uint8:
                self.Prep(_ALIGNMENT, values.size)
            self._stored[key] = super().CreateNumpyVector(values)
        return self._stored[key]


def _parsed(model: bytes) -> Any:
    parsed = flatbuffer_utils.read_model_from_bytearray(model)
    for buffer in parsed.buffers:
        buffer.data = None if buffer.data is None else np.frombuffer(buffer.data, np.uint8)
    return parsed


def _serialised(model: Any) -> bytes:
    builder = _SharingBuilder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
