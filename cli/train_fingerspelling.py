"""The rebuilding of the starter pack `fingerspelling`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from signloop.cli.printing import say
from signloop.cli.training_run import Device, Effort, Output, train_and_save

if TYPE_CHECKING:
    from signloop.training.trained import TrainedPack


def starter_fingerspelling(
    data: Annotated[Path, Argument(metavar="DATA", help="The folder of data sets that docs/fingerspelling.md lists.")],
    tables: Annotated[Path, Argument(metavar="TABLES", help="The folder of repositories that it lists.")],
    output: Output,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Rebuild the starter pack `fingerspelling`, from open photos, tables of landmarks and a rigged hand."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.spelling.hands import open_hands
        from signloop.training.spelling.starter import train_starter_fingerspelling

        return train_starter_fingerspelling(open_hands(data, tables), effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")
