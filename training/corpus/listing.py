"""What a corpus holds: its recordings, and the sentences in each."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Entry, load_dataset
from signloop.edge.formats.files import name_key
from signloop.edge.formats.take_folder import VIDEO_SUFFIXES, gloss_by_name, shown_files
from signloop.training.corpus.elan import Mark, Transcript, read_eaf

POSE_SUFFIX = ".pose"
# Of two files of one take, the earlier kind is used.
_SUFFIXES = (POSE_SUFFIX, *VIDEO_SUFFIXES)
# With no sentence tier, a pause this long ends a sentence.
_PAUSE_S = 1.0


@dataclass(frozen=True)
class Recording:
    """It is one sentence, as `entry` says, or else has `sentences`. `marks` are all its glosses, in its seconds."""

    entry: Entry
    sentences: Sequence[Sequence[Mark]] | None = None
    marks: Sequence[Mark] = ()


@dataclass
class Corpus:
    # Where the glosses came from, in words.
    origin: str
    recordings: list[Recording] = field(default_factory=list)
    mirror_pairs: Sequence[tuple[str, str]] = ()
    left_out: list[str] = field(default_factory=list)

    @contextmanager
    def or_left_out(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.left_out.append(str(error))


def list_corpus(folder: Path, tiers: Sequence[str], sentence_tier: str | None) -> Corpus:
    if not folder.is_dir():
        raise InputError(folder, "it is no folder", "Give a folder of videos or .pose files.")
    files = shown_files(folder)
    media, transcripts = _one_for_each_take(files), [path for path in files if path.suffix.lower() == ".eaf"]
    index = next((path for path in files if path.parent == folder and path.name.casefold() == "index.csv"), None)
    if transcripts and (tiers or sentence_tier or not index):
        corpus = Corpus(f"{len(transcripts)} ELAN files, among {len(media)} videos or .pose files")
        for path in transcripts:
            with corpus.or_left_out():
                _add_transcribed(corpus, path, folder, media, read_eaf(path, tiers, sentence_tier), not sentence_tier)
        return corpus
    if tiers or sentence_tier:
        raise InputError(folder, "it has no .eaf files, and only those have tiers", "Leave the tiers out.")
    if index is not None and not (folder / "index.csv").exists():
        raise InputError(index, "its name has capitals", "Call it index.csv.")
    if index is not None:
        listed = load_dataset(folder)
        return Corpus(index.name, [Recording(entry) for entry in listed.entries], listed.mirror_pairs)
    if not media:
        remedy = f"Their names must end in {', '.join(_SUFFIXES)}."
        raise InputError(folder, "it has no videos and no .pose files", remedy)
    return Corpus("the names of their files or folders", [_by_name(path, folder) for path in media])


def _take(path: Path | PurePosixPath) -> str:
    """`a.mp4.pose` is of the take `a`."""
    inner = PurePosixPath(path.stem)
    return inner.stem if inner.suffix.lower() in _SUFFIXES else path.stem


def _one_for_each_take(files: Sequence[Path]) -> list[Path]:
    found = [path for suffix in reversed(_SUFFIXES) for path in files if path.suffix.lower() == suffix]
    return sorted({(path.parent, name_key(_take(path))): path for path in found}.values())


def _by_name(path: Path, folder: Path) -> Recording:
    gloss = gloss_by_name(path, folder, _take(path))
    return Recording(Entry(path.relative_to(folder).as_posix(), path, "", (gloss,), "", None))


def _add_transcribed(
    corpus: Corpus, path: Path, folder: Path, media: list[Path], transcript: Transcript, by_pauses: bool
) -> None:
    if not transcript.glosses:
        raise InputError(path, "it has no glosses", "Name their tier with --tier, or take the file out.")
    video, origin_s = _medium(path, transcript, media)
    moved = {mark: Mark(mark.start + origin_s, mark.end + origin_s, mark.text) for mark in transcript.glosses}
    sentences = [[moved[mark] for mark in sentence] for sentence in _sentences(transcript, by_pauses) if sentence]
    if sentences:
        entry = Entry(path.relative_to(folder).as_posix(), video, transcript.person, (), "", None)
        corpus.recordings.append(Recording(entry, sentences, list(moved.values())))
    if outside := set(moved.values()).difference(*sentences):
        cause = f"{len(outside)} of its {len(moved)} glosses, which lie in no sentence"
        raise InputError(path, cause, "Mark their sentences, or leave out --sentence-tier.")


def _medium(path: Path, transcript: Transcript, media: list[Path]) -> tuple[Path, float]:
    """A link is often to another computer's folders, so it counts by its name. Only the corpus is searched."""
    links = [(PurePosixPath(link), origin_s) for link, origin_s in transcript.media.items()]
    links = [link for link in links if link[0].suffix.lower() in _SUFFIXES]
    choices = [*links, (PurePosixPath(path.name), links[0][1] if links else 0.0)]
    if transcript.has_other_people and len({_take(link) for link, _ in links}) > 1:
        own = rf"(?<![^\W_]){re.escape(name_key(transcript.person))}(?![^\W_])"
        choices = [link for link in links if transcript.person and re.search(own, name_key(link[0].stem))]
        if not choices:
            cause = f"it has several people, and no video is named after '{transcript.person}'"
            raise InputError(path, cause, "Put the participant in the video's name, or link only that video.")
    for linked, origin_s in choices:
        if named := [one for one in media if name_key(_take(one)) == name_key(_take(linked))]:
            exact = [one for one in named if one.parent.resolve() == (path.parent / linked).parent.resolve()]
            near = exact or [one for one in named if one.parent == path.parent] or named
            if len(near) > 1:
                raise InputError(path, f"several folders have a '{linked.stem}'", "Put its video beside it.")
            return near[0], origin_s
    remedy = "Put the video beside it, under the name that it links to."
    raise InputError(path, "its video is not in the corpus", remedy)


def _sentences(transcript: Transcript, by_pauses: bool) -> Iterator[list[Mark]]:
    for sentence in transcript.sentences:
        yield [mark for mark in transcript.glosses if sentence.start <= (mark.start + mark.end) / 2 < sentence.end]
    current: list[Mark] = []
    for mark in transcript.glosses if by_pauses else ():
        if current and mark.start - max(one.end for one in current) >= _PAUSE_S:
            yield current
            current = []
        current.append(mark)
    yield current
