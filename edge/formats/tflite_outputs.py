"""Giving another maker's TFLite model the single output that a back end runs."""

from collections.abc import Sequence
from typing import Any

import flatbuffers  # type: ignore[import-untyped, unused-ignore]
from ai_edge_litert import schema_py_generated as schema  # type: ignore[import-untyped, unused-ignore]

Shape = tuple[int, ...]


def with_joined_outputs(model: bytes, kept: Sequence[int]) -> tuple[bytes, Shape, Shape]:
    """The model with the `kept` outputs side by side along their last axis, and its input and output shapes."""
    parsed = schema.ModelT.InitFromPackedBuf(model, 0)
    graph = parsed.subgraphs[0]
    graph.outputs = [graph.outputs[index] for index in kept]
    _drop_unused_operators(graph)
    if len(kept) > 1:
        _join_outputs(parsed, graph)
    # These describe the outputs as they were.
    parsed.signatureDefs = None
    parsed.metadata = [entry for entry in parsed.metadata or () if entry.name != b"TFLITE_METADATA"]
    builder = flatbuffers.Builder(len(model))
    builder.Finish(parsed.Pack(builder), file_identifier=b"TFL3")
    given, taken = (tuple(map(int, graph.tensors[ends[0]].shape)) for ends in (graph.inputs, graph.outputs))
    return bytes(builder.Output()), given, taken


def _drop_unused_operators(graph: Any) -> None:
    """The interpreter runs every operator, whether or not an output depends on it."""
    needed, used = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if not needed.isdisjoint(operator.outputs):
            needed.update(operator.inputs)
            used.append(operator)
    graph.operators = used[::-1]


def _join_outputs(parsed: Any, graph: Any) -> None:
    shapes = [graph.tensors[index].shape for index in graph.outputs]
    joined, code, operator = schema.TensorT(), schema.OperatorCodeT(), schema.OperatorT()
    joined.name, joined.shape = b"joined", [*shapes[0][:-1], sum(shape[-1] for shape in shapes)]
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CONCATENATION
    operator.builtinOptionsType = schema.BuiltinOptions.ConcatenationOptions
    operator.builtinOptions = schema.ConcatenationOptionsT()
    operator.builtinOptions.axis = len(joined.shape) - 1
    operator.opcodeIndex, operator.inputs = len(parsed.operatorCodes), graph.outputs
    operator.outputs = graph.outputs = [len(graph.tensors)]
    graph.tensors.append(joined)
    graph.operators.append(operator)
    parsed.operatorCodes.append(code)
