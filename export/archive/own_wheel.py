"""Signloop's own wheel, made from the installed files, so that it needs neither a checkout nor a package index."""

import base64
import hashlib
import zipfile
from collections.abc import Sequence
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from signloop.edge.formats.pack import Pack

FOLDERS = ("calibration", "cli", "edge", "export", "firmware_config", "kernels", "simulation", "training")
_WHEEL = "Wheel-Version: 1.0\nGenerator: signloop\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_own_wheel(folder: Path, starters: Sequence[Pack] = ()) -> Path:
    """`starters` are fetched packs. On the device they are starter packs like the others, and need no network."""
    # In a checkout, setuptools' egg-info is found first. It is no wheel's metadata.
    installed = next(found for found in distributions(name="signloop") if found.read_text("METADATA"))
    stem = f"signloop-{installed.version}"
    contents = {f"{stem}.dist-info/WHEEL": _WHEEL.encode()}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(name):
            contents[f"{stem}.dist-info/{name}"] = text.encode()
    for name in FOLDERS:
        contents |= {f"signloop/{name}/{inside}": content for inside, content in _sources(name).items()}
    for pack in starters:
        contents |= {f"signloop/edge/packs/{pack.name}/{name}": content for name, content in pack.files().items()}
    record = "".join(f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in contents.items())
    contents[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in contents.items():
            wheel.writestr(name, content)
    return path


def package_folder(name: str) -> Path:
    # Found without an import, since `training` would load PyTorch.
    spec = find_spec(f"signloop.{name}")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def _sources(name: str) -> dict[str, bytes]:
    folder = package_folder(name)
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts)
    }


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
