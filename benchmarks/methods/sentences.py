"""Continuous sign sentences, after Li Chen, Huang Yuanyuan and Hu Zuojin."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.depth_signs import simulated_sets
from benchmarks.depth_speed import depth_ms, holistic_ms
from benchmarks.methods.pictures import GREEN, RED
from benchmarks.methods.rows import Row, against
from benchmarks.packs import trained
from signloop.edge import load_pack, run
from signloop.edge.recognisers.handshape.crops import crop_input, hand_crop
from signloop.edge.recognisers.signs.loading import load_recogniser
from signloop.kernels.transitions import speeds
from signloop.simulation.filming import Film, Scene
from signloop.simulation.signer import Signer, perform
from signloop.training import evaluate


def row(data: Path) -> Row:
    (words, sentences), copycat, isl = simulated_sets(), data / "copycat", data / "isl_words"
    return Row(
        "[Sign sentences](#sign-sentences)",
        "Words right: 98.55% isolated, 95.32% cut from sentences",
        f"47 simulated words in 30 sentences: WER {evaluate(trained(words), sentences)['wer']:.1%}",
        f"isl_words: {evaluate(trained(isl), isl)['sentence_accuracy']:.1%} right. "
        f"copycat: WER {evaluate(trained(copycat), copycat)['wer']:.1%}",
        against(depth_ms(), holistic_ms(data), "MediaPipe Holistic's"),
    )


def stages() -> dict[str, np.ndarray]:
    signer, rng = Signer(neck=(0, -0.1, 1.4)), np.random.default_rng(0)
    signed = perform(signer, [["circle_cw", "two", "swipe_left"]], rng)
    film = Film(signed, Scene.around(signer, rng))
    clip, held = film.whole(), int(signed.clip.t.searchsorted(np.mean(signed.spans[1])))
    palms = clip.joints[:, clip.joint_names.index("palm_right")]
    depth = np.interp(clip.depth[held], (0, 1, 900, 2200), (0, 255, 255, 40)).astype(np.uint8)
    path = palms[:, :2] / palms[:, 2:] * clip.intrinsics[:2] + clip.intrinsics[2:]
    tracked = cv2.polylines(cv2.cvtColor(depth, cv2.COLOR_GRAY2BGR), [path.astype(np.int32)], False, RED, 4)
    crop = crop_input(hand_crop(clip.depth[held], clip.intrinsics, palms[held])[None])[0, 0]
    cuts: list[float] = []
    recogniser = load_recogniser(load_pack("motions"))
    recogniser.on_boundaries = cuts.extend
    recogniser.read(clip)
    (sentence,) = (event for event in run("motions", clip) if event["type"] == "sentence")
    chart, speed = np.full((160, 400, 3), 245, np.uint8), speeds(palms.astype(np.float64))
    for x in np.interp(sorted(set(cuts)), clip.t[[0, -1]], (0, 399)).astype(int).tolist():
        cv2.line(chart, (x, 0), (x, 159), GREEN)
    curve = np.column_stack([np.linspace(0, 399, len(speed)), 155 - 150 * speed / speed.max()])
    cv2.polylines(chart, [curve.astype(np.int32)], False, RED, 2, cv2.LINE_AA)
    return {
        "Depth, and a palm's path": tracked,
        "Hand crop, 48x48": (127 * crop).astype(np.uint8),
        f"Palm speed and cuts, read as: {' '.join(sentence['glosses'])}": chart,
    }
