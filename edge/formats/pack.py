"""Packs: a folder of trained models, described and checksummed by its `pack.json`."""

import hashlib
import io
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from signloop.edge.core.clip import JOINT_NAMES, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import read_text_bytes, replacing, sync_folder
from signloop.edge.formats.pack_files import STORED_NAME, CheckInput, Checks, Strict
from signloop.edge.formats.pack_files import StoredFile as StoredFile
from signloop.edge.formats.paths import find_file
from signloop.edge.formats.settings.gestures import GestureSettings
from signloop.edge.formats.settings.masks import MaskSettings
from signloop.edge.formats.settings.pose import PoseSettings
from signloop.edge.formats.settings.signs import MAX_GLOSSES, SignSettings
from signloop.edge.formats.versioned import read_json, validated

FORMAT_VERSION = 1
MANIFEST = "pack.json"
# A starter pack whose models are downloaded has this in place of a manifest.
SOURCES = "sources.json"
STARTER_PACKS = Path(__file__).resolve().parents[1] / "packs"
# The starter pack that turns colour into landmarks where no pose pack is named.
LANDMARKS = "landmarks"
# MediaPipe's own hand models, as a pose pack.
HOLISTIC = "holistic"
# The starter pack that holds the tuned hand networks, and the pose pack that borrows them.
GESTURES_STARTER, HANDS = "gestures", "hands"
# The starter pack of the method `learned`, whose networks those of several other recipes begin with.
LEARNED_STARTER = "gestures-small"
# The starter pack that finds bodies and faces in colour.
PEOPLE = "people"
# The starter pack whose encoder other signs packs begin with.
SIGNS_STARTER = "isl"
# A table by this name in a pack's folder is used where the profile names none.
PHRASES = "phrases.csv"
# Which kinds can run is for the runtime's registry to say.
Kind = Annotated[str, Field(pattern="^[a-z][a-z-]{0,31}$")]
# Which definition of the networks' inputs and outputs they were trained on.
Features = Literal[
    "tracks-1",
    "sign-runs-1",
    "holistic-1",
    "hand-crop-1",
    "body-view-1",
    "colour-1",
    "colour-2",
    "hand-shape-1",
    "arm-window-1",
]
_REMEDY = "Copy the pack again, or train it again."


class NetworkFiles(Strict):
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    settings: dict[str, int]
    weights: StoredFile
    variants: dict[str, StoredFile]


class TrainingRecord(Strict):
    data: str
    terms: str
    clips: int
    people: int
    seed: int


class Manifest(Strict):
    format_version: Literal[1] = 1
    kind: Kind
    labels: tuple[str, ...] = Field(min_length=1, max_length=MAX_GLOSSES)
    inputs: Modalities
    features: Features = "tracks-1"
    signs: SignSettings | None = None
    gestures: GestureSettings | None = None
    # Also in a gestures pack that goes by landmarks.
    pose: PoseSettings | None = None
    masks: MaskSettings | None = None
    networks: dict[str, NetworkFiles]
    # What was learnt and is no network, such as an SVM.
    arrays: StoredFile | None = None
    checks: Checks | None = None
    training: TrainingRecord
    scores: dict[str, Any] = Field(default_factory=dict)
    # What each ONNX file gives for the parity suite's inputs, by the file's name.
    reference_outputs: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> "Manifest":
        has_landmarks = self.kind == "pose" or (self.gestures is not None and self.gestures.method == "landmarks")
        wanted = [self.kind == "signs", self.kind == "gestures", has_landmarks, self.kind == "masks"]
        if [settings is not None for settings in (self.signs, self.gestures, self.pose, self.masks)] != wanted:
            raise ValueError("its settings don't fit its kind")
        if self.signs is None:
            return self
        used = {gloss for group in (*self.signs.sentences, *self.signs.mirror_pairs) for gloss in group}
        if strangers := sorted(used - set(self.labels)):
            raise ValueError(f"'{strangers[0]}' is not among its labels")
        has_encoder, is_imported = self.signs.encoder is not None, self.signs.contest is not None
        if (has_encoder, is_imported) != (self.features == "sign-runs-1", self.features == "holistic-1"):
            raise ValueError("its settings don't fit its features")
        if not (has_encoder or is_imported) and len(self.signs.usual_summary_prob) != len(self.labels):
            raise ValueError("its settings don't fit its labels")
        inputs = self.inputs
        if (
            not {inputs.joint_dims, inputs.hand_dims} <= {0, 2, 3}
            or not set(inputs.joint_names) <= set(JOINT_NAMES)
            or bool(inputs.joint_names) != bool(inputs.joint_dims)
            or not (inputs.joint_dims or inputs.hand_dims)
        ):
            raise ValueError("its inputs are not ones that a clip can have")
        return self

    def shapes(self) -> dict[str, tuple[tuple[int, ...], tuple[int, ...]]]:
        return {name: (files.input_shape, files.output_shape) for name, files in self.networks.items()}

    def files(self) -> list[StoredFile]:
        return [*self.model_files(), *(check.file for check in (self.checks.inputs if self.checks else ()))]

    def model_files(self) -> list[StoredFile]:
        models = [file for network in self.networks.values() for file in (network.weights, *network.variants.values())]
        return models if self.arrays is None else [*models, self.arrays]

    def learnt_checksum(self) -> str:
        """It changes when the pack is trained or taught, and not when it is exported."""
        learnt = (
            self.labels,
            [files.weights.sha256 for files in self.networks.values()],
            self.arrays and self.arrays.sha256,
        )
        return hashlib.sha256(json.dumps(learnt).encode()).hexdigest()[:12]

    @property
    def landmarks_from(self) -> str | None:
        return None if self.checks is None else self.checks.landmarks_from

    def check_inputs(self) -> tuple[CheckInput, ...]:
        """Answers that were taken before the pack last learnt something no longer count."""
        return self.checks.inputs if self.checks and self.checks.of == self.learnt_checksum() else ()


@dataclass(frozen=True)
class Pack:
    """A pack, read whole, so that replacing its folder does not disturb a program that has it open."""

    name: str
    folder: Path
    manifest: Manifest
    contents: Mapping[str, bytes]
    # Its phrase table. Users edit that, so the manifest has no checksum of it.
    phrases: bytes | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return self.manifest.labels

    @cached_property
    def checksum(self) -> str:
        """That of its `pack.json` as it was written, by this Signloop or an earlier one with fewer fields."""
        written = self.manifest.model_dump_json(indent=1, exclude_unset=True)
        return hashlib.sha256(f"{written}\n".encode()).hexdigest()[:12]

    @property
    def signs(self) -> SignSettings:
        if self.manifest.signs is None:
            raise InputError(self.folder, f"it is a {self.manifest.kind} pack", "Give a signs pack.")
        return self.manifest.signs

    @property
    def gestures(self) -> GestureSettings:
        if self.manifest.gestures is None:
            raise InputError(self.folder, f"it is a {self.manifest.kind} pack", "Give a gestures pack.")
        return self.manifest.gestures

    @property
    def pose(self) -> PoseSettings:
        if self.manifest.pose is None:
            raise InputError(self.folder, f"it is a {self.manifest.kind} pack", "Give a pose pack.")
        return self.manifest.pose

    @property
    def masks(self) -> MaskSettings:
        if self.manifest.masks is None:
            raise InputError(self.folder, f"it is a {self.manifest.kind} pack", "Give a masks pack.")
        return self.manifest.masks

    def files(self) -> dict[str, bytes]:
        """All that its folder holds, by name."""
        table = {} if self.phrases is None else {PHRASES: self.phrases}
        return {MANIFEST: self.manifest.model_dump_json(indent=1).encode(), **self.contents, **table}

    def __repr__(self) -> str:
        return f"Pack({str(self.folder)!r})"


PackLike = Pack | str | os.PathLike[str]


def as_pack(pack: PackLike) -> Pack:
    return pack if isinstance(pack, Pack) else load_pack(pack)


def misfit(pack: Pack) -> InputError:
    return InputError(
        pack.folder / MANIFEST, "its models don't fit its method and labels", "Undo any edits, or train it again."
    )


def refuse_contest_model(pack: Pack) -> None:
    """For whatever would train, teach or export it."""
    if pack.manifest.signs is not None and pack.manifest.signs.contest is not None:
        cause = "it holds an imported TFLite model, which can't be changed"
        raise InputError(pack.folder, cause, "Run it as it is, or start from a pack such as 'isl'.")


def starter_names() -> list[str]:
    stored = {path.parent.name for name in (MANIFEST, SOURCES) for path in STARTER_PACKS.glob(f"*/{name}")}
    return sorted({HANDS, *stored})


def is_fetched_on_use(starter: str) -> bool:
    """Whether that starter pack's models are a third party's, which this installation does not hold."""
    folder = STARTER_PACKS / starter
    return (folder / SOURCES).is_file() and not (folder / MANIFEST).is_file()


@contextmanager
def stored_arrays(pack: Pack) -> Iterator[Mapping[str, np.ndarray]]:
    if pack.manifest.arrays is None:
        raise misfit(pack)
    try:
        with np.load(io.BytesIO(pack.contents[pack.manifest.arrays.name]), allow_pickle=False) as stored:
            yield stored
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise misfit(pack) from error


def arrays_file(arrays: Mapping[str, np.ndarray]) -> tuple[StoredFile, bytes]:
    np.savez_compressed(file := io.BytesIO(), **arrays)  # type: ignore[arg-type, unused-ignore]
    return StoredFile.of("arrays.npz", file.getvalue()), file.getvalue()


def load_pack(pack: str | os.PathLike[str]) -> Pack:
    """Open a pack by its folder, or a starter pack by its name, and check every file."""
    folder = Path(pack)
    if (folder / MANIFEST).is_file():
        return read_pack(folder)
    if os.fspath(pack) not in (starters := starter_names()):
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "no such pack"
        raise InputError(pack, cause, f"Give a folder that `signloop train` wrote, or one of: {', '.join(starters)}.")
    return load_starter(os.fspath(pack))


def load_starter(name: str) -> Pack:
    """Unlike `load_pack`, this ignores a folder of that name. Third parties' models are downloaded if need be."""
    if name == HANDS:
        return _borrowing(name, read_pack(STARTER_PACKS / GESTURES_STARTER))
    if not is_fetched_on_use(name):
        return read_pack(STARTER_PACKS / name)
    from signloop.edge.formats.fetching import PackSources

    return PackSources(STARTER_PACKS / name).fetch()


def lender_of(manifest: Manifest) -> Pack | None:
    """The starter pack whose networks run before this pack's own, if there is one."""
    return load_starter(HANDS) if manifest.pose is not None and manifest.pose.method == "refined" else None


def phrases_of(folder: Path) -> Path:
    return find_file(folder, PHRASES)


def _borrowing(name: str, gestures: Pack) -> Pack:
    """A pose pack with no files of its own, so that the networks are stored once."""
    own = gestures.manifest
    manifest = Manifest(
        kind="pose",
        labels=("hand",),
        inputs=own.inputs,
        features=own.features,
        pose=PoseSettings(method=gestures.pose.method, with_people=True),
        networks=own.networks,
        training=own.training,
    )
    contents = {file.name: gestures.contents[file.name] for file in manifest.files()}
    return Pack(name, STARTER_PACKS / name, manifest, contents)


def read_pack(folder: Path) -> Pack:
    path = folder / MANIFEST
    manifest = validated(Manifest, read_json(path, _REMEDY), path, FORMAT_VERSION, _REMEDY)
    contents = {}
    for file in manifest.files():
        try:
            contents[file.name] = (folder / file.name).read_bytes()
        except OSError as error:
            raise InputError(folder / file.name, error.strerror or str(error), _REMEDY) from error
        if hashlib.sha256(contents[file.name]).hexdigest() != file.sha256:
            raise InputError(folder / file.name, "its checksum is wrong, so it is damaged", _REMEDY)
    phrases = read_text_bytes(table) if (table := phrases_of(folder)).is_file() else None
    return Pack(Path(os.path.abspath(folder)).name, folder, manifest, contents, phrases)


def check_destination(folder: Path) -> None:
    """Refuse a place where a pack can't be written, or would mix with other files."""
    if folder.exists() and not (folder / MANIFEST).is_file() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(folder, "it exists and is not a pack", "Choose a new or empty folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(folder, f"{nearest} is not a folder that you may write to", "Choose another place.")


def write_pack(folder: Path, manifest: Manifest, contents: Mapping[str, bytes], phrases: bytes | None = None) -> None:
    """Write a pack. Stopped at any moment, this leaves the old pack or the new one.

    The files go in first, under names of their own, and replacing `pack.json` switches to them. A phrase table that
    the folder has already is kept in place of `phrases`.
    """
    check_destination(folder)
    folder = folder.resolve()
    is_new = not (folder / MANIFEST).is_file()
    target = folder.with_name(f".{folder.name}.partial") if is_new else folder
    target.mkdir(parents=True, exist_ok=True)
    try:
        names = {file.name for file in manifest.files()}
        for name in sorted(names):
            with replacing(target / name) as file:
                file.write(contents[name])
        if phrases is not None and not phrases_of(target).exists():
            with replacing(target / PHRASES) as file:
                file.write(phrases)
        with replacing(target / MANIFEST) as file:
            file.write(manifest.model_dump_json(indent=1).encode() + b"\n")
        for path in target.iterdir():
            if path.name not in names and re.fullmatch(rf"{STORED_NAME}|\..*\.\d+\.partial", path.name):
                path.unlink()
        if is_new:
            if folder.exists():
                folder.rmdir()
            target.rename(folder)
            sync_folder(folder.parent)
    finally:
        if is_new:
            shutil.rmtree(target, ignore_errors=True)
