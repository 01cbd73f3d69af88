"""Trained networks to a pack that is ready to run."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from signloop.edge.backends.catalogue import named_choice
from signloop.edge.backends.references import with_references
from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.formats.pack import (
    Manifest,
    NetworkFiles,
    Pack,
    StoredFile,
    arrays_file,
    check_destination,
    load_pack,
    write_pack,
)
from signloop.export.gate import Fault, Gate, with_variant
from signloop.export.precision import Converter, Passed
from signloop.export.reference import as_networks
from signloop.training.trained import TrainedPack
from signloop.training.weights import stored_weights

# In points of the task's score.
MAX_LOSS = 1.0


@checks_flags
def save_pack(trained: TrainedPack, folder: str | os.PathLike[str], *, progress: bool = True) -> Pack:
    """Export the networks to ONNX and INT8 TFLite, gate and score the files, and write the pack whole or not at all.

    Where INT8 loses too much, the pack gets float TFLite instead, so that no training is wasted.
    """
    folder, note = Path(folder), notes(progress)
    check_destination(folder)
    pack = unexported_pack(trained, folder)
    if trained.lender is None:
        pack = _exported(pack, trained, note)
    if trained.score is not None:
        test = {"variant": named_choice(pack, "litert").variant, **trained.score(pack, "litert")}
        pack = replace(
            pack, manifest=pack.manifest.model_copy(update={"scores": pack.manifest.scores | {"test": test}})
        )
    write_pack(folder, pack.manifest, pack.contents)
    if trained.warning is not None and (warning := trained.warning(pack, "litert")):
        note(warning)
    return load_pack(folder)


def _exported(pack: Pack, trained: TrainedPack, note: Callable[[str], None]) -> Pack:
    trial = trained.trial(pack.manifest)
    gate = Gate(pack, trained.networks, trial, MAX_LOSS)
    converter, passed = Converter(trained.networks, gate, note), {}
    for variant in ("onnx", "tflite-int8"):
        result = converter.convert(variant)
        if isinstance(result, Fault) and variant == "tflite-int8":
            note(f"{variant} is left out: on {result.backend}, {result.cause}.")
            result = converter.convert(variant := "tflite-float")
        if isinstance(result, Fault):
            cause = f"{variant} is refused: on {result.backend}, {result.cause}"
            raise InputError(
                pack.folder, cause, "Nothing was written. Install the versions that the train extra names."
            )
        passed[variant] = result
    return with_passed(pack, passed, gate, {"data": trained.record.data, "examples": trial.examples})


def notes(progress: bool) -> Callable[[str], None]:
    return Console(stderr=True, quiet=not progress, markup=False, highlight=False, emoji=False, soft_wrap=True).print


def with_passed(pack: Pack, passed: Mapping[str, Passed], gate: Gate, examined: dict[str, Any]) -> Pack:
    """`pack` with those variants, and with a record of what each was `examined` on and how it did."""
    scores, records = dict(pack.manifest.scores), {}
    for variant, result in passed.items():
        before, pack = pack, with_variant(pack, variant, result.models)
        if pack.manifest != before.manifest and scores.get("test", {}).get("variant") == variant:
            del scores["test"]  # It was measured on files that are gone.
        records[variant] = {
            **examined,
            "loss": {backend: gate.loss(found.error) for backend, found in result.measurements.items()},
            "float_layers": result.float_layers,
        }
    scores["gate"] = scores.get("gate", {}) | records
    return with_references(replace(pack, manifest=pack.manifest.model_copy(update={"scores": scores})))


def unexported_pack(trained: TrainedPack, folder: Path) -> Pack:
    """With the float weights, and no variants yet."""
    contents = {} if trained.lender is None else dict(trained.lender.contents)
    networks = {} if trained.lender is None else dict(trained.lender.manifest.networks)
    functions = as_networks({name: network.module for name, network in trained.networks.items()})
    for name, network in trained.networks.items():
        weights = stored_weights(network.module)
        stored, example = StoredFile.of(f"{name}.safetensors", weights), network.samples[0]
        contents[stored.name] = weights
        networks[name] = NetworkFiles(
            input_shape=example.shape,
            output_shape=functions[name](example).shape,
            settings=network.settings,
            weights=stored,
            variants={},
        )
    arrays = None
    if trained.arrays is not None:
        arrays, content = arrays_file(trained.arrays)
        contents[arrays.name] = content
    manifest = Manifest(
        kind=trained.kind,
        labels=trained.labels,
        inputs=trained.inputs,
        features=trained.features,
        signs=trained.signs,
        gestures=trained.gestures,
        pose=trained.pose,
        masks=trained.masks,
        networks=networks,
        arrays=arrays,
        training=trained.record,
        reference_outputs={} if trained.lender is None else trained.lender.manifest.reference_outputs,
    )
    return Pack(folder.name, folder, manifest, contents)
