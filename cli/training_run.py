"""What every `signloop train` command does around its recipe: checks, checkpoints, Ctrl-C and export."""

import importlib.util
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from signloop.cli.printing import say
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Pack, check_destination
from signloop.edge.formats.paths import as_text

if TYPE_CHECKING:
    from signloop.training.trained import TrainedPack


def _checked_terms(terms: str) -> str:
    if as_text(terms) != terms:
        raise InputError("--terms", "it is not UTF-8", "Set the terminal or the script that gives it to UTF-8.")
    return terms


Output = Annotated[Path, Option("-o", "--output", metavar="PACK", help="The pack folder to write or replace.")]
StartFrom = Annotated[str | None, Option("--from", metavar="PACK", help="Start from this pack's weights.")]
Effort = Annotated[float, Option(help="Train this many times as long as usual.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu or cuda.")]
Terms = Annotated[str, Option(callback=_checked_terms, help="The data's licence and credit, to keep in the pack.")]
OpenData = Annotated[
    Path, Argument(metavar="DATA", help="The folder of open data sets that docs/starter-packs.md lists.")
]


def train_and_save(output: Path, recipe: Callable[[Path], "TrainedPack"]) -> Pack | None:
    """Call `recipe` with a folder for its checkpoints, and write the pack. torchrun's later processes get None.

    `recipe` should import the training side itself, which is by then known to be installed.
    """
    check_destination(output)
    for library in ("torch", "litert_torch", "ai_edge_quantizer", "onnx", "safetensors", "sklearn"):
        if importlib.util.find_spec(library) is None:
            raise InputError("train", f"{library} is not installed", "Install the train extra: pip install '.[train]'")
    from signloop.export import save_pack

    checkpoints = output.resolve().with_name(f".{output.resolve().name}.training")
    try:
        trained = recipe(checkpoints)
        if not trained.is_first_process:
            return None
        say("Exporting to INT8 TFLite and ONNX, and checking both.")
        pack = save_pack(trained, output)
    except KeyboardInterrupt:
        say("Stopped. Run the same command to go on from here.")
        raise typer.Exit(130) from None
    shutil.rmtree(checkpoints, ignore_errors=True)
    return pack
