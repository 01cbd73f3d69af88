"""How the parts around the loop watch it and speak to it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from signloop.edge.core.events import Status
from signloop.edge.core.frames import Frame
from signloop.edge.core.recogniser import Result
from signloop.edge.device.thermal import Thermometer
from signloop.edge.runtime.stats import LoopStats
from signloop.edge.runtime.switching import PackSwitch
from signloop.edge.sources import Stream

OnTick = Callable[[Stream, Frame, list[Result]], None]


@dataclass(frozen=True)
class Hooks:
    """What watches the loop, and what it watches. The functions run in the loop, so they must not wait."""

    # Called at each turn: for a frame, and for each try to open a lost camera.
    watchdog: Callable[[], None] | None = None
    # Gets each stage's name and seconds.
    on_stage: Callable[[str, float], None] = lambda stage, seconds: None
    thermometer: Thermometer | None = None
    # Any thread may add to these. They become `status` events at the next turn.
    statuses: deque[Status] = field(default_factory=lambda: deque(maxlen=64))
    # Each gets every frame as perceived, with its results. Those hold each pack's hands, also where they are no event.
    # A source that has colour then gives it.
    on_tick: tuple[OnTick, ...] = ()
    # Where the loop counts its ticks, for a reader on another thread.
    stats: LoopStats | None = None
    switch: PackSwitch | None = None
