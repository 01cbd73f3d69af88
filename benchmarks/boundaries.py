"""Where words and utterances are found to start and end: python -m benchmarks.boundaries DATA."""

import itertools
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.packs import trained
from signloop.edge import Clip, load_clip, load_pack, run
from signloop.edge.core.observation import observation_of
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.recognisers.signs.loading import load_recogniser
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.edge.recognisers.signs.segmenters import SEGMENTERS
from signloop.edge.recording.extraction import Extractor
from signloop.simulation.corpus import random_sentence
from signloop.simulation.signer import Signer, perform

_NEAR_FRAMES = 2
_FINAL_RESULTS = ("sentence", "rejected")


def word_boundaries(dataset: Path, cutter: str) -> None:
    """A boundary is found if a cut lies within two frames of the marked gap between two words."""
    pack, found, segments, words = trained(dataset), [], 0, 0
    recogniser = load_recogniser(pack, settings=pack.signs.model_copy(update={"cutter": cutter}))
    for entry in load_dataset(dataset).split("test"):
        clip = load_clip(entry.path)
        cuts: list[float] = []
        recogniser.on_boundaries = cuts.extend
        recogniser.read(clip)
        frames = np.interp(cuts, clip.t, np.arange(len(clip.t))).round()
        spans = entry.spans or ()
        for (_, end), (start, _) in itertools.pairwise(spans):
            near = (frames >= min(start, end) - _NEAR_FRAMES) & (frames <= max(start, end) + _NEAR_FRAMES)
            found.append(near.any())
        segments += 1 + int(((frames > spans[0][0]) & (frames < spans[-1][1])).sum())
        words += len(spans)
    print(f"{dataset.name}, {cutter}: {sum(found)} of {len(found)} found, {segments / words:.1f} segments a word")


def palm_heights(clip: Clip) -> np.ndarray:
    """How far the higher palm is above spine-mid, from the raw joints."""
    assert clip.joints is not None
    y = dict(zip(clip.joint_names, clip.joints[..., 1].T, strict=True))
    return y["spine_mid"] - np.fmin(y["palm_left"], y["palm_right"])


def utterances(dataset: Path) -> None:
    """The spans are loose and include rest, so a gesture is its stroke: the upper half of its palm's rise."""
    entries = load_dataset(dataset).entries
    for half, chosen in (("first", entries[: (len(entries) + 1) // 2]), ("second", entries[(len(entries) + 1) // 2 :])):
        strokes, spans, rest = [], [], []
        for entry in chosen:
            clip = load_clip(entry.path)
            t, heights = clip.t - clip.t[0], palm_heights(clip)
            utterance, marked = np.zeros(len(t), int), np.zeros(len(t), bool)
            for event in run("motions", clip):
                if event["type"] in _FINAL_RESULTS:
                    utterance[(t >= event["start"]) & (t <= event["end"])] = event["seq"] + 1
            for start, end in entry.spans or ():
                rise, inside = heights[start:end], utterance[start:end]
                stroke = inside[rise > (np.nanmin(rise) + np.nanmax(rise)) / 2]
                strokes.append(stroke.min() == stroke.max() > 0)
                spans.append((inside > 0).mean())
                marked[start:end] = True
            rest += list(utterance[~marked] == 0)
        print(
            f"{dataset.name}, {half} half: {sum(strokes)} of {len(strokes)} strokes inside one utterance, "
            f"{np.mean(spans):.0%} of the marked time inside, {np.mean(rest):.0%} of the rest time outside"
        )


def show_delays(title: str, delays: list[float]) -> None:
    median, p95 = np.percentile(delays, [50, 95], method="higher")
    in_time = f"{np.mean(np.less_equal(delays, 0.6)):.0%} of {len(delays)} sentences within 0.6 s"
    print(f"{title}: rest to final result {median:.2f} s, p95 {p95:.2f} s, {in_time}")


def last_result_s(recogniser: SignRecogniser, clip: Clip) -> float:
    """The time of the frame that brought the last final result. The stream's end counts as infinitely late."""
    ticks = ((t, recogniser.update(observation_of(clip.select(slice(i, i + 1))))) for i, t in enumerate(clip.t))
    times = [float(t) for t, results in ticks if any(result["type"] in _FINAL_RESULTS for result in results)]
    return np.inf if recogniser.flush() or not times else times[-1]


def simulated_delays() -> None:
    rng, recogniser = np.random.default_rng(7), load_recogniser(load_pack("motions"))
    performances = [perform(Signer.random(rng), [random_sentence(rng)], rng, rest_s=2) for _ in range(100)]
    show_delays("simulated", [last_result_s(recogniser, done.clip) - done.rests[0] for done in performances])


def real_delays(dataset: Path) -> None:
    """Each clip's last frame is held. The hands are at rest once they stay within half a hand of its height."""
    recogniser, delays = load_recogniser(trained(dataset)), defaultdict(list)
    for entry in load_dataset(dataset).entries[::8]:
        clip = load_clip(entry.path)
        assert clip.hands is not None
        length = np.nanmedian(np.linalg.norm(clip.hands[:, :, 12] - clip.hands[:, :, 0], axis=-1))
        highest = clip.hands[..., 1].mean(axis=2).min(axis=1)
        rests_at = np.flatnonzero(np.abs(highest - highest[-1]) > length / 2).max(initial=0) + 1
        frames = np.arange(len(clip.t) + 60)
        held = replace(clip.select(frames.clip(max=len(clip.t) - 1)), t=frames / 30)
        delays[entry.person].append(last_result_s(recogniser, held) - rests_at / 30)
    for person in sorted(delays):
        show_delays(f"{dataset.name}, {person}", delays[person])


def answered(videos: Path) -> None:
    """Signers who rest out of view. Each video's landmarks are found once, and then given at two rates."""
    clips = [load_clip(entry.path) for entry in Extractor().with_landmarks(load_dataset(videos).entries)]
    recogniser = load_recogniser(load_pack("isl"))
    for step, has_body in itertools.product((1, 2), (True, False)):
        seen = [
            (clip if has_body else Clip(clip.t, hands=clip.hands)).select(slice(None, None, step)) for clip in clips
        ]
        counts = np.array([sum(one["type"] in _FINAL_RESULTS for one in recogniser.read(clip)) for clip in seen])
        halves = " and ".join(f"{(half > 0).sum()} of {len(half)}" for half in np.array_split(counts, 2))
        name = f"{videos.name}, every {step} frames, {'with' if has_body else 'without'} the body"
        print(f"{name}: {halves} give a result, and {(counts > 1).sum()} more than one", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    for name in SEGMENTERS:
        word_boundaries(data / "boston104", name)
    utterances(data / "chalearn_streams")
    simulated_delays()
    real_delays(data / "copycat")
    answered(data / "asl_dictionary")
