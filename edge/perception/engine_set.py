"""The engines that a set of packs reads."""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal, TypeVar, cast

from signloop.calibration.skin import Ellipse
from signloop.edge.backends import Network, backend_threads, borrowed_backend
from signloop.edge.core.clip import JOINT_NAMES, Modalities
from signloop.edge.core.errors import InputError
from signloop.edge.formats.fetching import is_here
from signloop.edge.formats.pack import LANDMARKS, PEOPLE, Pack, load_starter
from signloop.edge.perception.engine import Engine
from signloop.edge.perception.engines.pose import PoseEngine
from signloop.edge.perception.tracker import ShowsGesture
from signloop.edge.sources.opencv import require_opencv
from signloop.edge.sources.stream import Stream

if TYPE_CHECKING:
    from signloop.edge.perception.engines.gesture import GestureEngine
    from signloop.edge.perception.engines.masks import MaskEngine
    from signloop.edge.perception.engines.people import PeopleEngine

_E = TypeVar("_E", bound=Engine)
_Shared = TypeVar("_Shared", bound="Engine | PeopleEngine")


class EngineSet:
    """Packs with the same networks share one engine, and so does a set that replaces `running`."""

    def __init__(self, backend: str = "auto", threads: int = 1, running: "EngineSet | None" = None) -> None:
        self.backend, self.threads = backend, threads
        self._loaded: dict[Hashable, Engine | PeopleEngine] = {}
        self._running = {} if running is None else dict(running._loaded)
        # Those that packs asked for, and of them those whose gestures may give a command.
        self.named: list[Engine] = []
        self.urgent: list[Engine] = []
        # For gestures packs whose engine gives only landmarks and features.
        self.classifiers: list[tuple[Engine, ShowsGesture]] = []
        self.pose_pack: Pack | None = None
        # Whether an observation must hold everyone in view, with ids that are never handed to another person.
        self.follows_everyone = False
        # Where people may wear suits and stand far off: the body network that was tuned for them.
        self.suit_network: Network | None = None

    def pose(self, pack: Pack, is_default: bool = False) -> PoseEngine:
        """For a pose pack, whose landmarks the other packs then read, or for gestures that go by landmarks."""
        engine = self._named(self._pose_engine(pack, is_default), pack)
        if pack.manifest.kind == "pose":
            self.pose_pack = pack
        return engine

    def gestures(self, pack: Pack, skin: Ellipse | None = None) -> "GestureEngine":
        require_opencv()
        from signloop.edge.perception.loading.gestures import load_gesture_engine

        settings = pack.gestures, pack.manifest.arrays, skin
        return self._named(self._shared(pack, settings, lambda: load_gesture_engine(pack, self.backend, skin)), pack)

    def masks(self, pack: Pack) -> "MaskEngine":
        require_opencv()
        from signloop.edge.perception.loading.masks import load_mask_engine

        return self._named(self._shared(pack, pack.masks, lambda: load_mask_engine(pack, self.backend)), pack)

    def landmarks(self, stream: Stream, needs: Sequence[Modalities]) -> PoseEngine | None:
        """The engine that gives the signer's hands in `stream`. The default one is loaded when first needed."""
        if self.pose_pack is not None:
            return self._pose_engine(self.pose_pack)
        is_wanted = wants_landmarks(stream.contents, needs)
        return self._pose_engine(self._default_pose, is_default=True) if is_wanted else None

    def people(self) -> "PeopleEngine":
        """Its models are downloaded if they are not here yet."""
        require_opencv()
        from signloop.edge.perception.engines.helmets import HelmetEngine
        from signloop.edge.perception.engines.people import PeopleEngine

        engine = PeopleEngine if self.suit_network is None else HelmetEngine
        return self._shared(self._people_pack, engine, lambda: engine(self._people_pack, self.backend))

    def bodies(self, stream: Stream, needs: Sequence[Modalities]) -> "PeopleEngine | None":
        """The engine that finds the owners of the hands from `landmarks`, if there is one."""
        if not _asks_for_people(stream.contents, needs, self.pose_pack):
            return None
        if _has_people(needs):
            return self.people()
        _warn_of_no_people()
        return None

    def crowd(self, stream: Stream) -> "PeopleEngine | None":
        """The engine that finds everyone, if they are wanted and only colour shows them."""
        held = stream.contents
        return self.people() if self.follows_everyone and held.colour and not (held.depth or held.joint_dims) else None

    @cached_property
    def _people_pack(self) -> Pack:
        return load_starter(PEOPLE)

    @cached_property
    def _default_pose(self) -> Pack:
        return load_starter(LANDMARKS)

    def forget_running(self) -> None:
        """Once the change is made, the old engines that this set does not share can be freed."""
        self._running = {}

    def _named(self, engine: _E, pack: Pack) -> _E:
        self.named.append(engine)
        self.urgent += [engine] * (pack.manifest.kind != "pose")
        return engine

    def _pose_engine(self, pack: Pack, is_default: bool = False) -> PoseEngine:
        require_opencv()
        from signloop.edge.perception.loading.pose import check_pose_pack, load_pose_engine

        check_pose_pack(pack)
        backend = borrowed_backend(pack, self.backend) if is_default else self.backend
        return self._shared(pack, pack.pose.method, lambda: load_pose_engine(pack, backend))

    def _shared(self, pack: Pack, settings: object, load: Callable[[], _Shared]) -> _Shared:
        key = repr(settings), repr(pack.manifest.networks)
        if key not in self._loaded and key in self._running:
            self._loaded[key] = self._running[key]
        if key not in self._loaded:
            with backend_threads(self.threads):
                engine = load()
            engine.warm()
            self._loaded[key] = engine
        return cast(_Shared, self._loaded[key])


def pose_pack(packs: Sequence[Pack]) -> Pack | None:
    poses = [pack for pack in packs if pack.manifest.kind == "pose"]
    if len(poses) > 1:
        names = " and ".join(pack.name for pack in poses)
        raise InputError(
            names, "only one pose pack can give the landmarks", "Leave one out, or install it with --name."
        )
    return next(iter(poses), None)


def reads_landmarks(needs: Modalities) -> bool:
    """Whether a pack with these needs reads what a pose pack finds in colour."""
    return needs.hand_dims > 0 or needs.joint_dims == 2


def reads_colour(needs: Modalities) -> bool:
    """Whether a camera that can give colour should do so for a pack with these needs."""
    return needs.colour or reads_landmarks(needs)


def wants_landmarks(held: Modalities, needs: Sequence[Modalities]) -> bool:
    return held.colour and not held.hand_dims and any(map(reads_landmarks, needs))


def _asks_for_people(held: Modalities, needs: Sequence[Modalities], pose: Pack | None) -> bool:
    return wants_landmarks(held, needs) if pose is None else held.colour and pose.pose.with_people


def _has_people(needs: Sequence[Modalities]) -> bool:
    """Only a pack that can't do without joints has their models downloaded."""
    return any(one.joint_dims == 2 for one in needs) or is_here(PEOPLE)


@cache
def _warn_of_no_people() -> None:
    logging.getLogger("signloop").warning(
        "Only hands are tracked, so a bystander's may be taken for the signer's. "
        "Run `signloop packs fetch` to get MediaPipe's models, which find bodies and faces."
    )


def joints_source(
    stream: Stream, needs: Sequence[Modalities], pose: Pack | None, stored_joints: bool = False
) -> Literal["colour", "depth", "stream"]:
    """Where the signer's joints come from. `pose` is the pose pack that is named, if any.

    Joints that are stored beside depth are only truth to score against, unless `stored_joints` is set.
    """
    held = stream.contents
    has_bodies = _asks_for_people(held, needs, pose) and _has_people(needs)
    is_flat = any(one.joint_dims == 2 for one in needs)
    if has_bodies and held.joint_dims != 2 and (is_flat or not (held.depth or held.joint_dims)):
        return "colour"
    return "depth" if held.depth and not (held.joint_dims and (stored_joints or stream.has_sdk_joints)) else "stream"


def perceived(
    stream: Stream, needs: Sequence[Modalities], pose: Pack | None, stored_joints: bool = False
) -> Modalities:
    """What the frames of `stream` hold after perception. Only depth with a rig gives hands in metres.

    Joints from colour come with the face.
    """
    held = stream.contents
    if held.colour and (pose is not None or wants_landmarks(held, needs)):
        held = replace(held, hand_dims=max([2, *(one.hand_dims for one in needs if stream.has_rig)]))
    source = joints_source(stream, needs, pose, stored_joints)
    return held if source == "stream" else replace(held, joint_names=JOINT_NAMES, joint_dims=2 + (source == "depth"))
