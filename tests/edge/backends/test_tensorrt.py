"""All that can be shown of TensorRT with no GPU. Each check needs other libraries, and so a process of its own."""

import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, signed, signloop

from signloop.edge import save_clip
from signloop.edge.formats.pack import STARTER_PACKS, write_pack

HERE = Path(__file__).parent
STARTERS = sorted(path.parent.name for path in STARTER_PACKS.glob("*/pack.json"))
# How the bindings of one version or another write the classes that we pass and get.
SPELLINGS = {"buffer": "bytes", "Buffer": "bytes", "SupportsInt": "int", "IParserError": "ParserError"}


def python(*arguments, env, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def runner_checks(fake_gpu, tmp_path_factory):
    """pytest's output for runner_checks.py, and every call that the back end made of TensorRT in them."""
    calls = tmp_path_factory.mktemp("tensorrt") / "calls.json"
    checks, env = HERE / "fake_gpu" / "runner_checks.py", fake_gpu | {"FAKE_TENSORRT_CALLS": str(calls)}
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", checks, env=env, cwd=ROOT)
    return done, json.loads(calls.read_text())


def test_the_runner_over_a_fake_driver(runner_checks):
    done, _ = runner_checks
    assert " passed" in done.stdout and not done.stderr


def fits(overload, arguments, result):
    parameters = overload["parameters"]
    return (
        len(arguments) <= len(parameters)
        and all(SPELLINGS.get(kind, kind) in given for (kind, _), given in zip(parameters, arguments, strict=False))
        and all(has_default for _, has_default in parameters[len(arguments) :])
        and result in (None, SPELLINGS.get(overload["result"], overload["result"]))
    )


@pytest.mark.parametrize("version", ["10.3", "10.13", "11"])
def test_our_calls_fit_the_real_bindings(nvidia, runner_checks, version):
    _, calls = runner_checks
    source = "".join(path.read_text() for path in (ROOT / "edge" / "backends").glob("*.py"))
    names = {*re.findall(r"\btrt\.((?:[A-Z]\w*\.)*\w+)", source), *(f"{owner}.{member}" for owner, member, *_ in calls)}
    (folder,) = nvidia.glob(f"bindings-{version}.*")
    env = {"PYTHONPATH": str(folder)}
    real = json.loads(python(HERE / "describe_bindings.py", env=env, input=json.dumps(list(names))).stdout)
    assert real["version"].startswith(f"{version}.")
    assert [name for name in names if real["names"][name] is None] == []
    for owner, member, is_property, arguments, result in calls:
        found = real["names"][f"{owner}.{member}"]
        assert found["is_property"] == is_property, member
        assert any(fits(overload, arguments, result) for overload in found["overloads"]), (member, arguments, found)
    # No call in the source escaped by never being run.
    made = set(re.findall(r"\b(?:builder|parser|config|runtime|_engine|_execution)\.([a-z_0-9]+)", _gpu_source()))
    assert made and made <= {member for _, member, *_ in calls}


def _gpu_source():
    return "".join((ROOT / "edge" / "backends" / f"{name}.py").read_text() for name in ("engines", "gpu", "tensorrt"))


def built(nvidia, folder, models):
    """For each name, the size of its engine, or the error."""
    for name, model in models.items():
        (folder / name).write_bytes(model)
    done = python(HERE / "build_with_rtx.py", *models, env={"PYTHONPATH": str(nvidia / "rtx")}, cwd=folder)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def starter_outcomes(nvidia, with_every_onnx, tmp_path_factory):
    """Of every starter pack's ONNX files. One process builds them all, since it takes two seconds to start."""
    models = {name: model for pack in map(with_every_onnx, STARTERS) for name, model in onnx_files(pack).items()}
    return built(nvidia, tmp_path_factory.mktemp("models"), models)


def onnx_files(pack):
    return {file.name: pack.contents[file.name] for file in pack.manifest.files() if file.name.endswith(".onnx")}


@pytest.mark.parametrize("name", STARTERS)
def test_nvidia_s_builder_builds_every_network_of_a_starter_pack(starter_outcomes, with_every_onnx, name):
    pack = with_every_onnx(name)
    outcomes = {file: starter_outcomes[file] for file in onnx_files(pack)}
    assert len(outcomes) == 3 * len(pack.manifest.networks)
    assert all(isinstance(size, int) and size > 1000 for size in outcomes.values()), outcomes


def test_nvidia_s_builder_builds_the_hand_shape_network_and_refuses_junk(nvidia, reduce_onnx, tmp_path):
    torch = pytest.importorskip("torch")
    from signloop.edge.recognisers.handshape.crops import CROP_PX
    from signloop.export.onnx import to_onnx
    from signloop.training.handshape.network import ShapeNetwork, ShapeNetworkShape

    torch.manual_seed(0)
    example = np.zeros((1, 1, CROP_PX, CROP_PX), np.float32)
    model = to_onnx(ShapeNetwork(ShapeNetworkShape(classes=6)).eval(), example)
    outcomes = built(nvidia, tmp_path, {"onnx": model, "junk": model[:999], **reduce_onnx(model, example.shape)})
    assert re.fullmatch("its parser refused the model: .+", outcomes.pop("junk"))
    assert all(isinstance(size, int) and size > 1000 for size in outcomes.values()), outcomes


def _ending_with_networks_held():
    import atexit
    import threading

    import fake_driver as driver
    import tensorrt as trt

    atexit.register(lambda: print(driver.faults, sum(driver.holdings().values()), trt.alive.total()))

    from signloop.edge import load_pack
    from signloop.edge.backends import load_networks

    global held
    held = []
    loader = threading.Thread(target=lambda: held.append(load_networks(load_pack("motions"), "tensorrt")))
    loader.start()
    loader.join()
    print(sum(driver.holdings().values()))


def _parity():
    import sys

    from signloop.edge import load_pack
    from signloop.edge.backends.catalogue import BACKENDS
    from signloop.edge.backends.trials import run_trials

    for name in BACKENDS.keys() - {"tensorrt"}:
        del BACKENDS[name]
    for parity in run_trials(load_pack(sys.argv[1])):
        print(parity.choice, parity.ok, parity.detail)


def as_program(function):
    return "-c", f"{inspect.getsource(function)}\n{function.__name__}()"


def test_everything_is_released_in_order_at_exit(fake_gpu, motions):
    done = python(*as_program(_ending_with_networks_held), env=fake_gpu)
    held, left = done.stdout.splitlines()
    assert int(held) >= 2 + 4 * len(motions.manifest.networks) and (left, done.stderr) == ("[] 0 0", "")


@pytest.mark.parametrize(("failing", "verdict"), [("", "True within"), ("arithmetic", "False network .* off")])
def test_the_parity_suite_judges_each_onnx_variant(fake_gpu, with_every_onnx, tmp_path, failing, verdict):
    pack = with_every_onnx("motions")
    write_pack(tmp_path, pack.manifest, pack.contents)
    env = fake_gpu | {"FAKE_GPU_FAILING": failing, "FAKE_TENSORRT_VERSION": "11.4.0.106"}
    lines = python(*as_program(_parity), tmp_path, env=env).stdout.splitlines()
    for choice, line in zip(["tensorrt", "tensorrt:onnx", "tensorrt:onnx-int8"], lines, strict=True):
        assert re.match(f"{choice} {verdict}", line), line


def test_with_no_gpu_the_command_says_so_and_does_not_fall_back(fake_gpu, tmp_path):
    save_clip(signed("wave").clip, tmp_path / "clip.npz")
    env = os.environ | fake_gpu | {"FAKE_GPU_FAILING": "cuInit"}
    done = signloop("run", "motions", "--source", tmp_path / "clip.npz", "--backend", "tensorrt", env=env)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(r"signloop: back end 'tensorrt': .*no CUDA-capable device.* NVIDIA GPU.*\n", done.stderr)
