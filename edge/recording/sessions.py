"""The two sessions in front of a source: recording takes, and being measured."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, cycle

from signloop.edge.core.clip import Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.core.events import CAMERA_BACK, CAMERA_LOST, Event
from signloop.edge.core.options import RunOptions
from signloop.edge.core.recogniser import Recogniser
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import LANDMARKS, Pack, load_starter
from signloop.edge.formats.signer import SignerCalibration
from signloop.edge.perception.engine_set import EngineSet, perceived
from signloop.edge.recognisers.signs.grammar import Sentence
from signloop.edge.recording.clip_set_writer import ClipSetWriter
from signloop.edge.recording.measuring import SignerMeasurer
from signloop.edge.recording.prompts import prompt_text
from signloop.edge.recording.takes import TakeSegmenter
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.loop import Loop
from signloop.edge.runtime.pack_set import PackSet
from signloop.edge.sinks.overlay import open_overlay
from signloop.edge.sources import Source, SourceSettings, Stream, open_source

LIVE_COUNTDOWN_S = 3.0


@dataclass(frozen=True)
class RecordingSession:
    """`tell` gets each line for the signer. The session sets `stop` when it is done, and ends if another does."""

    source: Source
    settings: SourceSettings
    tell: Callable[[str], None]
    stop: threading.Event
    stored_joints: bool = False
    show: bool = False
    pose: Pack | None = None


def missing_takes(writer: ClipSetWriter, prompts: Sequence[Sentence], takes: int) -> Counter[Sentence]:
    held = writer.takes()
    return +Counter({prompt: takes - held[tuple(map(name_key, prompt))] for prompt in prompts})


def record(
    session: RecordingSession,
    writer: ClipSetWriter,
    prompts: Sequence[Sentence],
    takes: int,
    countdown_s: float | None = None,
    signer: SignerCalibration | None = None,
) -> int:
    """Record until each prompt has `takes`. Returns how many are still missing."""
    missing = missing_takes(writer, prompts, takes)
    if not missing:
        return 0
    with opened(session) as (first, contents, play):
        writer.prepare(contents, first.name)
        # A recording does not wait for a count, and a sign within one would give later takes the wrong words.
        countdown_s = LIVE_COUNTDOWN_S * first.is_live if countdown_s is None else countdown_s
        segmenter, total = TakeSegmenter(contents, countdown_s, signer), len(prompts) * takes

        # A recording follows the prompts as typed. If it might be meant to go on in mid-round, that is not known.
        rounds, is_in_step = cycle(prompts), len({missing[prompt] for prompt in prompts}) == 1

        def ask() -> Sentence:
            # In rounds, since takes that follow each other are more alike than a pack should expect.
            prompt = max(missing, key=missing.__getitem__) if first.is_live else next(rounds)
            segmenter.ask(f"[{total - missing.total() + 1}/{total}] {prompt_text(prompt)}")
            return prompt

        prompt = ask()
        for event in play(segmenter):
            if event["type"] == "spoiled" and not first.is_live and len(prompts) > 1:
                raise _out_of_step(event, prompt)
            if event["type"] != "take":
                continue
            # A recording that is played again begins with the takes that it gave before.
            if not first.is_live and (file := writer.file_of(event["clip"])) is not None:
                session.tell(f"Passed over: it is already there as {file}.")
                is_in_step = True
            elif not (first.is_live or is_in_step):
                cause = "some of the prompts have more takes than others, so it is not clear with which it begins"
                raise InputError(first.name, cause, "Name only what it shows, or record from a camera.")
            elif not missing[prompt]:
                session.tell("Passed over: there are enough takes of that.")
            else:
                # A live source drops its frames meanwhile, so the next take begins from the present.
                session.tell(f"Saved {writer.add(event.pop('clip'), prompt)}.")
            # Counted again, because another recorder may have added some.
            if not (missing := missing_takes(writer, prompts, takes)):
                session.stop.set()
                break
            prompt = ask()
    return missing.total()


def _out_of_step(spoiled: Event, prompt: Sentence) -> InputError:
    """Nothing says whether a recording goes on with the same prompt or with the next."""
    return InputError(
        f"{spoiled['source']}, at {spoiled['t']:.1f} s",
        f"the take of '{' '.join(prompt)}' can't be kept ({spoiled['cause']}), so later ones could get the wrong words",
        "Earlier takes are safe. Record the rest from a camera, or from one recording for each word or sentence.",
    )


def measure_signer(session: RecordingSession) -> SignerCalibration | None:
    """The signer's calibration, or None if the session was stopped."""
    with opened(session) as (first, contents, play):
        for event in play(SignerMeasurer(contents, first.name)):
            if event["type"] == "signer":
                session.stop.set()
                return event["calibration"]
    return None


@contextmanager
def opened(
    session: RecordingSession,
) -> Iterator[tuple[Stream, Modalities, Callable[..., Iterator[Event]]]]:
    """The first stream, what is perceived in it, and a function that plays the source to a recogniser.

    A recogniser that finds hands by itself is given with its engines.
    """
    stop, engines, pose = session.stop, EngineSet(), session.pose
    if pose is not None:
        engines.pose(pose)
    streams = open_source(session.source, None, session.settings, stop)
    with ExitStack() as held:
        first = next(streams)
        unplayed = held.enter_context(ExitStack())
        unplayed.callback(first.close)
        if pose is None and first.contents == Modalities(colour=True) and not session.settings.colour:
            engines.pose(pose := load_starter(LANDMARKS), is_default=True)
        contents, hooks = perceived(first, (), pose, session.stored_joints), Hooks()
        if pose is not None and not contents.colour:
            raise InputError(first.name, "it has no colour for the pose pack to read", "Leave out --pose.")
        if not (contents.joint_dims or contents.hand_dims or session.settings.colour):
            cause = f"it has {contents}, in which no hands can be followed"
            raise InputError(first.name, cause, "Use a colour or a depth camera. Or record --gestures.")
        if session.show:
            overlay = held.enter_context(closing(open_overlay(first, True, None, first.is_live, stop)))
            hooks = Hooks(on_tick=(overlay.on_tick,))

        def events(recogniser: Recogniser, own: EngineSet) -> Generator[Event, None, None]:
            options = RunOptions(realtime=first.is_live, stored_joints=session.stored_joints)
            loop = Loop(PackSet([("teaching", recogniser)], own), options, stop, hooks=hooks)
            unplayed.pop_all()
            for event in loop.run(chain([first], streams)):
                if event["type"] == "cue":
                    session.tell(event["text"])
                elif event.get("state") in (CAMERA_LOST, CAMERA_BACK):
                    session.tell(event["detail"])
                yield event

        # Takes of signs keep no colour.
        contents = contents if pose is None else replace(contents, colour=False)
        yield first, contents, lambda recogniser, own=engines: held.enter_context(closing(events(recogniser, own)))
