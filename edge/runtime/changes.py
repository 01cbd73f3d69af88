"""Giving a `hands` event only when a hand comes or goes, or its label, side or person changes."""

from signloop.edge.core.recogniser import Result


class HandChanges:
    """For one pack in one stream. With `tells_empty_start`, a first frame without hands is news too."""

    def __init__(self, tells_empty_start: bool) -> None:
        self._told: dict[int, tuple[object, ...]] | None = None if tells_empty_start else {}

    def is_news(self, result: Result) -> bool:
        told = self._told
        self._told = {hand["id"]: (hand.get("label"), hand.get("side"), hand.get("person")) for hand in result["hands"]}
        return told != self._told
