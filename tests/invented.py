"""Takes of invented signs, which the starter's encoder was not trained on."""

from dataclasses import replace

import numpy as np

from signloop.edge import Clip, save_clip
from signloop.edge.core.clip import joined
from signloop.simulation.lexicon import invent_sign
from signloop.simulation.lexicon_takes import take_of


def take(word, seed=0, fps=30.0):
    return take_of(invent_sign(np.random.default_rng([7, word])), np.random.default_rng([word, seed]), fps)


def hands_of(clip):
    return Clip(clip.t, hands=clip.hands)


def without_rests(*clips):
    """One sentence, in which the hands go straight from each sign to the next."""
    parts = [clip.select(slice(9 if i else 0, -9 if i < len(clips) - 1 else None)) for i, clip in enumerate(clips)]
    sentence = joined(parts)
    return replace(sentence, t=np.arange(len(sentence.t)) / 30)


def write_takes(folder, words, people, change=lambda clip, person: clip):
    rows = ["file,person,glosses,split"]
    for word in range(words):
        for person in range(people):
            save_clip(change(take(word, person), person), folder / f"{word}-{person}.npz")
            rows.append(f"{word}-{person}.npz,p{person},w{word},train")
    (folder / "index.csv").write_text("\n".join(rows))
    return folder
