"""One person's photos in a data set of images."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import name_key, replacing
from signloop.edge.formats.image_set import CORNERS, is_image_set, load_image_set
from signloop.edge.recording.growing import GrowingSet
from signloop.edge.recording.index_rows import OF_IMAGES, Row, add_row, read_rows


class ImageSetWriter(GrowingSet):
    """Adds photos to a data set. Nothing is written before `prepare`."""

    columns = OF_IMAGES

    def __init__(self, folder: Path, person: str = "", split: str | None = None) -> None:
        super().__init__(folder, person, split)
        rows = read_rows(self._index, self.columns)
        self.known_labels = {name_key(word) for row in rows for word in row["label"].split()}
        # An index would hide those folders. Ours is passed over, as a recorder may have been killed in it.
        if not self._index.exists() and folder.is_dir() and is_image_set(folder) and not (folder / "images").is_dir():
            raise InputError(folder, "it has a folder for each label, and no index.csv", "Record into a new data set.")

    def prepare(self) -> None:
        """Find out now, and not after the first take, whether photos can be added."""
        with self._locked():
            add_row(self._index, self._row("gesture", (0, 0, 1, 1)), self.columns, rehearse=True)

    def photos(self) -> Counter[str]:
        """How many photos this person has of each label in this split, by its key."""
        split, person = self._split(), name_key(self._person)
        entries = load_image_set(self.folder) if read_rows(self._index, self.columns) else ()
        return Counter(name_key(e.label) for e in entries if name_key(e.person) == person and split in ("", e.split))

    def add(self, image: np.ndarray, label: str, box: Sequence[int] | None) -> None:
        def write(path: Path) -> None:
            with replacing(path) as file:
                file.write(cv2.imencode(".jpg", image)[1].tobytes())

        self._store("images", f"{self._person} {label}", ".jpg", write, self._row(label, box))

    def _row(self, label: str, box: Sequence[int] | None) -> Row:
        row = {"file": "images/photo.jpg", "person": self._person, "label": label, "split": self._split()}
        return row | dict(zip(CORNERS, map(str, box or ()), strict=False))
