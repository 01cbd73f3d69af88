"""Simulated data sets, and the demo's stream."""

import csv
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.formats.clip import save_clip
from signloop.edge.formats.dataset import NO_SIGN
from signloop.simulation.filming import Film, Scene
from signloop.simulation.motions import HELD_SHAPES, MOTIONS, SIGNS, Rng
from signloop.simulation.signer import STRAY, Performance, Signer, Vocabulary, perform
from signloop.simulation.studio import Sensor, Walker, floor_y

_STRAY_SHARE = 0.2
_TEST_SHARE = 0.1
# Depth takes long to render and store, so it is filmed at a low rate, and mostly with no room around.
_FILMED_FPS, _ROOM_SHARE = 15.0, 0.15
# A pixel's width on the body. Fingers show through the first range, and merge in the second.
_FINE_PIXEL_M, _COARSE_PIXEL_M, _COARSE_SHARE = (0.003, 0.0055), (0.006, 0.009), 0.4
_DEMO_FPS, _WAITING_S = 30.0, 3.0
# Draws a sentence, given whether the fingers will be seen.
Sentences = Callable[[Rng, bool], list[str]]


def random_sentence(rng: Rng, shows_fingers: bool = False) -> list[str]:
    signs = [*MOTIONS, *HELD_SHAPES * 2 * shows_fingers]
    sentence = [str(gloss) for gloss in rng.choice(signs, rng.integers(1, 5))]
    # A shape that is held twice looks like one that is held longer.
    return [gloss for i, gloss in enumerate(sentence) if gloss in MOTIONS or [gloss] != sentence[i - 1 : i]]


def write_corpus(
    folder: Path,
    people: int,
    clips_each: int,
    seed: int,
    filmed_people: int = 0,
    vocabulary: Vocabulary = SIGNS,
    sentences: Sentences = random_sentence,
    coarse_share: float = _COARSE_SHARE,
) -> None:
    """A data set of sentences with spans, and of stray movements. The last tenth of the people are the test split.

    `people` have only joints. `filmed_people` have depth, and are mixed in among them.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(folder, "it is not an empty folder", "Choose a new one.")
    (folder / "clips").mkdir(parents=True)
    rng, everyone = np.random.default_rng(seed), people + filmed_people
    rows = [["file", "person", "glosses", "split", "spans"]]
    for person in range(everyone):
        signer = Signer.random(rng)
        is_filmed = (person + 1) * filmed_people // everyone > person * filmed_people // everyone
        shows_fingers = is_filmed and rng.random() >= coarse_share
        scene = _scene(signer, shows_fingers, rng) if is_filmed else None
        split = "test" if person >= everyone - max(round(everyone * _TEST_SHARE), 1) else "train"
        for take in range(clips_each):
            is_stray = rng.random() < _STRAY_SHARE
            sentence = [STRAY] if is_stray else sentences(rng, shows_fingers)
            if is_stray and not is_filmed and rng.random() < 0.3:
                sentence = [str(rng.choice(HELD_SHAPES))]  # Without depth, these must be rejected.
            fps = _FILMED_FPS if is_filmed else 30.0
            done = perform(signer, [sentence], rng, fps, rng.uniform(0.2, 0.6), vocabulary)
            file = f"clips/sim{person:03}_{take:03}.npz"
            save_clip(done.clip if scene is None else _filmed(done, scene, rng), folder / file)
            spans = " ".join("{}-{}".format(*done.clip.t.searchsorted(span)) for span in done.spans)
            glosses, spans = (NO_SIGN, "") if is_stray else (" ".join(sentence), spans)
            rows.append([file, f"sim{person:03}", glosses, split, spans])
    with (folder / "index.csv").open("w", newline="", encoding="utf-8") as index:
        csv.writer(index).writerows(rows)


def _scene(signer: Signer, shows_fingers: bool, rng: Rng) -> Scene:
    scene = Scene.around(signer, rng)
    focal_px = signer.neck[2] / rng.uniform(*(_FINE_PIXEL_M if shows_fingers else _COARSE_PIXEL_M))
    sensor = Sensor.random(rng, focal_px, structured_light=not shows_fingers and rng.random() < 0.75)
    return replace(scene, sensor=sensor, panels=scene.panels[: 9 * (rng.random() < _ROOM_SHARE)])


def _filmed(done: Performance, scene: Scene, rng: Rng) -> Clip:
    return Film(done, scene.framing(done.true_joints(), 0.16), int(rng.integers(2**32))).whole()


def demo_stream(seed: int, sentences: int = 5) -> tuple[list[list[str]], Film]:
    """What a new simulated person signs, and an Azure Kinect's depth frames of it, in a room with a passer-by."""
    script, performance, scene = _demo_set(seed, sentences)
    return script, Film(performance, scene, seed)


def demo_visits(seed: int, away_s: float, sentences: int = 5) -> tuple[list[list[str]], Iterator[Clip]]:
    """As `demo_stream`, but live and without end: the person waits for an answer, leaves for `away_s`, and is back."""
    script, performance, scene = _demo_set(seed, sentences)
    film, room_m, rng = Film(performance, scene, seed), scene.backdrop(), np.random.default_rng(seed)
    nobody = replace(film[0], joints=np.full_like(film.joints[:1], np.nan))

    def visits() -> Iterator[Clip]:
        while True:
            yield from film
            yield from repeat(film[-1], round(_WAITING_S * _DEMO_FPS))
            yield from repeat(replace(nobody, depth=scene.sensor.read(room_m, rng)[None]), round(away_s * _DEMO_FPS))

    return script, _live(visits())


def _live(frames: Iterable[Clip]) -> Iterator[Clip]:
    """At a camera's pace. A machine that renders too slowly gets slow motion, and no burst."""
    due = 0.0
    for index, frame in enumerate(frames):
        yield replace(frame, t=np.array([index / _DEMO_FPS]))
        # Rendering holds Python's lock, so the next frame's comes after the pause, when this one's tick is done.
        due = max(due + 1 / _DEMO_FPS, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0.0))


def _demo_set(seed: int, sentences: int) -> tuple[list[list[str]], Performance, Scene]:
    # The second number keeps these people apart from those of any corpus.
    rng = np.random.default_rng([seed, 1])
    script = [random_sentence(rng, shows_fingers=True) for _ in range(sentences)]
    signer = replace(Signer.random(rng), neck=(rng.uniform(-0.15, 0.15), rng.uniform(-0.4, 0), rng.uniform(1.5, 1.9)))
    scene = Scene.around(signer, rng)
    scene.panels[1, 0, 2] = signer.neck[2] + 1.4
    walker = Walker.random(rng, floor_y(signer), 0.0, signer.neck[2] + 0.8, 6.0)
    return script, perform(signer, script, rng, _DEMO_FPS), replace(scene, walkers=[walker])
