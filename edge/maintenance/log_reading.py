"""Reading event logs, and giving each event its true date where the clock was set after it was written."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field

from signloop.edge.core.errors import InputError
from signloop.edge.core.events import Event

MAX_LINE_BYTES = 1024**2
_MOST_DAMAGED_IN_A_ROW = 100
# No Signloop wrote a date before this one.
_EARLIEST = datetime(2025, 1, 1, tzinfo=timezone.utc)
_LATEST = datetime(3000, 1, 1, tzinfo=timezone.utc)
_SLACK = timedelta(seconds=2)


class _Hand(BaseModel):
    label: str = ""


class Line(BaseModel):
    """The fields that `signloop log` uses. A log of the first release has none of the first five."""

    time: Annotated[AwareDatetime, Field(gt=datetime(1900, 1, 1, tzinfo=timezone.utc), lt=_LATEST)] | None = None
    device: str = ""
    boot: str = ""
    uptime_s: float = Field(0, ge=0, le=1e10)
    pack_checksum: str = ""
    type: str
    run_id: str = ""
    t: float | None = None
    pack: str = ""
    glosses: list[str] = Field(default_factory=list)
    gloss: str = ""
    hands: list[_Hand] = Field(default_factory=list)
    label: str | None = None
    name: str = ""
    phase: str = ""
    state: str = ""
    reason: str | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class Record:
    """`time` is in the device's own time zone. `event` is the line as it was written."""

    line: Line
    event: Event
    time: datetime | None
    clock: Literal["as written", "corrected", "wrong", "none"]

    @property
    def local_time(self) -> datetime | None:
        """What a clock on the device's wall showed, if that is known."""
        return None if self.time is None or self.clock == "wrong" else self.time.replace(tzinfo=None)

    @property
    def what(self) -> str:
        """The sentence, word, gestures, arm signal, command, state or reason."""
        line = self.line
        gestures = " ".join(hand.label for hand in line.hands if hand.label)
        said = " ".join(line.glosses) or line.gloss or gestures or line.label
        return said or line.name or line.state or line.reason or ""

    @property
    def detail(self) -> str:
        line = self.line
        return str(self.event.get("detail") or line.phase or (line.state and line.reason) or "")


def read_logs(paths: Sequence[Path]) -> Iterator[Record]:
    """The events of each log in turn, after those of its older half, NAME.jsonl.1."""
    halves = {path: Path(f"{path}.1") for path in paths}
    for path, older in halves.items():
        if path not in halves.values():
            # For a moment after the log has been turned over, only its older half exists.
            yield from _records([file for file in (older, path) if file.exists()] or [path])


def _records(files: Sequence[Path]) -> Iterator[Record]:
    # A clock gets better and not worse, so the last line of a boot says best when that boot began.
    first_uptime_s: dict[tuple[str, str], float] = {}
    last: dict[tuple[str, str], Line] = {}
    for line, _ in _lines(files, warns=True):
        if line.time is not None and line.boot:
            first_uptime_s.setdefault((line.device, line.boot), line.uptime_s)
            last[line.device, line.boot] = line
    wrong, ended = set(), dict[str, datetime]()
    for (device, boot), line in last.items():
        began = _time_at(first_uptime_s[device, boot], line)
        if began < max(_EARLIEST, ended.get(device, _EARLIEST) - _SLACK):
            wrong.add((device, boot))
        ended[device] = _time_at(line.uptime_s, line)
    for line, event in _lines(files, warns=False):
        if line.time is None:
            yield Record(line, event, None, "none")
        elif (key := (line.device, line.boot)) in wrong:
            yield Record(line, event, line.time, "wrong")
        elif abs((time := _time_at(line.uptime_s, last.get(key, line))) - line.time) > _SLACK:
            yield Record(line, event, time, "corrected")
        else:
            yield Record(line, event, line.time, "as written")


def _time_at(uptime_s: float, known: Line) -> datetime:
    assert known.time is not None
    return known.time + timedelta(seconds=uptime_s - known.uptime_s)


def _lines(files: Sequence[Path], warns: bool) -> Iterator[tuple[Line, Event]]:
    """A line that is cut short, too long or too deeply nested is passed over: a power cut leaves such lines."""
    for path in files:
        if not path.is_file():
            cause = "it is a folder or a pipe" if path.exists() else "no such file"
            raise InputError(path, cause, "Give the file that a profile's sinks.file names.")
        whole = damaged = in_a_row = 0
        # Latin-1 keeps each byte, so that text mode can find any line end and a wrong byte spoils only its own line.
        with path.open(encoding="latin-1") as file:
            while (text := file.readline(MAX_LINE_BYTES).encode("latin-1")) and in_a_row < _MOST_DAMAGED_IN_A_ROW:
                if not text.strip():
                    in_a_row += 1
                    continue
                try:
                    line = Line.model_validate(event := json.loads(text.decode("utf-8-sig")))
                except (ValueError, RecursionError):
                    damaged, in_a_row = damaged + 1, in_a_row + 1
                    continue
                whole, in_a_row = whole + 1, 0
                yield line, event
        if in_a_row >= _MOST_DAMAGED_IN_A_ROW or (damaged > 1 and not whole):
            raise InputError(path, "it is no event log", "Give a UTF-8 file with one event a line, as Signloop writes.")
        if damaged and warns:
            logging.getLogger(__name__).warning("%s: damaged lines that are left out: %d.", path, damaged)
