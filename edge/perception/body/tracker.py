"""Following one person's joints through depth frames."""

import math
from dataclasses import dataclass, replace

import numpy as np

from signloop.edge.backends import Network, borrowed_backend, load_networks
from signloop.edge.core.clip import JOINT_NAMES, Clip
from signloop.edge.formats.pack import STARTER_PACKS, load_pack
from signloop.edge.perception.body.scene import SIGNER_M, BodyDetection, DepthScene
from signloop.edge.perception.body.view import BODY
from signloop.kernels.body_frame import FORGET_S

# How often the room is searched for surfaces and people: with nobody to follow, and with someone.
_SEARCH_S, _SURVEY_S = 0.15, 0.5
_CANDIDATES = 3
# Presence scores. Someone who is being followed may turn further away than someone new.
WORTH_REFINING, FOUND, KEPT = 0.03, 0.5, 0.15
# The best placed person is taken at once if they face the camera this well, this surely. Else the others are tried.
_FACING, _SURE = 0.8, 0.9
# Only someone who holds a hand out close to the camera turns further than this.
_SIDE_ON, _CLOSE_UP_M = 0.6, 1.2
_HIDDEN_S = 1.5
# How far off someone who marshals a vehicle is looked for.
_MARSHAL_M = 6.0
_LARGEST_STEP_M, _FASTEST_M_S = 0.22, 0.5
SAME_PERSON_M, _STANDING_M = 0.45, 0.12
# Another person takes over if placed this much better, once the first has rested this long.
_BETTER_M, _IDLE_S = 0.4, 2.0
_NOBODY = np.full((len(JOINT_NAMES), 3), np.nan, np.float32)


@dataclass
class _Lock:
    last: BodyDetection
    seen_at: float
    # The joints are withheld until then, so that what follows never takes two people for one.
    shown_from: float
    raised_at: float = -math.inf
    surveyed_chest: np.ndarray | None = None


class BodyTracker:
    """Locks on to the best placed person who faces the camera. A frame takes at most seven calls of the network."""

    def __init__(self, network: Network) -> None:
        self._network = network
        # Rises with each person who is locked on to.
        self.person_id = -1
        # On a vehicle, the floor lies elsewhere in every frame.
        self.camera_moves = False
        # If one is set, it takes the usual network's place, and people are looked for further off.
        self.suit_network: Network | None = None
        self.scene: DepthScene | None = None
        self.reset()

    def reset(self) -> None:
        self._lock: _Lock | None = None
        self._surveyed_at = -math.inf
        self._surfaces: np.ndarray | None = None
        self._places = np.empty((0, 3))

    def seen_at(self, t: float) -> BodyDetection | None:
        """The person who is locked on to, if the frame at `t` showed them."""
        return self._lock.last if self._lock is not None and self._lock.seen_at == t else None

    def track(self, clip: Clip) -> Clip:
        """`clip`, which follows the last one in time, with tracked joints in place of any that it had."""
        assert clip.depth is not None and clip.intrinsics is not None
        intrinsics = np.asarray(clip.intrinsics, np.float64)
        joints = [self.joints(depth, intrinsics, t) for depth, t in zip(clip.depth, clip.t.tolist(), strict=True)]
        return replace(clip, joints=np.array(joints, np.float32), joint_names=JOINT_NAMES)

    def joints(self, depth_mm: np.ndarray, intrinsics: np.ndarray, t: float) -> np.ndarray:
        if self._lock is not None and t - self._lock.seen_at > _HIDDEN_S:
            self.reset()
        surveys = t - self._surveyed_at >= (_SEARCH_S if self._lock is None else _SURVEY_S)
        surfaces = None if surveys or self.camera_moves else self._surfaces
        network, farthest_m = (self.suit_network, _MARSHAL_M) if self.suit_network else (self._network, SIGNER_M)
        self.scene = scene = DepthScene(network, depth_mm, intrinsics, surfaces, farthest_m)
        self._surfaces = scene.surfaces
        if self._lock is not None:
            self._follow(self._lock, scene, t)
        if surveys:
            self._surveyed_at = t
            self._survey(scene, t)
        lock = self._lock
        if lock is None or lock.seen_at != t or t < lock.shown_from:
            return _NOBODY
        return scene.visible_joints(lock.last)

    def _follow(self, lock: _Lock, scene: DepthScene, t: float) -> None:
        elapsed_s = t - lock.seen_at
        seen = scene.refine(lock.last.chest, lock.last, elapsed_s)
        if seen.presence >= KEPT and is_within_step(seen.chest, lock.last.chest, elapsed_s):
            lock.last, lock.seen_at = seen, t
            if seen.has_raised_hand:
                lock.raised_at = t

    def _survey(self, scene: DepthScene, t: float) -> None:
        lock, before, places = self._lock, self._places, scene.likely_chests()
        self._places = places
        if lock is not None:
            chest, earlier = lock.last.chest, lock.surveyed_chest
            lock.surveyed_chest = chest
            is_walking = earlier is not None and math.dist(chest, earlier) > 2 * _STANDING_M
            # A swinging arm may pass for a raised one.
            if t - lock.raised_at < _IDLE_S and not (is_walking and lock.last.facing < _FACING):
                return
            places = places[
                (np.linalg.norm(places - chest, axis=1) > SAME_PERSON_M)
                & (np.linalg.norm(places[:, None] - before, axis=2) < _STANDING_M).any(axis=1)
                & (is_walking | (_remoteness(places) < _remoteness(chest) - _BETTER_M))
            ]
        found = []
        for place in places[_remoteness(places).argsort()[:_CANDIDATES]]:
            seen = scene.refine(place)
            if seen.presence >= WORTH_REFINING:
                seen = scene.refine(seen.chest)
            is_another = lock is None or math.dist(seen.chest, lock.last.chest) > SAME_PERSON_M
            is_passing = seen.facing < _SIDE_ON and seen.chest[2] > _CLOSE_UP_M
            if seen.presence >= FOUND and is_another and not is_passing:
                found.append(seen)
                if seen.facing >= _FACING and seen.presence >= _SURE:
                    break
        if found:
            best = max(found, key=lambda seen: seen.presence * seen.facing)
            self.person_id += 1
            self._lock = _Lock(best, t, t if lock is None else t + FORGET_S, surveyed_chest=best.chest)


def is_within_step(chest: np.ndarray, expected: np.ndarray, elapsed_s: float) -> bool:
    return math.dist(chest, expected) <= _LARGEST_STEP_M + _FASTEST_M_S * min(elapsed_s, 0.3)


def _remoteness(chests: np.ndarray) -> np.ndarray:
    """Whoever means to be read stands near the camera and before it."""
    return chests[..., 2] + np.abs(chests[..., 0])


def load_tracker(backend: str = "auto") -> BodyTracker:
    pack = load_pack(STARTER_PACKS / BODY)
    network = load_networks(pack, borrowed_backend(pack, backend))[BODY]
    # Looking at a box loads every kernel before the first tick needs one.
    depth_mm = np.pad(np.full((40, 30), 1500, np.uint16), 20)
    scene = DepthScene(network, depth_mm, np.array([100.0, 100, 35, 40]), None)
    scene.likely_chests()
    scene.visible_joints(scene.refine(np.array([0, 0, 1.6])))
    return BodyTracker(network)
