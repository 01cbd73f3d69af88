"""Frames in, events out: perception, then each pack's recogniser, then the command gate."""

import itertools
import math
import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from signloop.edge.core import event_types
from signloop.edge.core.errors import InputError
from signloop.edge.core.events import Event
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Observation
from signloop.edge.core.options import FRAME_EVENTS, File, RunOptions
from signloop.edge.core.recogniser import SHOWN, Result
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.pack import PackLike
from signloop.edge.perception.perception import Perception
from signloop.edge.runtime.changes import HandChanges
from signloop.edge.runtime.checking import checked_frame, checked_time
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.pack_set import PackSet, load_packs
from signloop.edge.sources.corrections import unmirror
from signloop.edge.sources.freshness import Freshness
from signloop.edge.sources.stream import USUAL_PERIOD_S, Stream


class Pipeline:
    """Reads the frames that a program gives it, and returns the events of docs/events.md.

    The packs and options are those of `run`. `name` is the events' `source`. With `realtime`, searches for new hands
    run on threads beside `process`. Of a `profile` it takes the back end, the mirror and the commands.
    Use one Pipeline from one thread at a time.
    """

    _not_before: float
    _next_index: int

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
        )
        self._mirror = opened.camera.mirror
        self._open(load_packs(packs, opened, options, hooks.statuses.append), options, hooks, name)

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def observation(self) -> Observation | None:
        """The people and hands of the last frame. None before the first."""
        return self._observation

    def process(self, frame: Frame) -> list[event_types.Event]:
        """Read the next frame. One that is refused with an InputError changes nothing."""
        self._check_open()
        frame = checked_frame(frame, self._not_before, self._next_index)
        frame = unmirror(frame) if self._mirror else frame
        held = replace(frame.clip.contents, colour=frame.colour is not None)
        if self._stream is None:
            has_rig = frame.rig is not None and held.depth
            # A program's frames may come from a camera that has frozen, so they count as live.
            self._begin(Stream(self._name, held, USUAL_PERIOD_S, iter(()), is_live=True, has_rig=has_rig))
        elif held != self._stream.contents:
            cause = f"it has {held}, and those before it had {self._stream.contents}"
            raise InputError("the frame", cause, "Give each frame the same parts, or call flush() in between.")
        if self._options.realtime and frame.colour is not None:
            # A search goes on reading the image, while the program may fill the same array again.
            frame = replace(frame, colour=frame.colour.copy())
        self._not_before = frame.t
        return _typed(self._tick(frame))

    def advance(self, t: float) -> list[event_types.Event]:
        """Let time pass with no frame, so that a command whose gesture is no longer seen ends."""
        self._check_open()
        self._not_before = checked_time(t, self._not_before)
        return _typed(self._wait(self._not_before))

    def flush(self) -> list[event_types.Event]:
        """End the stream: its command ends, and its last sentence is read. The next frame begins another."""
        self._check_open()
        return _typed(self._end(broken=False))

    def close(self) -> None:
        """Free the networks. Call `flush` first for the last events."""
        self._is_closed, self._packs, self._perception = True, PackSet(()), Perception()

    def _open(self, packs: PackSet, options: RunOptions, hooks: Hooks, name: str) -> None:
        self._packs, self._options, self._hooks, self._name = packs, options, hooks, name
        self._perception = Perception(packs.engines, options.stored_joints, options.realtime, hooks.on_stage)
        self._run_id, self._seq = uuid.uuid4().hex, itertools.count()
        self._observation: Observation | None = None
        self._shed: Collection[str] = ()
        # Events wait here until a call returns, so that one which fails loses none.
        self._unsent: list[Event] = []
        # All results of the last call, also those that are no events.
        self._results: list[Result] = []
        self._is_closed = False
        self._forget_stream()

    def _forget_stream(self) -> None:
        self._stream: Stream | None = None
        self._t, self._not_before, self._next_index = 0.0, -math.inf, 0

    def _check_open(self) -> None:
        if self._is_closed:
            raise InputError("the pipeline", "it is closed", "Make another.")

    def _begin(self, stream: Stream) -> None:
        self._packs.prepare(stream, self._options.stored_joints)
        self._perception.begin(stream, self._packs.needs, self._packs.max_hands)
        self._stream, self._name = stream, stream.name
        self._freshness = Freshness(stream.period_s, stream.is_live or stream.is_camera)
        self._forget_hands()

    def _forget_hands(self) -> None:
        # Depth can't tell a still image without hands until the stream ends, so it has nothing to say at first.
        self._changes = [HandChanges(tells_empty_start=needs.colour) for needs in self._packs.needs]

    def _is_read(self, observation: Observation) -> bool:
        """Whether the recognisers get this frame."""
        return True

    def _tick(self, frame: Frame) -> list[Event]:
        is_new, self._results = self._freshness.is_new(frame), []
        self._t, self._next_index = frame.t, frame.index + 1
        self._observation = observation = self._perception.observe(frame)
        is_read = self._is_read(observation)
        if is_read:
            self._recognise(observation)
        if (commander := self._packs.commander) is not None:
            self._tell(commander.tick(frame.t, self._results, is_read) if is_new else commander.wait(self._freshness.t))
        return self._sent()

    def _recognise(self, observation: Observation) -> None:
        frame, every_frame = observation.frame, self._options.frames and FRAME_EVENTS not in self._shed
        if every_frame and frame.joints is not None and frame.joints.shape[1] == 3:
            self._tell([_body(frame.joints, frame.joint_names)])
        for (name, recogniser), changes in zip(self._packs.recognisers, self._changes, strict=True):
            # To a pack that reads movement, a frozen source would pass for a signer who holds still.
            if self._freshness.is_stuck and not recogniser.needs.colour:
                continue
            began = time.perf_counter()
            for result in ({**one, "pack": name} for one in recogniser.update(observation)):
                is_repeat = result["type"] == "hands" and not (changes.is_news(result) or every_frame)
                if is_repeat or result["type"] == SHOWN:
                    self._results.append(result)
                else:
                    self._tell([result])
            self._hooks.on_stage(f"pack {name}", time.perf_counter() - began)

    def _wait(self, t: float) -> list[Event]:
        self._t, self._results = t, []
        if self._packs.commander is not None:
            self._tell(self._packs.commander.wait(t))
        return self._sent()

    def _halt(self, cause: str) -> None:
        """End the active command, and disarm."""
        if self._packs.commander is not None:
            self._tell(self._packs.commander.halt(cause))

    def _flush_packs(self, cause: str, broken: bool) -> None:
        self._results = []
        self._halt(cause)
        for name, recogniser in self._packs.recognisers:
            self._tell([{**result, "pack": name} for result in recogniser.flush(broken)])

    def _end(self, broken: bool) -> list[Event]:
        if self._stream is not None and self._observation is not None and self._next_index:
            self._flush_packs("the stream ended", broken)
            self._perception.end(self._stream, self._observation.frame)
        events = self._sent()
        self._forget_stream()
        return events

    def _tell(self, results: Sequence[Result]) -> None:
        origin = {"source": self._name, "frame": max(self._next_index - 1, 0), "t": round(self._t, 4)}
        self._results += results
        self._unsent += [self._stamped({**origin, **result}) for result in results]

    def _stamped(self, result: Result) -> Event:
        return {"type": result["type"], "run_id": self._run_id, "seq": next(self._seq), **result}

    def _sent(self) -> list[Event]:
        """The events that wait, and after them the statuses that other parts have left."""
        while self._hooks.statuses:
            status = self._hooks.statuses.popleft()
            self._tell([{"type": "status", "state": status.state, "detail": status.detail}])
        events, self._unsent = self._unsent, []
        return events


def _typed(events: list[Event]) -> list[event_types.Event]:
    return cast(list[event_types.Event], events)


def _body(joints: np.ndarray, names: Sequence[str]) -> Result:
    named = zip(names, joints.astype(np.float64).round(4), strict=True)
    return {"type": "body", "joints": {name: None if np.isnan(point[0]) else point.tolist() for name, point in named}}
