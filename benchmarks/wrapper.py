"""Our call of each network beside the runtime's own, on each CPU back end: python -m benchmarks.wrapper [PACK...]

The bare call is the documented one, on an input that is already quantized, and its output is left quantized.
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

from signloop.edge import load_pack
from signloop.edge.backends import load_networks
from signloop.edge.backends.catalogue import installed_backends, installed_choices
from signloop.edge.device.native_logs import native_logs_hidden
from signloop.edge.formats.pack import STARTER_PACKS

_TARGET_SHARE, _TARGET_US = 0.1, 20
_PAIRS = 500
Call = Callable[[], object]


def bare_tflite(library: str, model: bytes, values: np.ndarray) -> Call:
    interpreter = importlib.import_module(f"{library}.interpreter").Interpreter(model_content=model, num_threads=1)
    with native_logs_hidden():
        interpreter.allocate_tensors()
    (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
    scale, zero = given["quantization"]
    ready = np.rint(values / scale + zero).clip(-128, 127).astype(np.int8) if scale else values
    first, last = given["index"], taken["index"]

    def call() -> object:
        interpreter.set_tensor(first, ready)
        interpreter.invoke()
        return interpreter.get_tensor(last)

    return call


def bare_onnx(library: str, model: bytes, values: np.ndarray) -> Call:
    runtime = importlib.import_module(library)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: values}
    return lambda: session.run(None, feed)


def median_us(*calls: Call) -> list[float]:
    """The calls take turns, so that a busy machine slows them alike."""
    spans: list[list[float]] = [[] for _ in calls]
    for _ in range(_PAIRS):
        for call, taken in zip(calls, spans, strict=True):
            began = time.perf_counter()
            call()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken) * 1e6 for taken in spans]


def main(names: list[str]) -> None:
    bare_calls, unusable = {"tflite": bare_tflite, "onnx": bare_onnx}, installed_backends()
    print(f"{'':<48}{'bare':>10}{'ours':>10}{'over':>10}")
    for pack in map(load_pack, names):
        for choice in installed_choices(pack):
            if unusable[choice.name] or choice.backend.module not in bare_calls:
                continue
            for name, network in load_networks(pack, str(choice)).items():
                files = pack.manifest.networks[name]
                values = np.random.default_rng(0).random(files.input_shape, np.float32)
                model = pack.contents[files.variants[choice.variant].name]
                bare_call = bare_calls[choice.backend.module](choice.backend.library, model, values)
                bare, ours = median_us(bare_call, lambda network=network, values=values: network(values))
                over = ours - bare
                verdict = "met" if over < max(_TARGET_SHARE * bare, _TARGET_US) else "MISSED"
                title = f"{pack.name} {name} on {choice}"
                print(f"{title:<48}{bare:7.1f} us{ours:7.1f} us{over:7.1f} us{over / bare:7.1%}  {verdict}")


if __name__ == "__main__":
    main(sys.argv[1:] or sorted(path.parent.name for path in STARTER_PACKS.glob("*/pack.json")))
