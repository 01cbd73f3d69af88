"""The files that `eval` draws."""

import os
from pathlib import Path

from signloop.edge.core.errors import InputError

_FORMATS = ("png", "svg", "pdf")


def image_format(image: str | os.PathLike[str]) -> str:
    if (kind := Path(image).suffix[1:].lower()) not in _FORMATS:
        raise InputError(image, "not a picture's name", f"End it in one of: {', '.join(_FORMATS)}.")
    return kind
