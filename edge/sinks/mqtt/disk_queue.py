"""Sentences that the broker has not yet taken, kept on disk in order."""

import errno
import json
import os
import re
import threading
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.core.events import Report
from signloop.edge.formats.files import locked_folder, replacing
from signloop.edge.sinks.outage import Outage

# A file takes whole blocks of the disk, however short it is.
BLOCK_BYTES = 4096
MOST_UNSAVED = 1_000
_RETRY_S, _CLOSING_S = 5.0, 2.0
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
_GONE = (errno.ENOENT, errno.EIO, errno.EBADMSG)
_REMEDY = "Give mqtt.queue a folder of its own that you may write to."


class DiskQueue:
    """A file for each sentence, so that damage costs one of them, and a full disk can still be emptied.

    Only `save` writes, so `add` and `remove` never wait for the disk. What the disk refuses waits in memory.
    """

    def __init__(self, folder: Path, limit_mb: float, report: Report) -> None:
        self.folder, self._limit_bytes = folder, limit_mb * 1e6
        self._disk = Outage(report, "sink_lost", "sink_back")
        self._losing = Outage(report, "sentences_lost", "queue_empty")
        self._changing, self._saving, self._has_work = threading.Lock(), threading.Lock(), threading.Event()
        # By number, oldest first: the room that each takes, and those that are not on disk yet.
        self._sizes: OrderedDict[int, int] = OrderedDict()
        self._unsaved: dict[int, bytes] = {}
        self._unwanted: deque[int] = deque()
        self._bytes = self._newest = self._lost_told = self.lost = 0

    def __len__(self) -> int:
        return len(self._sizes)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Take up what an earlier run left, and save on a thread until the block ends."""
        with ExitStack() as held:
            try:
                self._take_up(held)
            except BlockingIOError as error:
                raise InputError(self.folder, "another run keeps its sentences there", _REMEDY) from error
            except OSError as error:
                # The device is still of use, and `save` says what is wrong.
                if error.errno not in _NO_ROOM:
                    raise InputError(self.folder, error.strerror or str(error), _REMEDY) from error
            is_over = threading.Event()
            saver = threading.Thread(target=self._keep_saving, args=(is_over,), name="signloop-queue", daemon=True)
            saver.start()
            try:
                yield
            finally:
                is_over.set()
                self._has_work.set()
                saver.join(_CLOSING_S)

    def add(self, message: bytes) -> None:
        with self._changing:
            self._newest += 1
            self._unsaved[self._newest] = message
            self._note(self._newest, len(message))
        self._has_work.set()

    def oldest(self) -> tuple[int, bytes] | None:
        while True:
            with self._changing:
                if (number := next(iter(self._sizes), None)) is None:
                    return None
                message = self._unsaved.get(number)
            try:
                message = message or self._path(number).read_bytes()
                json.loads(message)
            except (OSError, ValueError) as error:
                # Another error, such as too many open files, may pass.
                if isinstance(error, OSError) and error.errno not in _GONE:
                    raise
                with self._changing:
                    self.lost += self._forget(number)
            else:
                return number, message

    def remove(self, number: int) -> None:
        with self._changing:
            self._forget(number)

    def save(self) -> None:
        with self._saving:
            try:
                while self._unwanted or self._unsaved:
                    # Deleting comes first, to keep within the limit and to make room on a full disk.
                    if self._unwanted:
                        self._path(self._unwanted.popleft()).unlink(missing_ok=True)
                    else:
                        self._save_oldest()
            except OSError as error:
                self._disk.begin(f"{self.folder}: {error.strerror}. Sentences wait in memory. Check the free space.")
            if self.lost > self._lost_told:
                self._lost_told, remedy = self.lost, "Bring the broker back, or raise mqtt.queue_mb."
                self._losing.begin(
                    f"{self.folder}: the oldest sentences are lost, for lack of room or by damage. {remedy}"
                )
            if not self._sizes:
                self._losing.end(f"no sentence waits any more, and {self.lost} were lost in this run")

    def _take_up(self, held: ExitStack) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        if os.name == "posix":
            held.enter_context(locked_folder(self.folder, wait=False))
        for path in sorted(self.folder.iterdir()):
            if found := re.fullmatch(r"sentence-([0-9]{12})\.json", path.name):
                self._newest = int(found[1])
                self._note(self._newest, path.stat().st_size)
            elif re.fullmatch(r"\.sentence-[0-9]{12}\.json\.[0-9]+\.partial", path.name):
                with suppress(OSError):
                    path.unlink()

    def _keep_saving(self, is_over: threading.Event) -> None:
        while not is_over.is_set():
            self._has_work.wait(_RETRY_S if self._unsaved else None)
            self._has_work.clear()
            self.save()
        self.save()

    def _save_oldest(self) -> None:
        with self._changing:
            if (unsaved := next(iter(self._unsaved.items()), None)) is None:
                return
        number, message = unsaved
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(self._path(number)) as file:
            file.write(message)
        with self._changing:
            # It was sent while it was being written.
            if self._unsaved.pop(number, None) is None:
                self._unwanted.append(number)
        self._disk.end(f"{self.folder}: sentences wait on disk again")

    def _note(self, number: int, length: int) -> None:
        self._sizes[number] = size = -(-max(length, 1) // BLOCK_BYTES) * BLOCK_BYTES
        self._bytes += size
        while self._bytes > self._limit_bytes or len(self._unsaved) > MOST_UNSAVED:
            self.lost += self._forget(next(iter(self._sizes if self._bytes > self._limit_bytes else self._unsaved)))

    def _forget(self, number: int) -> bool:
        if (size := self._sizes.pop(number, None)) is None:
            return False
        self._bytes -= size
        if self._unsaved.pop(number, None) is None:
            self._unwanted.append(number)
        self._has_work.set()
        return True

    def _path(self, number: int) -> Path:
        return self.folder / f"sentence-{number:012}.json"
