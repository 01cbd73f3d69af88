"""Profiles, a loop on a scripted clock, and what systemd and a Jetson's kernel would provide."""

import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

from helpers import of_type

from signloop.edge.core.options import RunOptions
from signloop.edge.runtime.loop import Loop
from signloop.edge.runtime.pack_set import PackSet
from signloop.edge.sources import open_source


def profile_of(folder, text):
    (folder / "mine.toml").write_text(text, encoding="utf-8")
    return folder / "mine.toml"


def states(events):
    return [status["state"] for status in of_type(events, "status") if status["state"] != "heartbeat"]


class ScriptedClock:
    time = 0.0

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds


def loop_of(recogniser, **more):
    return Loop(PackSet([("motions", recogniser)]), **more)


def play(recogniser, clip, cost_s, **options):
    """Run in real time on a scripted clock, with each tick taking `cost_s(t)`. Gives the events and tick times."""
    clock, ticks, update = ScriptedClock(), [], recogniser.update

    def slow_update(observation):
        ticks.append((clock.time, observation.frame.t))
        clock.time += cost_s(observation.frame.t)
        return update(observation)

    recogniser.update = slow_update
    loop = loop_of(recogniser, options=RunOptions(realtime=True, frames=True), clock=clock, **options)
    return list(loop.run(open_source(clip))), ticks


def set_zones(folder, **millidegrees):
    for number, (kind, value) in enumerate(millidegrees.items()):
        (folder / f"thermal_zone{number}").mkdir(exist_ok=True)
        (folder / f"thermal_zone{number}/type").write_text(f"{kind.replace('_', '-')}\n")
        (folder / f"thermal_zone{number}/temp").write_text(f"{value}\n")


@contextmanager
def notify_socket(monkeypatch, abstract=False):
    """A socket's path is limited to 108 bytes, which pytest's folders may exceed."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        path = str(Path(folder) / "notify")
        systemd.bind("\0" * abstract + path)
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" * abstract + path)
        monkeypatch.setenv("WATCHDOG_USEC", "1")
        yield systemd
