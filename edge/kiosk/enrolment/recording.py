"""Recording takes from the frames of a loop that goes on reading. A tick only leaves its frame here."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from signloop.edge.core.clip import Clip
from signloop.edge.core.dropping_queue import DroppingQueue, TimedOut
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import observation_of
from signloop.edge.formats.signer import SignerCalibration
from signloop.edge.kiosk.enrolment.take_store import TakeStore
from signloop.edge.kiosk.visitor.presence import Tick
from signloop.edge.recognisers.signs.grammar import Sentence
from signloop.edge.recording.clip_set_writer import ClipSetWriter
from signloop.edge.recording.prompts import prompt_text, read_prompts
from signloop.edge.recording.takes import TakeSegmenter
from signloop.edge.sources import Stream

# Whoever began may have walked away, and the next visitor must not be recorded.
ABANDONED_S = 60.0
_WAITING_FRAMES = 150
_POLL_S, _CLOSING_S = 0.05, 5.0


@dataclass(frozen=True)
class Progress:
    """`cue` is the count or the last advice. `remark` says why a take was not kept, or why the recording ended."""

    is_recording: bool = False
    prompt: str = ""
    cue: str = ""
    remark: str = ""
    has_failed: bool = False
    taken: int = 0
    wanted: int = 0


class Recorder:
    def __init__(self, take_store: TakeStore, signer: SignerCalibration | None) -> None:
        self._take_store, self._signer = take_store, signer
        self.progress = Progress()
        # None except while a take is being recorded.
        self._frames: DroppingQueue[tuple[Stream, Clip]] | None = None
        self._stopping, self._starting = threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None

    def on_tick(self, stream: Stream, frame: Frame) -> None:
        if (frames := self._frames) is not None:
            frames.put((stream, frame.clip))

    def start(self, tick: Tick | None, lines: Sequence[str], person: str, takes: int, countdown_s: float) -> None:
        """Add `takes` of each line. Whatever would keep the first from being stored is raised now."""
        with self._starting:
            if self.progress.is_recording:
                raise InputError("record", "a recording is under way", "Stop it first.")
            if tick is None:
                raise InputError("record", "no frames are coming", "Check the camera.")
            contents = tick.frame.clip.contents
            if not (contents.joint_dims or contents.hand_dims):
                remedy = "Run a pose pack too, such as `pose`, or use a depth camera."
                raise InputError(tick.stream.name, "no hands are followed in it", remedy)
            if not any(line.strip(' ,;".!?\t\r') for line in lines):
                raise InputError("record", "no sign was named", "Type a word or a sentence on each line.")
            writer = ClipSetWriter(self._take_store.folder, person)
            prompts = read_prompts(lines, None, writer.known_glosses)
            self._take_store.check_room()
            writer.prepare(contents, tick.stream.name)
            # In rounds, since takes that follow each other are more alike than a pack should expect.
            work = (TakeSegmenter(contents, countdown_s, self._signer), prompts * takes, person)
            self._stopping.clear()
            self.progress = Progress(True, wanted=len(prompts) * takes)
            self._thread = threading.Thread(target=self._record, args=work, name="signloop-takes", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """A take that is being stored is finished first."""
        self._stopping.set()
        if (thread := self._thread) is not None and thread.is_alive():
            thread.join(_CLOSING_S)

    def _record(self, segmenter: TakeSegmenter, rounds: Sequence[Sentence], person: str) -> None:
        remark, has_failed = "Every take is recorded.", False
        try:
            for prompt in rounds:
                self.progress = replace(self.progress, prompt=prompt_text(prompt), cue="", remark="")
                segmenter.ask(self.progress.prompt)
                if (clip := self._take(segmenter)) is None:
                    remark = "Stopped." if self._stopping.is_set() else f"Stopped after {ABANDONED_S:g} s with no take."
                    break
                self._take_store.add(clip, prompt, person)
                self.progress = replace(self.progress, taken=self.progress.taken + 1)
        except Exception as error:  # The loop goes on, and the page says why this did not.
            remark, has_failed = str(error) if isinstance(error, InputError) else f"It failed: {error!r}", True
            logging.getLogger(__name__).warning("Recording ended. %s", remark)
        self.progress = Progress(False, "", "", remark, has_failed, self.progress.taken, self.progress.wanted)

    def _take(self, segmenter: TakeSegmenter) -> Clip | None:
        """Frames that came while the last take was stored are left out, so this one begins from the present."""
        until, last = time.monotonic() + ABANDONED_S, None
        frames = self._frames = DroppingQueue(_WAITING_FRAMES)
        try:
            while not self._stopping.is_set() and time.monotonic() < until:
                try:
                    stream, clip = frames.get(_POLL_S)
                except TimedOut:
                    continue
                results = [] if stream is last else segmenter.flush(broken=True)
                last = stream
                for result in results + segmenter.update(observation_of(clip)):
                    if result["type"] == "take":
                        return result["clip"]
                    if result["type"] == "spoiled":
                        self.progress = replace(self.progress, remark=f"Not kept: {result['cause']}.")
                    elif result["role"] != "prompt" and not result["text"].startswith("Not kept"):
                        self.progress = replace(self.progress, cue=result["text"])
            return None
        finally:
            self._frames = None
