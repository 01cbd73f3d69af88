"""Images to a window. It is a process of its own, because Qt aborts the one it runs in when the display fails."""

import select
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from signloop.edge.core.dropping_queue import DroppingQueue, TimedOut
from signloop.edge.core.errors import InputError
from signloop.edge.sinks.overlay import viewer

_OPEN_WITHIN_S = 30.0


@contextmanager
def window(width: int, height: int, stop: threading.Event) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that shows an image and never waits. Closing the window sets `stop`."""
    # In a session of its own, it is spared the terminal's Ctrl-C. It ends with its input, also if we are killed.
    process = subprocess.Popen(
        [sys.executable, viewer.__file__, str(width), str(height)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    images, answers = process.stdin, process.stdout
    assert images is not None and answers is not None
    newest, is_over = DroppingQueue[np.ndarray](1), threading.Event()

    def send() -> None:
        with suppress(BrokenPipeError):
            while process.poll() is None:
                with suppress(TimedOut):
                    images.write(newest.get(0.1).data)
                    images.flush()
        if not is_over.is_set():
            stop.set()

    sender = threading.Thread(target=send, name="signloop-window", daemon=True)
    try:
        if not select.select([answers], [], [], _OPEN_WITHIN_S)[0] or not answers.readline():
            remedy = "Run it on a desktop or through `ssh -X`, with DISPLAY set, or use --save-video FILE."
            raise InputError("--show", "no window can be opened, since there is no display that works", remedy)
        sender.start()
        yield newest.put
    finally:
        is_over.set()
        process.kill()
        process.wait()
        if sender.is_alive():
            sender.join()
        answers.close()
        with suppress(BrokenPipeError):
            images.close()
