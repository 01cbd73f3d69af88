"""The recordings that a corpus lists, and what is wrong with those that are left out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Entry
from signloop.edge.sources.excerpts import Excerpt
from signloop.training.corpus.elan import Mark


@dataclass(frozen=True)
class Recording:
    """It is one sentence, as `entry` says, or else has `sentences`. `marks` are all its glosses, in its seconds.

    With an `excerpt`, it is only that part of the entry's video.
    """

    entry: Entry
    sentences: Sequence[Sequence[Mark]] | None = None
    marks: Sequence[Mark] = ()
    excerpt: Excerpt | None = None


@dataclass
class Corpus:
    # Where the glosses came from, in words.
    origin: str
    recordings: list[Recording] = field(default_factory=list)
    # With None, the data set pairs its glosses by their names.
    mirror_pairs: Sequence[tuple[str, str]] | None = None
    left_out: list[str] = field(default_factory=list)
    # A partial download lacks thousands, so these are told apart from the other faults.
    missing: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)

    @contextmanager
    def or_left_out(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.left_out.append(str(error))
