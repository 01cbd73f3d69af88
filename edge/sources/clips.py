"""Clips as a stream."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from signloop.edge.core.clip import Clip, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame, frame_of
from signloop.edge.formats.clip import check_pace, load_clip
from signloop.edge.sources.settings import SourceRequest, refuse_lens
from signloop.edge.sources.stream import USUAL_PERIOD_S, Stream

_CHECKED_FRAMES = 10
_CLOCK_RESET_S = 1.0


def open_clip(request: SourceRequest) -> Stream | None:
    if request.path.suffix.lower() != ".npz" or os.path.isdir(request.path):
        return None
    refuse_lens(request.lens, request.path)
    return clip_stream(request.name, [load_clip(request.path)])


def clip_stream(name: str, pieces: Iterable[Clip]) -> Stream:
    """One stream from clips that follow each other. They are read as they are needed, and may never end."""
    rest = iter(pieces)
    first = next(rest, None)
    if first is None:
        raise InputError(name, "it has no frames", "Give at least one.")
    period_s = float(np.median(np.diff(first.t))) if len(first.t) > 2 else USUAL_PERIOD_S
    is_live = len(first.t) == 1 and not isinstance(pieces, Sequence)
    return Stream(name, first.contents, period_s, _frames(name, first.contents, chain([first], rest)), is_live)


def with_colour(stream: Stream, images: Iterable[np.ndarray]) -> Stream:
    """A made-up stream, as if from a camera that also took those images."""
    paired = zip(stream.frames, images, strict=False)
    frames = (replace(frame, colour=image) for frame, image in paired if isinstance(frame, Frame))
    return replace(stream, contents=replace(stream.contents, colour=True), frames=frames)


def _frames(name: str, contents: Modalities, pieces: Iterable[Clip]) -> Iterator[Frame]:
    index, origin, last_t = 0, 0.0, 0.0
    early_times: list[float] = []
    for piece in pieces:
        if piece.contents != contents:
            raise InputError(name, f"it had {contents}, and now has {piece.contents}", "Mark what is lost with NaN.")
        if index < _CHECKED_FRAMES <= index + len(piece.t):
            check_pace(np.concatenate([early_times, piece.t]), name)
        elif index < _CHECKED_FRAMES:
            early_times += piece.t.tolist()
        if index == 0:
            origin = piece.t[0]
        elif piece.t[0] - origin < last_t:
            # A clock that was set back, or the next clip: our time goes on, after a hole.
            origin = piece.t[0] - last_t - _CLOCK_RESET_S
        timed = replace(piece, t=piece.t - origin)
        last_t = timed.t[-1]
        for i in range(len(timed.t)):
            yield frame_of(timed.select(slice(i, i + 1)), index)
            index += 1
