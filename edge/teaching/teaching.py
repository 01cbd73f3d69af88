"""From a folder of takes to a pack."""

import csv
import io
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from signloop.edge.core.clip import JOINT_NAMES, Clip, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.flags import checks_flags
from signloop.edge.formats.dataset import Dataset, Entry
from signloop.edge.formats.files import name_key
from signloop.edge.formats.media import is_video, some, stated_seconds
from signloop.edge.formats.pack import (
    SIGNS_STARTER,
    Pack,
    PackLike,
    TrainingRecord,
    as_pack,
    check_destination,
    load_pack,
    load_starter,
    phrases_of,
    write_pack,
)
from signloop.edge.formats.paths import as_text
from signloop.edge.formats.table import read_table
from signloop.edge.perception.engine_set import EngineSet
from signloop.edge.perception.perception import Perception
from signloop.edge.recognisers.signs.loading import load_encoder
from signloop.edge.recognisers.signs.vocabulary import load_vocabulary
from signloop.edge.recording.extraction import Extractor
from signloop.edge.sources import read_clip
from signloop.edge.sources.opencv import require_opencv
from signloop.edge.teaching import checks, editing
from signloop.edge.teaching.listing import Warn, list_takes
from signloop.edge.teaching.report import TeachingReport
from signloop.edge.teaching.takes import Take, check_length, takes_of


@checks_flags
def teach(
    dataset: str | os.PathLike[str] | None,
    output: str | os.PathLike[str],
    *,
    start_from: PackLike | None = None,
    remove: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    mirror: bool = False,
    terms: str = "not stated",
    backend: str = "auto",
    progress: bool = False,
) -> TeachingReport:
    """Write a signs pack from one or more takes of each sign. The options are those of `signloop teach`.

    `dataset` is a data set, or a folder of videos and clips that are named after their signs. With `start_from` the
    pack also keeps that one's signs, but for those to `remove`, and `dataset` may be None. If that is a gestures pack,
    gestures are taught, from photos or videos.
    """
    output, remove, rename = Path(output), [remove] if isinstance(remove, str) else remove, rename or {}
    if start_from is None and (remove or rename):
        raise InputError("--remove and --rename", "they change the signs of a pack", "Name it with --from.")
    if dataset is None and not (remove or rename):
        raise InputError("teach", "there is nothing to teach", "Give a folder of takes, or --remove or --rename.")
    check_destination(output)
    base = load_starter(SIGNS_STARTER) if start_from is None else as_pack(start_from)
    if base.manifest.kind == "gestures":
        require_opencv()
        from signloop.edge.teaching.gestures import teach_gestures

        return teach_gestures(None if dataset is None else Path(dataset), output, base, remove, rename, terms, backend)
    known = load_vocabulary(base).signs
    assert base.signs.encoder is not None
    names = {} if start_from is None else editing.new_names(base, remove, rename)
    kept = [replace(sign, label=names[sign.label]) for sign in known if sign.label in names]

    warnings: list[str] = []
    listed = Dataset(output, (), ()) if dataset is None else list_takes(Path(dataset), names.values(), warnings.append)
    extractor = Extractor(None, backend, mirror, Console(stderr=True, quiet=not progress))
    clips = _clips(_short(listed.entries, warnings.append), extractor, mirror, backend, warnings.append)
    inputs = _inputs(list(clips.values()), base.manifest.inputs) if start_from is None else base.manifest.inputs
    takes = _takes(clips, base, inputs, backend, warnings.append)
    if dataset is not None and not takes:
        raise InputError(dataset, "it has no take of a sign that can be learnt", " ".join(warnings[:3]) or "Add one.")
    counts = Counter(take.gloss for take in takes)
    if missed := sorted({gloss for entry in listed.entries for gloss in entry.glosses} - set(counts)):
        warnings.append(f"Not taught, since no take is left: {some(missed)}.")

    pairs = editing.mirror_pairs(base, names, listed.mirror_pairs)
    groups = editing.by_right_handed_gloss(takes, pairs)
    new = editing.new_signs(groups, base.signs.encoder.taught_floor, pairs)
    signs = editing.joined(kept, new)
    record = _record(base, listed, len(takes), terms, start_from is not None) if takes else base.manifest.training
    pack = editing.edited_pack(base, names, signs, pairs, inputs=inputs, training=record)

    warnings += [*checks.disagreements(groups), *checks.second_meanings(kept, new), *checks.likenesses(signs, groups)]
    no_signs = {one.file: clip for one, clip in clips.items() if not (one.glosses or clip.contents.lacking(inputs))}
    read, checked = checks.read_back(pack, takes, no_signs, backend, warnings.append)
    phrases = _kept_phrases(base, names) if names and not phrases_of(output).exists() else None
    write_pack(output, pack.manifest, pack.contents, None if phrases is None else phrases.encode())
    return TeachingReport(load_pack(output), dict(counts), checked, read, tuple(warnings))


def _short(entries: Sequence[Entry], warn: Warn) -> list[Entry]:
    """Without the videos that are too long for one sign, since finding their landmarks would take minutes."""
    short = []
    for entry in entries:
        try:
            if entry.glosses and entry.spans is None and is_video(entry.path):
                check_length(entry.file, stated_seconds(entry.path))
            short.append(entry)
        except InputError as error:
            warn(f"Left out {error}")
    return short


def _clips(entries: Sequence[Entry], extractor: Extractor, mirror: bool, backend: str, warn: Warn) -> dict[Entry, Clip]:
    """The landmarks or joints of each entry that can be read."""
    faults: dict[Path, InputError] = {}
    clips, perception = {}, Perception(EngineSet(backend))
    for entry, found in zip(entries, extractor.with_landmarks(entries, faults=faults), strict=True):
        try:
            if entry.path in faults:
                raise faults[entry.path]
            clip = read_clip(found.path)
        except InputError as error:
            warn(f"Left out {error}")
            continue
        clip = perception.observe_clip(clip.mirrored() if mirror and found.path == entry.path else clip)
        clips[entry] = replace(clip, depth=None, intrinsics=None)
    return clips


def _inputs(clips: Sequence[Clip], usual: Modalities) -> Modalities:
    """What a new pack asks of a source: landmarks as a colour camera gives them, unless no take has those."""
    if not clips or any(not clip.contents.lacking(usual) for clip in clips):
        return usual
    held = clips[0].contents
    if held.hand_dims:
        return Modalities(hand_dims=held.hand_dims)
    return Modalities(tuple(name for name in JOINT_NAMES if name in held.joint_names), held.joint_dims)


def _takes(clips: Mapping[Entry, Clip], base: Pack, inputs: Modalities, backend: str, warn: Warn) -> list[Take]:
    encoder, takes = load_encoder(base, backend), []
    for entry, clip in clips.items():
        try:
            takes += list(takes_of(entry, clip, encoder, inputs, warn)) if entry.glosses else []
        except InputError as error:
            warn(f"Left out {error}")
    return takes


def _record(base: Pack, listed: Dataset, takes: int, terms: str, keeps_signs: bool) -> TrainingRecord:
    """The encoder's credit stays, whether or not its signs do."""
    old, name = base.manifest.training, as_text(listed.folder.resolve().name)
    credit, people = f"{name}: {terms}", len({entry.person for entry in listed.entries})
    return TrainingRecord(
        data=", ".join(dict.fromkeys([*(old.data.split(", ") if keeps_signs else ()), name])),
        terms=old.terms if credit in old.terms else f"{old.terms}; {credit}",
        clips=takes + old.clips * keeps_signs,
        people=people + old.people * keeps_signs,
        seed=old.seed,
    )


def _kept_phrases(base: Pack, names: Mapping[str, str]) -> str | None:
    """The pack's phrase table without the rows of signs that were removed or renamed."""
    if not (path := phrases_of(base.folder)).is_file():
        return None
    gone = {name_key(label) for label in base.labels if names.get(label) != label}
    columns = ("glosses", "text", "topic", "video", "figure")
    rows = [row for _, row in read_table(path, columns[:2], columns[2:])]
    rows = [row for row in rows if row["text"] or row["topic"] or row["video"]]
    rows = [row for row in rows if gone.isdisjoint(map(name_key, row["glosses"].split()))]
    used = [column for column in columns if column == "text" or any(row[column] for row in rows)]
    csv.writer(table := io.StringIO(), lineterminator="\n").writerows([used, *(map(row.get, used) for row in rows)])
    return table.getvalue() if rows else None
