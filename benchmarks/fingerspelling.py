"""The starter pack `fingerspelling` on people whom it was not trained on, and on signs that spell nothing.

    python -m benchmarks.fingerspelling DATA CLONES [--only photos videos words signs speed] [--split val]

docs/fingerspelling.md lists the repositories that CLONES holds. Landmarks are kept between runs.
"""

import argparse
import csv
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.packs import OUT
from signloop.edge import Clip, Frame, Pipeline, load_clip, save_clip
from signloop.edge.core.frames import frame_of
from signloop.edge.formats.dataset import Entry, load_dataset
from signloop.edge.formats.names import MAX_LETTERS, MAX_NAMES
from signloop.edge.formats.take_folder import open_takes
from signloop.edge.recognisers.spelling.shapes import SYMBOLS, TWINS
from signloop.edge.recording.extraction import Extractor
from signloop.simulation.spelling import rigged_alphabet, spelled_clip
from signloop.training.corpus.pose_files import read_pose_file

PACK, KEPT = "fingerspelling", OUT / "fingerspelling"
PHOTOS = "ASL-Finger-Spelling-Recognition/asl_dataset"
VIDEOS = "AslSignLanguageWeb/static/sign_language_videos/alphabet"
POSES = "spoken-to-signed-translation/spoken_to_signed/assets/fingerspelling_lexicon"
PEOPLE = {"val": ("hand1", "hand3"), "test": ("hand2", "hand4", "hand5")}
PHOTOS_A_SYMBOL = 4
WORDS = [
    "ANNA",
    "JOHN",
    "MARIA",
    "ZOE",
    "LIZ",
    "JIM",
    "BOB",
    "WILLIAM",
    "EMMA",
    "KATE",
    "QUINN",
    "XAVIER",
    "SUSAN",
    "PETER",
    "GRACE",
    "HARRY",
    "DAVID",
    "FRED",
    "OTTO",
    "RUTH",
    "AARON",
    "JAZZ",
    "MUHAMMAD",
    "VICKY",
    "1984",
    "350",
    "718",
    "1200",
]
# Each is one or two letters from a listed word.
UNLISTED = [
    "HANNA",
    "JOAN",
    "MARIO",
    "JOE",
    "LIV",
    "KIM",
    "ROB",
    "GILLIAN",
    "EMMY",
    "NATE",
    "QUEEN",
    "SUSIE",
    "PETRA",
    "TRACE",
    "LARRY",
    "DAVIS",
    "FREYA",
    "1985",
]


def results(pipeline: Pipeline, clip: Clip) -> list[dict]:
    events = [event for i in range(len(clip.t)) for event in pipeline.process(frame_of(clip.select(slice(i, i + 1))))]
    return [dict(event) for event in events + pipeline.flush() if event["type"] in ("sentence", "rejected")]


def outcome(events: Sequence[dict], *right: str) -> str:
    said = [gloss for event in events if event["type"] == "sentence" for gloss in event["glosses"]]
    return ("right" if " ".join(said) in right else "wrong") if said else "rejected" if events else "nothing"


def first_reading(events: Sequence[dict]) -> str:
    readings = [one["glosses"][0] for event in events for one in (event, *event["alternatives"]) if "glosses" in one]
    return readings[0] if readings else "nothing"


def shares(outcomes: Iterable[str]) -> str:
    counts = Counter(outcomes)
    return f"{counts.total()}: " + ", ".join(f"{n / counts.total():.1%} {name}" for name, n in counts.most_common())


def photo_clips(clones: Path, split: str) -> dict[tuple[str, str], list[Clip]]:
    """By person and symbol. The photos are tight cut-outs on black, so each is put before a grey wall."""
    clips = defaultdict(list)
    with Pipeline("landmarks") as pipeline:
        for person, symbol in ((person, symbol) for person in PEOPLE[split] for symbol in SYMBOLS):
            paths = sorted((clones / PHOTOS / symbol.lower()).glob(f"{person}_*"))
            for path in (paths[round(i)] for i in np.linspace(0, len(paths) - 1, PHOTOS_A_SYMBOL)):
                if not (kept := KEPT / f"{path.stem}.npz").exists():
                    image = np.pad(cv2.imread(str(path)), ((150, 150), (150, 150), (0, 0)))
                    image[image.max(axis=2) < 16] = 160
                    pipeline.process(Frame(0.0, image))
                    assert pipeline.observation is not None
                    save_clip(pipeline.observation.frame.clip, kept)
                    pipeline.flush()
                clips[person, symbol].append(load_clip(kept))
    return clips


def photos(clones: Path, split: str) -> None:
    rows, confusions = defaultdict(list), Counter[str]()
    with Pipeline(PACK) as pipeline:
        for (person, symbol), clips in photo_clips(clones, split).items():
            for clip in () if symbol in "JZ" else clips:
                events, shape = results(pipeline, clip), TWINS.get(symbol, symbol)
                read = first_reading(events) if not np.isnan(clip.hands).all() else "no hand found"
                first = "right" if read == shape else read if read == "no hand found" else "wrong"
                confusions[f"{symbol} as {read}"] += first == "wrong"
                kind = "digits" if symbol.isdigit() else "letters"
                rows[f"{kind}, first reading"].append(first)
                rows[f"{kind}, after rejection"].append(outcome(events, shape))
                rows[f"{kind} by {person}, first reading"].append(first)
    for name in sorted(rows):
        print(f"Photos of {name}, {shares(rows[name])}")
    print("Confusions:", ", ".join(f"{name} ({count})" for name, count in (+confusions).most_common(8)))


def videos(clones: Path, split: str) -> None:
    if split == "val":
        with (clones / POSES / "index.csv").open(encoding="utf-8") as index:
            paths = {row["words"]: row["path"] for row in csv.DictReader(index) if row["path"].startswith("ase/")}
        takes = [(letter, read_pose_file(clones / POSES / path)) for letter, path in paths.items()]
    else:
        entries = Extractor().with_landmarks(open_takes(clones / VIDEOS).entries)
        takes = [(entry.glosses[0].upper(), load_clip(entry.path)) for entry in entries]
    with Pipeline(PACK) as pipeline:
        read = [(letter, results(pipeline, clip)) for letter, clip in takes]
    print(f"Videos of one letter, {shares(outcome(events, letter) for letter, events in read)}")
    misses = [f"{one} {outcome(got)} as {first_reading(got)}" for one, got in read if outcome(got, one) != "right"]
    print("Missed:", ", ".join(misses))


def composed(clones: Path, split: str, words: Sequence[str], letters_per_s: float) -> list[tuple[str, Clip]]:
    """Each word by each person, from their photos' landmarks. A word with a letter that was never found is left out."""
    rng, stills, clips = np.random.default_rng(0), photo_clips(clones, split), []
    for person, word in ((person, word) for person in PEOPLE[split] for word in words):
        found = {s: [h for one in stills[person, s] for h in one.hands[0] if not np.isnan(h).any()] for s in SYMBOLS}
        if all(found[symbol] for symbol in word.replace("J", "I").replace("Z", "1")):
            alphabet = {symbol: hands[rng.integers(len(hands))] for symbol, hands in found.items() if hands}
            clips.append((word, spelled_clip(word, alphabet, rng, letters_per_s)))
    return clips


def words(clones: Path, split: str) -> None:
    (listed := KEPT / "names.txt").write_text("\n".join(WORDS))
    with Pipeline(PACK) as free, Pipeline(PACK, names=listed) as matched:
        for pace in (1.0, 2.0, 4.0, 6.0):
            clips = composed(clones, split, WORDS, pace)
            for name, pipeline in (("no list", free), ("listed", matched)):
                print(
                    f"Words at {pace:g} letters a second, {name},",
                    shares(outcome(results(pipeline, c), w) for w, c in clips),
                )
        clips = composed(clones, split, UNLISTED, 2.0)
        print("Near misses of listed words,", shares(outcome(results(matched, clip)) for _, clip in clips))


def signs(data: Path, clones: Path, split: str, pack: str) -> None:
    dictionary = load_dataset(data / "asl_dictionary").entries
    half = dictionary[: len(dictionary) // 2] if split == "val" else dictionary[len(dictionary) // 2 :]
    include = load_dataset(data / "include_words").split("train" if split == "val" else "test")
    sets: dict[str, Sequence[Entry]] = {"asl_dictionary": Extractor().with_landmarks(half), "include_words": include}
    with Pipeline(PACK) as alone, Pipeline([pack, PACK]) as both, Pipeline(pack) as only_signs:
        for name, entries in sets.items():
            clips = [load_clip(entry.path) for entry in entries]
            lengths = [
                max((len(e["glosses"][0]) for e in results(alone, c) if "glosses" in e), default=0) for c in clips
            ]
            print(f"Signs of {name}, alone,", shares(("no word", "one symbol", "a word")[min(n, 2)] for n in lengths))
            spelled = ([event for event in results(both, clip) if event["pack"] == PACK] for clip in clips)
            print(f"Signs of {name}, beside {pack},", shares(map(outcome, spelled)))
        names = composed(clones, split, WORDS, 2.0)
        print(f"Spelled words, to {pack} alone,", shares(outcome(results(only_signs, clip)) for _, clip in names))
        read = [(word, results(both, clip)) for word, clip in names]
        print("Beside it, as signs,", shares(outcome([e for e in got if e["pack"] != PACK]) for _, got in read))
        print("And as words,", shares(outcome([e for e in got if e["pack"] == PACK], word) for word, got in read))


def speed() -> None:
    """With the longest word, and the longest list of the longest names."""
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("ABCDEFGHIKLOPRUVWXY"), MAX_LETTERS)) for _ in range(MAX_NAMES)]
    (listed := KEPT / "most-names.txt").write_text("\n".join(names))
    for word in ("MARIA", names[0]):
        clip, ticks_ms = spelled_clip(word, rigged_alphabet(rng), rng), []
        with Pipeline(PACK, names=listed) as pipeline:
            for frame in [frame_of(clip.select(slice(i, i + 1))) for i in range(len(clip.t))]:
                began = time.thread_time()
                pipeline.process(frame)
                ticks_ms.append(1e3 * (time.thread_time() - began))
        print(f"{len(word)} letters: {np.mean(ticks_ms):.2f} ms of CPU a frame, and {max(ticks_ms):.1f} ms at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--only", nargs="+", default=["photos", "videos", "words", "signs", "speed"])
    parser.add_argument("--split", choices=list(PEOPLE), default="test")
    parser.add_argument("--signs", default="isl", help="The signs pack to run beside.")
    given = parser.parse_args()
    KEPT.mkdir(parents=True, exist_ok=True)
    parts = {part.__name__: lambda part=part: part(given.clones, given.split) for part in (photos, videos, words)}
    parts |= {"signs": lambda: signs(given.data, given.clones, given.split, given.signs), "speed": speed}
    for name in given.only:
        parts[name]()
