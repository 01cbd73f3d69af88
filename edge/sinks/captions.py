"""Sentences as a subtitle file, in SRT or WebVTT."""

import html
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.edge.core.events import Event
from signloop.edge.core.sink import Sink, SinkSettings
from signloop.edge.formats.files import replacing

# A caption stays after its last sign, so that it can be read, unless the next begins.
_LINGER_S = 1.0
# SRT has no escapes, and players take these for markup.
_LOOKALIKES = str.maketrans("<>{}", "\uff1c\uff1e\uff5b\uff5d")


def check_captions(path: Path) -> None:
    if path.suffix.lower() not in (".srt", ".vtt"):
        raise InputError(path, "captions can't be written in that format", "End its name in .srt or .vtt.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(path, "it is a folder, or its folder does not exist", "Choose another place.")


def open_captions(settings: SinkSettings) -> Sink | None:
    return None if settings.captions is None else Captions(settings.captions)


class Captions:
    """For one stream. The file is written at the end, unless the run fails before its first sentence."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._cues: list[tuple[float, float, str]] = []

    def put(self, event: Event) -> None:
        if event["type"] == "sentence":
            self._cues.append((event["spans"][0][0], event["spans"][-1][1], " ".join(event["glosses"])))

    def close(self, error: Exception | None = None) -> None:
        if self._cues or error is None:
            with replacing(self._path) as file:
                file.write(_text(sorted(self._cues), self._path.suffix.lower() == ".vtt").encode())


def _text(cues: list[tuple[float, float, str]], is_vtt: bool) -> str:
    blocks = ["WEBVTT"] * is_vtt
    for number, (start, end, text) in enumerate(cues, 1):
        until = min([end + _LINGER_S, *(max(later, end) for later, _, _ in cues[number : number + 1])])
        times = f"{_stamp(start)} --> {_stamp(until)}".replace(".", "." if is_vtt else ",")
        blocks.append(f"{number}\n{times}\n{html.escape(text, quote=False) if is_vtt else text.translate(_LOOKALIKES)}")
    return "".join(f"{block}\n\n" for block in blocks)


def _stamp(seconds: float) -> str:
    ms = round(max(seconds, 0) * 1000)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"
