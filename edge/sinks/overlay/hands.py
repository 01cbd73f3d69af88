"""A drawn box must move with its hand in every frame, while the events tell only of changes."""

from collections.abc import Callable

from signloop.edge.core.clip import Clip
from signloop.edge.core.recogniser import Recogniser, Result


class ChangesOnly:
    """Passes on those of a shape recogniser's results whose labels are new. The others are only drawn."""

    def __init__(self, pack: str, every_frame: Recogniser, draw: Callable[[Result], None]) -> None:
        self._pack, self._recogniser, self._draw = pack, every_frame, draw
        self.needs = every_frame.needs
        self._told: dict[int, str] = {}

    def push(self, frame: Clip) -> list[Result]:
        (result,) = self._recogniser.push(frame)
        told, self._told = self._told, {hand["id"]: hand["label"] for hand in result["hands"]}
        if told != self._told:
            return [result]
        self._draw({**result, "pack": self._pack})
        return []

    def finish(self, broken: bool = False) -> list[Result]:
        self._told = {}
        return self._recogniser.finish(broken)

    def shed(self, provisional_words: bool, second_choices: bool) -> None:
        self._recogniser.shed(provisional_words, second_choices)
