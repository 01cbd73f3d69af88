"""Pipeline.process beside run, on the same frames: python -m benchmarks.pipeline DATA [SIGNS_PACK]."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from signloop.edge import Event, Frame, Pipeline, run
from signloop.edge.sources import Stream, open_source
from signloop.simulation.corpus import demo_stream

_ROUNDS = 5


def timed(events: Iterable[Event]) -> tuple[float, list[dict]]:
    began = time.process_time()
    kept = [{**event, "run_id": "", "source": ""} for event in events if event["type"] != "summary"]
    return time.process_time() - began, kept


def compare(pack: str, stream: Stream) -> None:
    frames: Sequence[Frame] = [frame for frame in stream.frames if isinstance(frame, Frame)]

    def by_run() -> Iterable[Event]:
        # `run` takes a program's depth as clips, and checks each as a pipeline does.
        clips = (replace(frame).clip for frame in frames)
        return run(pack, replace(stream, frames=map(replace, frames)) if stream.contents.colour else clips)

    def by_pipeline() -> Iterable[Event]:
        pipeline = Pipeline(pack)
        # `run` has loaded what this stream needs before it returns, and a pipeline does so at its first frame.
        pipeline.process(frames[0])
        pipeline.flush()
        calls: list[Callable[[], list[Event]]] = [lambda one=one: pipeline.process(one) for one in frames]
        return (event for call in (*calls, pipeline.flush) for event in call())

    rounds = [[timed(way()) for way in (by_run, by_pipeline)] for _ in range(_ROUNDS)]
    run_s, pipeline_s = (min(seconds for seconds, _ in way) for way in zip(*rounds, strict=True))
    theirs, ours = ([{**event, "seq": 0} for event in events] for _, events in rounds[0])
    print(
        f"{Path(pack).name}: {len(ours)} events, {'the same' if ours == theirs else 'DIFFERENT'}; "
        f"{1e3 * pipeline_s / len(frames):.2f} ms a frame, {pipeline_s / run_s:.3f} of run's CPU"
    )


if __name__ == "__main__":
    video = Path(sys.argv[1]) / "asl_dictionary/apple.mp4"
    for name in ("gestures", sys.argv[2] if sys.argv[2:] else "landmarks"):
        compare(name, next(open_source(video)))
    compare("motions", next(open_source(demo_stream(0, sentences=2)[1])))
