"""Text in any script. OpenCV's own fonts have only ASCII."""

import shutil
import subprocess
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from signloop.edge.sinks.overlay.drawing import Colour

_DEJAVU = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
_SMALLEST_PX = 12


def write(canvas: np.ndarray, text: str, x: int, y: int, size_px: int, colour: Colour, width_px: int = 10_000) -> None:
    """Put `text` with its top left at (x, y). One that is too wide shrinks, and then loses its beginning."""
    x, y = max(x, 0), max(y, 0)
    ink = _ink(text, size_px, min(width_px, canvas.shape[1]))
    x = min(x, canvas.shape[1] - ink.shape[1])
    under = canvas[y : y + len(ink), x : x + ink.shape[1]]
    under[:] = under + ink[: len(under), :, None] * (np.array(colour, np.float32) - under)


@lru_cache(maxsize=256)
def _ink(text: str, size_px: int, width_px: int) -> np.ndarray:
    """How much of each pixel the letters cover."""
    words = [_legible(word + " ") for word in text[-width_px:].split()]

    def widths(size: int) -> list[float]:
        return [_font(file, size).getlength(word) for word, file in words]

    size = max(min(size_px, int(size_px * width_px / max(sum(widths(size_px)), 1))), min(size_px, _SMALLEST_PX))
    starts = np.cumsum([0, *widths(size)])
    sheet = Image.new("L", (max(min(round(starts[-1]), width_px), 1), round(1.4 * size_px)))
    for (word, file), x in zip(words, starts - max(starts[-1] - width_px, 0), strict=False):
        ImageDraw.Draw(sheet).text((x, size_px), word, 255, _font(file, size), anchor="ls")
    return np.asarray(sheet, np.float32) / 255


@lru_cache(maxsize=4096)
def _legible(word: str) -> tuple[str, str]:
    """`word` and a font that has it. Where no font does, code points tell two words apart and empty boxes would not."""
    if not (absent := _absent(word, _DEJAVU)):
        return word, _DEJAVU
    if (file := _system_font(absent)) is not None and not _absent(word, file):
        return word, file
    return "".join(ascii(char)[1:-1] if char in absent else char for char in word), _DEJAVU


def _absent(word: str, file: str) -> str:
    return "".join(char for char in word if not _face(file).get_char_index(ord(char)))


def _system_font(chars: str) -> str | None:
    if shutil.which("fc-match") is None:
        return None
    wanted = f":scalable=true:color=false:charset={' '.join(f'{ord(char):x}' for char in chars)}"
    file = subprocess.run(["fc-match", "-f", "%{file}", wanted], capture_output=True, text=True).stdout
    return file if file.lower().endswith((".ttf", ".otf", ".ttc")) else None


@cache
def _face(file: str) -> FT2Font:
    return FT2Font(file)


@cache
def _font(file: str, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size_px)
