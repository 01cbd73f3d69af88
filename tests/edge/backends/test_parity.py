import threading
from importlib.util import find_spec

import numpy as np
import pytest

from signloop.edge import load_pack
from signloop.edge.backends.batches import BatchedNetwork
from signloop.edge.backends.catalogue import installed_backends, installed_choices
from signloop.edge.backends.references import reference_of, sketch
from signloop.edge.backends.suite import Mismatch, check_network
from signloop.edge.backends.trials import run_trials
from signloop.edge.formats.pack import STARTER_PACKS

SHAPE = (1, 4, 6)


@pytest.mark.parametrize("name", sorted(path.parent.name for path in STARTER_PACKS.glob("*/pack.json")))
def test_every_back_end_here_passes_the_suite_on_every_variant(request, name):
    if name != "motions":
        request.getfixturevalue("trials_here")
    pack = request.getfixturevalue("with_every_onnx")(name) if find_spec("onnx") else load_pack(name)
    results, unusable = run_trials(pack), installed_backends()
    assert [result.choice for result in results] == [str(choice) for choice in installed_choices(pack)]
    assert {"litert", "onnx"} <= {result.choice for result in results}
    for result in results:
        assert result.ok == (unusable[result.choice.partition(":")[0]] is None), result


def sound(values):
    if values.shape != SHAPE:
        raise ValueError
    return np.sin(7 * values).astype(np.float32)


def reusing(buffer):
    return lambda values: np.multiply(sound(values), 1, out=buffer)


def remembering(calls):
    return lambda values: calls.append(None) or sound(values) + np.float32(1e-4 * len(calls))


def in_place(values):
    out = sound(values)
    values[...] = 0
    return out


@pytest.mark.parametrize(
    ("network", "fault"),
    [
        (lambda values: sound(values) * np.float32(1.03), "3.0% off, and the limit is 1%"),
        (lambda values: sound(values) * np.float32("nan"), "not finite"),
        (lambda values: sound(values).astype(np.float16), "not finite float32"),
        (BatchedNetwork(lambda inputs: [sound(inputs[-1]) for _ in inputs]), "in a batch"),
        (in_place, "changes its input"),
        (reusing(np.empty(SHAPE, np.float32)), "overwrites an earlier output"),
        (remembering([]), "depends on the call before"),
        (lambda values: sound(values.ravel("K").reshape(values.shape)), "memory order"),
        (lambda values: sound(values) * (threading.current_thread() is threading.main_thread()), "worker thread"),
        (lambda values: np.sin(7 * values).astype(np.float32), "wrong shape"),
    ],
)
def test_the_suite_finds_each_fault(network, fault):
    with pytest.raises(Mismatch, match=fault):
        check_network(network, reference_of(sound, SHAPE), SHAPE, "onnx")


def test_a_coarser_variant_may_be_further_off():
    error = check_network(
        lambda values: sound(values) * np.float32(1.03), reference_of(sound, SHAPE), SHAPE, "onnx-fp16"
    )
    assert error == pytest.approx(0.03, rel=1e-3)


@pytest.mark.parametrize("size", [10, 5_447, 200_000])
def test_a_sketch_keeps_the_size_of_an_error_in_one_value_or_in_all(size):
    rng = np.random.default_rng(size)
    for error in (rng.normal(size=size), np.ones(size), np.eye(1, size, 7)):
        assert np.linalg.norm(sketch(error)) == pytest.approx(np.linalg.norm(error), rel=0.25)


def test_an_int8_network_may_be_off_by_its_own_rounding_and_no_more():
    def rounding(share, phase=0.0):
        return lambda values: sound(values) * (1 + share * np.sin(3e3 * sound(values) + phase))

    def check(network, plain, variant="tflite-int8"):
        return check_network(network, reference_of(plain, SHAPE), SHAPE, variant)

    assert check(rounding(0.2, 2.0), rounding(0.2)) > 0.15
    with pytest.raises(Mismatch, match="the limit is 15%"):
        check(lambda values: sound(values) * np.float32(1.2), sound)
    with pytest.raises(Mismatch, match="the limit is 40%"):
        check(rounding(1.0, 2.0), rounding(1.0))
    with pytest.raises(Mismatch, match="the limit is 5%"):
        check(rounding(0.2, 2.0), rounding(0.2), "onnx-fp16")
