"""A method's row in the table of docs/methods.md."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path

from benchmarks.gesture_speed import one_hand, peer
from signloop.edge import Pack, run

HEADER = (
    "| Method | The paper, on its data | Ours, under the paper's protocol | Ours, on unseen people | CPU a frame |\n"
    "|---|---|---|---|---|"
)


@dataclass(frozen=True)
class Row:
    method: str
    paper: str
    papers_protocol: str
    unseen_people: str
    cpu: str

    def __str__(self) -> str:
        return f"| {' | '.join(astuple(self))} |"


def against(ours_ms: float, theirs_ms: float, name: str) -> str:
    return f"{ours_ms:.1f} ms, 1/{theirs_ms / ours_ms:.1f} of {name}"


def tracking_cpu(pack: Pack | str, data: Path) -> str:
    """Of a 640x480 stream with one hand in view, beside MediaPipe's on the same frames."""
    stream = one_hand(data)
    frames = list(stream.frames)
    _, theirs_ms = peer("one-hand", [frame.colour for frame in frames])
    *_, summary = run(pack, replace(stream, frames=iter(frames)))
    return against(summary["cpu_ms_per_frame"], theirs_ms, "MediaPipe Hands'")
