"""The Rendered Handpose Dataset of Zimmermann and Brox."""

import io
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from signloop.edge.core.errors import InputError
from signloop.training.coco_files import existing
from signloop.training.pose.labels import HandLabel, Labelled, mask_file, seen_shape

# It lists each finger from the tip to the base.
BASE_TO_TIP = [0, *(first + 3 - joint for first in range(1, 21, 4) for joint in range(4))]
# The mask's levels for the left and the right hand.
_LEVELS = ((2, 17), (18, 33))
_LEAST_VISIBLE, _MAX_BYTES = 8, 1024**3


def read_rhd(folder: Path) -> Iterator[Labelled]:
    for part, split in (("training", "train"), ("evaluation", "test")):
        if not (file := folder / part / f"anno_{part}.pickle").is_file():
            continue
        if file.stat().st_size > _MAX_BYTES:
            raise InputError(file, "it is over 1 GiB", "Check that it is RHD's own file.")
        for number, labels in _PlainUnpickler(io.BytesIO(file.read_bytes()), encoding="latin1").load().items():
            flat, solid, hands = labels["uv_vis"].values(2, 21, 3), labels["xyz"].values(2, 21, 3), []
            for side in np.flatnonzero((flat[..., 2] > 0).sum(axis=1) >= _LEAST_VISIBLE):
                mask = mask_file(folder / part / "mask" / f"{number:05d}.png", *_LEVELS[side])
                hands.append(
                    HandLabel(flat[side, BASE_TO_TIP, :2], seen_shape(solid[side, BASE_TO_TIP]), side == 1, mask)
                )
            yield Labelled(existing(folder / part / "color" / f"{number:05d}.png", file), tuple(hands), split)


class _Record:
    """Stands in for a numpy array or type, and only keeps what the pickle says of it."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def values(self, *shape: int) -> np.ndarray:
        _, stored_shape, kind, is_fortran, data = self.state
        if (code := kind.arguments[0]) not in ("f4", "f8"):
            raise ValueError(f"it holds values of the type {code!r}")
        flat = np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, kind.state[1] + code)
        return flat.reshape(stored_shape, order="F" if is_fortran else "C").reshape(shape).astype(np.float64)


class _PlainUnpickler(pickle.Unpickler):
    """It imports nothing and calls nothing that the file names, not even numpy."""

    _KNOWN: ClassVar[dict[str, Any]] = {
        "_reconstruct": _Record,
        "ndarray": None,
        "dtype": _Record,
        "encode": lambda text, _: text,
    }

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] not in ("numpy", "_codecs") or name not in self._KNOWN:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and may hold only arrays")
        # A new function each time, so that the file can set no attribute of anything that lasts.
        return lambda *arguments: self._KNOWN[name](*arguments)
