"""TFLite models, on LiteRT or on tflite-runtime, which have the same interpreter class."""

import importlib
import warnings
from types import ModuleType
from typing import Any

import numpy as np

from signloop.edge.backends.catalogue import Network
from signloop.edge.device.native_logs import native_logs_hidden
from signloop.kernels.quantize import dequantize, quantize


def start(library: str) -> None:
    # It would import, and then fail with pages of text at the first model.
    if library == "tflite_runtime" and not np.__version__.startswith("1."):
        raise RuntimeError(f"tflite_runtime does not work with numpy {np.__version__}")
    _runtime(library)


def load(model: bytes, library: str, threads: int) -> Network:
    return _network(_runtime(library).Interpreter(model_content=model, num_threads=threads))


def load_reference(model: bytes) -> Network:
    """LiteRT's own kernels, without XNNPACK. Both libraries' reference kernels get some INT8 operators wrong."""
    runtime = _runtime("ai_edge_litert")
    plain_kernels = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return _network(runtime.Interpreter(model_content=model, experimental_op_resolver_type=plain_kernels))


def tensor_shapes(model: bytes) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]]]:
    """The input and output shapes. LiteRT verifies the file, and raises ValueError if it is no model."""
    interpreter = _runtime("ai_edge_litert").Interpreter(model_content=model)
    given, taken = interpreter.get_input_details(), interpreter.get_output_details()
    return [tuple(one["shape"].tolist()) for one in given], [tuple(one["shape"].tolist()) for one in taken]


def input_signatures(model: bytes) -> list[tuple[int, ...]]:
    """As `tensor_shapes` gives for its inputs, but with -1 for an axis of any length."""
    interpreter = _runtime("ai_edge_litert").Interpreter(model_content=model)
    return [tuple(one["shape_signature"].tolist()) for one in interpreter.get_input_details()]


def _runtime(library: str) -> ModuleType:
    with warnings.catch_warnings():
        # LiteRT asks for a newer Python at each import, and JetPack 6 has none.
        warnings.filterwarnings("ignore", "ai-edge-litert support for Python", FutureWarning)
        return importlib.import_module(f"{library}.interpreter")


def _network(interpreter: Any) -> Network:
    with native_logs_hidden():
        interpreter.allocate_tensors()
    (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
    (in_scale, in_zero), (out_scale, out_zero) = given["quantization"], taken["quantization"]
    in_shape, out_shape = tuple(given["shape"].tolist()), tuple(taken["shape"].tolist())
    per_unit, in_zero, out_zero = 1 / (in_scale or 1), float(in_zero), float(out_zero)
    # Each call of these gives a view of the interpreter's own memory. It won't run while one is held.
    inside, outside = interpreter.tensor(given["index"]), interpreter.tensor(taken["index"])

    def run(values: np.ndarray) -> np.ndarray:
        if values.shape != in_shape:
            raise ValueError(f"the model takes {in_shape}, not {values.shape}")
        if in_scale:
            quantize(np.asarray(values, np.float32).ravel(), per_unit, in_zero, inside().ravel())
        else:
            inside()[...] = values
        interpreter.invoke()
        if not out_scale:
            return outside().copy()
        out = np.empty(out_shape, np.float32)
        dequantize(outside().ravel(), out_scale, out_zero, out.ravel())
        return out

    return run
