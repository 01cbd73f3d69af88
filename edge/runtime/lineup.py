"""The packs that run together, with what they see by and the gate that they feed."""

from collections.abc import Sequence
from dataclasses import dataclass

from signloop.edge.commands.commander import Commander
from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.recogniser import Recogniser, Result, Watcher
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.perception import Perception, with_landmarks
from signloop.edge.runtime.shedding import PROVISIONAL_WORDS, SECOND_CHOICES
from signloop.edge.sources import Stream

# Warmed recognisers, each with its pack's name.
Recognisers = Sequence[tuple[str, Recogniser | Watcher]]


def check_source(pack_name: str, needed: Modalities, stream: Stream, perceived: Modalities) -> None:
    if lacks := perceived.lacking(needed):
        remedy = "Use a source that has them, or train a pack on clips like this one."
        if perceived.colour and not with_landmarks(perceived, stream, needed.hand_dims).lacking(needed):
            remedy = "Name a pose pack beside it, such as the starter pack `pose`."
        raise InputError(
            stream.name,
            f"the pack '{pack_name}' needs {' and '.join(lacks)}, and this source has {stream.contents}",
            remedy,
        )


@dataclass
class Lineup:
    recognisers: Recognisers
    perception: Perception
    commander: Commander | None = None
    packs: Sequence[Pack] = ()

    @property
    def follows_hand(self) -> bool:
        return any(isinstance(one, Watcher) and one.confidences for _, one in self.recognisers)

    def begin(self, stream: Stream) -> None:
        """Get ready for `stream`, or refuse it."""
        perceived = self.perception.begin(stream)
        for name, recogniser in self.recognisers:
            check_source(name, recogniser.needs, stream, perceived)

    def shed(self, stages: Sequence[str]) -> None:
        for _, recogniser in self.recognisers:
            if not isinstance(recogniser, Watcher):
                recogniser.shed(PROVISIONAL_WORDS in stages, SECOND_CHOICES in stages)

    def finish(self, broken: bool) -> list[Result]:
        return [{**result, "pack": name} for name, one in self.recognisers for result in one.finish(broken)]

    def halt(self, cause: str) -> list[Result]:
        """End the active command, and disarm."""
        return [] if self.commander is None else self.commander.halt(cause)
