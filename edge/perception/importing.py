"""MediaPipe's two hand models, from wherever the user has them, as a pose pack."""

import io
import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from signloop.edge.backends import load_networks
from signloop.edge.backends.tflite import tensor_shapes
from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.device.zips import open_zip
from signloop.edge.formats.pack import (
    Manifest,
    NetworkFiles,
    Pack,
    StoredFile,
    TrainingRecord,
    check_destination,
    load_pack,
    write_pack,
)
from signloop.edge.formats.settings.pose import LANDMARKER, POSE_DETECTOR, PoseSettings
from signloop.edge.formats.tflite_outputs import with_joined_outputs
from signloop.edge.perception.engines.mediapipe import HAND_VALUES, PALM_VALUES
from signloop.edge.perception.loading.pose import SHAPES

TERMS = "MediaPipe's palm detection and hand landmark models, by Google, under Apache-2.0"
# What the files are called in Google's wheel and repository, and in a .task bundle.
_NAMES = {
    POSE_DETECTOR: ("palm_detection_{}.tflite", "hand_detector.tflite"),
    LANDMARKER: ("hand_landmark_{}.tflite", "hand_landmarks_detector.tflite"),
}
# The gesture recognizer's bundle holds this one.
_BUNDLE = "hand_landmarker.task"
_MAX_BYTES, _FOLDER_LEVELS = 64 * 1024**2, 4
_REMEDY = "Give hand_landmarker.task, the wheel of mediapipe 0.10.14, or a folder with the two .tflite files."


def import_mediapipe(source: str | os.PathLike[str], output: str | os.PathLike[str], lite: bool = False) -> Pack:
    """Write a pose pack of the models in `source`. `lite` takes the smaller pair, which no bundle has."""
    source, output = Path(source), Path(output)
    check_destination(output)
    if not source.exists():
        raise InputError(source, "no such file or folder", _REMEDY)
    names = {role: [own[0].format("lite")] if lite else [own[0].format("full"), own[1]] for role, own in _NAMES.items()}
    found = dict(_models(source, [name for own in names.values() for name in own]))
    contents, networks = {}, {}
    for role, widths in ((POSE_DETECTOR, PALM_VALUES), (LANDMARKER, HAND_VALUES)):
        if (name := next((name for name in names[role] if name in found), None)) is None:
            raise InputError(source, f"it has no {' or '.join(names[role])}", _REMEDY)
        given, taken = SHAPES["mediapipe"][role]
        try:
            if (shapes := tensor_shapes(found[name])) != ([given], [(*taken[:-1], width) for width in widths]):
                raise ValueError(f"it takes {shapes[0]} and gives {shapes[1]}")
        except ValueError as error:
            raise InputError(source, f"{name} is not that model ({error})", _REMEDY) from error
        model, _, _ = with_joined_outputs(found[name], range(len(widths)))
        file = StoredFile.of(f"{role}.tflite", model)
        contents[file.name] = model
        networks[role] = NetworkFiles(
            input_shape=given, output_shape=taken, settings={}, weights=file, variants={"tflite-float": file}
        )
    manifest = Manifest(
        kind="pose",
        labels=("hand",),
        inputs=Modalities(colour=True),
        features="colour-1",
        pose=PoseSettings(method="mediapipe"),
        networks=networks,
        training=TrainingRecord(data="Google's", terms=TERMS, clips=0, people=0, seed=0),
    )
    for role, network in load_networks(Pack(source.name, source, manifest, contents), "litert").items():
        if not np.isfinite(network(np.full(networks[role].input_shape, 0.5, np.float32))).all():
            raise InputError(source, f"its {role} is damaged", "Download it again.")
    write_pack(output, manifest, contents)
    return load_pack(output)


def has_hand_models(source: Path) -> bool:
    names = [name.format(size) for own in _NAMES.values() for name in own for size in ("full", "lite")]
    return (source.is_dir() or zipfile.is_zipfile(source)) and any(_models(source, names))


def _models(source: Path, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    if not source.is_dir():
        with open_zip(source) as archive:
            yield from _members(source, archive, names, is_nested=False)
        return
    for level in reversed(range(_FOLDER_LEVELS)):
        for path in sorted(source.glob("*/" * level + "*")):
            if path.name.casefold() == _BUNDLE and path.is_file():
                yield from _models(path, names)
            elif path.name.casefold() in names:
                _check_size(path, path.stat().st_size)
                yield path.name.casefold(), path.read_bytes()


def _members(
    path: Path, archive: zipfile.ZipFile, names: Sequence[str], is_nested: bool
) -> Iterator[tuple[str, bytes]]:
    for member in archive.infolist():
        name = PurePosixPath(member.filename).name.casefold()
        if name in names:
            _check_size(path, member.file_size)
            yield name, archive.read(member)
        elif name == _BUNDLE and not is_nested:
            _check_size(path, member.file_size)
            yield from _members(path, zipfile.ZipFile(io.BytesIO(archive.read(member))), names, is_nested=True)


def _check_size(path: Path, size: int) -> None:
    if size > _MAX_BYTES:
        raise InputError(path, "a model in it is over 64 MiB", _REMEDY)
