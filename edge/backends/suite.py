"""What every back end must do with a network. The tests, `doctor` and `auto` all run this one suite.

The accuracy gate has compared each file with the trained network on real data. A device has no such data, and on
noise an INT8 file may rightly be far from the float one. So a back end is compared with a plain run of the same file.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from signloop.edge.backends.batches import run_batch
from signloop.edge.backends.catalogue import Network
from signloop.edge.backends.references import PROBES, probes_for, sketch

# Errors as a share of the output's size. Unrelated outputs give about 1.
_LARGEST_ERROR = {"onnx": 0.01, "tflite-float": 0.01, "onnx-fp16": 0.05, "onnx-int8": 0.15, "tflite-int8": 0.15}
_REPEAT_ERROR = 1e-4
# In a deep INT8 network, one rounding that falls the other way changes all later ones. Such a network may be off by
# twice what a nudge of its input does, up to the second figure.
_NUDGE, _LARGEST_ROUNDING_ERROR = 1e-3, 0.4


class Mismatch(Exception):
    pass


def check_network(network: Network, reference: np.ndarray | None, input_shape: tuple[int, ...], variant: str) -> float:
    """The network's median error against `reference`, or 0 with none. Raises Mismatch at the first fault."""
    probes = probes_for(input_shape)
    untouched = probes.copy()
    got, copies = [], []
    for probe in probes:
        got.append(network(probe))
        copies.append(got[-1].copy())
    if not np.array_equal(probes, untouched):
        raise Mismatch("it changes its input")
    if any(out.dtype != np.float32 or not np.isfinite(out).all() for out in copies):
        raise Mismatch("its outputs are not finite float32")
    if not np.array_equal(got, copies):
        raise Mismatch("a later call overwrites an earlier output")
    errors = [0.0] if reference is None else list(map(_error, reference, map(sketch, got)))
    # The median, since a recurrent network can now and then blow up one rounding.
    error, limit = float(np.median(errors)), _LARGEST_ERROR[variant]
    if error > limit and variant.endswith("int8"):
        moved = np.median([_error(out, network(probe + _NUDGE)) for probe, out in zip(probes, got, strict=True)])
        limit = max(limit, min(2 * float(moved), _LARGEST_ROUNDING_ERROR))
    if not error <= limit:
        raise Mismatch(f"its outputs are {error:.1%} off, and the limit is {limit:.0%}")

    def repeats(index: int, values: np.ndarray) -> bool:
        return _error(got[index], network(values)) <= _REPEAT_ERROR

    if not all(repeats(index, probes[index]) for index in reversed(range(PROBES))):
        raise Mismatch("its output depends on the call before")
    if not max(map(_error, got, run_batch(network, list(probes)))) <= _REPEAT_ERROR:
        raise Mismatch("it gives other outputs in a batch")
    if not repeats(1, np.asfortranarray(probes[1], np.float64)):
        raise Mismatch("it misreads an input of another type or memory order")
    with ThreadPoolExecutor(1) as worker:
        if not worker.submit(repeats, 2, probes[2]).result():
            raise Mismatch("it gives another output on a worker thread")
    try:
        network(probes[0][..., :0])
    except ValueError:
        return error
    raise Mismatch("it accepts an input of the wrong shape")


def _error(wanted: np.ndarray, got: np.ndarray) -> float:
    return float(np.linalg.norm(wanted - got)) / max(float(np.linalg.norm(wanted)), 1e-6)
