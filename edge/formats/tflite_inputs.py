"""Giving another maker's TFLite model the static input shape that a back end runs."""

from ai_edge_litert import schema_py_generated as schema  # type: ignore[import-untyped, unused-ignore]


def with_first_axis(model: bytes, length: int) -> bytes:
    """The model with that length for the open first axis of its input. No other byte changes."""
    changed = bytearray(model)
    graph = schema.Model.GetRootAs(changed).Subgraphs(0)
    graph.Tensors(graph.Inputs(0)).ShapeAsNumpy()[0] = length
    return bytes(changed)
