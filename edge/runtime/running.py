"""Packs and a source in, events out."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from signloop.edge.core.errors import InputError, PackError
from signloop.edge.core.events import Event
from signloop.edge.core.outbox import detached
from signloop.edge.core.sink import SinkSettings
from signloop.edge.device.thermal import Thermometer
from signloop.edge.device.tuning import open_profile, pinned, prioritised, set_power_mode
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.loading import PackLike, as_pack, load_lineup, open_packs
from signloop.edge.runtime.loop import Loop
from signloop.edge.runtime.options import File, RunOptions
from signloop.edge.runtime.pacing import MonotonicClock
from signloop.edge.sinks.captions import check_captions
from signloop.edge.sinks.overlay import open_overlay
from signloop.edge.sinks.registry import copied_to, open_sinks
from signloop.edge.sources import Source, SourceSettings, open_source
from signloop.edge.sources.stream import releasing
from signloop.firmware_config.schema import Camera, Profile

__all__ = ["PackLike", "RunOptions", "as_pack", "chosen_source", "run", "start"]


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
    stop: threading.Event | None = None,
    name: str | None = None,
) -> Iterator[Event]:
    """Read `source` with one or more packs, and give the events of docs/events.md as dictionaries.

    `source` is what `signloop run` takes, a Clip, or an iterable of Clips that follow each
    other in time, such as single frames from your own tracker. With `realtime`, a generator of
    single frames is live: it sets the pace, and each tick takes its newest. `name` replaces its name in events.
    Setting `stop` ends the run with its summary. The other options are those of `signloop run`.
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
        camera=camera,
        show=show,
        save_video=save_video,
        captions=captions,
    )
    source = chosen_source(source, None if profile is None else opened)
    return start(packs, source, opened, options, stop or threading.Event(), name)


def chosen_source(source: Source | None, named_profile: Profile | None) -> Source:
    if source is not None:
        return source
    if named_profile is None:
        raise InputError("source", "none was given", "Give a source, or a profile, which names one.")
    return named_profile.camera.source


def start(
    packs: PackLike | Sequence[PackLike],
    source: Source,
    profile: Profile,
    options: RunOptions,
    stop: threading.Event,
    name: str | None = None,
    hooks: Hooks | None = None,
) -> Iterator[Event]:
    """`run`, for the commands, which also watch the loop."""
    with _as_pack_errors():
        opened, hooks = open_packs(packs, options), hooks or Hooks()
    video, captions = _path(options.save_video), _path(options.captions)
    _check_outputs(source, video, captions)
    is_drawn, report = options.show or video is not None, hooks.statuses.append
    # Joints have no known place in a Kinect's mirrored colour, so that is drawn as depth.
    wants_images = (is_drawn or hooks.on_tick is not None) and not profile.camera.mirror
    colour = wants_images or any(pack.manifest.inputs.colour for pack in opened)
    streams = open_source(source, name, _source_settings(profile.camera, _path(options.camera), colour), stop)
    first = next(streams)
    realtime = options.realtime or first.is_camera
    with ExitStack() as held, ExitStack() as unless_started:
        unless_started.callback(first.close)
        # The power mode decides which cores are online, and both decide which back end is the fastest.
        set_power_mode(profile.jetson.power_mode, report)
        held.enter_context(pinned(profile.cpu.cores, report))
        overlay = None
        if is_drawn:
            overlay = held.enter_context(closing(open_overlay(first, options.show, video, realtime, stop)))
        # A file must give the same events on a hot day, and at full speed it would starve the machine.
        if realtime:
            thermometer = Thermometer(profile.jetson, report)
            held.enter_context(thermometer.polling())
            hooks = replace(hooks, thermometer=thermometer)
        options = replace(options, realtime=realtime)
        load = partial(load_lineup, profile=profile, options=options, overlay=overlay, hooks=hooks)
        with _as_pack_errors():
            lineup, on_tick = load(opened, first), None if overlay is None else overlay.on_tick
        if hooks.switch is not None:
            held.enter_context(closing(hooks.switch)).open(lineup, first, load)
        loop = Loop(lineup, MonotonicClock(stop), stop, realtime, options.frames, None, on_tick, profile, hooks)
        held.enter_context(prioritised(profile.cpu.realtime_priority if realtime else 0, report))
        sinks = open_sinks(SinkSettings(profile, realtime, report, captions))
        unless_started.pop_all()
        events = copied_to(sinks, releasing(loop.run(chain([first], streams)), held.pop_all().close))
    return detached(events, stop) if realtime else events


@contextmanager
def _as_pack_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise PackError(*error.args) from error


def _check_outputs(source: Source, video: Path | None, captions: Path | None) -> None:
    if video is not None and _is_file(video, source):
        raise InputError(video, "it is the source", "Give the video another name.")
    if captions is not None:
        check_captions(captions)
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            raise InputError(captions, "a data set has no one time line for captions", "Give one video or clip.")


def _source_settings(camera: Camera, lens_file: Path | None, colour: bool) -> SourceSettings:
    return SourceSettings(
        camera.mirror, camera.kinect_library, camera.depth_mode, lens_file, colour, camera.sdk_joints, camera.wait
    )


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _is_file(path: Path, source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and path.exists() and os.path.exists(source) and path.samefile(source)
