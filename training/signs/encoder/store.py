"""The takes that the encoder learns from, kept in a file so that a data set of any size fits in memory."""

import os
import tempfile
import zlib
from dataclasses import dataclass

import numpy as np

from signloop.kernels.sign_tracks import HAND, HEAD, POINTS, SHOULDERS, follow_hands, palm_length

_FRAME = np.dtype([("t", np.float32), ("points", np.float16, (POINTS, 2))])
# Further than this many palms from the signer, a point is a tracker's fault.
_FARTHEST = 100.0


@dataclass(slots=True)
class StoredTake:
    """`span` is as `sign_span` gives it. `mirrored` says that the take is read from its mirror image."""

    word: int
    person: str
    span: tuple[int, ...]
    offset: int
    frames: int
    mirrored: bool = False


class TakeStore:
    """The file is a temporary one, and goes when the store does."""

    def __init__(self) -> None:
        self.takes: list[StoredTake] = []
        self.checksum = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, t: np.ndarray, frames: np.ndarray, span: np.ndarray, word: int, person: str) -> StoredTake:
        """Store the frames in palms from the shoulders, or from where they may be, with each hand in one slot."""
        palm = palm_length(frames)
        points = follow_hands(frames, palm) / np.float32(palm)
        for first, stop, above in ((SHOULDERS, SHOULDERS + 2, 0.0), (HEAD, HEAD + 1, 1.8), (0, 2 * HAND, -0.5)):
            if not np.isnan(part := points[:, first:stop]).all():
                points -= np.nanmean(part, axis=(0, 1)) + np.array([0, above])
                break
        record = np.empty(len(t), _FRAME)
        record["t"], record["points"] = t - t[0], points.clip(-_FARTHEST, _FARTHEST)
        take = StoredTake(word, person, tuple(span.tolist()), self._file.tell(), len(t))
        self._file.write(record.tobytes())
        self._file.flush()
        self.checksum = zlib.crc32(record.tobytes() + repr(take).encode(), self.checksum)
        self.takes.append(take)
        return take

    def read(self, take: StoredTake) -> tuple[np.ndarray, np.ndarray]:
        """Its times and frames."""
        record = np.frombuffer(os.pread(self._file.fileno(), take.frames * _FRAME.itemsize, take.offset), _FRAME)
        frames = record["points"].astype(np.float32)
        if take.mirrored:
            frames[..., 0] *= -1
        return record["t"].astype(np.float64), frames
