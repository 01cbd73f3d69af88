"""Changing a device's packs. Each change is one rename, so a kill or a power cut leaves the old pack or the new one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.files import discard_folder, locked_folder, sync_folder
from signloop.edge.formats.pack import Pack, write_pack
from signloop.edge.maintenance.fitting import check_fit
from signloop.edge.maintenance.self_test import self_test
from signloop.edge.maintenance.store import Copy, installed_names, manifest_checksum, newest_whole, stored_copies

_INCOMING, _DISCARDED = ".incoming", ".discarded"


def update_packs(state: Path, packs: Sequence[Pack], profile: Path | None = None) -> list[str]:
    """Make each of `packs` current, if all pass the self-test. Returns the names of those that were not already."""
    with _changing(state) as store:
        staged = [store / _INCOMING / pack.name for pack in packs]
        with _as_owner(state):
            for pack, folder in zip(packs, staged, strict=True):
                write_pack(folder, pack.manifest, pack.contents, pack.phrases)
        self_test(state, staged, profile)
        with _as_owner(state):
            return [pack.name for pack in packs if _make_current(state, store / _INCOMING / pack.name, pack.phrases)]


def roll_back(state: Path, name: str, profile: Path | None = None) -> Copy:
    """Discard the current copy, so that nothing can fall back to it. Returns the one that takes its place."""
    with _changing(state), _as_owner(state):
        _, *earlier = _copies_of(state, name)
        if (good := next((copy for copy in earlier if copy.pack is not None), None)) is None:
            raise InputError(name, "it has no earlier copy that is whole", "Update it from the pack that you want.")
        _check_left(state, name, good.pack, profile)
        for copy in stored_copies(state, name):
            if copy.number > good.number:
                _discard(state, copy.folder)
        return good


def remove_pack(state: Path, name: str, profile: Path | None = None) -> None:
    with _changing(state), _as_owner(state):
        folder = _copies_of(state, name)[0].folder.parent
        _check_left(state, name, None, profile)
        _discard(state, folder)


def _check_left(state: Path, name: str, instead: Pack | None, profile: Path | None) -> None:
    """What is discarded can't be had back, so the packs that are left must start under the profile."""
    left = (instead if other == name else newest_whole(stored_copies(state, other)) for other in installed_names(state))
    try:
        check_fit([pack for pack in left if pack is not None], open_profile(profile))
    except InputError as error:
        subject, cause, _ = error.args
        raise InputError(
            name, f"the service would not start ({subject}: {cause})", f"Change {profile} first."
        ) from error


def _make_current(state: Path, staged: Path, phrases: bytes | None) -> bool:
    copies, checksum = stored_copies(state, staged.name), manifest_checksum(staged)
    whole = [copy for copy in copies if copy.pack is not None]
    current = copies[0].pack if copies else None
    is_new = current is None or (copies[0].checksum, current.phrases) != (checksum, phrases)
    if is_new:
        parent = state / "packs" / staged.name
        parent.mkdir(exist_ok=True)
        staged.rename(parent / f"{copies[0].number + 1 if copies else 1}.{checksum}")
        for folder in (parent, parent.parent, state):
            sync_folder(folder)
    kept = [copy.folder for copy in whole[: 1 if is_new else 2]]
    for copy in copies:
        if copy.folder not in kept:
            _discard(state, copy.folder)
    return is_new


def _copies_of(state: Path, name: str) -> list[Copy]:
    if name not in (names := installed_names(state)):
        raise InputError(name, f"no such pack is installed in {state}", f"Installed are: {', '.join(names) or 'none'}.")
    return stored_copies(state, name)


def _discard(state: Path, folder: Path) -> None:
    discard_folder(folder, state / "packs" / _DISCARDED)


@contextmanager
def _changing(state: Path) -> Iterator[Path]:
    """The store's folder, held against other writers and cleared of what a killed one left."""
    if not state.is_dir():
        raise InputError(state, "no such folder", "Install an archive first, or give the state folder with --state.")
    if not os.access(state, os.W_OK):
        raise InputError(state, "you may not write there", "Run this with sudo.")
    with ExitStack() as held:
        try:
            held.enter_context(locked_folder(state, wait=False))
        except BlockingIOError as error:
            raise InputError(state, "another program is changing its packs", "Wait until that has finished.") from error
        # The service must be able to read what is written, whatever the administrator's mask.
        held.callback(os.umask, os.umask(0o022))
        _clear(state)
        held.callback(_clear, state)
        yield state / "packs"


def _clear(state: Path) -> None:
    with _as_owner(state):
        for name in (_INCOMING, _DISCARDED):
            shutil.rmtree(state / "packs" / name, ignore_errors=True)


@contextmanager
def _as_owner(state: Path) -> Iterator[None]:
    """Root writes as the folder's owner, so the service owns the files, and a link that it made leads nowhere else."""
    owner, user, group = state.stat(), os.geteuid(), os.getegid()
    if user == 0:
        os.setegid(owner.st_gid)
        os.seteuid(owner.st_uid)
    try:
        yield
    finally:
        os.seteuid(user)
        os.setegid(group)
