"""`train signs` with the encoder: start from a pack's, and tune it on a data set of any size."""

import os
from collections.abc import Sequence
from dataclasses import replace

from rich.console import Console
from rich.progress import track

from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Dataset, Entry
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.settings.signs import SignSettings
from signloop.edge.perception.perception import Perception
from signloop.edge.recognisers.signs.encoder import ENCODER
from signloop.edge.recognisers.signs.model import mirrored_words
from signloop.edge.recognisers.signs.vocabulary import load_vocabulary
from signloop.training.loop import Trainer
from signloop.training.signs.data import training_entries
from signloop.training.signs.encoder.calibration import Calibration, held_out_entries, split_takes
from signloop.training.signs.encoder.learner import Learner, by_word
from signloop.training.signs.encoder.network import EncoderShape, SignEncoder
from signloop.training.signs.encoder.reading import store_clip
from signloop.training.signs.encoder.store import TakeStore
from signloop.training.signs.encoder.tuning import trained_pack, tune
from signloop.training.signs.recordings import Recording, read_recordings
from signloop.training.signs.task import GATE_CLIPS
from signloop.training.task import shuffled
from signloop.training.trained import TrainedPack, training_record
from signloop.training.weights import load_weights

_CLIPS_AT_ONCE = 256


def train_encoder(
    dataset: Dataset,
    labels: Sequence[str],
    settings: SignSettings,
    parent: Pack,
    perception: Perception,
    trainer: Trainer,
    effort: float,
    terms: str,
    checkpoints: str | os.PathLike[str] | None,
) -> TrainedPack:
    """The pack has the calibrated threshold, and no test score yet."""
    inherited, started = load_vocabulary(parent), parent.signs.encoder
    assert started is not None
    network = SignEncoder(EncoderShape(**parent.manifest.networks[ENCODER].settings))
    load_weights(parent, ENCODER, network)
    store = TakeStore()
    held, held_out, gated = _read(dataset, labels, store, perception, trainer.console)
    trainer = trainer.resuming(
        checkpoints, (store.checksum, sorted(held_out), settings.mirror_pairs, effort, parent.manifest.files())
    )
    learner, takes = Learner(network, inherited.projection, store, trainer), store.takes
    learner.orient(takes, mirrored_words(labels, settings.mirror_pairs))
    guess = Calibration(started.sharpness, started.taught_floor)
    fitted = tune(learner, takes, split_takes(takes, held_out), len(labels), guess, effort)
    # With hands, a pack also runs where no body is tracked.
    inputs = Modalities(hand_dims=held.hand_dims) if held.hand_dims else held
    reads_body = held.joint_dims == held.hand_dims or not held.hand_dims
    return trained_pack(
        learner,
        takes,
        learner.vocabulary(takes, labels, fitted.floor, fitted.linear_gain),
        inputs,
        settings.model_copy(update={"min_confidence": fitted.min_confidence}),
        started.model_copy(update={"sharpness": fitted.sharpness, "reads_body": reads_body}),
        training_record(
            dataset.folder, [entry.person for entry in training_entries(dataset)], terms, parent, trainer.seed
        ),
        gated,
    )


def _read(
    dataset: Dataset, labels: Sequence[str], store: TakeStore, perception: Perception, console: Console
) -> tuple[Modalities, set[int], list[Recording]]:
    """Fill the store. Returns what the clips hold, the offsets of the held-out takes, and clips for the export gate."""
    entries, number = dataset.entries, {label: word for word, label in enumerate(labels)}
    trained_on = training_entries(dataset)
    held_out, for_gate = held_out_entries(trained_on), set(shuffled(dataset.split("val") or trained_on)[:GATE_CLIPS])
    offsets, gated, handless = set[int](), [], list[Entry]()
    for first in track(range(0, len(entries), _CLIPS_AT_ONCE), f"{'reading':<22}", console=console):
        # The first clip goes with every chunk, so that all are held to its modalities.
        chunk = [entries[0], *entries[max(first, 1) : first + _CLIPS_AT_ONCE]]
        recordings, held = read_recordings(chunk, perception, Console(quiet=True))
        for one in recordings[bool(first) and entries[0].split != "test" :]:
            takes = store_clip(store, one.entry, one.clip, number)
            offsets.update(take.offset for take in takes if one.entry in held_out)
            handless += [one.entry] * (len(takes) < len(one.entry.glosses))
            gated += [replace(one, cropped=None, crops=None)] * (one.entry in for_gate)
    if unseen := sorted(set(labels) - {labels[word] for word in by_word(store.takes)}):
        cause = f"no hand is tracked in any clip of '{unseen[0]}'"
        raise InputError(dataset.folder, cause, "Record it again, or remove its rows.")
    if handless:
        console.print(f"{len(handless)} clips show no hand and are left out, such as {handless[0].file}.")
    return held, offsets, gated
