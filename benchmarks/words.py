"""The sign encoder on real signers, INT8 and through the runtime: python -m benchmarks.words DATA [PROTOCOL...]."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import altered, calibration_error, main, readings, scrambled, show, show_rejected
from benchmarks.packs import OUT, relisted, trained
from signloop.edge import Clip, load_clip, load_pack, save_clip
from signloop.edge.core.clip import joined
from signloop.edge.formats.dataset import Entry, load_dataset
from signloop.training import evaluate

# A word lasts while a wrist is lifted by at least this share of its highest lift.
_LIFTED = 0.35


def ranks(title: str, report: dict[str, Any]) -> None:
    shares = ", ".join(
        f"{key} {report[key]:.1%}" for key in ("top_1", "top_5", "sentence_accuracy", "wrong", "rejected")
    )
    print(f"{title}: {report['clips']} clips, {shares}; {report['cpu_ms_per_frame']} ms of CPU a frame", flush=True)


def _word_frames(clip: Clip) -> tuple[int, int]:
    heights = clip.joints[:, [clip.joint_names.index(f"wrist_{side}") for side in ("left", "right")], 1].min(axis=1)
    lifted = np.flatnonzero(heights < np.nanmax(heights) - _LIFTED * (np.nanmax(heights) - np.nanmin(heights)))
    return lifted[0], lifted[-1] + 1


def sentence_of(clips: Sequence[Clip]) -> Clip:
    """The words one after another. Only the first keeps the rest before it, and the last the rest after it."""
    parts, now = [], 0.0
    for number, clip in enumerate(clips):
        first, stop = _word_frames(clip)
        part = clip.select(slice(first if number else 0, stop if number < len(clips) - 1 else None))
        parts.append(replace(part, t=part.t - part.t[0] + now))
        now = parts[-1].t[-1] + float(np.median(np.diff(clip.t)))
    return joined(parts)


def joined_sentences(entries: Sequence[Entry], name: str) -> Path:
    """Every clip once, in random sentences of two to four words from one sitting."""
    folder, rng, sentences = OUT / "data" / name, np.random.default_rng(0), []
    folder.mkdir(parents=True, exist_ok=True)
    for person in sorted({entry.person for entry in entries}):
        own = [entries[i] for i in rng.permutation(len(entries)) if entries[i].person == person]
        while len(own) >= 2:
            words = [own.pop() for _ in range(min(rng.integers(2, 5), len(own)))]
            save_clip(sentence_of([load_clip(word.path) for word in words]), path := folder / f"{len(sentences)}.npz")
            sentences.append(
                replace(words[0], path=path, glosses=tuple(word.glosses[0] for word in words), split="test")
            )
    return relisted(name, sentences)


def isl(data: Path) -> None:
    dataset, pack = data / "include_words", load_pack("isl")
    ranks("include_words", evaluate(pack, dataset))
    ranks(
        "  hands alone", evaluate(pack, altered(dataset, "include-hands", lambda clip: Clip(clip.t, hands=clip.hands)))
    )
    ranks("  mirrored", evaluate(pack, altered(dataset, "include-mirrored", Clip.mirrored)))
    show("  joined", evaluate(pack, joined_sentences(load_dataset(dataset).split("test"), "include-joined")))
    print(f"  calibration error {calibration_error(*readings(pack, load_dataset(dataset).split('test'))):.3f}")
    nonsense = evaluate(pack, altered(dataset, "include-scrambled", scrambled))
    print(f"  scrambled clips that give no sentence: {1 - nonsense['sentence_accuracy'] - nonsense['wrong']:.1%}")
    foreign = evaluate(pack, data / "asl_dictionary")
    accepted = foreign["unknown"]["accepted"] * foreign["unknown"]["clips"]
    accepted += (foreign["sentence_accuracy"] + foreign["wrong"]) * foreign["clips"]
    print(
        f"  asl_dictionary's signs that it accepts: {accepted / (foreign['clips'] + foreign['unknown']['clips']):.1%}"
    )


def unknown(data: Path) -> None:
    """The starter's whole recipe without ten of its words, so that the encoder has never seen them either."""
    words, folder = load_dataset(data / "include_words"), OUT / "data" / "without-10"
    labels = sorted({entry.glosses for entry in words.entries})
    unseen = {labels[i] for i in np.random.default_rng(1).choice(len(labels), 10, replace=False)}
    relisted("without-10/include_words", (e for e in words.split("train") if e.glosses not in unseen))
    relisted("without-10/dgs_words", load_dataset(data / "dgs_words").entries)
    pack, test = trained(folder, kind="starter-signs"), words.split("test")
    show_rejected("include_words without 10 words: ", pack, test, np.array([entry.glosses in unseen for entry in test]))


def wlasl(data: Path) -> None:
    dataset = data / "wlasl300"
    pack = trained(dataset)
    ranks("wlasl300", evaluate(pack, dataset))
    print(f"  calibration error {calibration_error(*readings(pack, load_dataset(dataset).split('test'))):.3f}")


if __name__ == "__main__":
    main(__doc__, isl, unknown, wlasl)
