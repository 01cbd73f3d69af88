"""A model of the contest asl-signs on dictionary videos: python benchmarks/contest.py MODEL DICTIONARY.

MODEL is what `signloop packs import` takes. DICTIONARY is a data set of one sign a video or clip, which is scored in
two halves. Pairs are two of its signs with the rest between them cut out, so they are no real signing.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from signloop.edge import Clip, load_clip
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.recognisers.signs.contest.importing import import_contest_model
from signloop.edge.recognisers.signs.loading import load_recogniser
from signloop.edge.recording.extraction import Extractor
from signloop.training.signs.evaluation import score_entries

# Frames that are left out where the hand comes and goes, and frames that lead from one sign to the next.
EDGE, BETWEEN = 4, 4


def joined(first: Clip, second: Clip) -> Clip:
    one, other = (np.flatnonzero(np.isfinite(clip.hands).any(axis=(1, 2, 3))) for clip in (first, second))
    arrays = {}
    for name in ("hands", "joints", "face"):
        before, after = getattr(first, name)[: one[-1] - EDGE], getattr(second, name)[other[0] + EDGE :]
        arrays[name] = np.concatenate([before, np.linspace(before[-1], after[0], BETWEEN + 2)[1:-1], after])
    return replace(first, t=np.arange(len(arrays["hands"])) / 30, **arrays)


def main(model: str, dictionary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pack = import_contest_model(model, Path(folder) / "asl")
    entries, recogniser = Extractor().with_landmarks(load_dataset(dictionary).entries), load_recogniser(pack)
    for name, half in (("first", entries[: len(entries) // 2]), ("second", entries[len(entries) // 2 :])):
        scores = score_entries(pack, half, "litert")
        print(name, "half:", {key: scores[key] for key in ("clips", "top_1", "top_5", "wrong", "rejected")})
        print("  other signs:", {key: scores["unknown"][key] for key in ("clips", "accepted")})
        known, outcomes = [entry for entry in half if set(entry.glosses) <= set(pack.labels)], []
        for one, other in zip(known[: len(known) // 2], known[len(known) // 2 :], strict=False):
            results = recogniser.read(joined(load_clip(one.path), load_clip(other.path)))
            said = tuple(gloss for result in results if result["type"] == "sentence" for gloss in result["glosses"])
            outcomes.append("right" if said == one.glosses + other.glosses else "wrong" if said else "rejected")
        print("  pairs:", {outcome: outcomes.count(outcome) for outcome in ("right", "wrong", "rejected")})
        print(f"  CPU a frame: {scores['cpu_ms_per_frame']} ms")
    network, landmarks = recogniser.model.networks["contest"], np.random.default_rng(0).random((24, 543, 3), np.float32)
    began = time.process_time()
    for _ in range(100):
        network(landmarks)
    print(f"One call of the model: {10 * (time.process_time() - began):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
