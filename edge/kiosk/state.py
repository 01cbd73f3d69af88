"""All that the routes show and change, and how it follows the loop."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from signloop.edge.core.errors import InputError
from signloop.edge.core.events import CAMERA_LOST, NOT_APPLIED, Event, Report, Status
from signloop.edge.core.frames import Frame
from signloop.edge.core.options import RunOptions
from signloop.edge.core.outbox import MAX_WAITING_EVENTS
from signloop.edge.formats.pack import PHRASES, Pack
from signloop.edge.kiosk.enrolment.enrolment import Enrolment
from signloop.edge.kiosk.health import Health
from signloop.edge.kiosk.http.sse import Message, SseBroadcaster
from signloop.edge.kiosk.visitor.conversation import Conversation
from signloop.edge.kiosk.visitor.guidance import Guide, advice_for
from signloop.edge.kiosk.visitor.live_image import LiveImage
from signloop.edge.kiosk.visitor.phrases import Phrases, load_phrases
from signloop.edge.kiosk.visitor.presence import Presence
from signloop.edge.kiosk.visitor.speech import Voice
from signloop.edge.kiosk.visitor.wording import WORDING
from signloop.edge.sources.stream import Stream
from signloop.firmware_config.schema import Profile

MOST_PAGES = 16
# A page that hears nothing for a few of these knows that it is cut off.
_REPEAT_S = 2.0
_CHECK_S = 0.08


class KioskState:
    """`note` is a line of text that the kiosk page shows."""

    def __init__(
        self, packs: Sequence[Pack], profile: Profile, options: RunOptions, folder: Path, report: Report, note: str
    ) -> None:
        settings, self.report, self._note = profile.kiosk, report, note
        self._language = settings.language
        tables = [settings.phrases, *(path for pack in packs if (path := pack.folder / PHRASES).is_file())]
        self.phrases = next(map(load_phrases, filter(None, tables)), Phrases())
        self.presence = Presence(settings.clear_after_s)
        self.health = Health(self.presence, profile.loop.budget_ms)
        self.conversation = Conversation(self.phrases, self.presence, settings.quiet_s)
        self.enrolment = Enrolment(folder, settings, packs, options, self.presence)
        self.image, self.voice = LiveImage(), _open_voice(settings.voice, report)
        self.listeners, self.screens = (
            SseBroadcaster(settings.event_clients),
            SseBroadcaster(MOST_PAGES, newest_only=True),
        )
        # Each with whether it came during a recording, which is no conversation.
        self._inbox: deque[tuple[Message, bool]] = deque(maxlen=MAX_WAITING_EVENTS)
        self._guide = Guide()
        self._shown: Message | None = None
        self._checked_at = 0.0

    def on_tick(self, stream: Stream, frame: Frame, results: list[Event]) -> None:
        """This runs in the loop, so it only keeps references, and waits for nothing."""
        self.presence.on_tick(stream, frame, results)
        self.enrolment.recorder.on_tick(stream, frame)

    def hear(self, event: Event) -> None:
        """This runs in the thread that passes the events on. The methods below run in the server's thread."""
        self.health.hear(event)
        self._inbox.append((Message(event), self.enrolment.recorder.progress.is_recording))

    def upkeep(self, is_closing: bool) -> None:
        now = time.monotonic()
        while self._inbox:
            message, is_recording = self._inbox.popleft()
            self.listeners.publish(message)
            if not is_recording:
                self.conversation.hear(message.event, now)
        if now - self._checked_at >= _CHECK_S:
            self._checked_at = now
            self._guide.consider(self._advice(), now)
            self.image.forget_if_older(now - _REPEAT_S)
            self.listeners.keep_alive(now)
        if is_closing:
            self.conversation.clear()
        self.show()
        if is_closing:
            self.listeners.end()
            self.screens.end()

    def show(self) -> None:
        """Tell the pages everything at once, so that one which connects, or missed something, needs no history."""
        now, progress = time.monotonic(), self.enrolment.recorder.progress
        self.conversation.expire(now)
        recording = asdict(progress) if progress.is_recording else None
        screen = self.conversation.shown() | {"guidance": self._guide.advice, "recording": recording}
        if self._shown is None or screen != self._shown.event or now - self._shown.at >= _REPEAT_S:
            self._shown = Message(screen)
            self.screens.publish(self._shown)

    def settings(self) -> dict[str, Any]:
        translated = self.phrases.wording
        wording = {
            name: {"text": translated.get(name, text), "language": self._language if name in translated else "en"}
            for name, text in WORDING.items()
        }
        return {"language": self._language, "wording": wording, "speech": self.voice is not None, "note": self._note}

    def _advice(self) -> str:
        tick = self.presence.newest()
        if self.health.has(CAMERA_LOST):
            return "no_camera"
        return advice_for(tick) if tick is not None else "starting" if self.presence.tick is None else "no_camera"


def _open_voice(name: str, report: Report) -> Voice | None:
    """Captions are worth having without speech."""
    try:
        return Voice(name) if name else None
    except InputError as error:
        report(Status(NOT_APPLIED, f"kiosk.voice: {error}"))
        return None
