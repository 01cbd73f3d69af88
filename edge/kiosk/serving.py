"""A run with its web server."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from signloop.edge.choices import Choices
from signloop.edge.device.tuning import NOT_APPLIED
from signloop.edge.errors import InputError, PackError
from signloop.edge.events import Event, detached
from signloop.edge.formats.pack import Pack
from signloop.edge.kiosk.access import Rules
from signloop.edge.kiosk.address import Address
from signloop.edge.kiosk.desk import Desk
from signloop.edge.kiosk.health import CHOSEN, TAUGHT_PACK
from signloop.edge.kiosk.routes import build_app
from signloop.edge.kiosk.server import MOST_FAILURES, Server
from signloop.edge.loading import PackLike, open_packs
from signloop.edge.monitors import Monitors
from signloop.edge.running import start
from signloop.edge.sources import Notice, Source
from signloop.edge.sources.stream import close_frames
from signloop.firmware_config.schema import Profile

_log = logging.getLogger(__name__)


class Kiosk:
    """From `open_kiosk`. It answers already, and says that it is starting."""

    def __init__(self, address: Address, desk: Desk, server: Server, begin: Callable[..., Iterator[Event]]) -> None:
        self.url, self.desk, self.server, self._begin = f"http://{address}", desk, server, begin

    def start(self, source: Source, name: str | None = None) -> Iterator[Event]:
        """As `running.start`. A taught pack that no longer starts gives way, since nobody may be there to remove it."""
        choice = self.desk.teacher.packs
        try:
            if (remembered := choice.remembered()) is not None:
                events = self._begin(remembered, source, name=name)
                _log.info("Using the pack that was taught, %s. The operator page can switch back.", choice.kept)
                return self._passed_on(events)
        except PackError as error:
            self.desk.report(Notice(NOT_APPLIED, f"{TAUGHT_PACK}: {error}"))
        return self._passed_on(self._begin(choice.given, source, name=name))

    def _passed_on(self, events: Iterator[Event]) -> Iterator[Event]:
        try:
            for event in events:
                # A copy, since the reader may change its own.
                self.desk.hear(dict(event))
                self.server.wake()
                yield event
        finally:
            close_frames(events)


@contextmanager
def open_kiosk(
    address: str,
    packs: Sequence[PackLike],
    profile: Profile,
    choices: Choices,
    folder: Path,
    stop: threading.Event,
    watchdog: Callable[[], None] | None = None,
    note: str = "",
) -> Iterator[Kiosk]:
    """`folder` is for what is taught. Nothing is written there before that."""
    wanted = Address.parse(address)
    rules, opened, monitors = Rules.of(wanted, profile.kiosk), open_packs(packs, choices), Monitors()
    with ExitStack() as held:
        listener = held.enter_context(wanted.listen())
        desk = Desk(opened, profile, choices, folder.absolute(), monitors.notices.append, note)
        _mention_strangers(desk, opened, profile)
        if desk.teacher.packs.replaced is None:
            _log.info("No signs pack was given, so the page has no captions until one is taught.")
        server = Server(listener, build_app(desk, rules), desk.upkeep, desk.report, stop)
        server.start()
        held.callback(desk.teacher.close)
        held.callback(server.close)

        def feed_watchdog() -> None:
            # A thread that hangs can't be started again, but the whole service can.
            if watchdog is not None and not server.is_hung:
                watchdog()

        monitors = replace(
            monitors,
            watchdog=feed_watchdog,
            on_stage=desk.health.on_stage,
            on_tick=desk.on_tick,
            on_hands=desk.presence.on_hands,
            switch=desk.teacher.packs.switch,
        )
        begin = partial(start, profile=profile, choices=choices, stop=stop, monitors=monitors)
        yield Kiosk(replace(wanted, port=listener.getsockname()[1]), desk, server, begin)
    if server.failure is not None:
        cause = f"the web server failed {MOST_FAILURES} times in a minute, last with {server.failure!r}"
        raise InputError(wanted, cause, "Start the run again.") from server.failure


def for_stdout(events: Iterator[Event], profile: Profile, stop: threading.Event) -> Iterator[Event]:
    """A reader that stalls must not hold up the pages. And a service's stdout is the journal, which stores it."""
    events = detached(events, stop)
    return events if profile.kiosk.journal_sentences or not _is_journal() else _without_speech(events)


def _is_journal() -> bool:
    status = os.fstat(1)
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"


def _without_speech(events: Iterator[Event]) -> Iterator[Event]:
    try:
        for event in events:
            if event["type"] in ("status", "command", "summary") and event.get("state") != CHOSEN:
                yield event
    finally:
        close_frames(events)


def _mention_strangers(desk: Desk, packs: Sequence[Pack], profile: Profile) -> None:
    """It is no fault, since they may yet be taught."""
    known = [label for pack in filter(None, [*packs, desk.teacher.trainer.pack]) for label in pack.labels]
    if strangers := desk.phrases.strangers(known):
        _log.info("%s has glosses that no pack knows: %s", profile.kiosk.phrases, ", ".join(strangers[:10]))
