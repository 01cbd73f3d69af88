"""A run's health in Prometheus's text format. Nothing that was said is in it."""

import time
from collections.abc import Iterator, Mapping
from itertools import accumulate

from signloop.edge.core.events import CAMERA_LOST
from signloop.edge.kiosk.health import BUCKETS_S, Health
from signloop.edge.kiosk.http.sse import SseBroadcaster
from signloop.edge.maintenance.timing import resident_mb

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_EVENT_TYPES = ("word", "sentence", "rejected", "command", "status")


def exposition(health: Health, listeners: SseBroadcaster, screens: SseBroadcaster) -> str:
    return "".join(f"{line}\n" for line in _lines(health, listeners, screens))


def _lines(health: Health, listeners: SseBroadcaster, screens: SseBroadcaster) -> Iterator[str]:
    plain: list[tuple[str, str, float]] = [
        ("signloop_healthy", "Whether frames are being read.", health.verdict()["status"] in ("ok", "degraded")),
        ("signloop_camera_lost", "Whether the camera is lost.", health.has(CAMERA_LOST)),
        ("signloop_overloaded", "Whether work is shed, for load or heat.", health.is_strained),
        ("signloop_armed", "Whether an operator may give commands.", health.is_armed),
        ("signloop_command_active", "Whether a command's lease runs.", health.command is not None),
        ("signloop_frames_total", "Frames read.", health.frames),
        ("signloop_dropped_frames_total", "Frames passed over because the loop was busy.", health.dropped),
        ("signloop_deadline_misses_total", "Ticks that ended after their deadline.", health.misses),
        ("signloop_event_clients", "Clients of /events.", len(listeners)),
        ("signloop_pages", "Open kiosk and operator pages.", len(screens)),
        ("signloop_uptime_seconds", "Time since the server started.", time.monotonic() - health.began_at),
        ("process_cpu_seconds_total", "CPU time of all threads.", time.process_time()),
    ]
    if (memory_mb := resident_mb()) is not None:
        plain.append(("process_resident_memory_bytes", "Resident memory.", memory_mb["resident"] * 1e6))
    for name, about, value in plain:
        yield from _family(name, "counter" if name.endswith("_total") else "gauge", about)
        yield _sample(name, value)
    yield from _family(name := "signloop_events_total", "counter", "Events, by type.")
    for kind, count in (dict.fromkeys(_EVENT_TYPES, 0) | health.events.copy()).items():
        yield _sample(name, count, {"type": kind})
    yield from _family(name := "signloop_stage_seconds", "histogram", "The time that each stage of a tick takes.")
    for stage_name, stage in health.stages.copy().items():
        below, labels = list(accumulate(stage.counts.copy())), {"stage": stage_name}
        for bound, count in zip((*map(str, BUCKETS_S), "+Inf"), below, strict=True):
            yield _sample(f"{name}_bucket", count, labels | {"le": bound})
        yield _sample(f"{name}_sum", stage.total_s, labels)
        yield _sample(f"{name}_count", below[-1], labels)


def _family(name: str, kind: str, about: str) -> tuple[str, str]:
    return f"# HELP {name} {about}", f"# TYPE {name} {kind}"


def _sample(name: str, value: float, labels: Mapping[str, str] | None = None) -> str:
    pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in (labels or {}).items())
    return f"{name}{{{pairs}}} {value:.15g}" if pairs else f"{name} {value:.15g}"
