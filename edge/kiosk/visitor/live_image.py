"""Frames as JPEG images with the body and the hands drawn. Nothing is drawn unless a page asks for it."""

import threading
import time
from dataclasses import replace

import cv2
import numpy as np

from signloop.edge.core.clip import Clip
from signloop.edge.core.frames import frame_of
from signloop.edge.kiosk.visitor.presence import Tick
from signloop.edge.sinks.overlay.painter import CAPTION_TOP, WIDTH, Painter, warm_painter
from signloop.edge.sources import clip_stream

FPS, SHED_FPS = 15, 3
FILM_FRAMES, FILM_SIZE = 30, (WIDTH // 2, (CAPTION_TOP - 24) // 2)
# The pages write their own title and captions.
_IMAGE_ROWS = slice(24, CAPTION_TOP)
_QUALITY = 70


class LiveImage:
    """However many pages watch, a frame is drawn once."""

    def __init__(self) -> None:
        self.drawn = 0
        self._drawing = threading.Lock()
        self._painter: Painter | None = None
        self._last: tuple[Tick, bytes] | None = None
        warm_painter()

    def wait_s(self, fps: float) -> float:
        """The time until the next image is due. It counts from a tick's end, so drawing falls between two ticks."""
        last = self._last
        return 0.0 if last is None else max(last[0].at + 1 / fps + 0.002 - time.monotonic(), 0.0)

    def is_stale(self, tick: Tick, fps: float) -> bool:
        """Whether the pages have had this tick's image, and the next tick is overdue."""
        last = self._last
        return last is not None and tick.at - last[0].at < 0.5 / fps < time.monotonic() - last[0].at

    def of(self, tick: Tick, fps: float) -> bytes:
        with self._drawing:
            if (last := self._last) is not None and tick.at - last[0].at < 0.5 / fps:
                return last[1]
            # Another pack's hands would stay for ever.
            if self._painter is None or self._painter.stream is not tick.stream or _packs(last) - tick.hands.keys():
                self._painter = Painter(tick.stream)
            for pack, result in tick.hands.items():
                # The page shows a mirror image, in which names could not be read.
                hands = [{**hand, "label": " ", "quality": None} for hand in result["hands"]]
                self._painter.note(tick.frame.t, [{"type": "hands", "pack": pack, "hands": hands}])
            image = _jpeg(self._painter.paint(tick.frame)[_IMAGE_ROWS])
            self._last, self.drawn = (tick, image), self.drawn + 1
            return image

    def forget_if_older(self, at: float) -> None:
        last = self._last
        if last is not None and last[0].at < at and self._drawing.acquire(blocking=False):
            self._last = self._painter = None
            self._drawing.release()


def film_strip(clip: Clip) -> bytes:
    """Up to FILM_FRAMES of a take, evenly spread, one below the other."""
    painter, images = Painter(clip_stream("take", [clip])), []
    for index in np.unique(np.linspace(0, len(clip.t) - 1, FILM_FRAMES).round().astype(int)).tolist():
        one = clip.select(slice(index, index + 1))
        image = painter.paint(replace(frame_of(one, index), t=0.0))[_IMAGE_ROWS]
        images.append(cv2.resize(image, FILM_SIZE, interpolation=cv2.INTER_AREA))
    return _jpeg(np.concatenate(images))


def _packs(last: tuple[Tick, bytes] | None) -> set[str]:
    return set() if last is None else set(last[0].hands)


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
