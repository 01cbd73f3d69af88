"""Profiles, a loop on a scripted clock, and what systemd and a Jetson's kernel would provide."""

import socket
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from helpers import of_type

from signloop.edge.runtime.loop import Loop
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


def play(recogniser, clip, cost_s, **options):
    """Run in real time on a scripted clock, with each tick taking `cost_s(t)`. Gives the events and tick times."""
    clock, ticks, push = ScriptedClock(), [], recogniser.push

    def slow_push(frame):
        ticks.append((clock.time, float(frame.t[0])))
        clock.time += cost_s(frame.t[0])
        return push(frame)

    recogniser.push = slow_push
    loop = Loop([("motions", recogniser)], clock, threading.Event(), realtime=True, frame_events=True, **options)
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
