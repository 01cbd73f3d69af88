"""`signloop train gestures`, and the rebuilding of its starter pack."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from signloop.cli import options
from signloop.cli.printing import say
from signloop.cli.training_run import Device, Effort, OpenData, Output, StartFrom, Terms, train_and_save

if TYPE_CHECKING:
    from signloop.training.trained import TrainedPack


def gestures(
    dataset: Annotated[
        Path, Argument(metavar="DATASET", help="Photos of hands, with an index.csv or in a folder for each label.")
    ],
    output: Output,
    method: Annotated[
        str | None, Option(metavar="NAME", help="learned, landmarks, skin-cnn or ss-roi.  [default: learned]")
    ] = None,
    start_from: StartFrom = None,
    add: Annotated[bool, Option("--add", help="Keep the gestures of the pack to start from, and add these.")] = False,
    fresh: Annotated[bool, Option("--fresh", help="Don't start from the starter pack's weights.")] = False,
    pose: Annotated[
        str | None, Option(metavar="PACK", help="Also try this pose pack's landmarks, and keep what does better.")
    ] = None,
    skin: options.Skin = None,
    mesh: Annotated[Path | None, Option(metavar="FOLDER", help="Also render the rigged hand in this folder.")] = None,
    min_confidence: options.MinConfidence = None,
    width: Annotated[int | None, Option(help="The networks' width.  [default: 8, or 16 for ss-roi]")] = None,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
    terms: Terms = "not stated",
) -> None:
    """Learn static gestures from labelled photos. If it is stopped, the same command goes on from there."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training import train_gestures

        return train_gestures(
            dataset,
            method=method,
            start_from=start_from,
            add=add,
            fresh=fresh,
            pose=pose,
            skin=skin,
            mesh=mesh,
            min_confidence=min_confidence,
            width=width,
            effort=effort,
            seed=seed,
            device=device,
            terms=terms,
            checkpoints=checkpoints,
        )

    if (pack := train_and_save(output, recipe)) is not None:
        say(f"Wrote {output}: {len(pack.labels) - 1} gestures, by the method {pack.gestures.method}.")
        if (test := pack.manifest.scores.get("test")) and test["accuracy"] is not None:
            say(f"On {test['images']} test images of gestures: {test['accuracy']:.1%} right.")


def starter_gestures(
    data: OpenData,
    output: Output,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Rebuild the starter pack `gestures-small`, from open photos and renders."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.gestures.starter import train_starter_gestures

        return train_starter_gestures(data, effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")


def starter_hands(data: OpenData, output: Output, effort: Effort = 1.0, seed: int = 0, device: Device = "auto") -> None:
    """Rebuild the starter pack `gestures`, from MediaPipe's hand models and open photos."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.hands.starter import train_starter_hands

        return train_starter_hands(data, effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")


def starter_landmarks(
    data: OpenData, output: Output, effort: Effort = 1.0, seed: int = 0, device: Device = "auto"
) -> None:
    """Rebuild the starter pack `landmarks`, from the same data as `starter-hands`."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.hands.starter import train_starter_landmarks

        return train_starter_landmarks(data, effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")
