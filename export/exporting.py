"""Adding variants to a pack that is already trained."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.core.options import File
from signloop.edge.formats.pack import (
    STARTER_PACKS,
    Pack,
    PackLike,
    as_pack,
    check_destination,
    load_pack,
    refuse_contest_model,
    write_pack,
)
from signloop.export.gate import Fault, Gate, Measurement
from signloop.export.packing import MAX_LOSS, notes, with_passed
from signloop.export.precision import Converter, Passed
from signloop.export.rebuilding import is_imported, rebuild_networks, task_of
from signloop.export.reference import as_networks, watched_trial
from signloop.export.variants import VARIANTS
from signloop.training.task import Task, Trial, shuffled
from signloop.training.trained import TrainedNetwork


@checks_flags
def export_pack(
    pack: PackLike,
    dataset: File,
    *,
    output: File | None = None,
    variants: Sequence[str] | None = None,
    max_loss: float = MAX_LOSS,
    examples: int | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Add `variants`, or all of them, to `pack` or to its copy at `output`. If one is refused, nothing is written.

    The options are those of `signloop export`, and the result is what it prints with `--json`.
    """
    wanted = _checked_options(variants, max_loss, examples)
    opened, note = as_pack(pack), notes(progress)
    refuse_contest_model(opened)
    if is_imported(opened):
        wanted = _for_imported(opened, wanted, is_named=bool(variants))
    folder, task = _destination(opened, output), task_of(opened)
    rebuilt = rebuild_networks(opened)
    note(f"Reading the data set, and running the float networks of {opened.name!r} on it.")
    split, calibration, trial, test = _trials(opened, task, dataset, examples or task.usual_examples)
    _, samples = watched_trial(calibration, as_networks({name: module for name, (module, _) in rebuilt.items()}))
    for name in rebuilt.keys() - samples.keys():
        cause = f"none of the {calibration.examples} training examples that were read reaches the '{name}' network"
        raise InputError(dataset, cause, "Give data like the pack's own, with depth if that had it, or more examples.")
    networks = {
        name: TrainedNetwork(module, opened.manifest.networks[name].settings, samples[name], drift)
        for name, (module, drift) in rebuilt.items()
    }
    gate = Gate(opened, networks, trial, max_loss)
    converter, passed = Converter(networks, gate, note), {}
    for variant in wanted:
        if isinstance(result := converter.convert(variant), Fault):
            raise _refusal(opened, variant, result)
        passed[variant] = result
    if test is not None:
        note("Scoring on the test split, which decides nothing.")
    rows = _rows(opened, gate, passed, test)
    examined = {"data": Path(os.path.abspath(dataset)).name, "examples": trial.examples}
    exported = with_passed(opened, passed, gate, examined)
    if output is None and load_pack(folder).manifest != opened.manifest:
        raise InputError(folder, "it was changed during the export", "Nothing was written. Export it again.")
    write_pack(folder, exported.manifest, exported.contents, opened.phrases)
    unchecked = {name for variant in wanted for name in VARIANTS[variant].backends} - {row["backend"] for row in rows}
    return {
        "pack": opened.name,
        "folder": str(folder),
        "measure": task.measure,
        "max_loss": max_loss,
        "split": split,
        "examples": trial.examples,
        "test_examples": 0 if test is None else test.examples,
        "rows": rows,
        "unchecked_backends": sorted(unchecked),
    }


def _checked_options(variants: Sequence[str] | None, max_loss: float, examples: int | None) -> list[str]:
    if not (math.isfinite(max_loss) and 0 <= max_loss <= 100):
        raise InputError(f"loss limit {max_loss}", "it is out of range", "Give points from 0 to 100.")
    if examples is not None and examples < 1:
        raise InputError(f"examples {examples}", "that is too few", "Give at least 1.")
    named = [variants] if isinstance(variants, str) else variants or VARIANTS
    for name in named:
        if name not in VARIANTS:
            raise InputError(f"variant '{name}'", "there is none by that name", f"Use {', '.join(VARIANTS)}.")
    return [name for name in VARIANTS if name in named]


def _for_imported(pack: Pack, wanted: list[str], is_named: bool) -> list[str]:
    """Its one output holds pixels beside probabilities and metres, which one INT8 range can't serve."""
    usable = [variant for variant in wanted if variant in ("onnx", "onnx-fp16")]
    if is_named and usable != wanted:
        raise InputError(
            pack.folder, "imported models keep their TFLite files, and have no INT8", "Name onnx or onnx-fp16."
        )
    return usable


def _destination(pack: Pack, output: File | None) -> Path:
    if output is None and pack.folder.resolve().parent == STARTER_PACKS.resolve():
        remedy = "Name a folder for its exported copy with -o."
        raise InputError(pack.name, "it is a starter pack, and so a part of the installed Signloop", remedy)
    folder = pack.folder if output is None else Path(output)
    check_destination(folder)
    return folder


def _trials(pack: Pack, task: Task, dataset: File, count: int) -> tuple[str, Trial, Trial, Trial | None]:
    """The split to gate on, and the trials for the ranges, the gate and the test."""
    entries = shuffled(task.entries(pack.manifest, dataset))
    train, val, test = ([entry for entry in entries if entry.split == split] for split in ("train", "val", "test"))
    # From the other end, so that a large train split gives the ranges and the gate different examples.
    calibration = task.trial(pack.manifest, train[::-1], count)
    split, trial = "val", task.trial(pack.manifest, val, count)
    if not trial.examples:
        split, trial = "train", task.trial(pack.manifest, train, count)
    if not calibration.examples:
        cause = f"its train split has no {task.needs}"
        raise InputError(dataset, cause, "Give the data set that the pack was trained on, or one like it.")
    tested = task.trial(pack.manifest, test, count)
    return split, calibration, trial, tested if tested.examples else None


def _refusal(pack: Pack, variant: str, fault: Fault) -> InputError:
    remedy = "Raise --max-loss" if fault.network is None else "Install the versions that the train extra names"
    return InputError(
        pack.folder,
        f"{variant} is refused: on {fault.backend}, {fault.cause}",
        f"Nothing was written. {remedy}, or name only other variants with --variant.",
    )


def _rows(pack: Pack, gate: Gate, passed: Mapping[str, Passed], test: Trial | None) -> list[dict[str, Any]]:
    """PyTorch first, then each variant on each back end that checked it."""

    def row(result: Passed, found: Measurement, test_error: float | None) -> dict[str, Any]:
        networks = {
            name: {
                "bytes": len(result.models[name]),
                "latency_ms": round(one.latency_ms, 3),
                "drift": round(one.drift, 6),
                "worst_drift": round(one.worst_drift, 6),
                "float_layers": result.float_layers.get(name, []),
            }
            for name, one in found.comparisons.items()
        }
        return {
            "bytes": sum(map(len, result.models.values())),
            "latency_ms": round(sum(one.latency_ms for one in found.comparisons.values()), 3),
            "drift": round(max(one.drift for one in found.comparisons.values()), 6),
            "error": round(found.error, 4),
            "loss": gate.loss(found.error),
            "test_error": None if test_error is None else round(test_error, 4),
            "networks": networks,
        }

    weights = {name: pack.contents[files.weights.name] for name, files in pack.manifest.networks.items()}
    first = row(Passed(weights, {}, {}), gate.reference, test.error(gate.float_networks) if test else None)
    rows = [{"variant": "weights", "backend": "pytorch", **first}]
    for variant, result in passed.items():
        for backend, found in result.measurements.items():
            test_error = test.error(gate.load(variant, backend, result.models)) if test else None
            rows.append({"variant": variant, "backend": backend, **row(result, found, test_error)})
    return rows
