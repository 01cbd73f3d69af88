"""The fixed-latency loop: one tick for each frame, with bounded work in it."""

import itertools
import threading
import time
import uuid
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from signloop.edge.core.events import CAMERA_LOST, Event, Status
from signloop.edge.core.frames import Frame
from signloop.edge.core.recogniser import Watcher
from signloop.edge.perception.perception import Perception
from signloop.edge.runtime.hooks import Hooks, OnTick
from signloop.edge.runtime.lineup import Lineup, Recognisers
from signloop.edge.runtime.pacing import SILENCE, Arrival, Clock, guarded, newest, paced, unpaced
from signloop.edge.runtime.shedding import FRAME_EVENTS, Shedder
from signloop.edge.runtime.stats import LoopStats
from signloop.edge.runtime.throttle import Throttle
from signloop.edge.sources import Stream
from signloop.edge.sources.freshness import Freshness
from signloop.edge.sources.stream import releasing
from signloop.firmware_config.profile import Profile, load_profile

__all__ = ["Hooks", "Loop"]

HEARTBEAT_S = 10.0
# How long the end of a run waits for a camera to be released.
_RELEASE_S = 3.0
SOURCE_STAGE, TRACKER_STAGE, ENDING_STAGE, TICK_STAGE = "source", "body tracker", "end of stream", "whole tick"
LANDMARKS_STAGE = "hand landmarks"


@dataclass
class _Playing:
    """How far one stream has come. The last three are of its last tick."""

    stream: Stream
    throttle: Throttle
    is_timed: bool
    freshness: Freshness
    due_index: int = 0
    told: tuple[Status, float] = (SILENCE, 0.0)
    frame: Frame | None = None
    arrived: float = 0.0
    latency_s: float = 0.0

    def is_news(self, status: Status, now: float) -> bool:
        """A camera that is away for a week says so at each try, which must not fill the logs."""
        told, told_at = self.told
        if status is SILENCE or (status == told and status.state == CAMERA_LOST and now - told_at < HEARTBEAT_S):
            return False
        self.told = status, now
        return True

    def origin(self, now: float | None = None) -> Event:
        """The fields that place an event at the last tick, or at `now` on the loop's clock."""
        index, t = (0, 0.0) if self.frame is None else (self.frame.index, self.frame.t)
        since_s = 0.0 if now is None or self.frame is None else now - self.arrived
        return {"source": self.stream.name, "frame": index, "t": round(t + since_s, 4)}


class Loop:
    """Runs a line-up over streams. Bare recognisers make one with `perception`, and give no commands.

    Only a `realtime` loop or a camera drops frames or sheds work, so a file otherwise always gives the same events.
    `on_tick` gets each frame as perceived, with its results. It runs in the loop, so it must not wait.
    """

    def __init__(
        self,
        lineup: Lineup | Recognisers,
        clock: Clock,
        stop: threading.Event,
        realtime: bool = False,
        frame_events: bool = False,
        perception: Perception | None = None,
        on_tick: OnTick | None = None,
        profile: Profile | None = None,
        hooks: Hooks | None = None,
    ) -> None:
        self._lineup = lineup if isinstance(lineup, Lineup) else Lineup(lineup, perception or Perception())
        self._profile, self._hooks = profile or load_profile("desktop"), hooks or Hooks()
        self._on_ticks = [*filter(None, [on_tick, self._hooks.on_tick])]
        self._clock, self._stop = clock, stop
        self._realtime, self._frame_events = realtime, frame_events
        self._run_id, self._seq = uuid.uuid4().hex, itertools.count()
        self._stats, self._shedder = LoopStats(), Shedder(self._profile.loop.shed)
        self._shed: tuple[str, ...] = ()
        self._beat_at = 0.0

    def check(self, stream: Stream) -> None:
        """A stream that is refused is closed."""
        try:
            self._lineup.begin(stream)
        except BaseException:
            stream.close()
            raise

    def run(self, streams: Iterable[Stream]) -> Iterator[Event]:
        self._stats, self._beat_at = LoopStats(), self._clock.now()
        for stream in streams:
            self.check(stream)
            timed = replace(stream, frames=releasing(self._timed_frames(stream), stream.close))
            throttle = Throttle(timed, self._profile.idle, self._profile.jetson.hot_fps, self._hooks.statuses.append)
            freshness = Freshness(stream.period_s, stream.is_live or stream.is_camera)
            playing = _Playing(stream, throttle, self._realtime or stream.is_camera, freshness)
            with closing(self._arrivals(throttle.slowed())) as arrivals:
                try:
                    yield from self._play(playing, arrivals)
                except (Exception, SystemExit):
                    yield from self._stamped(self._lineup.halt("the run failed"), playing.origin())
                    raise
            if self._stop.is_set():
                break
        yield from self._stamped([self._stats.summary()], {})

    def _timed_frames(self, stream: Stream) -> Iterator[Frame | Status]:
        """In CPU time, since a camera's reader mostly waits."""
        began = time.thread_time()
        for item in stream.frames:
            if isinstance(item, Frame):
                self._hooks.on_stage(SOURCE_STAGE, time.thread_time() - began)
            yield item
            began = time.thread_time()

    def _arrivals(self, stream: Stream) -> Generator[Arrival, None, None]:
        """Closing these closes the stream."""
        if stream.is_camera:
            yield from guarded(stream.name, newest(stream.frames, self._clock, self._stop, _RELEASE_S, True))
        elif self._realtime and stream.is_live:
            yield from newest(stream.frames, self._clock, self._stop, tells_silence=True)
        else:
            with closing(stream):
                yield from (paced if self._realtime else unpaced)(stream.frames, self._clock)

    def _play(self, playing: _Playing, arrivals: Iterator[Arrival]) -> Iterator[Event]:
        for item, arrived in arrivals:
            if self._stop.is_set():
                break
            if self._hooks.watchdog is not None and item is not SILENCE:
                self._hooks.watchdog()
            if self._hooks.switch is not None:
                yield from self._hooks.switch.exchange(playing.stream, partial(self._change, playing))
            if isinstance(item, Status):
                origin = playing.origin(arrived)
                status = item if playing.is_news(item, arrived) else SILENCE
                yield from self._stamped(self._between_frames(status, origin["t"]), origin)
            elif self._admits(playing, item):
                yield from self._told(self._tick(playing, item, arrived), playing)
        if playing.frame is not None:
            # Finishing may wait for a search, so the command ends first.
            halted = self._lineup.halt("the stream ended")
            yield from self._stamped(halted, playing.origin())
            began = self._clock.now()
            results = self._lineup.finish(self._stop.is_set())
            self._lineup.perception.end(playing.stream, playing.frame)
            self._count(playing.latency_s + self._lap(ENDING_STAGE, began), playing.stream)
            yield from self._told(results, playing, halted)

    def _change(self, playing: _Playing, new: Lineup) -> Generator[Event, None, Lineup]:
        yield from self._stamped(self._lineup.halt("the packs were changed"), playing.origin())
        results = self._lineup.finish(broken=True)
        old, self._lineup = self._lineup, new
        new.shed(self._shed)
        results.append(_status(Status("switched", ", ".join(name for name, _ in new.recognisers))))
        yield from self._stamped(results, playing.origin())
        return old

    def _between_frames(self, status: Status, t: float) -> list[Event]:
        """A command must end in time also when no frame comes to end it."""
        results = self._pending_statuses() + ([] if status is SILENCE else [_status(status)])
        if (commander := self._lineup.commander) is None:
            return results
        return (commander.halt("the camera was lost") if status.state == CAMERA_LOST else commander.wait(t)) + results

    def _admits(self, playing: _Playing, frame: Frame) -> bool:
        # Frames that are left out on purpose are not dropped.
        self._stats.dropped += 0 if playing.throttle.is_idle else frame.index - playing.due_index
        playing.due_index = frame.index + 1
        return playing.throttle.admits(frame, self._is_hot())

    def _tick(self, playing: _Playing, frame: Frame, arrived: float) -> list[Event]:
        stream, throttle, commander = playing.stream, playing.throttle, self._lineup.commander
        # A tick is counted when the next begins, because the stream's last one has more to do.
        if playing.frame is not None:
            self._count(playing.latency_s, stream)
        is_new = playing.freshness.is_new(frame)
        frame = self._see(frame)
        is_read = throttle.is_read(frame, self._lineup.follows_hand and not throttle.is_idle)
        results = self._read(frame, stream, is_new) if is_read else []
        playing.frame, playing.arrived, playing.latency_s = frame, arrived, self._clock.now() - arrived
        if commander is not None and not is_new:
            results += commander.wait(playing.freshness.t)
        elif commander is not None:
            results += commander.tick(frame.t, results, is_read, playing.latency_s if playing.is_timed else 0.0)
        if playing.is_timed:
            self._weigh_load(playing.latency_s, stream)
        return results

    def _see(self, frame: Frame) -> Frame:
        perception = self._lineup.perception
        began, frame = self._clock.now(), perception.see(frame)
        if perception.is_tracking:
            self._lap(TRACKER_STAGE, began)
        if perception.pose is not None:
            began, frame = self._clock.now(), perception.pose.see(frame)
            self._lap(LANDMARKS_STAGE, began)
        return frame

    def _read(self, frame: Frame, stream: Stream, is_new: bool) -> list[Event]:
        results, frame_events = [], FRAME_EVENTS not in self._shed
        if self._frame_events and frame_events and frame.clip.contents.joint_dims == 3:
            results.append(_body(frame))
        for name, recogniser in self._lineup.recognisers:
            began = self._clock.now()
            if isinstance(recogniser, Watcher):
                found = recogniser.watch(frame, stream.rig, frame_events)
            else:
                # Repeats would pass for a signer who holds still. Left out, they are a hole in time.
                found = recogniser.push(frame.clip) if is_new else []
            results += [{**result, "pack": name} for result in found]
            self._lap(f"pack {name}", began)
        return results

    def _lap(self, stage: str, began: float) -> float:
        seconds = self._clock.now() - began
        self._hooks.on_stage(stage, seconds)
        return seconds

    def _budget_s(self, stream: Stream) -> float:
        return self._profile.loop.budget_ms / 1e3 or stream.period_s

    def _is_hot(self) -> bool:
        return self._hooks.thermometer is not None and self._hooks.thermometer.is_hot

    def _count(self, latency_s: float, stream: Stream) -> None:
        self._stats.count(latency_s, self._budget_s(stream))
        self._hooks.on_stage(TICK_STAGE, latency_s)

    def _weigh_load(self, latency_s: float, stream: Stream) -> None:
        shedder, report, is_hot = self._shedder, self._hooks.statuses.append, self._is_hot()
        if not is_hot and shedder.note(latency_s, self._budget_s(stream), stream.period_s):
            names = ", ".join(shedder.shed)
            report(Status("overload", f"shed: {names}") if names else Status("recovered", "nothing is shed"))
        if (shed := shedder.order if is_hot else shedder.shed) != self._shed:
            self._shed = shed
            self._lineup.shed(shed)
        if self._clock.now() - self._beat_at >= HEARTBEAT_S:
            self._beat_at, thermometer = self._clock.now(), self._hooks.thermometer
            report(self._stats.heartbeat(None if thermometer is None else thermometer.celsius))

    def _pending_statuses(self) -> list[Event]:
        statuses = self._hooks.statuses
        return [_status(statuses.popleft()) for _ in range(len(statuses))]

    def _told(self, results: list[Event], playing: _Playing, sent: Sequence[Event] = ()) -> Iterator[Event]:
        """`sent` are results of this tick that have gone out already."""
        assert playing.frame is not None
        results += self._pending_statuses()
        try:
            for on_tick in self._on_ticks:
                on_tick(playing.stream, playing.frame, [*sent, *results])
        finally:
            # They may hold a sentence, or the end of a command.
            yield from self._stamped(results, playing.origin())

    def _stamped(self, results: list[Event], origin: Event) -> list[Event]:
        return [
            {"type": one["type"], "run_id": self._run_id, "seq": next(self._seq), **origin, **one} for one in results
        ]


def _status(status: Status) -> Event:
    return {"type": "status", "state": status.state, "detail": status.detail}


def _body(frame: Frame) -> Event:
    assert frame.clip.joints is not None
    points = frame.clip.joints[0].astype(np.float64).round(4)
    named = zip(frame.clip.joint_names, points, strict=True)
    return {"type": "body", "joints": {name: None if np.isnan(point[0]) else point.tolist() for name, point in named}}
