"""What each kind of pack is given to load itself."""

from collections.abc import Callable
from dataclasses import dataclass, field

from signloop.edge.core.options import RunOptions
from signloop.edge.core.recogniser import Result
from signloop.edge.perception.engine_set import EngineSet


@dataclass(frozen=True)
class Setup:
    """`draw` takes what is only for the overlay, where there is one. `kinds` are those of all packs that run."""

    engines: EngineSet
    options: RunOptions = field(default_factory=RunOptions)
    draw: Callable[[Result], None] | None = None
    kinds: frozenset[str] = frozenset()

    @property
    def backend(self) -> str:
        return self.engines.backend
