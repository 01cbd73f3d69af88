"""Hand pose data sets, each as its makers lay it out."""

import os
import pickle
from dataclasses import replace
from pathlib import Path

from signloop.edge.core.errors import InputError
from signloop.training.pose.labels import Labelled
from signloop.training.pose.sets.coco import read_coco
from signloop.training.pose.sets.freihand import read_freihand
from signloop.training.pose.sets.onehand import read_onehand
from signloop.training.pose.sets.rhd import read_rhd
from signloop.training.pose.sets.stb import read_stb

_READERS = {"RHD": read_rhd, "STB": read_stb, "FreiHAND": read_freihand, "OneHand10K": read_onehand, "COCO": read_coco}
_DAMAGE = (ArithmeticError, AttributeError, EOFError, LookupError, TypeError, ValueError, pickle.UnpicklingError)


class NoLabels(InputError):
    """It is in none of the layouts, so it may be photos of another kind."""


def load_pose_set(dataset: str | os.PathLike[str]) -> list[Labelled]:
    """Its images are only checked to exist. Where it names no splits, the last fifth is the test split."""
    path = Path(dataset)
    for kind, read in _READERS.items():
        try:
            images = list(read(path))
        except InputError:
            raise
        except _DAMAGE as error:
            cause = f"its {kind} labels can't be read ({type(error).__name__}: {error})"
            raise InputError(path, cause, "Download or export them again.") from error
        if images:
            first_test = len(images) - len(images) // 5
            return [
                one if one.split else replace(one, split="train" if number < first_test else "test")
                for number, one in enumerate(images)
            ]
    cause = "it has no hand landmarks or masks" if path.exists() else "no such data set"
    raise NoLabels(path, cause, f"Give the top folder of {', '.join(_READERS)} keypoints, as docs/pose.md describes.")
