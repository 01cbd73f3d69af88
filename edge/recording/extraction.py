"""From videos to clips of landmarks, on all cores. A clip is kept, so each video is read only once."""

import hashlib
import math
import os
import threading
import zipfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from signloop.edge.core.clip import Clip, joined
from signloop.edge.core.errors import InputError
from signloop.edge.core.frames import Frame
from signloop.edge.formats.cache import cache_folder
from signloop.edge.formats.clip import save_clip
from signloop.edge.formats.dataset import Entry
from signloop.edge.formats.fetching import is_here
from signloop.edge.formats.media import DAMAGE_REMEDY, VIDEO_SUFFIXES, stated_seconds
from signloop.edge.formats.pack import LANDMARKS, PEOPLE, Pack, PackLike, as_pack, lender_of, load_starter
from signloop.edge.perception.engine_set import EngineSet
from signloop.edge.perception.perception import Perception
from signloop.edge.recording.growing import file_stem
from signloop.edge.sources import SourceSettings, Stream, open_source
from signloop.edge.sources.corrections import unmirrored
from signloop.edge.sources.excerpts import Excerpt, open_excerpt

Video = TypeVar("Video", bound=Path | Excerpt)


class Extractor:
    """`pose` is the pack that finds the landmarks. The default one is loaded only if there is a video to read."""

    def __init__(
        self, pose: PackLike | None = None, backend: str = "auto", mirror: bool = False, console: Console | None = None
    ) -> None:
        self._pack, self._is_default = None if pose is None else as_pack(pose), pose is None
        self._backend, self._mirror, self._console = backend, mirror, console or Console(quiet=True)

    @property
    def pack(self) -> Pack:
        self._pack = self._pack or load_starter(LANDMARKS)
        return self._pack

    @cached_property
    def _weights(self) -> list[str]:
        packs = filter(None, (self.pack, lender_of(self.pack.manifest)))
        return [files.weights.sha256 for pack in packs for files in pack.manifest.networks.values()]

    def clip_name(self, video: Path, known_as: str) -> str:
        """A video that was changed, or another pose pack, gives another name."""
        status = video.stat()
        method = self.pack.pose, self._weights, self._mirror
        has_people = self.pack.pose.with_people and is_here(PEOPLE)
        return hashed_name(video.stem, known_as, status.st_size, status.st_mtime_ns, method, has_people)

    def cached_clip(self, video: Path) -> Path:
        """Where `with_landmarks` keeps that video's clip."""
        return cache_folder() / "clips" / version("signloop") / self.clip_name(video, str(video.resolve()))

    def with_landmarks(
        self, entries: Sequence[Entry], with_depth: bool = False, faults: dict[Path, InputError] | None = None
    ) -> list[Entry]:
        """Each video's `path` becomes that of its clip in the cache.

        A recording that has depth beside its colour is left as it is, except `with_depth`. The error of a video
        that can't be read is raised, or else put in `faults`.
        """
        clips, errors = {}, {}
        for path in (entry.path for entry in entries):
            try:
                is_video = _is_video(path, with_depth)
            except InputError as error:
                is_video, errors[path] = False, error
            if is_video:
                clips[path] = self.cached_clip(path)
        if faults is not None or not errors:
            errors |= self.extract(clips)
        if faults is not None:
            faults |= errors
        elif errors:
            raise next(errors[entry.path] for entry in entries if entry.path in errors)
        return [replace(entry, path=clips.get(entry.path, entry.path)) for entry in entries]

    def extract(self, clips: Mapping[Video, Path]) -> dict[Video, InputError]:
        """Write each video's clip file, unless it is there whole. Returns the faults of the videos that gave none."""
        missing = [video for video, clip in clips.items() if not zipfile.is_zipfile(clip)]
        if not missing:
            return {}
        # Threads will do, since decoding and the networks release Python's lock.
        workers, idle, stop = min(usable_cores(), len(missing)), SimpleQueue[Perception](), threading.Event()
        for _ in range(workers):
            perception = Perception(EngineSet(self._backend))
            perception.engines.pose(self.pack, self._is_default)
            idle.put(perception)

        def write(video: Video) -> InputError | None:
            perception = idle.get()
            try:
                clip = self._landmarks(video, perception, stop)
            except InputError as error:
                return error
            finally:
                idle.put(perception)
            _store(clip, clips[video])
            return None

        with ThreadPoolExecutor(workers, "signloop-landmarks") as pool:
            jobs = {pool.submit(write, video): video for video in missing}
            try:
                done = track(as_completed(jobs), f"{'finding landmarks':<22}", len(jobs), console=self._console)
                return {jobs[job]: error for job in done if (error := job.result()) is not None}
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)

    def _landmarks(self, part: Path | Excerpt, perception: Perception, stop: threading.Event) -> Clip:
        excerpt = part if isinstance(part, Excerpt) else Excerpt(part)
        video, seen = excerpt.path, []
        with closing(_opened(part, self._mirror)) as stream:
            if not stream.contents.colour:
                raise InputError(video, "it has no colour", "Give a video.")
            # A Kinect's colour alone, so that all clips are alike.
            perception.begin(replace(stream, contents=replace(stream.contents, depth=False), has_rig=False))
            for frame in stream.frames:
                if stop.is_set():
                    raise InputError(video, "reading it was stopped", "Run the command again.")
                if isinstance(frame, Frame):
                    seen.append(perception.observe(Frame(frame.t, frame.colour)).frame.clip)
        clip = joined(seen)
        if excerpt.end_s == math.inf:
            _check_whole(video, excerpt.start_s + clip.t[-1] + stream.period_s)
        return clip


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hashed_name(stem: str, *identity: object) -> str:
    return f"{file_stem(stem)}_{hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]}.npz"


def _opened(video: Path | Excerpt, mirror: bool = False) -> Stream:
    if isinstance(video, Excerpt):
        return unmirrored(open_excerpt(video)) if mirror else open_excerpt(video)
    return next(open_source(video, settings=SourceSettings(mirror=mirror, colour=True)))


def _is_video(path: Path, with_depth: bool) -> bool:
    # Only a file that may be a Kinect's recording is opened, since a data set may have 100,000.
    if path.suffix.lower() in VIDEO_SUFFIXES and path.suffix.lower() != ".mkv":
        return True
    if path.suffix.lower() == ".npz":
        return False
    with closing(_opened(path)) as stream:
        return stream.contents.colour and (with_depth or not stream.contents.depth)


def _check_whole(video: Path, played_s: float) -> None:
    """A file that was cut short decodes without an error. Its sound may outlast its image a little."""
    stated_s = stated_seconds(video)
    if played_s < 0.9 * stated_s - 0.3:
        raise InputError(video, f"it ends after {played_s:.1f} of its {stated_s:.1f} s", DAMAGE_REMEDY)


def _store(clip: Clip, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_clip(clip, path)
    except OSError as error:
        remedy = "Make room there, and run the command again to go on."
        remedy += " SIGNLOOP_CACHE names the cache's folder." * path.is_relative_to(cache_folder())
        raise InputError(path, f"it can't be written ({error.strerror or error})", remedy) from error
