"""From a data set to trained networks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from rich.console import Console

from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.formats.clip import holds_depth
from signloop.edge.formats.dataset import Dataset, Entry
from signloop.edge.formats.pack import SIGNS_STARTER, Pack, PackLike, as_pack, load_starter, refuse_contest_model
from signloop.edge.formats.settings.signs import HandShape
from signloop.edge.formats.take_folder import open_takes
from signloop.edge.perception.perception import Perception
from signloop.edge.recognisers.signs.loading import TextFile, adjusted
from signloop.edge.recognisers.signs.model import grammar_of
from signloop.edge.recording.extraction import Extractor
from signloop.training.loop import check_limits, open_trainer
from signloop.training.signs.bilstm import train_bilstm
from signloop.training.signs.data import training_entries, vocabulary
from signloop.training.signs.encoder.recipe import train_encoder
from signloop.training.signs.evaluation import score_entries
from signloop.training.signs.recordings import read_recordings
from signloop.training.task import shuffled
from signloop.training.trained import TrainedPack

_WIDTHS = (8, 1024)
_METHODS = ("encoder", "bilstm")
_CHECKED_TAKES, _LEAST_READ = 20, 0.8


@checks_flags
def train_signs(
    dataset: str | os.PathLike[str],
    *,
    method: str | None = None,
    start_from: PackLike | None = None,
    sentences: TextFile | None = None,
    only_sentences: TextFile | None = None,
    cutter: str | None = None,
    min_confidence: float | None = None,
    hand_shape: str | None = None,
    stored_joints: bool = False,
    pose: PackLike | None = None,
    width: int | None = None,
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    terms: str = "not stated",
    checkpoints: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> TrainedPack:
    """Train on all but the test split. `signloop.export.save_pack` makes a pack of the result.

    With a `checkpoints` folder, the same call goes on where an earlier one stopped. The other options are
    those of `signloop train signs`.
    """
    check_limits(_WIDTHS, width=width, effort=effort, seed=seed, min_confidence=min_confidence)
    if hand_shape not in (None, *get_args(HandShape)):
        raise InputError(f"hand shape '{hand_shape}'", "there is no such use", "Choose required, optional or off.")
    opened, parent = open_takes(dataset), None if start_from is None else as_pack(start_from)
    if parent is not None:
        refuse_contest_model(parent)
    labels, settings = vocabulary(opened)
    settings = adjusted(settings, labels, sentences=sentences, only_sentences=only_sentences, cutter=cutter)
    grammar_of(settings, labels)  # One that is too large is refused now, not after training.
    with open_trainer(seed, device, progress) as trainer:
        trainer.console.print(f"Reading {len(opened.entries)} clips with {len(labels)} glosses.")
        opened = replace(opened, entries=tuple(Extractor(pose, console=trainer.console).with_landmarks(opened.entries)))
        perception = Perception(stored_joints=stored_joints)
        common = (perception, trainer, effort, terms, checkpoints)
        if _uses_encoder(method, opened, parent, perception, hand_shape, width):
            trained = train_encoder(opened, labels, settings, parent or load_starter(SIGNS_STARTER), *common)
        else:
            trained = train_bilstm(opened, labels, settings, parent, *common, hand_shape, width)
    assert trained.signs is not None
    score = partial(scores_on, opened.split("test"), stored_joints) if opened.split("test") else None
    return replace(
        trained,
        signs=adjusted(trained.signs, labels, min_confidence=min_confidence),
        score=score,
        warning=partial(_unread_takes, training_entries(opened), stored_joints),
    )


def _uses_encoder(
    method: str | None,
    dataset: Dataset,
    parent: Pack | None,
    perception: Perception,
    hand_shape: str | None,
    width: int | None,
) -> bool:
    """Unless the user chose, the encoder gets what it reads better: single signs with hand landmarks and no depth."""
    if method not in (None, *_METHODS):
        raise InputError(f"method '{method}'", "there is none by that name", f"Use {' or '.join(_METHODS)}.")
    if parent is not None:
        inherited = "bilstm" if parent.signs.encoder is None else "encoder"
        if method not in (None, inherited):
            raise InputError(parent.folder, f"its method is {inherited}, not {method}", "Leave the method out.")
        method = inherited
    entries = training_entries(dataset)
    of_bilstm = width is not None or hand_shape in ("required", "optional")
    if method == "encoder":
        if of_bilstm:
            raise InputError("method 'encoder'", "width and hand shape are the BiLSTM's options", "Leave them out.")
        if unmarked := [entry for entry in entries if len(entry.glosses) > 1 and entry.spans is None]:
            cause = "the encoder learns from single signs, and this sentence has no spans"
            raise InputError(unmarked[0].path, cause, "Give its spans, or use --method bilstm.")
    if method is not None or of_bilstm or any(len(entry.glosses) > 1 for entry in entries):
        return method == "encoder"
    _, held = read_recordings(entries[:1], perception, Console(quiet=True))
    # Videos are clips by now, so any other file is a depth camera's.
    with_depth = (one.path.suffix.lower() != ".npz" or holds_depth(one.path) for one in entries)
    return bool(held.hand_dims) and not any(with_depth)


def scores_on(entries: Sequence[Entry], stored_joints: bool, pack: Pack, backend: str) -> dict[str, Any]:
    report = score_entries(pack, entries, backend, stored_joints=stored_joints)
    return {key: report[key] for key in ("clips", "wer", "sentence_accuracy", "rejected")}


def _unread_takes(entries: Sequence[Entry], stored_joints: bool, pack: Pack, backend: str) -> str | None:
    """A pack that can't read what it was trained on has a fault in its data or its threshold."""
    checked = shuffled([entry for entry in entries if entry.glosses])[:_CHECKED_TAKES]
    report = score_entries(pack, checked, backend, stored_joints=stored_joints)
    if 1 - report["wer"] >= _LEAST_READ:
        return None
    shares = [report[key] for key in ("sentence_accuracy", "wrong", "rejected")]
    right, wrong, rejected = (round(share * len(checked)) for share in shares)
    return (
        f"Warning: of {len(checked)} of its own training clips, the pack reads only {right} rightly. "
        f"It misreads {wrong}, rejects {rejected} and notices no signing in {len(checked) - right - wrong - rejected}. "
        "To see which, run `signloop eval PACK DATASET --split train`."
    )
