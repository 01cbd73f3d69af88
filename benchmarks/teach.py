"""Signs that are taught from a few takes: python -m benchmarks.teach DATA [PART...] [--develop].

With --develop, the people who teach and those who are read are both from wlasl300's train split.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.packs import OUT, relisted
from signloop.edge import Clip, Pack, load_clip, load_pack, run, teach
from signloop.edge.formats.dataset import Entry, load_dataset
from signloop.edge.recognisers.signs.encoder import encoder_frames
from signloop.edge.recognisers.signs.loading import load_encoder
from signloop.edge.recognisers.signs.prototypes import encode_take
from signloop.edge.teaching.checks import ALIKE_ABOVE, DISAGREE_BELOW, take_similarities
from signloop.edge.teaching.takes import Take
from signloop.kernels.sign_tracks import sign_span
from signloop.training import evaluate
from signloop.training.signs.metrics import word_errors

WORDS, DRAWS = 20, 10
_PACK = OUT / "packs" / "taught"


def draws(data: Path, takes: int, count: int = DRAWS) -> Iterator[tuple[list[Entry], list[Entry]]]:
    """The takes to teach from, and all clips of their words by other people. Each count of takes has the same words."""
    dataset = load_dataset(data / "wlasl300")
    teachers, readers = dataset.split("train"), dataset.split("test")
    if "--develop" in sys.argv:
        held = set(sorted({entry.person for entry in teachers})[1::4])
        readers = [entry for entry in teachers if entry.person in held]
        teachers = [entry for entry in teachers if entry.person not in held]
    by_word = defaultdict(list)
    for entry in teachers:
        by_word[entry.glosses].append(entry)
    words = sorted({entry.glosses for entry in readers if entry.glosses and len(by_word[entry.glosses]) >= 3})
    for seed in range(count):
        rng = np.random.default_rng(seed)
        chosen = [words[i] for i in rng.choice(len(words), WORDS, replace=False)]
        taught = [by_word[word][i] for word in chosen for i in rng.permutation(len(by_word[word]))[:takes]]
        yield taught, [replace(entry, split="test") for entry in readers if entry.glosses in chosen]


def taught_pack(entries: Sequence[Entry], start_from: str | None = None) -> Pack:
    return teach(relisted("taught", entries), _PACK, start_from=start_from).pack


def accuracy(data: Path) -> None:
    for takes in (1, 3):
        scores, seconds = [], []
        for taught, tested in draws(data, takes):
            began = time.process_time()
            pack = taught_pack(taught)
            seconds.append(time.process_time() - began)
            report = evaluate(pack, relisted("taught-test", tested))
            scores.append([report[key] for key in ("top_1", "sentence_accuracy", "wrong", "rejected")])
        best, right, wrong, rejected = np.mean(scores, axis=0)
        print(
            f"{WORDS} words from {takes} takes: {best:.1%} before rejection (sd {np.std(scores, axis=0)[0]:.1%}); "
            f"{right:.1%} right, {wrong:.1%} wrong and {rejected:.1%} rejected. "
            f"Taught in {np.median(seconds):.1f} s of CPU",
            flush=True,
        )


def forgetting(data: Path) -> None:
    taught, _ = next(draws(data, 3))
    for name, pack in (("isl", load_pack("isl")), (f"isl and {WORDS} more", taught_pack(taught, "isl"))):
        report = evaluate(pack, data / "include_words")
        print(
            f"include_words, {name}: {report['sentence_accuracy']:.1%} right, top-1 {report['top_1']:.1%}", flush=True
        )


def said(pack: Pack, clip: Clip) -> list[str]:
    return [gloss for event in run(pack, clip) if event["type"] == "sentence" for gloss in event["glosses"]]


def zoomed(clip: Clip) -> Clip:
    assert clip.hands is not None
    return replace(clip, hands=clip.hands / 2 + 0.3)


def sentence(clips: Sequence[Clip]) -> Clip:
    """The signs with their rests cut out, and 0.2 s from each to the next."""
    times, hands, now = [], [], 0.0
    for clip in clips:
        _, arrived, leaving, _ = sign_span(clip.t.astype(np.float64), encoder_frames(clip, False))
        sign = clip.select(slice(arrived, leaving))
        assert sign.hands is not None
        times.append(sign.t - sign.t[0] + now)
        hands.append(sign.hands)
        now = times[-1][-1] + 0.2
    return Clip(np.concatenate(times), hands=np.concatenate(hands))


def own_takes(data: Path) -> None:
    """One signer's words, from one take each, so that joining them does not also change the signer."""
    entries = load_dataset(data / "wlasl300").split("train")
    person = "s12"
    taught = list({entry.glosses: entry for entry in entries if entry.person == person and entry.glosses}.values())[
        :WORDS
    ]
    pack, clips = taught_pack(taught), {entry.glosses[0]: load_clip(entry.path) for entry in taught}
    for name, change in (("as taught", lambda clip: clip), ("mirrored", Clip.mirrored), ("at half size", zoomed)):
        print(
            f"own takes, {name}: {sum(said(pack, change(clip)) == [word] for word, clip in clips.items())} of {WORDS}"
        )
    rng = np.random.default_rng(0)
    signed = [rng.choice(list(clips), rng.integers(2, 5), replace=False).tolist() for _ in range(20)]
    read = [said(pack, sentence([clips[word] for word in words])) for words in signed]
    right = sum(words == result for words, result in zip(signed, read, strict=True))
    wer = word_errors(signed, read).total() / sum(map(len, signed))
    print(f"joined into sentences of 2 to 4: {right} of {len(signed)}, WER {wer:.1%}")


def warnings(data: Path) -> None:
    """How often two takes cross each warning's threshold, by whether they are of one word."""
    encoder = load_encoder(load_pack("isl"))
    for name in ("wlasl300", "include_words"):
        entries = [entry for entry in load_dataset(data / name).split("train") if entry.glosses][:600]
        found = [(entry, encode_take(encoder, clip := load_clip(entry.path)), clip) for entry in entries]
        takes = [Take(entry.person, entry.glosses[0], clip, encoded) for entry, encoded, clip in found if encoded]
        words, pairs = np.array([take.gloss for take in takes]), np.triu_indices(len(takes), 1)
        similarities, is_same = take_similarities(takes)[pairs], (words[:, None] == words)[pairs]
        for kind, chosen in (("one word", similarities[is_same]), ("two words", similarities[~is_same])):
            shares = f"{np.mean(chosen < DISAGREE_BELOW):.1%} disagree, {np.mean(chosen > ALIKE_ABOVE):.2%} are alike"
            print(f"{name}, two takes of {kind}: {shares}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, forgetting, own_takes, warnings)}
    for name in [word for word in sys.argv[2:] if word != "--develop"] or parts:
        parts[name](Path(sys.argv[1]))
