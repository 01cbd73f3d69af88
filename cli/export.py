"""`signloop export`."""

import importlib.util
import json
from pathlib import Path
from typing import Annotated, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from typer import Argument, Option

from signloop.cli.printing import printable, say
from signloop.edge.core.errors import InputError

_TOO_POOR = 0.5


def export(
    pack: Annotated[str, Argument(metavar="PACK", help="A pack folder, or the name of a starter pack.")],
    dataset: Annotated[Path, Argument(metavar="DATASET", help="The pack's training data, or data like it.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="PACK", help="Write a copy here, and leave PACK as it is.")
    ] = None,
    variants: Annotated[
        list[str] | None,
        Option(
            "--variant",
            metavar="NAME",
            help="onnx, onnx-fp16, onnx-int8, tflite-float or tflite-int8. Repeat it for several.  [default: all]",
        ),
    ] = None,
    max_loss: Annotated[float, Option(metavar="POINTS", help="How much of its score a variant may lose.")] = 1.0,
    examples: Annotated[
        int | None, Option(metavar="N", help="The most clips or images to use for the ranges, the gate and the test.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the table as one JSON object.")] = False,
) -> None:
    """Add ONNX, TFLite and TensorRT-ready variants to a pack. Each must do nearly as well as the float networks."""
    for library in ("torch", "litert_torch", "ai_edge_quantizer", "onnx", "safetensors"):
        if importlib.util.find_spec(library) is None:
            raise InputError("export", f"{library} is not installed", "Install the train extra: pip install '.[train]'")
    from signloop.export.exporting import export_pack

    report = export_pack(pack, dataset, output=output, variants=variants, max_loss=max_loss, examples=examples)
    if as_json:
        print(json.dumps(report))
    else:
        _print_table(report)
    if report["rows"][0]["error"] > _TOO_POOR:
        say("The float networks get most of this data wrong, so its score says little. Is it the pack's kind of data?")
    for backend in report["unchecked_backends"]:
        say(f"Not checked in {backend}, which is not installed. If a device uses it, run `signloop doctor` there.")
    say(printable(f"Wrote {report['folder']}."))


def _print_table(report: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    tested = f", and on {report['test_examples']} of the test split" if report["test_examples"] else ""
    title = f"{report['pack']}: {report['measure']} on {report['examples']} examples of the {report['split']} split"
    console.print(printable(title + tested))
    figures = (Column(name, justify="right") for name in ("kB", "ms", "drift", report["split"], "loss", "test"))
    table = Table("variant", "back end", *figures, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1))
    kept: dict[tuple[str, str], list[str]] = {}
    for row in report["rows"]:
        table.add_row(
            row["variant"],
            row["backend"],
            f"{row['bytes'] / 1000:.0f}",
            f"{row['latency_ms']:.2f}",
            f"{row['drift']:.1%}",
            f"{row['error']:.1%}",
            f"{row['loss']:+.1f}",
            "" if row["test_error"] is None else f"{row['test_error']:.1%}",
        )
        kept |= {(row["variant"], name): one["float_layers"] for name, one in row["networks"].items()}
    console.print(table)
    console.print(f"ms is one call of each network on this CPU. loss is in points, at most {report['max_loss']:g}.")
    for (variant, name), layers in kept.items():
        if layers:
            console.print(f"{variant} keeps in float, of '{name}': {', '.join(layers)}.")
