"""The device runtime. What `__all__` lists is public; the modules behind it are not."""

import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from signloop.calibration.lens import Lens, Rig
from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.core.event_types import (
    BodyEvent,
    CommandEvent,
    Event,
    FeedbackEvent,
    HandsEvent,
    RejectedEvent,
    SentenceEvent,
    SignalEvent,
    StatusEvent,
    SummaryEvent,
    WordEvent,
)
from signloop.edge.core.flags import checks_flags
from signloop.edge.core.frames import Frame
from signloop.edge.core.observation import Hand, Observation, Person
from signloop.edge.core.options import File, RunOptions
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.clip import load_clip, save_clip
from signloop.edge.formats.pack import Pack, PackLike, load_pack
from signloop.edge.runtime.pipeline import Pipeline
from signloop.edge.runtime.running import chosen_source, start
from signloop.edge.sources import Source
from signloop.edge.sources.opencv import require_opencv

if TYPE_CHECKING:
    from signloop.edge.sinks.overlay.rover_view import RoverView
    from signloop.edge.teaching.report import TeachingReport
    from signloop.edge.teaching.teaching import teach

__all__ = [
    "BodyEvent",
    "Clip",
    "CommandEvent",
    "Event",
    "FeedbackEvent",
    "Frame",
    "Hand",
    "HandsEvent",
    "InputError",
    "Lens",
    "Observation",
    "Pack",
    "Person",
    "Pipeline",
    "RejectedEvent",
    "Rig",
    "RoverView",
    "SentenceEvent",
    "SignalEvent",
    "StatusEvent",
    "SummaryEvent",
    "TeachingReport",
    "WordEvent",
    "draw_observation",
    "load_clip",
    "load_pack",
    "run",
    "save_clip",
    "teach",
]


def __getattr__(name: str) -> object:
    """Teaching and drawing are imported on first use, so that a device which only runs packs starts sooner."""
    if name == "RoverView":
        require_opencv()
        from signloop.edge.sinks.overlay.rover_view import RoverView

        return RoverView
    if name not in ("TeachingReport", "teach"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from signloop.edge.teaching import teaching

    return getattr(teaching, name)


@checks_flags
def run(
    packs: PackLike | Sequence[PackLike],
    source: Source | None = None,
    *,
    profile: File | None = None,
    backend: str | None = None,
    realtime: bool = False,
    frames: bool = False,
    sentences: File | None = None,
    only_sentences: File | None = None,
    cutter: str | None = None,
    min_confidence: float | None = None,
    signer: File | None = None,
    skin: File | None = None,
    stored_joints: bool = False,
    mirror: bool | None = None,
    kinect_library: File | None = None,
    depth_mode: str | None = None,
    camera: File | None = None,
    show: bool = False,
    save_video: File | None = None,
    captions: File | None = None,
    max_hands: int | None = None,
    names: File | None = None,
    serve: str | None = None,
    stop: threading.Event | None = None,
    name: str | None = None,
) -> Iterator[Event]:
    """Read `source` with one or more packs, and give the events of docs/events.md as dictionaries.

    `source` is what `signloop run` takes, a Clip, or an iterable of Clips that follow each
    other in time, such as single frames from your own tracker. With `realtime`, a generator of
    single frames is live: it sets the pace, and each tick takes its newest. `name` replaces its name in events.
    Setting `stop` ends the run with its summary. The other options are those of `signloop run`.
    With `serve`, an address such as "127.0.0.1:8080", the run is in real time and serves the kiosk's pages.
    A `profile` gives the source, back end and camera settings that are left out. Its cores and priority
    hold for the whole process until the events end or are closed.
    Everything is loaded and warmed before this returns. The video and the captions are complete when the events end or
    are closed.
    """
    opened = open_profile(profile, backend=backend, mirror=mirror, kinect_library=kinect_library, depth_mode=depth_mode)
    options = RunOptions(
        realtime=realtime,
        frames=frames,
        sentences=sentences,
        only_sentences=only_sentences,
        cutter=cutter,
        min_confidence=min_confidence,
        signer=signer,
        skin=skin,
        stored_joints=stored_joints,
        max_hands=max_hands,
        names=names,
        camera=camera,
        show=show,
        save_video=save_video,
        captions=captions,
    )
    source = chosen_source(source, None if profile is None else opened)
    stop = stop or threading.Event()
    if serve is None:
        return cast(Iterator[Event], start(packs, source, opened, options, stop, name))
    require_opencv()
    from signloop.edge.kiosk.serving import served

    return cast(Iterator[Event], served(serve, packs, source, opened, options, stop, name))


def draw_observation(image: np.ndarray, observation: Observation | None) -> np.ndarray:
    """A copy of `image` with the people and hands drawn on it. Bystanders are grey.

    `image` is the frame's colour, or for a frame with only depth, any 8-bit colour image of the depth's size.
    """
    # OpenCV is slow to import, and a program that reads only depth or joints does without it.
    require_opencv()
    from signloop.edge.sinks.overlay.drawing import with_observation

    return with_observation(image, observation)
