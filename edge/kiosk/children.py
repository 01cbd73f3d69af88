"""Starting other programs, so that they take neither the processor nor the memory from the loop."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from signloop.edge.kiosk.http.address import TOKEN_VARIABLE

NICENESS = 10
_OUR_OWN = (TOKEN_VARIABLE, "NOTIFY_SOCKET", "WATCHDOG_USEC")


def start_child(
    command: Sequence[str], defaults: Mapping[str, str] | None = None, **options: Any
) -> subprocess.Popen[bytes]:
    """Start `command` at low priority. `defaults` are environment variables, for those that are not set."""
    environment = {name: value for name, value in {**(defaults or {}), **os.environ}.items() if name not in _OUR_OWN}
    # Its settings are changed from outside, since a preexec_fn means a fork, which would hold up a tick.
    child = subprocess.Popen(command, env=environment, **options)
    with suppress(OSError):  # it has ended already
        if sys.platform == "linux":
            # It inherits the loop's real-time priority.
            os.sched_setscheduler(child.pid, os.SCHED_OTHER, os.sched_param(0))
        os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
        Path(f"/proc/{child.pid}/oom_score_adj").write_text("1000")
    return child
