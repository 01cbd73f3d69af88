"""`signloop train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from signloop.cli import options
from signloop.cli.printing import say
from signloop.cli.train_fingerspelling import starter_fingerspelling
from signloop.cli.train_gestures import gestures, starter_gestures, starter_hands, starter_landmarks
from signloop.cli.train_handshape import handshape
from signloop.cli.train_masks import masks, starter_masks
from signloop.cli.train_pose import pose, starter_pose
from signloop.cli.training_run import Device, Effort, Output, StartFrom, Terms, train_and_save

if TYPE_CHECKING:
    from signloop.training.trained import TrainedPack

_LENIENT = 0.1

train = typer.Typer(no_args_is_help=True, help="Train a pack on a data set.")


@train.command()
def signs(
    dataset: options.Dataset,
    output: Output,
    method: Annotated[
        str | None, Option(metavar="NAME", help="encoder or bilstm.  [default: encoder for single signs with hands]")
    ] = None,
    start_from: StartFrom = None,
    sentences: options.Sentences = None,
    only_sentences: options.OnlySentences = None,
    cutter: options.Segmenter = None,
    min_confidence: options.MinConfidence = None,
    hand_shape: Annotated[
        str | None, Option(metavar="USE", help="Hand shape from depth: required, optional or off.")
    ] = None,
    stored_joints: options.StoredJoints = False,
    pose: options.Pose = None,
    width: Annotated[int | None, Option(help="The BiLSTM's width.  [default: 96]")] = None,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
    terms: Terms = "not stated",
) -> None:
    """Learn sign sentences from words or sentences. If it is stopped, the same command goes on from there."""
    from signloop.edge.maintenance.check_inputs import add_checks_from_takes
    from signloop.edge.recording.extraction import Extractor

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training import train_signs

        return train_signs(
            dataset,
            method=method,
            start_from=start_from,
            sentences=sentences,
            only_sentences=only_sentences,
            cutter=cutter,
            min_confidence=min_confidence,
            hand_shape=hand_shape,
            stored_joints=stored_joints,
            pose=pose,
            width=width,
            effort=effort,
            seed=seed,
            device=device,
            terms=terms,
            checkpoints=checkpoints,
        )

    if (pack := train_and_save(output, recipe)) is None:
        return
    add_checks_from_takes(pack, Path(dataset), Extractor(pose))
    say(f"Wrote {output}: {len(pack.labels)} glosses; rejects below confidence {pack.signs.min_confidence}.")
    if min_confidence is None and pack.signs.min_confidence < _LENIENT:
        say("So low a threshold lets most unknown signing through. For fewer wrong sentences, raise --min-confidence.")
    if test := pack.manifest.scores.get("test"):
        say(f"On {test['clips']} test clips: WER {test['wer']:.1%}, sentences right {test['sentence_accuracy']:.1%}.")


@train.command()
def starter_signs(
    data: Annotated[Path, Argument(metavar="DATA", help="The folder of open data sets that docs/signs.md lists.")],
    output: Output,
    effort: Effort = 1.0,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Rebuild the starter pack `isl` and its encoder, from open data and simulated signs."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.signs.encoder.starter import train_starter_signs

        return train_starter_signs(data, effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")


train.command()(handshape)
train.command()(gestures)
train.command()(pose)
train.command()(masks)
train.command()(starter_gestures)
train.command()(starter_hands)
train.command()(starter_landmarks)
train.command()(starter_pose)
train.command()(starter_masks)
train.command()(starter_fingerspelling)


@train.command()
def starter_signals(output: Output, effort: Effort = 1.0, seed: int = 0, device: Device = "auto") -> None:
    """Rebuild the starter pack `signals`, from simulated people alone."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.signals.starter import train_starter_signals

        return train_starter_signals(effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")


@train.command()
def body(output: Output, effort: Effort = 1.0, seed: int = 0, device: Device = "auto") -> None:
    """Rebuild the body tracker's network, from renders alone."""

    def recipe(checkpoints: Path) -> "TrainedPack":
        from signloop.training.body.recipe import train_body

        return train_body(effort, seed, device, checkpoints)

    if train_and_save(output, recipe) is not None:
        say(f"Wrote {output}.")
