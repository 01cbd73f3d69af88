"""`signloop packs`."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from signloop.cli import options
from signloop.cli.printing import printable, say
from signloop.cli.training_run import Output
from signloop.edge.core.errors import InputError
from signloop.edge.device.layout import STATE, root_of
from signloop.edge.formats.fetching import PackSources
from signloop.edge.formats.pack import (
    STARTER_PACKS,
    Manifest,
    is_fetched_on_use,
    load_pack,
    load_starter,
    starter_names,
)
from signloop.edge.maintenance.store import Copy, installed_names, stored_copies
from signloop.edge.maintenance.store_sources import packs_to_install
from signloop.edge.sources.opencv import require_opencv
from signloop.export.archive.signatures import check_trusted, record_serial
from signloop.export.archive.system import System

packs = Typer(help="List or show packs, fetch or import others' models, and update or roll back those of a device.")

State = Annotated[Path, Option(metavar="DIR", help="The device's state folder.")]
Name = Annotated[str, Argument(metavar="NAME", help="An installed pack.")]
Restart = Annotated[bool, Option(help="Restart the service if it is running, so that it reads the change.")]


@packs.callback(invoke_without_command=True)
def _list_by_default(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_packs()


@packs.command("list")
def list_packs(
    state: State = STATE,
    installed: Annotated[bool, Option("--installed", help="Leave the starter packs out.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the starter packs and the installed ones."""
    rows = [] if installed else [_starter_row(name) for name in starter_names()]
    for name in installed_names(state):
        rows += _installed_rows(name, stored_copies(state, name))
    if as_json:
        print(json.dumps(rows))
        return
    width = max((len(row["name"]) for row in rows), default=0)
    for row in rows:
        models = ", ".join(row["variants"]) or "downloaded on first use, or by `signloop packs fetch`"
        about = row["fault"] or f"{row['kind']}, {len(row['labels'])} labels; {models}"
        print(printable(f"{row['name']:{width}}  {row['status']:9}  {row['checksum'] or '':12}  {about}"))


@packs.command()
def fetch() -> None:
    """Download the third parties' models that starter packs need, so that first use needs no network."""
    for name in filter(is_fetched_on_use, starter_names()):
        pack = load_starter(name)
        say(printable(f"{name} is in {pack.folder}: {pack.manifest.training.terms}."))


@packs.command()
def fetch_speech(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new folder, for kiosk.speech_model.")],
    model: Annotated[str, Option(metavar="tiny|base|FOLDER", help="A size, or a Whisper model on disk.")] = "tiny",
) -> None:
    """Get OpenAI's Whisper ahead of time, so that a kiosk's staff can speak with no network."""
    from signloop.edge.kiosk.dictation.model import write_model

    write_model(model, folder)
    say(printable(f"Wrote {folder}. Copy it to the device, and name it as kiosk.speech_model in the profile."))


@packs.command()
def show(
    pack: Annotated[str, Argument(metavar="PACK", help="A pack folder, or a starter pack's name.")],
    signs: Annotated[list[str] | None, Argument(metavar="[SIGN]...", help="Only these.")] = None,
    draw: Annotated[
        Path | None, Option("-o", "--draw", metavar="FILE", help="Draw the signs into a .gif, .mp4, .mov or .mkv.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List what a pack knows, and draw its signs as an animation."""
    from signloop.edge.recognisers.signs.vocabulary import load_vocabulary
    from signloop.edge.teaching.editing import label_of

    opened = load_pack(pack)
    manifest, labels = (
        opened.manifest,
        list(dict.fromkeys(label_of(name, opened) for name in signs or ()) or opened.labels),
    )
    has_examples = manifest.signs is not None and manifest.signs.encoder is not None
    known = {sign.label: sign for sign in load_vocabulary(opened).signs} if has_examples else {}
    if draw is not None:
        if not has_examples:
            raise InputError(pack, "it keeps no examples to draw", "Only a signs pack with an encoder does.")
        require_opencv()
        from signloop.edge.teaching.animation import draw_signs

        draw_signs([known[label] for label in labels], draw)
        say(printable(f"Wrote {draw}."))
    rows: list[dict[str, Any]] = [{"label": label} for label in labels]
    if known:
        rows = [{"label": one, "takes": known[one].takes, "seconds": round(known[one].seconds, 2)} for one in labels]
    if as_json:
        print(
            json.dumps({"name": opened.name, "kind": manifest.kind, "terms": manifest.training.terms, "labels": rows})
        )
        return
    print(printable(f"{opened.name}: a {manifest.kind} pack, {len(opened.labels)} labels. {manifest.training.terms}"))
    width = max(len(printable(label)) for label in labels)
    for row in rows:
        about = f"  {row['seconds']:.1f} s  takes: {row['takes']}" if known else ""
        print(f"{printable(row['label']):{width}}{about}".rstrip())


@packs.command("import")
def import_models(
    source: Annotated[
        Path,
        Argument(
            metavar="SOURCE",
            help="A model.tflite of the contest asl-signs, or its folder or zip. Or else MediaPipe's "
            "hand_landmarker.task, Google's wheel, or a folder with the two .tflite files.",
        ),
    ],
    output: Output,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="The contest model's label map, if it is not beside the model or one folder up."),
    ] = None,
    lite: Annotated[bool, Option("--lite", help="Take the smaller and faster pair of a wheel or a folder.")] = False,
) -> None:
    """Make a signs pack of a model of the Kaggle contest asl-signs, or a pose pack of MediaPipe's hand models."""
    require_opencv()
    from signloop.edge.perception.importing import has_hand_models, import_mediapipe
    from signloop.edge.recognisers.signs.contest.importing import import_contest_model, is_contest_source

    if not source.exists():
        raise InputError(source, "no such file or folder", "Check the path.")
    if labels is not None or (is_contest_source(source) and not has_hand_models(source)):
        if lite:
            raise InputError(source, "--lite is for MediaPipe's hand models", "Leave it out.")
        pack = import_contest_model(source, output, labels)
        say(printable(f"Wrote {output}: {len(pack.labels)} signs. {pack.manifest.training.terms}."))
        return
    pack = import_mediapipe(source, output, lite)
    say(printable(f"Wrote {output}: {pack.manifest.training.terms}."))


@packs.command()
def checks(
    pack: Annotated[Path, Argument(metavar="PACK", help="A pack folder.")],
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Clips, short videos or images that it reads well.")
    ],
    pose: options.Pose = None,
) -> None:
    """Store inputs in a pack, with what it reads in them now. A device's self-test requires the same answers."""
    from signloop.edge.maintenance.check_inputs import add_checks

    for file, answer in zip(inputs, add_checks(pack, inputs, None if pose is None else load_pack(pose)), strict=True):
        say(printable(f"{file}: {answer}"))


@packs.command()
def update(
    sources: Annotated[list[str], Argument(metavar="PACK...", help="Pack folders, starter packs or zip archives.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Install it as this, not as its folder's name.")
    ] = None,
    state: State = STATE,
    profile: Annotated[
        Path | None, Option(metavar="FILE", help="The profile to test with. By default the device's.")
    ] = None,
    restart: Restart = True,
) -> None:
    """Check and test packs, then make them the device's. The last good copy of each is kept."""
    from signloop.edge.maintenance.store_updates import update_packs

    with _between_updates(state, sources):
        new, before = packs_to_install(sources, name), installed_names(state)
        changed = update_packs(state, new, profile or _profile_of(state))
    for pack in new:
        if pack.name not in changed:
            say(f"{pack.name} is already this pack.")
        elif pack.name in before:
            say(f"Updated {pack.name}.")
        else:
            say(printable(f"Installed {pack.name}{', beside ' if before else ''}{', '.join(before)}."))
    if restart and changed:
        _restart_service(state)


@packs.command()
def rollback(name: Name, state: State = STATE, restart: Restart = True) -> None:
    """Go back to a pack's last good copy, and discard the current one."""
    from signloop.edge.maintenance.store_updates import roll_back

    with _between_updates(state):
        say(printable(f"{name} is {roll_back(state, name, _profile_of(state)).checksum} again."))
    if restart:
        _restart_service(state)


@packs.command()
def remove(name: Name, state: State = STATE, restart: Restart = True) -> None:
    """Delete a pack from the device, with its last good copy."""
    from signloop.edge.maintenance.store_updates import remove_pack

    with _between_updates(state):
        remove_pack(state, name, _profile_of(state))
    say(printable(f"Removed {name}.{'' if installed_names(state) else ' The service waits until it has a pack.'}"))
    if restart:
        _restart_service(state)


def _starter_row(name: str) -> dict[str, Any]:
    if not is_fetched_on_use(name):
        return _row(name, "starter", STARTER_PACKS / name, load_starter(name).manifest)
    sources = PackSources(STARTER_PACKS / name)
    return _row(name, "starter", sources.folder, (sources.cached() or sources).manifest)


def _installed_rows(name: str, copies: list[Copy]) -> list[dict[str, Any]]:
    in_use = next((copy for copy in copies if copy.pack is not None), None)
    rows = []
    for copy in copies:
        status = "damaged" if copy.fault else "current" if copy is in_use else "last-good"
        row = _row(name, status, copy.folder, None if copy.pack is None else copy.pack.manifest)
        rows.append(row | {"checksum": copy.checksum, "fault": copy.fault or None})
    return rows


def _row(name: str, status: str, folder: Path, manifest: Manifest | None) -> dict[str, Any]:
    networks = [] if manifest is None else manifest.networks.values()
    return {
        "name": name,
        "status": status,
        "folder": str(folder),
        "kind": None if manifest is None else manifest.kind,
        "labels": [] if manifest is None else list(manifest.labels),
        "variants": sorted({variant for network in networks for variant in network.variants}),
        "checksum": None,
        "fault": None,
    }


def _profile_of(state: Path) -> Path | None:
    root = root_of(state)
    return profile if root is not None and (profile := System.under(root).profile).exists() else None


@contextmanager
def _between_updates(state: Path, sources: Sequence[str] = ()) -> Iterator[None]:
    """On a device, keep the installer waiting, and take only those `sources` that the device trusts."""
    if (root := root_of(state)) is None:
        yield
        return
    system = System.under(root)
    with system.locked() if system.home.is_dir() else nullcontext():
        serials = [check_trusted(Path(source), system) for source in sources]
        yield
        record_serial(system, max(filter(None, serials), default=None))


def _restart_service(state: Path) -> None:
    if (
        root_of(state) == Path("/")
        and subprocess.run(["systemctl", "try-restart", "--no-block", "signloop"]).returncode
    ):
        say("The change takes effect after `sudo systemctl restart signloop`.")
