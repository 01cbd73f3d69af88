"""Signs from depth, and from few takes: python -m benchmarks.depth_signs DATA [PROTOCOL...]."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy import main, show
from benchmarks.packs import OUT, relisted, trained
from benchmarks.vocabulary import SENTENCES, WORDS
from signloop.edge.formats.dataset import load_dataset
from signloop.simulation.corpus import write_corpus
from signloop.training import evaluate


def utd(data: Path) -> None:
    show("utd_depth, trained on its train people", evaluate(trained(data / "utd_depth"), data / "utd_depth"))


def starter(data: Path) -> None:
    for split in ("train", "test"):
        show(f"utd_depth {split} people, starter pack", evaluate("motions", data / "utd_depth", split=split))


def simulated_sets() -> tuple[Path, Path]:
    """The corpus of 47 words, and its test sentences alone."""
    dataset = OUT / "data" / "47-words"
    if not dataset.exists():
        write_corpus(dataset, 0, 12, 47, 50, WORDS, lambda rng, _: SENTENCES[rng.integers(len(SENTENCES))], 0.0)
    tests = load_dataset(dataset).split("test")
    return dataset, relisted("47-words-sentences", (entry for entry in tests if entry.glosses))


def simulated(_: Path) -> None:
    dataset, sentences = simulated_sets()
    show("47 simulated words", evaluate(trained(dataset), sentences))
    show("  with the clips of stray movements", evaluate(trained(dataset), dataset))
    show("  without hand shape", evaluate(trained(dataset, "--hand-shape", "off"), sentences))


def taught(data: Path) -> None:
    """The first five takes of each word by one signer, against their other four."""
    for person in ("s7", "s1"):
        takes: Counter[tuple[str, ...]] = Counter()
        entries = []
        for entry in load_dataset(data / "isl_words").entries:
            if entry.person == person:
                takes[entry.glosses] += 1
                entries.append(replace(entry, split="train" if takes[entry.glosses] <= 5 else "test"))
        dataset = relisted(f"isl-5-takes-{person}", entries)
        show(f"isl_words, 5 takes a word by {person}", evaluate(trained(dataset), dataset))


def shapes(data: Path) -> None:
    report = evaluate(trained(data / "asl_depth_shapes", kind="handshape"), data / "asl_depth_shapes")
    print(f"asl_depth_shapes: {report['accuracy']:.1%} of {report['images']} images")


if __name__ == "__main__":
    main(__doc__, utd, starter, simulated, taught, shapes)
