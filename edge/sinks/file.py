"""Keeping events in a file of JSON lines that never outgrows its limit."""

import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from signloop.edge.core.events import RESULTS, Event, Report, Status
from signloop.edge.core.outbox import Outbox
from signloop.edge.sources.stream import close_frames

# How long the end of a run waits for the disk.
_CLOSING_S = 2.0


class Outage:
    """Tells once that something has failed, once more for each new cause, and once that it works again."""

    def __init__(self, report: Report, failed: str, works: str) -> None:
        self._report, self._failed, self._works = report, failed, works
        self._told: str | None = None

    def begin(self, detail: str) -> None:
        if detail != self._told:
            self._told = detail
            self._report(Status(self._failed, detail))
            # What failed may be the only sink, and then no one gets the status.
            logging.getLogger(__name__).warning(detail)

    def end(self, detail: str) -> None:
        if self._told is not None:
            self._told = None
            self._report(Status(self._works, detail))


class EventFile:
    """At half the limit, NAME.jsonl takes the place of NAME.jsonl.1. A failure is reported, and stops nothing."""

    def __init__(self, path: Path, limit_mb: float, report: Report) -> None:
        self._path, self._half_bytes = path, limit_mb * 1e6 / 2
        self._outage, self._lost = Outage(report, "sink_lost", "sink_back"), 0

    def copying(self, events: Iterator[Event], realtime: bool) -> Iterator[Event]:
        """Pass `events` on. In real time a thread writes them, and a disk that falls behind loses some."""
        outbox = Outbox(is_record=True)
        writer = threading.Thread(target=self._write_all, args=(outbox,), name="signloop-file", daemon=True)
        writer.start()
        keep = outbox.put if realtime else self._write
        try:
            with closing(outbox):
                for event in events:
                    # A copy, since the reader may change its own before the writer is done.
                    keep(dict(event))
                    yield event
        finally:
            close_frames(events)
            writer.join(_CLOSING_S)

    def _write_all(self, outbox: Outbox) -> None:
        for event in outbox:
            # A power cut must not take a final result. Syncing each event would wear a card out.
            self._write(event, is_synced=event["type"] in RESULTS)

    def _write(self, event: Event, is_synced: bool = False) -> None:
        try:
            self._append(f"{json.dumps(event)}\n".encode(), is_synced)
        except OSError as error:
            self._lose(f"{error.strerror}. Check its folder, its permissions and the free space.")
        except (TypeError, ValueError) as error:
            self._lose(f"{error}.")
        else:
            self._outage.end(f"{self._path}: {self._lost} events were lost")
            self._lost = 0

    def _lose(self, cause: str) -> None:
        self._lost += 1
        self._outage.begin(f"{self._path}: {cause}")

    def _append(self, line: bytes, is_synced: bool) -> None:
        """The file is opened for each line, so it may be deleted, or its card be swapped, at any time."""
        if len(line) >= self._half_bytes:
            raise ValueError("an event is larger than half of sinks.file_mb. Raise that")
        size = self._path.stat().st_size if self._path.exists() else 0
        if size and size + len(line) >= self._half_bytes:
            self._path.replace(f"{self._path}.1")
        elif size:
            with self._path.open("rb") as file:
                file.seek(-1, os.SEEK_END)
                # A power cut or a full disk leaves half a line, which must not spoil the next.
                line = line if file.read(1) == b"\n" else b"\n" + line
        with self._path.open("ab") as file:
            file.write(line)
            if is_synced:
                file.flush()
                os.fsync(file.fileno())
