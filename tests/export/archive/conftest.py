"""A package index in a folder. Its wheels are empty but for pip's, and one lends the packages of this environment."""

import os
import site
import zlib
from importlib.metadata import distribution, requires

import pytest
from devices import write_wheel
from packaging.requirements import Requirement


@pytest.fixture(scope="module", autouse=True)
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    needed = {Requirement(line).name for line in requires("signloop") if "extra ==" not in line}
    for name in needed - {"av", "numpy", "pykinect-azure", "numba"} | {"opencv-python-headless", "old-python-only"}:
        write_wheel(folder, name, "999")
    write_wheel(folder, "av", "18.100")
    write_wheel(folder, "pykinect-azure", "0.0.4", needs=["opencv-python"])
    write_wheel(folder, "arm-only", "1", "py3-none-manylinux2014_aarch64")
    conditions = ['old-python-only; python_version < "3.11"', 'arm-only; platform_machine == "aarch64"']
    write_wheel(folder, "numba", "999", needs=conditions)
    for tag in ("cp310-cp310-manylinux_2_27", "cp312-cp312-manylinux_2_38"):
        write_wheel(folder, "av", "18.101", f"{tag}_aarch64")
    write_wheel(folder, "av", "18.102", "cp310-cp310-manylinux_2_38_aarch64")
    for version in ("1.26.4", "2.2.0"):
        write_wheel(folder, "numpy", version, files={"lent.pth": "\n".join(site.getsitepackages())})
    pip = distribution("pip")
    sources = {str(file): file.read_binary() for file in pip.files if file.parts[0] == "pip" and file.suffix != ".pyc"}
    write_wheel(folder, "pip", pip.version, files=sources)
    (folder / "uv.toml").write_text(f"no-index = true\nno-cache = true\nfind-links = [{str(folder)!r}]")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
            patch.delenv(name)
        patch.setenv("UV_CONFIG_FILE", str(folder / "uv.toml"))
        patch.setenv("PIP_CONFIG_FILE", os.devnull)
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(folder))
        yield folder


@pytest.fixture(scope="module")
def quick_zips():
    """Deflating at the usual level takes seconds for each wheel, which holds every starter pack."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zlib, "Z_DEFAULT_COMPRESSION", zlib.Z_NO_COMPRESSION)
        yield
