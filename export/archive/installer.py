"""The installer, which the archive runs on the device: `sudo python3 ARCHIVE`.

A new release is built and tested beside the one that runs, and one rename of the link `current` switches to it.
"""

import argparse
import fcntl
import os
import secrets
import shutil
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.device.layout import HOME, as_service
from signloop.edge.device.zips import open_zip
from signloop.edge.formats.files import replacing, sync_folder
from signloop.export.archive import preflight
from signloop.export.archive.listing import Listing, read_listing
from signloop.export.archive.release import (
    check_libraries,
    link_tensorrt,
    make_environment,
    run_as_service,
    unpack_release,
)
from signloop.export.archive.system import System, run

_UNIT, _RULES = "signloop.service", "99-signloop.rules"


def main() -> None:
    parser = argparse.ArgumentParser(description="Install or upgrade Signloop, with no network.")
    parser.add_argument("--check", action="store_true", help="Only check that it can be installed.")
    parser.add_argument(
        "--root", type=Path, metavar="DIR", help="Put all files under DIR, and touch no user, package or service."
    )
    given = parser.parse_args()
    system = System(Path("/"), is_live=True) if given.root is None else System(given.root.resolve(), is_live=False)
    sys.exit(install(Path(sys.argv[0]), system, given.check))


def install(path: Path, system: System, only_check: bool = False) -> int:
    """Returns the exit status."""
    # The service must be able to read what is written, whatever the administrator's mask.
    os.umask(0o022)
    try:
        with open_zip(path) as archive:
            listing = read_listing(archive)
            if faults := preflight.faults(archive, listing, system):
                _say(*(f"signloop: {fault}" for fault in faults), "Nothing was changed.")
                return 2
            _say(f"Signloop {listing.version} for {listing.target.name} can be installed here.")
            if not only_check:
                with _alone(system.home):
                    # numba names a cache after the folder of its source, so a new release reads none of these.
                    old_caches = list(system.state.glob("numba/*"))
                    _switch_to(_tested_release(archive, listing, system), system, old_caches)
    except InputError as error:
        _say(f"signloop: {error}")
        return 2
    except OSError as error:
        _say(f"signloop: {error}. Check the path, its permissions and the free space.")
        return 2
    return 0


def _tested_release(archive: zipfile.ZipFile, listing: Listing, system: System) -> Path:
    current = system.home / "current"
    _remove_unused_releases(system.home)
    release = system.home / "releases" / f"{listing.version}-{secrets.token_hex(4)}"
    try:
        unpack_release(archive, listing, release)
        _say("Installing the wheels.")
        make_environment(release)
        _say(_tensorrt_note(link_tensorrt(release), listing))
        if debs := [release / name for name in listing.under("debs")]:
            system.change("dpkg", "--install", *debs)
            shutil.rmtree(release / "debs")
        if system.is_live or not debs:
            check_libraries(release / "lib")
        system.add_user()
        system.make_state()
        _say("Testing the packs, compiling kernels and building engines. This takes some minutes.")
        run_as_service(release, system.state, "signloop.edge.maintenance.self_test", system.state, *_packs_of(release))
        run_as_service(release, system.state, "signloop.cli", "--version")
    except BaseException:
        shutil.rmtree(release, ignore_errors=True)
        if current.exists():
            _say("The installed release stays in use.")
        raise
    return release


def _switch_to(release: Path, system: System, old_caches: list[Path]) -> None:
    """In an order that leaves a device that starts, wherever it is cut short: newer code reads older files."""
    current = system.home / "current"
    _keep_edited_profile(system.profile, release, current)
    os.sync()
    _link(current, release)
    _write(system.at("/etc/ld.so.conf.d/signloop.conf"), f"{HOME}/current/lib\n".encode())
    system.change("ldconfig")
    updating = ("packs", "update", "--no-restart", f"--state={system.state}", *_packs_of(release))
    run_as_service(release, system.state, "signloop.cli", *updating)
    # At once after the packs, since each may need the other.
    _write(system.profile, (release / "profile.toml").read_bytes())
    _link(system.at("/usr/local/bin/signloop"), current / "venv/bin/signloop")
    _write(system.at("/etc/udev/rules.d") / _RULES, (release / _RULES).read_bytes())
    _write(system.at("/etc/systemd/system") / _UNIT, (release / _UNIT).read_bytes())
    system.change("udevadm", "control", "--reload")
    system.change("udevadm", "trigger", "--subsystem-match=usb", "--subsystem-match=video4linux")
    system.change("systemctl", "daemon-reload")
    system.change("systemctl", "enable", _UNIT)
    system.change("systemctl", "stop", _UNIT)
    _remove_unused_releases(system.home)
    run(("rm", "-rf", "--", *old_caches), cwd=system.state, **as_service(system.state))
    system.change("systemctl", "start", "--no-block", _UNIT)
    _say(
        run_as_service(release, system.state, "signloop.cli", "packs", "list", "--installed", f"--state={system.state}")
    )
    if system.is_live:
        _say("Signloop is starting, and starts at every boot. If it reads nothing, run `sudo signloop doctor`.")
    else:
        _say(f"Installed under {system.root}. No user, system package or service was touched.")


def _packs_of(release: Path) -> list[str | Path]:
    return [f"--profile={release / 'profile.toml'}", *sorted((release / "packs").iterdir())]


def _tensorrt_note(is_linked: bool, listing: Listing) -> str:
    if not is_linked:
        return "This system has no TensorRT, so the networks run on the CPU."
    if not any(name.lower().startswith("wheels/pycuda-") for name in listing.sha256):
        return "This system has TensorRT, but the archive has no pycuda wheel, so the networks run on the CPU."
    return "Using this system's TensorRT."


def _keep_edited_profile(profile: Path, *releases: Path) -> None:
    shipped = [path.read_bytes() for release in releases if (path := release / "profile.toml").exists()]
    if profile.exists() and profile.read_bytes() not in shipped:
        kept = next(path for n in range(1, sys.maxsize) if not (path := profile.with_suffix(f".{n}.toml")).exists())
        _write(kept, profile.read_bytes())
        _say(f"The archive's profile replaces one that was edited here, which is now {kept}.")


def _remove_unused_releases(home: Path) -> None:
    for release in home.glob("releases/*"):
        if release.resolve() != (home / "current").resolve():
            shutil.rmtree(release)


@contextmanager
def _alone(home: Path) -> Iterator[None]:
    home.mkdir(parents=True, exist_ok=True)
    lock = os.open(home, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(home, "another installer is running", "Wait until it has finished.") from error
        yield
    finally:
        os.close(lock)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)


def _link(link: Path, to: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    new = link.with_name(f".{link.name}.partial")
    new.unlink(missing_ok=True)
    new.symlink_to(to)
    new.replace(link)
    sync_folder(link.parent)


def _say(*lines: str) -> None:
    print(*(line.rstrip() for line in lines), sep="\n", file=sys.stderr, flush=True)
