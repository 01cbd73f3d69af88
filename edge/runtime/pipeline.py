"""The public Pipeline, for a program that has its own frames."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from signloop.edge.core.errors import InputError
from signloop.edge.core.event_types import Event
from signloop.edge.core.flags import checks_flags
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Observation
from signloop.edge.core.options import File, RunOptions
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.pack import PackLike
from signloop.edge.runtime.checking import checked_frame, checked_time
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.pack_set import load_packs
from signloop.edge.runtime.stream_pipeline import StreamPipeline
from signloop.edge.sources.corrections import unmirror
from signloop.edge.sources.stream import USUAL_PERIOD_S, Stream


class Pipeline:
    """Reads the frames that a program gives it, and returns the events of docs/events.md.

    The packs and options are those of `run`. `name` is the events' `source`. With `realtime`, searches for new hands
    run on threads beside `process`. Of a `profile` it takes the back end, the mirror, the commands and the names.
    Use one Pipeline from one thread at a time.
    """

    @checks_flags
    def __init__(
        self,
        packs: PackLike | Sequence[PackLike],
        *,
        profile: File | None = None,
        backend: str | None = None,
        realtime: bool = False,
        frames: bool = False,
        sentences: File | None = None,
        only_sentences: File | None = None,
        cutter: str | None = None,
        min_confidence: float | None = None,
        signer: File | None = None,
        skin: File | None = None,
        stored_joints: bool = False,
        mirror: bool | None = None,
        max_hands: int | None = None,
        names: File | None = None,
        name: str = "frames",
    ) -> None:
        opened, hooks = open_profile(profile, backend=backend, mirror=mirror), Hooks()
        options = RunOptions(
            realtime=realtime,
            frames=frames,
            sentences=sentences,
            only_sentences=only_sentences,
            cutter=cutter,
            min_confidence=min_confidence,
            signer=signer,
            skin=skin,
            stored_joints=stored_joints,
            max_hands=max_hands,
            names=names,
        )
        loaded = load_packs(packs, opened, options, hooks.statuses.append)
        self._pipeline = StreamPipeline(loaded, options, hooks, name)
        self._name, self._mirror, self._realtime = name, opened.camera.mirror, realtime
        self._not_before, self._is_closed = -math.inf, False

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def observation(self) -> Observation | None:
        """The people and hands of the last frame. None before the first."""
        return self._pipeline.observation

    def process(self, frame: Frame) -> list[Event]:
        """Read the next frame. One that is refused with an InputError changes nothing."""
        self._check_open()
        frame = checked_frame(frame, self._not_before, self._pipeline.next_index)
        frame = unmirror(frame) if self._mirror else frame
        held, stream = frame.contents, self._pipeline.stream
        if stream is None:
            has_rig = frame.rig is not None and held.depth
            # A program's frames may come from a camera that has frozen, so they count as live.
            self._pipeline.begin(Stream(self._name, held, USUAL_PERIOD_S, iter(()), is_live=True, has_rig=has_rig))
        elif held != stream.contents:
            cause = f"it has {held}, and those before it had {stream.contents}"
            raise InputError("the frame", cause, "Give each frame the same parts, or call flush() in between.")
        if self._realtime and frame.colour is not None:
            # A search goes on reading the image, while the program may fill the same array again.
            frame = replace(frame, colour=frame.colour.copy())
        self._not_before = frame.t
        self._pipeline.tick(frame)
        return self._events()

    def advance(self, t: float) -> list[Event]:
        """Let time pass with no frame, so that a command whose gesture is no longer seen ends."""
        self._check_open()
        self._not_before = checked_time(t, self._not_before)
        self._pipeline.wait(self._not_before)
        return self._events()

    def flush(self) -> list[Event]:
        """End the stream: its command ends, and its last sentence is read. The next frame begins another."""
        self._check_open()
        self._pipeline.end(broken=False)
        self._not_before = -math.inf
        return self._events()

    def close(self) -> None:
        """Free the networks. Call `flush` first for the last events."""
        self._is_closed = True
        self._pipeline.free_networks()

    def _check_open(self) -> None:
        if self._is_closed:
            raise InputError("the pipeline", "it is closed", "Make another.")

    def _events(self) -> list[Event]:
        return cast(list[Event], self._pipeline.take_events())
