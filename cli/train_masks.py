"""`signloop train masks`, and the rebuilding of its starter pack."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from signloop.cli.printing import say
from signloop.cli.training_run import Device, Effort, OpenData, Output, StartFrom, Terms, train_and_save

if TYPE_CHECKING:
    from signloop.training.trained import TrainedPack


def masks(
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A folder of COCO or Labelme files.")],
    output: Output,
    start_from: StartFrom = None,
    fresh: Annotated[bool, Option("--fresh", help="Pre-train on renders, and don't start from the starter.")] = False,
    backbone: Annotated[
        str | None, Option(metavar="NAME", help="tuned, slim, or resnet18, 34, 50 or 101.  [default: tuned]")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="FOLDER|NAME", help="A ResNet's ImageNet weights: a folder, or a name on the hub.")
    ] = None,
    width: Annotated[int | None, Option(help="The pyramid's channels.  [default: 32, or 64 with a ResNet]")] = None,
    view: Annotated[int | None, Option(metavar="PIXELS", help="The longer side at which pictures are seen.")] = None,
    bottom_up: Annotated[bool | None, Option(help="The bottom-up path and its fusion.  [default: on]")] = None,
    dropout: Annotated[bool, Option(help="Dropout in the RPN and after RoIAlign.")] = True,
    mask_iou: Annotated[bool, Option(help="The MaskIoU head.")] = True,
    flip: Annotated[bool, Option(help="Learn from mirror images too. Not for labels such as left and right.")] = True,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
    terms: Terms = "not stated",
) -> None:
    """Learn each hand's mask and gesture. If it is stopped, the same command goes on from there."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training import train_masks

        return train_masks(
            dataset,
            start_from=start_from,
            fresh=fresh,
            backbone=backbone,
            weights=weights,
            width=width,
            view=view,
            bottom_up=bottom_up,
            dropout=dropout,
            mask_iou=mask_iou,
            flip=flip,
            effort=effort,
            seed=seed,
            device=device,
            terms=terms,
            checkpoints=checkpoints,
        )

    if (pack := train_and_save(output, recipe)) is not None:
        say(f"Wrote {output}.")
        if (test := pack.manifest.scores.get("test")) and test["mask_ap50"] is not None:
            say(f"On {test['images']} test images: mask AP50 {test['mask_ap50']:.3f}.")


def starter_masks(
    data: OpenData,
    output: Output,
    labeller: Annotated[
        str | None,
        Option(metavar="PACK", help="A pose pack that model-labels the photos.  [default: MediaPipe's in DATA]"),
    ] = None,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Rebuild the starter pack `masks`, from renders and model-labelled open photos."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.masks.starter import train_starter_masks

        return train_starter_masks(data, labeller, effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")
