import gc
import shutil
import subprocess

import pytest
from helpers import FETCHED
from hypothesis import HealthCheck, settings

from signloop.edge import load_pack
from signloop.edge.backends import trials
from signloop.edge.formats.fetching import is_here
from signloop.edge.recognisers.signs.loading import load_recogniser
from signloop.edge.recording.extraction import usable_cores
from signloop.simulation.corpus import write_corpus

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Under tests/. These fork hundreds of times, which is slow once a training has filled the worker's memory.
FORKING = ("export/archive/test_updates", "edge/maintenance/test_store", "edge/test_faults_writers")
# Then come the files that take longest, so that no worker is left alone with one at the end.
ORDER = (*FORKING, "test_", "training/", "cli/test_train", "export/", "cli/", "edge/")


def pytest_configure(config):
    # xdist would start with the files that have the most tests, which are the quickest.
    config.option.loadscopereorder = False
    # PyTorch and its converters make millions of objects, which Python would search for cycles again and again.
    gc.set_threshold(20_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since the tests of browsers, cameras and brokers mostly wait."""
    return usable_cores() + 1


def pytest_collection_modifyitems(items):
    def place(item):
        name = item.nodeid.removeprefix("tests/")
        return next((number for number, start in enumerate(ORDER) if name.startswith(start)), len(ORDER))

    items.sort(key=place)
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def steady_backend(tmp_path_factory):
    """`auto` is LiteRT whatever the clock says, here and in child processes, and the user's cache is left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGNLOOP_BACKEND", "litert")
        patch.setenv("SIGNLOOP_CACHE", str(cache := tmp_path_factory.mktemp("cache")))
        for fetched in FETCHED.glob("*"):
            (cache / fetched.name).symlink_to(fetched)
        yield


@pytest.fixture(scope="session")
def landmarks(steady_backend):
    return load_pack("landmarks") if is_here("people") else pytest.skip("scripts/test has not fetched the models")


@pytest.fixture(scope="session")
def motions():
    return load_pack("motions")


@pytest.fixture
def recogniser(motions):
    return load_recogniser(motions)


@pytest.fixture
def pack_copy(motions, tmp_path):
    return shutil.copytree(motions.folder, tmp_path / "pack")


@pytest.fixture
def trials_here(monkeypatch):
    """Back ends are tried in the tests' own process. Starting one for each takes longer than the trials."""
    monkeypatch.setattr(
        trials, "_in_child", lambda pack, choices, threads: [trials._try(pack, one, threads) for one in choices]
    )


@pytest.fixture(scope="module")
def few_varied_runs():
    """The discriminant of `train signs` takes five seconds at any effort. A few clips need a tenth of its examples."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("signloop.training.signs.discriminant._VARIED_RUNS", 500)
        yield


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A small simulated data set, of people whom the starter pack never saw."""
    folder = tmp_path_factory.mktemp("corpus")
    write_corpus(folder, people=5, clips_each=8, seed=101)
    return folder


@pytest.fixture
def x_server(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool: apt install xvfb xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
            yield server
        finally:
            server.terminate()
