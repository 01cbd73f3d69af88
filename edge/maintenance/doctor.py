"""Checking everything that a run depends on, with a remedy for each fault."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from signloop.edge.backends import BACKENDS, borrowed_backend, choose_backend
from signloop.edge.backends.catalogue import installed_backends
from signloop.edge.backends.trials import run_trials
from signloop.edge.commands.commander import check_commands
from signloop.edge.core.errors import InputError
from signloop.edge.formats.cache import cache_folder
from signloop.edge.formats.fetching import is_here
from signloop.edge.formats.names import load_names
from signloop.edge.formats.pack import MANIFEST, PEOPLE, STARTER_PACKS, Pack, load_pack
from signloop.edge.kiosk.dictation.model import check_model
from signloop.edge.kiosk.http.address import read_token
from signloop.edge.kiosk.http.tls import check_certificate
from signloop.edge.kiosk.visitor.phrases import load_phrases
from signloop.edge.maintenance.doctor_camera import check_camera
from signloop.edge.maintenance.doctor_findings import Finding
from signloop.edge.maintenance.fitting import borrowed_packs, needs_people_pack
from signloop.edge.maintenance.store import installed_names, newest_whole, stored_copies
from signloop.edge.perception.body.view import BODY
from signloop.edge.sinks.mqtt.broker import checked_broker, queue_folder
from signloop.firmware_config.profile import Profile

_UPDATE = "Install it again with `signloop packs update PACK`."


def examine(named: Sequence[str], state: Path | None, profile: Profile, source: str | None) -> Iterator[Finding]:
    """Checks the `named` packs; with none, those installed in `state`; with no `state` either, the starter packs."""
    packs: list[Pack] = []
    of_packs = list(_packs(named, state, packs))
    # The starter packs are only samples: nobody has said that they must suit this camera and profile.
    meant = [pack for pack in packs if pack.manifest.kind != BODY] if named or state is not None else []
    yield from check_camera(source, profile.camera, meant)
    yield from _folders(profile)
    yield from _settings(profile)
    yield from of_packs
    borrowed = [pack for pack in packs if pack.manifest.kind == BODY]
    try:
        borrowed += borrowed_packs(meant)
        check_commands(profile.commands, meant)
        if needs_people_pack(meant, profile) and not is_here(PEOPLE):
            detail = f"the models of the pack '{PEOPLE}' are not here yet, so only hands are found in colour"
            yield Finding("packs", "warning", detail, "Run `signloop packs fetch` with a network.")
    except InputError as error:
        yield Finding.of("packs", error)
    yield from _backends([pack for pack in packs if pack.manifest.kind != BODY], profile.backend, borrowed)


def _packs(named: Sequence[str], state: Path | None, packs: list[Pack]) -> Iterator[Finding]:
    """Check each pack, and add those that are whole to `packs`."""
    if state is not None and not named:
        yield from _installed(state, packs)
    elif not named:
        named = [str(path.parent) for path in sorted(STARTER_PACKS.glob(f"*/{MANIFEST}")) if path.parent.name != BODY]
    for name in (*named, str(STARTER_PACKS / BODY)):
        try:
            packs.append(load_pack(name))
            yield Finding("packs", "ok", f"{packs[-1].name} is whole")
        except InputError as error:
            yield Finding.of("packs", error)


def _folders(profile: Profile) -> Iterator[Finding]:
    numba, log = os.environ.get("NUMBA_CACHE_DIR"), profile.sinks.file
    queue = queue_folder(profile.mqtt) if profile.mqtt.host else None
    for folder in filter(None, (cache_folder(), Path(numba) if numba else None, log and log.parent, queue)):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
        # The unit has systemd make the folder for logs when it starts.
        if folder == Path("/var/log/signloop") and nearest != folder:
            continue
        if nearest.is_dir() and os.access(nearest, os.W_OK):
            yield Finding("permissions", "ok", f"{folder} can be written")
        else:
            remedy = f"Make {folder} a folder that this user owns."
            yield Finding("permissions", "fault", f"this user may not write to {folder}", remedy)


def _settings(profile: Profile) -> Iterator[Finding]:
    """Check the MQTT and kiosk settings. Connecting to the broker would displace the service's own connection."""
    mqtt, kiosk = profile.mqtt, profile.kiosk
    if mqtt.host:
        try:
            yield Finding("mqtt", "ok", f"the settings can be used, under {checked_broker(mqtt).topic}")
        except InputError as error:
            yield Finding.of("mqtt", error)
    # These are copied to a device by hand, and the service does not start without them.
    for topic, file, read in (
        ("kiosk", kiosk.token_file, read_token),
        ("kiosk", kiosk.phrases, load_phrases),
        ("kiosk", kiosk.cert_file or kiosk.key_file, lambda file: check_certificate(kiosk)),
        ("kiosk", kiosk.speech_model, check_model),
        ("names", profile.fingerspelling.names, load_names),
    ):
        if file is not None:
            try:
                read(file)
                yield Finding(topic, "ok", f"{file} can be used")
            except InputError as error:
                yield Finding.of(topic, error)


def _installed(state: Path, packs: list[Pack]) -> Iterator[Finding]:
    """Check the installed packs, and add to `packs` those that the service would use."""
    if not installed_names(state):
        yield Finding(
            "packs", "fault", f"none is installed in {state}", "Install one with `signloop packs update PACK`."
        )
    for name in installed_names(state):
        copies = stored_copies(state, name)
        if (pack := newest_whole(copies)) is None:
            yield Finding("packs", "fault", f"no copy of {name} is whole: {copies[0].fault}", _UPDATE)
            continue
        packs.append(pack)
        if copies[0].pack is None:
            yield Finding("packs", "fault", f"{name} runs on its last good copy: {copies[0].fault}", _UPDATE)
        elif damaged := [copy for copy in copies if copy.pack is None]:
            detail = f"{name} is whole, and its last good copy is not: {damaged[0].fault}"
            yield Finding("packs", "warning", detail, "Check the disk. The next update replaces that copy.")
        else:
            yield Finding("packs", "ok", f"{name} is whole")


def _backends(packs: Sequence[Pack], wanted: str, borrowed: Sequence[Pack] = ()) -> Iterator[Finding]:
    """A back end that fails is a fault only if the profile names it, or if a pack is left with none."""
    for name, reason in installed_backends().items():
        if reason is not None and BACKENDS[name].absence():
            yield Finding("backends", "skipped", f"{name}: {reason}", BACKENDS[name].remedy)
        elif reason is not None:
            yield Finding("backends", "warning", f"{name}: {reason}", BACKENDS[name].remedy)
    for pack in (*packs, *borrowed):
        asked = borrowed_backend(pack, wanted) if pack in borrowed else wanted
        trials, needed = run_trials(pack), None
        try:
            needed = None if wanted == "auto" and trials else choose_backend(pack, asked)
        except InputError as error:
            yield Finding.of("backends", error)
        for trial in trials:
            is_needed = trial.choice == needed or not any(other.ok for other in trials)
            detail = f"{pack.name} on {trial.choice}: {trial.detail}"
            if trial.ok:
                yield Finding("backends", "ok" if trial.compared else "warning", detail, trial.remedy)
            else:
                yield Finding("backends", "fault" if is_needed else "warning", detail, trial.remedy)
