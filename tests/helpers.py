import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from signloop.simulation.filming import Film, Scene
from signloop.simulation.signer import Signer, perform
from signloop.simulation.studio import Sensor

ROOT = Path(__file__).parents[1]
# scripts/test downloads Google's models into this cache.
FETCHED = ROOT / ".venv" / "cache"
SIGNLOOP = [sys.executable, "-m", "signloop.cli"]


def signed(*sentences, seed=0, fps=30.0, rest_s=1.0, **signer):
    """A simulated performance of sentences that are written as text."""
    return perform(Signer(**signer), [text.split() for text in sentences], np.random.default_rng(seed), fps, rest_s)


def filmed(done, counter=False, fine=False, **scene):
    """A performance in depth, in a room: in the Kinect's binned mode, or `fine` enough to show fingers."""
    around = Scene.around(done.signer, np.random.default_rng(0), counter)
    if fine:
        return Film(done, replace(around, **scene).framing(done.true_joints(), 0.2)).whole()
    return Film(done, replace(around, **{"sensor": Sensor((288, 320), (252.0, 252.0, 159.5, 143.5))} | scene)).whole()


def of_type(events, *kinds):
    return [event for event in events if event["type"] in kinds]


def said(events):
    """Each utterance's verdict, as text."""
    return [" ".join(event.get("glosses", ["(rejected)"])) for event in of_type(events, "sentence", "rejected")]


def signloop(*arguments, **options):
    return subprocess.run([*SIGNLOOP, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)
