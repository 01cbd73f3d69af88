"""A large vocabulary, with simulated clips: python -m benchmarks.scale [--clips N] [--words N] [--processes N].

It measures the memory of a short training, and then the time that the pack's ticks take, beside the starter pack's.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.packs import SIGNLOOP, relisted
from signloop.edge import Clip, Frame, Pack, Pipeline, load_pack, save_clip
from signloop.edge.formats.dataset import Entry
from signloop.simulation.lexicon import invent_sign
from signloop.simulation.lexicon_takes import take_of

TARGET_MB, PERIOD_MS = 8000, 1000 / 30
_DIFFERENT_TAKES, _TEST_CLIPS = 2, 60


def simulated_set(folder: Path, clips: int, words: int) -> tuple[Path, list[tuple[str, Clip]]]:
    """The data set, and new takes of some words. To save time, most of its files are links to a word's first takes."""
    rng, entries, tests = np.random.default_rng(1), [], []
    for word in range(words):
        sign, label = invent_sign(rng), f"w{word}"
        for take in range(clips // words):
            path = folder / f"{word}-{take}.npz"
            if take < _DIFFERENT_TAKES:
                save_clip(take_of(sign, rng, 30), path)
            else:
                os.link(folder / f"{word}-{take % _DIFFERENT_TAKES}.npz", path)
            entries.append(Entry(path.name, path, f"p{take}", (label,), "train", None))
        if word < _TEST_CLIPS:
            tests.append((label, take_of(sign, rng, 30)))
    return relisted("scale", entries), tests


def time_ticks(pack: Pack, tests: list[tuple[str, Clip]]) -> float:
    """Every frame shows signing, which is the most work. Returns the mean milliseconds."""
    ticks_ms, right, now = [], 0, 0.0
    with Pipeline([pack], min_confidence=0) as pipeline:
        for label, clip in tests:
            events = []
            for t, hands in zip(clip.t + now, clip.hands, strict=True):
                began = time.process_time()
                events += pipeline.process(Frame(t=float(t), hands=hands))
                ticks_ms.append(1e3 * (time.process_time() - began))
            right += [label] in [event.get("glosses") for event in events + pipeline.flush()]
            now = float(t) + 10
    mean, p99 = np.mean(ticks_ms), np.percentile(ticks_ms, 99)
    times = f"{mean:.2f} ms of CPU a frame; p99 {p99 / PERIOD_MS:.2f} of a period"
    score = f"; {right} of {len(tests)} takes right" if tests[0][0] in pack.labels else ""
    print(f"{len(pack.labels)} words: {times}{score}", flush=True)
    return float(mean)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=100_000)
    parser.add_argument("--words", type=int, default=2_000)
    parser.add_argument("--processes", type=int, default=1, help="more than one run under torchrun")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        dataset, takes = simulated_set(Path(temporary), arguments.clips, arguments.words)
        torchrun = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--standalone",
            "--local-addr=127.0.0.1",
            f"--nproc-per-node={arguments.processes}",
        ]
        launch = SIGNLOOP if arguments.processes == 1 else [*torchrun, *SIGNLOOP[1:]]
        subprocess.run(
            [*launch, "train", "signs", dataset, "-o", output := Path(temporary) / "pack", "--effort", "0.005"],
            check=True,
        )
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        peak_mb = usage.ru_maxrss * 1024 / 1e6
        print(f"Training's largest process: {peak_mb:.0f} MB, {peak_mb / TARGET_MB:.2f} of the target", flush=True)
        ratio = time_ticks(load_pack(output), takes) / time_ticks(load_pack("isl"), takes)
        print(f"A frame takes {ratio:.2f} times as long as with the starter pack.")
