"""Building the archive: a zip that the device's own Python runs as its installer."""

import hashlib
import os
import posixpath
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from signloop.edge.backends.catalogue import BACKENDS
from signloop.edge.core.errors import InputError
from signloop.edge.core.options import File
from signloop.edge.device.layout import STATE
from signloop.edge.device.tuning import open_profile
from signloop.edge.device.zips import MAX_ARCHIVE_BYTES
from signloop.edge.formats.files import replacing
from signloop.edge.formats.pack import PEOPLE, Pack, load_starter
from signloop.edge.kiosk.http.address import Address
from signloop.edge.maintenance.fitting import check_fit, needs_people_pack
from signloop.edge.maintenance.store_sources import packs_to_install
from signloop.export.archive.includes import sorted_includes
from signloop.export.archive.listing import LISTING, Listing, Target
from signloop.export.archive.own_wheel import package_folder, write_own_wheel
from signloop.export.archive.system import RULES, UNIT, UPDATER_RULES, UPDATER_UNIT
from signloop.export.archive.targets import chosen_target
from signloop.export.archive.wheels import gather_wheels
from signloop.firmware_config.profile import NAMES, Profile, profile_file
from signloop.firmware_config.schema import Table

_Content = Path | bytes
# These run before anything is installed, so they import only each other and the standard library.
_INSTALLER = (
    "edge/core/errors.py",
    "edge/formats/files.py",
    *(f"edge/device/{name}.py" for name in ("layout", "libraries", "zips")),
    *(f"export/archive/{name}.py" for name in ("installer", "listing", "preflight", "release", "system")),
    *(f"export/archive/{name}.py" for name in ("signatures", "switching", "trial", "updater")),
)
# Any Python 3 can read this much, and say that it is the wrong one.
_MAIN = """import sys

if sys.version_info < (3, 10):
    sys.exit("signloop: this Python is older than 3.10. Run the archive with the device's own python3.")

from signloop.export.archive.installer import main

main()
"""
# The unit hides the first two from the service, and the system empties the third.
_UNUSABLE = ("/home", "/root", "/tmp")
_WRITABLE = (STATE.as_posix(), "/var/log/signloop")
# The profile's keys that the service writes to. It only reads the other paths.
_WRITTEN = ("sinks.file", "mqtt.queue", "kiosk.folder", "kiosk.dataset")


def build_archive(
    packs: Pack | File | Sequence[Pack | File],
    output: File,
    *,
    jetpack: int = 6,
    profile: File = "kiosk",
    include: Sequence[File] = (),
    python: str | None = None,
    target: str = "jetson",
    key: File | None = None,
    without: Sequence[str] = (),
) -> Path:
    """Write the one file that installs Signloop and `packs` on a device. The options are those of `signloop deploy`."""
    chosen, included = chosen_target(target, jetpack, python), [Path(path) for path in include]
    with _signed(Path(output), key) as unsigned:
        write_archive(_opened(packs), unsigned, chosen, profile, included, without)
    return Path(output)


def build_pack_archive(
    packs: Pack | File | Sequence[Pack | File],
    output: File,
    *,
    profile: File | None = None,
    key: File | None = None,
    without: Sequence[str] = (),
) -> Path:
    """Write what `signloop deploy --packs-only` does. With no `profile`, a device keeps its own."""
    opened = _opened(packs)
    with _signed(Path(output), key) as unsigned, tempfile.TemporaryDirectory() as scratch:
        contents = _installer() | _pack_files(opened)
        if profile is not None:
            contents["profile.toml"] = copy = Path(scratch, "profile.toml")
            _device_profile(profile, copy)
        installed_bytes = 2 * _check_size(Path(output), contents)
        _write(unsigned, contents, Listing(version("signloop"), None, installed_bytes=installed_bytes, without=without))
    return Path(output)


def _opened(packs: Pack | File | Sequence[Pack | File]) -> list[Pack]:
    given = [packs] if isinstance(packs, Pack | str | os.PathLike) else packs
    return packs_to_install(pack if isinstance(pack, Pack) else os.fspath(pack) for pack in given)


def _pack_files(packs: Sequence[Pack]) -> dict[str, _Content]:
    return {f"packs/{pack.name}/{file}": content for pack in packs for file, content in pack.files().items()}


@contextmanager
def _signed(output: Path, key: File | None) -> Iterator[Path]:
    """Gives the file to write the archive to. With a key, `output` is replaced only by a signed archive."""
    _check_output(output)
    if key is None:
        yield output
        return
    from signloop.export.archive.signing import load_key, sign_archive

    private = load_key(Path(key))
    with tempfile.TemporaryDirectory() as scratch:
        yield (unsigned := Path(scratch, output.name))
        sign_archive(unsigned, output, private)


def write_archive(
    packs: Sequence[Pack],
    output: Path,
    target: Target,
    profile: File,
    include: Sequence[Path],
    without: Sequence[str] = (),
) -> None:
    included = sorted_includes(include, target)
    _check_size(output, included)
    wheels = [file for name, file in included.items() if name.startswith("wheels/")]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        settings = _device_profile(profile, scratch / "profile.toml")
        backend = settings.backend.partition(":")[0]
        _check_backend(profile, settings.backend, target, wheels)
        check_fit(packs, settings)
        (scratch / "wheels").mkdir()
        extras = ["tflite-runtime"] if backend == "tflite-runtime" else []
        extras += ["realsense"] if settings.camera.source == "realsense" else []
        extras += ["speech"] if settings.kiosk.speech_model else []
        own = write_own_wheel(scratch, [load_starter(PEOPLE)] if needs_people_pack(packs, settings) else [])
        gathered = gather_wheels(target, [own, *wheels], extras, scratch / "wheels")
        contents: dict[str, _Content] = {
            **included,
            **{f"wheels/{wheel.name}": wheel for wheel in gathered},
            **{name: package_folder("firmware_config") / name for name in (UNIT, RULES, UPDATER_UNIT, UPDATER_RULES)},
            "profile.toml": scratch / "profile.toml",
            **_installer(),
            **_pack_files(packs),
        }
        library = settings.camera.kinect_library
        listing = Listing(
            version=version("signloop"),
            target=target,
            needs_tensorrt=backend == "tensorrt",
            needs_kinect=settings.camera.source == "kinect",
            kinect_library=None if library is None else library.as_posix(),
            # Compiled Python adds up to half again, and packs are stored twice.
            installed_bytes=2 * _check_size(output, contents) + 3 * sum(map(_unpacked_bytes, gathered)) // 2,
            without=without,
        )
        _write(output, contents, listing)


def _check_output(output: Path) -> None:
    if not output.absolute().parent.is_dir() or not os.access(output.absolute().parent, os.W_OK):
        raise InputError(output, "its folder is missing, or you may not write there", "Choose another place.")
    if output.exists():
        if output.is_file() and zipfile.is_zipfile(output):
            with zipfile.ZipFile(output) as existing:
                if LISTING in existing.namelist():
                    return
        raise InputError(output, "it exists and is no Signloop archive", "Choose another name.")


def _check_size(output: Path, contents: Mapping[str, _Content]) -> int:
    size = sum(len(one) if isinstance(one, bytes) else one.stat().st_size for one in contents.values())
    # The rest is for the listing and the zip's own records.
    if size > 0.99 * MAX_ARCHIVE_BYTES:
        raise InputError(output, "it would be over 2 GB", "Include less, and install the rest on the device yourself.")
    return size


def _device_profile(profile: File, copy: Path) -> Profile:
    """The profile as the device will read it, which is from another folder."""
    open_profile(profile)
    if isinstance(profile, str) and profile.casefold() in NAMES:
        copy.write_text(f'extends = "{profile.casefold()}"\n', encoding="utf-8")
    else:
        shutil.copyfile(profile_file(profile), copy)
    settings = open_profile(copy)
    _check_paths(profile, settings, copy.parent)
    if settings.kiosk.serve.lower() not in ("", "off"):
        Address.parse(settings.kiosk.serve)
    return settings


def _check_paths(profile: File, settings: Profile, folder: Path) -> None:
    """Relative paths now start from `folder`."""
    paths = {
        f"{table}.{key}": value
        for table, keys in settings
        if isinstance(keys, Table)
        for key, value in keys
        if isinstance(value, Path)
    }
    for key, path in {"camera.source": Path(settings.camera.source), **paths}.items():
        if key in _WRITTEN:
            if not _is_under(path, _WRITABLE):
                raise InputError(profile, f"the service may not write to {key}", f"Put it in {' or '.join(_WRITABLE)}.")
        elif path.is_relative_to(folder):
            aside = " An included libk4a needs no path." if key == "camera.kinect_library" else ""
            cause = f"{key} is a relative path, and that file stays here"
            raise InputError(profile, cause, f"Give its whole path on the device.{aside}")
        elif _is_under(path, _UNUSABLE):
            cause = f"the service can't see {key} in /home or /root, and /tmp does not outlast a boot"
            raise InputError(profile, cause, "Put it under /etc/signloop or /opt.")


def _is_under(path: Path, folders: Sequence[str]) -> bool:
    return any(PurePosixPath(posixpath.normpath(path.as_posix())).is_relative_to(folder) for folder in folders)


def _check_backend(profile: File, wanted: str, target: Target, wheels: Sequence[Path]) -> None:
    """Here, and not on a device that may be far away."""
    if wanted == "auto":
        return
    name = wanted.partition(":")[0]
    if name not in BACKENDS:
        raise InputError(profile, f"there is no back end '{name}'", f"Use auto, {', '.join(BACKENDS)}.")
    if name == "tensorrt" and not any(re.match("(?i)pycuda-", wheel.name) for wheel in wheels):
        build = "PATH=/usr/local/cuda/bin:$PATH pip wheel --no-deps pycuda"
        remedy = f"Build one with `{build}` on a Jetson that has a network, and give it to --include."
        raise InputError(profile, "its back end is tensorrt, which needs a pycuda wheel", remedy)
    if name == "tflite-runtime" and target.python == "3.12":
        raise InputError(profile, "tflite-runtime does not exist for Python 3.12", "Name litert as the back end.")


def _installer() -> dict[str, _Content]:
    contents: dict[str, _Content] = {"__main__.py": _MAIN.encode()}
    for name in _INSTALLER:
        top, _, rest = name.partition("/")
        contents[f"signloop/{name}"] = package_folder(top) / rest
        # The real ones import the whole runtime.
        contents |= {str("signloop" / folder / "__init__.py"): b"" for folder in PurePosixPath(name).parents}
    return contents


def _unpacked_bytes(wheel: Path) -> int:
    with zipfile.ZipFile(wheel) as opened:
        return sum(member.file_size for member in opened.infolist())


def _write(output: Path, contents: Mapping[str, _Content], listing: Listing) -> None:
    sha256 = {}
    with replacing(output) as file, zipfile.ZipFile(file, "w") as archive:
        for name, source in contents.items():
            content = source if isinstance(source, bytes) else source.read_bytes()
            sha256[name] = hashlib.sha256(content).hexdigest()
            is_packed = name.endswith((".whl", ".deb"))
            archive.writestr(name, content, zipfile.ZIP_STORED if is_packed else zipfile.ZIP_DEFLATED)
        archive.writestr(LISTING, replace(listing, sha256=sha256).to_json())
