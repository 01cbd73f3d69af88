"""A Pipeline as the loop drives it."""

from collections.abc import Callable, Collection

from signloop.edge.core.events import Event, Status
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Observation
from signloop.edge.core.options import RunOptions
from signloop.edge.core.recogniser import Result
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.pack_set import PackSet
from signloop.edge.runtime.pipeline import Pipeline
from signloop.edge.sources import Stream


class StreamPipeline(Pipeline):
    """Its packs are loaded already, and its frames come from sources, which check them.

    It adds what only a loop does: idling, shedding, losing a camera and changing packs.
    """

    def __init__(self, packs: PackSet, options: RunOptions, hooks: Hooks) -> None:
        self._open(packs, options, hooks, "")
        self._reads: Callable[[Observation], bool] = super()._is_read

    @property
    def results(self) -> list[Result]:
        """Those of the last call, with each pack's hands also where they are no event."""
        return self._results

    def begin(self, stream: Stream, is_read: Callable[[Observation], bool] | None = None) -> None:
        """Get ready for `stream`, or refuse and close it. `is_read` says which frames the recognisers get."""
        try:
            self._begin(stream)
        except BaseException:
            stream.close()
            raise
        self._reads = is_read or super()._is_read

    def tick(self, frame: Frame) -> list[Event]:
        return self._tick(frame)

    def wait(self, t: float, status: Status | None, halt_cause: str | None = None) -> list[Event]:
        """Let time pass with no frame. With a `halt_cause`, the active command ends now."""
        if halt_cause is not None:
            self._t = t
            self._halt(halt_cause)
        if status is not None:
            self._hooks.statuses.append(status)
        return self._wait(t)

    def statuses(self) -> list[Event]:
        """Those that were left since the last call."""
        return self._sent()

    def fail(self) -> list[Event]:
        self._halt("the run failed")
        return self._sent()

    def end(self, broken: bool) -> list[Event]:
        return self._end(broken)

    def summarise(self, summary: Result) -> Event:
        return self._stamped(summary)

    def shed(self, stages: Collection[str]) -> None:
        self._shed = stages
        for _, recogniser in self._packs.recognisers:
            recogniser.shed(stages)

    def switch(self, packs: PackSet) -> tuple[PackSet, list[Event]]:
        """Change to `packs` or refuse them. Returns the old ones with their last events. Perception goes on."""
        assert self._stream is not None
        # A data set may have gone on to another stream since the packs were checked.
        packs.prepare(self._stream, self._options.stored_joints)
        self._flush_packs("the packs were changed", broken=True)
        old, self._packs, self._perception.engines = self._packs, packs, packs.engines
        self._perception.adapt(self._stream, packs.needs, packs.max_hands)
        packs.engines.forget_running()
        self._forget_hands()
        self.shed(self._shed)
        self._hooks.statuses.append(Status("switched", ", ".join(name for name, _ in packs.recognisers)))
        return old, self._sent()

    def _is_read(self, observation: Observation) -> bool:
        return self._reads(observation)
