"""Which word may follow which: a smoothed bigram, or a closed list of sentences."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import name_key, read_text

MAX_SENTENCES = 20_000
MAX_SENTENCE_WORDS = 100
_MAX_TABLE_CELLS = 10_000_000
_DISCOUNT = 0.6

Sentence = tuple[str, ...]


@dataclass(frozen=True)
class Grammar:
    """The search's tables, by state and word. State 0 is the start."""

    log_prob: np.ndarray
    next_state: np.ndarray
    end_log_prob: np.ndarray


def smoothed_bigram(sentences: Iterable[Sentence], labels: Sequence[str]) -> Grammar:
    """An interpolated Kneser-Ney bigram.

    A sentence counts once however often it was recorded: more takes don't make it likelier in use.
    """
    words = len(labels)
    number = {label: w for w, label in enumerate(labels)}
    counts = np.zeros((words + 1, words + 1))  # rows: start, then words; columns: words, then end
    for sentence in set(sentences):
        numbers = [number[gloss] for gloss in sentence]
        np.add.at(counts, ([0, *(w + 1 for w in numbers)], [*numbers, words]), 1)
    seen = counts > 0
    fallback = seen.sum(axis=0) + 1.0
    kept = counts - _DISCOUNT * seen
    freed = np.maximum(_DISCOUNT * seen.sum(axis=1, keepdims=True), 1e-9)
    prob = kept + freed * fallback / fallback.sum()
    log_prob = np.log(prob / prob.sum(axis=1, keepdims=True))
    next_state = np.tile(np.arange(1, words + 1), (words + 1, 1))
    return Grammar(log_prob[:, :words].copy(), next_state, log_prob[:, words].copy())


def closed_list(sentences: Iterable[Sentence], labels: Sequence[str]) -> Grammar:
    """A tree of the sentences' beginnings. A bigram would also allow their recombinations."""
    allowed = sorted(set(sentences))
    number = {label: w for w, label in enumerate(labels)}
    states: dict[Sentence, int] = {(): 0}
    for sentence in allowed:
        for length in range(1, len(sentence) + 1):
            states.setdefault(sentence[:length], len(states))
    if len(states) * len(labels) > _MAX_TABLE_CELLS:
        raise InputError(
            "the list of allowed sentences",
            f"its {len(states):,} beginnings times {len(labels):,} glosses is over {_MAX_TABLE_CELLS:,}",
            "Shorten it, or give it as extra sentences.",
        )
    log_prob = np.full((len(states), len(labels)), -np.inf)
    next_state = np.zeros(log_prob.shape, np.int64)
    end_log_prob = np.full(len(states), -np.inf)
    for beginning, state in states.items():
        if beginning:
            edge = states[beginning[:-1]], number[beginning[-1]]
            log_prob[edge], next_state[edge] = 0.0, state
    # Saying nothing stays possible, so that a twitch is not forced into a sentence.
    end_log_prob[[0, *(states[sentence] for sentence in allowed)]] = 0.0
    log_prob[0] -= np.log(len(allowed))
    return Grammar(log_prob, next_state, end_log_prob)


def read_sentences(path: str | os.PathLike[str], labels: Sequence[str]) -> tuple[Sentence, ...]:
    """A text file with one sentence a line. Empty lines and lines that start with '# ' are passed over."""
    path = Path(path)
    known = {name_key(label): label for label in labels}
    sentences = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        # ASL writes loan signs as #JOB, so a comment needs the space.
        if re.match(r"\s*#+(\s|$)", text):
            continue
        words = [
            piece
            for word in text.split()
            for piece in ([word] if name_key(word) in known else re.findall(r'[^,;".!?]+', word))
        ]
        for word in words:
            if name_key(word) not in known:
                raise InputError(
                    f"{path}, line {line}",
                    f"'{word[:80]}' is not one of the pack's glosses",
                    "Correct it, train on a clip that has it, or start the line with '# ' if it is a title.",
                )
        if len(words) > MAX_SENTENCE_WORDS:
            raise InputError(f"{path}, line {line}", f"over {MAX_SENTENCE_WORDS} glosses", "Write one sentence a line.")
        if words:
            sentences.append(tuple(known[name_key(word)] for word in words))
        if len(sentences) > MAX_SENTENCES:
            raise InputError(path, f"it has over {MAX_SENTENCES:,} sentences", "Shorten it.")
    if not sentences:
        raise InputError(path, "it has no sentences", "Write one sentence a line, with spaces between its glosses.")
    return tuple(dict.fromkeys(sentences))
