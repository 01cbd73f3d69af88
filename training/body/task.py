"""The body pack before the export gate: its network, and the share of palms that it misses."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import nn

from signloop.edge.core.clip import JOINT_NAMES, Clip, Modalities
from signloop.edge.formats.dataset import Entry, load_dataset
from signloop.edge.formats.pack import Manifest, Pack
from signloop.edge.perception.body.scene import DepthScene
from signloop.edge.perception.body.tracker import BodyTracker
from signloop.edge.perception.body.view import BODY, chest_of
from signloop.edge.sources import read_clip
from signloop.simulation.stills import stills
from signloop.training.body.network import BodyNetwork
from signloop.training.task import Drift, Networks, Task, Trial
from signloop.training.trained import relative_drift

_PALMS = ("palm_left", "palm_right")
_NEEDED = Modalities(_PALMS, 3, depth=True)
_MISSED_M = 0.1
_FRAMES_A_CLIP = 90
_RENDERED_PEOPLE, _POSES = 200, 4


def _networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    return {BODY: (BodyNetwork(**pack.manifest.networks[BODY].settings), relative_drift)}


def _entries(_: Manifest, dataset: str | os.PathLike[str]) -> Sequence[Entry]:
    return load_dataset(dataset).entries


def _trial(_: Manifest, entries: Sequence[Entry], count: int) -> Trial:
    """On the clips that have depth and stored palms. They are read again for each run, as they are large."""
    chosen: list[Path] = []
    for entry in entries:
        if len(chosen) < count and not read_clip(entry.path).contents.lacking(_NEEDED):
            chosen.append(entry.path)

    def share_missed(networks: Networks) -> float:
        found, truth = [], []
        for path in chosen:
            clip = read_clip(path).select(slice(_FRAMES_A_CLIP))
            truth.append(_palms(clip))
            found.append(_palms(BodyTracker(networks[BODY]).track(clip)))
        return _share_missed(np.concatenate(found), np.concatenate(truth))

    return Trial(len(chosen), share_missed)


def rendered_trial(seed: int, effort: float, _: Manifest) -> Trial:
    """For training, which has no data set: it scores single frames of newly rendered people."""
    rng, palms = np.random.default_rng([seed, 1]), [JOINT_NAMES.index(name) for name in _PALMS]
    people = max(round(_RENDERED_PEOPLE * min(effort, 1)), 10)
    seen = [still for _ in range(people) for still in stills(rng, _POSES) if still.has_signer]

    def share_missed(networks: Networks) -> float:
        found = [DepthScene(networks[BODY], s.depth_mm, s.intrinsics, None).refine(chest_of(s.joints)) for s in seen]
        return _share_missed(np.array([s.joints[palms] for s in found]), np.array([s.joints[palms] for s in seen]))

    return Trial(len(seen), share_missed)


def _palms(clip: Clip) -> np.ndarray:
    assert clip.joints is not None
    return clip.joints[:, [clip.joint_names.index(name) for name in _PALMS]]


def _share_missed(found: np.ndarray, truth: np.ndarray) -> float:
    """A palm that is lost is missed. One whose true place is not known does not count."""
    is_known = ~np.isnan(truth[..., 0])
    is_near = np.linalg.norm(found - truth, axis=-1) <= _MISSED_M
    return float((is_known & ~is_near).sum() / max(is_known.sum(), 1))


BODY_TRACKING = Task("palms missed", "depth clips with stored 3-D palms", 40, _networks, _entries, _trial)
