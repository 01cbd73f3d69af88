"""`signloop train pose`, and the rebuilding of its starter pack."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from signloop.cli.printing import say
from signloop.cli.training_run import Device, Effort, OpenData, Output, StartFrom, Terms, train_and_save

if TYPE_CHECKING:
    from signloop.training.trained import TrainedPack

_LABELLER = Option(metavar="PACK", help="A pose pack that model-labels photos which have no landmarks.")
_STARTER_LABELLER = Option(metavar="PACK", help="Model-label the photos with this pose pack, and not with MediaPipe.")


def pose(
    datasets: Annotated[
        list[Path], Argument(metavar="DATASET...", help="COCO keypoints or masks, RHD, STB, FreiHAND or OneHand10K.")
    ],
    output: Output,
    start_from: StartFrom = None,
    fresh: Annotated[bool, Option("--fresh", help="Pre-train on renders, and don't start from the starter.")] = False,
    labeller: Annotated[str | None, _LABELLER] = None,
    mesh: Annotated[Path | None, Option(metavar="FOLDER", help="Also render the rigged hand in this folder.")] = None,
    width: Annotated[int | None, Option(help="The networks' width.  [default: 8]")] = None,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
    terms: Terms = "not stated",
) -> None:
    """Learn hand landmarks from one or more data sets. If it is stopped, the same command goes on from there."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training import train_pose

        return train_pose(
            datasets,
            start_from=start_from,
            fresh=fresh,
            labeller=labeller,
            mesh=mesh,
            width=width,
            effort=effort,
            seed=seed,
            device=device,
            terms=terms,
            checkpoints=checkpoints,
        )

    if (pack := train_and_save(output, recipe)) is not None:
        say(f"Wrote {output}.")
        if (test := pack.manifest.scores.get("test")) and test["pck"] is not None:
            say(f"On {test['hands']} test hands: {test['pck']:.1%} of the landmarks are within 0.2 of the box.")


def starter_pose(
    data: OpenData,
    output: Output,
    labeller: Annotated[str | None, _STARTER_LABELLER] = None,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Rebuild the starter pack `pose`, from renders and model-labelled open photos."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.pose.starter import train_starter_pose

        return train_starter_pose(data, labeller, effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")
