"""Whether a Jetson is hot. A sensor can be slow to answer, so no tick reads one."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from signloop.edge.core.events import Report, Status
from signloop.firmware_config.schema import Jetson

ZONES = Path("/sys/class/thermal")
POLL_S = 2.0
# The chip's own zones. Others, such as PMIC-Die, show a fixed 100 °C, and a PC's processor runs hot by design.
_CHIP = ("cpu", "gpu", "soc", "cv", "tj")
# A zone that is switched off shows -256 °C, or fails to be read.
_PLAUSIBLE_C = (-60, 150)


class Thermometer:
    def __init__(self, limits: Jetson, report: Report) -> None:
        self._limits, self._report = limits, report
        self.celsius: float | None = None
        self.is_hot = False

    def poll(self) -> None:
        """With no reading, a board that was hot stays so."""
        limits = self._limits
        self.celsius = celsius = hottest_c()
        if celsius is None:
            return
        if not self.is_hot and celsius >= limits.hot_c:
            self.is_hot = True
            detail = f"shedding, and at most {limits.hot_fps:g} ticks a second, until it is {limits.cool_c:g} °C"
            self._report(Status("hot", f"{celsius:.0f} °C; {detail}"))
        elif self.is_hot and celsius <= limits.cool_c:
            self.is_hot = False
            self._report(Status("cooled", f"{celsius:.0f} °C"))

    @contextmanager
    def polling(self) -> Iterator[None]:
        done = threading.Event()

        def keep_polling() -> None:
            self.poll()
            while not done.wait(POLL_S):
                self.poll()

        threading.Thread(target=keep_polling, name="signloop-thermal", daemon=True).start()
        try:
            yield
        finally:
            done.set()


def hottest_c() -> float | None:
    readings = []
    for zone in ZONES.glob("thermal_zone*"):
        with suppress(OSError, ValueError):
            if _read(zone / "type").lower().startswith(_CHIP):
                readings.append(int(_read(zone / "temp")) / 1e3)
    return max((celsius for celsius in readings if _PLAUSIBLE_C[0] < celsius < _PLAUSIBLE_C[1]), default=None)


def _read(file: Path) -> str:
    """A zone that is off answers EAGAIN, which Python's buffered files don't turn into an OSError."""
    with file.open("rb", buffering=0) as opened:
        return os.read(opened.fileno(), 64).decode()
