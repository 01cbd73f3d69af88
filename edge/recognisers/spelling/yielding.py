"""A signs pack takes a spelled word for whichever signs are most like it. Beside a speller, those are withheld."""

from collections.abc import Collection, Sequence

from signloop.edge.core.observation import Observation
from signloop.edge.core.recogniser import Recogniser, Result
from signloop.edge.formats.pack import Pack
from signloop.edge.recognisers.spelling.recogniser import SpellingRecogniser

Span = Sequence[float]
# Raising the hand to spell and lowering it again each take about this long.
_APPROACH_S = 0.6
# A rejected sentence is still worth telling if this much of it was not spelling.
_SIGNED_S = 0.7


class YieldingRecogniser(Recogniser):
    """It delays nothing: the speller has seen the same frames, and is asked as each result comes."""

    def __init__(self, signs: Recogniser, speller: SpellingRecogniser) -> None:
        self._signs, self._speller, self.needs = signs, speller, signs.needs

    def update(self, observation: Observation) -> list[Result]:
        return self._unspelled(self._signs.update(observation))

    def flush(self, broken: bool = False) -> list[Result]:
        return self._unspelled(self._signs.flush(broken))

    def shed(self, stages: Collection[str]) -> None:
        self._signs.shed(stages)

    def _unspelled(self, results: list[Result]) -> list[Result]:
        spelled = self._speller.spelled_spans() if results else []
        return [kept for result in results if (kept := _without(result, spelled)) is not None]


def with_signs_yielding(named: Sequence[tuple[str, Recogniser]], packs: Sequence[Pack]) -> list[tuple[str, Recogniser]]:
    """`named` has each pack's name and recogniser, and one of them is a speller."""
    speller = next(one for _, one in named if isinstance(one, SpellingRecogniser))
    return [
        (name, YieldingRecogniser(one, speller) if pack.manifest.kind == "signs" else one)
        for (name, one), pack in zip(named, packs, strict=True)
    ]


def _without(result: Result, spelled: Sequence[Span]) -> Result | None:
    if "start" not in result or not _overlap_s(span := (result["start"], result["end"]), spelled, _APPROACH_S):
        return result
    if result["type"] == "word":
        return None if _is_spelled(span, spelled) else result
    if result["type"] == "rejected":
        is_signed = span[1] - span[0] - _overlap_s(span, spelled, _APPROACH_S) >= _SIGNED_S
        return result | {"alternatives": []} if is_signed else None
    signed = [
        pair for pair in zip(result["glosses"], result["spans"], strict=True) if not _is_spelled(pair[1], spelled)
    ]
    if len(signed) == len(result["glosses"]):
        return result
    glosses, spans = [gloss for gloss, _ in signed], [span for _, span in signed]
    return result | {"glosses": glosses, "spans": spans, "alternatives": []} if signed else None


def _is_spelled(span: Span, spelled: Sequence[Span]) -> bool:
    length_s = span[1] - span[0]
    return _overlap_s(span, spelled, 0.0) > length_s / 3 or _overlap_s(span, spelled, _APPROACH_S) > 0.9 * length_s


def _overlap_s(span: Span, others: Sequence[Span], margin_s: float) -> float:
    return sum(max(min(span[1], end + margin_s) - max(span[0], start - margin_s), 0.0) for start, end in others)
