"""Teaching from the operator page: record, review, train and switch. Each method may wait for the disk."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from signloop.edge.core.errors import InputError
from signloop.edge.core.options import RunOptions
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.signer import load_signer
from signloop.edge.kiosk.enrolment.recording import Recorder
from signloop.edge.kiosk.enrolment.take_store import TakeStore
from signloop.edge.kiosk.enrolment.taught import PackChoice
from signloop.edge.kiosk.enrolment.training import Trainer
from signloop.edge.kiosk.visitor.live_image import film_strip
from signloop.edge.kiosk.visitor.presence import Presence
from signloop.firmware_config.schema import Kiosk


class Enrolment:
    def __init__(
        self, folder: Path, settings: Kiosk, packs: Sequence[Pack], options: RunOptions, presence: Presence
    ) -> None:
        self._presence, self._stored_joints = presence, options.stored_joints
        self.packs = PackChoice(folder, packs)
        self._has_encoder = self.packs.replaced is not None and self.packs.replaced.signs.encoder is not None
        self.take_store = TakeStore(settings.dataset or folder / "takes", holds_out_words=not self._has_encoder)
        self.recorder = Recorder(self.take_store, None if options.signer is None else load_signer(options.signer))
        self.trainer = Trainer(self.take_store, folder / "trained", settings.train_effort)
        # A take may unpack to half a gigabyte.
        self._one_film = threading.Lock()

    def report(self) -> dict[str, Any]:
        try:
            dataset, teaches = self.take_store.listing(), self._teaches()
        except (InputError, OSError) as error:
            dataset, teaches = {"count": 0, "sentences": [], "takes": [], "fault": str(error)}, self._has_encoder
        return {
            "recording": asdict(self.recorder.progress),
            "dataset": dataset,
            "training": self.trainer.report(teaches),
            "elsewhere": " ".join(["signloop train signs takes -o PACK", *self._joint_options()]),
            "trained": None if self.trainer.pack is None else self._about(self.trainer.pack),
            "is_switched": self.packs.taught is not None,
        }

    def record(self, lines: Sequence[str], person: str, takes: int, countdown_s: float) -> None:
        self.recorder.start(self._presence.newest(), lines, person, takes, countdown_s)

    def film(self, file: str) -> bytes:
        with self._one_film:
            return film_strip(self.take_store.clip(file))

    def discard(self, file: str) -> None:
        if self.trainer.is_training:
            raise InputError(file, "a training is reading the takes", "Wait for it, or stop it.")
        self.take_store.discard(file)

    def train(self) -> None:
        """Start from the pack that the run was given. A taught one may have learnt takes that were since discarded."""
        parent, teaches = self.packs.replaced, self._teaches()
        # Sentences go to the BiLSTM, which can start from neither an encoder nor an imported model.
        if parent is None or parent.signs.contest is not None or (self._has_encoder and not teaches):
            self.trainer.start(self._joint_options())
        else:
            options = [] if teaches else self._joint_options()
            self.trainer.start([f"--from={parent.folder.absolute()}", *options], teaches)

    def switch(self) -> None:
        if self.trainer.pack is None:
            raise InputError("switch", "no pack was trained yet", "Train one.")
        self.packs.use(self.trainer.pack)

    def close(self) -> None:
        self.trainer.stop()
        self.recorder.stop()

    def _teaches(self) -> bool:
        """Single signs are added to an encoder pack by `teach`, which keeps its own signs and needs no PyTorch."""
        entries = self.take_store.entries() if self._has_encoder else ()
        return self._has_encoder and all(len(entry.glosses) < 2 or entry.spans is not None for entry in entries)

    def _joint_options(self) -> list[str]:
        """The pack must learn from the joints that it will be given."""
        tick = self._presence.tick
        return ["--stored-joints"] * (self._stored_joints or (tick is not None and tick.stream.has_sdk_joints))

    def _about(self, pack: Pack) -> dict[str, Any]:
        taught, known = self.packs.taught, set(map(name_key, pack.labels))
        running = taught or self.packs.replaced
        return {
            "labels": pack.labels,
            "score": pack.manifest.scores.get("test"),
            "forgets": [] if running is None else [one for one in running.labels if name_key(one) not in known],
            "is_running": taught is not None and taught.manifest == pack.manifest,
        }
