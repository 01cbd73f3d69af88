"""From a pack's weights and settings back to its PyTorch networks."""

import safetensors
import torch
from torch import nn

from signloop.edge.backends.catalogue import stays_on_tflite
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import MANIFEST, Pack
from signloop.training.body.task import BODY_TRACKING
from signloop.training.gestures.task import GESTURES
from signloop.training.handshape.task import HANDSHAPE
from signloop.training.masks.task import MASKS
from signloop.training.pose.task import POSE
from signloop.training.signs.task import SIGNS, encoder_task
from signloop.training.spelling.task import FINGERSPELLING
from signloop.training.task import Drift, Task
from signloop.training.weights import read_weights

TASKS: dict[str, Task] = {
    "signs": SIGNS,
    "handshape": HANDSHAPE,
    "body": BODY_TRACKING,
    "gestures": GESTURES,
    "pose": POSE,
    "masks": MASKS,
    "fingerspelling": FINGERSPELLING,
}


def task_of(pack: Pack) -> Task:
    if pack.manifest.kind not in TASKS:
        raise InputError(pack.name, f"a {pack.manifest.kind} pack takes no further export", "Run it as it is.")
    return encoder_task(pack) if pack.manifest.features == "sign-runs-1" else TASKS[pack.manifest.kind]


def is_imported(pack: Pack) -> bool:
    """Its weights are then in its makers' TFLite files."""
    return pack.manifest.pose is not None and pack.pose.method == "mediapipe"


def rebuild_networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    if stays_on_tflite(pack):
        raise InputError(pack.name, "its models exist only for TFLite", "Run it as it is, beside any back end.")
    stored = pack.manifest.networks
    try:
        # Nothing is allocated on this device, so a wild setting costs no memory.
        with torch.device("meta"):
            networks = task_of(pack).networks(pack)
        if networks.keys() != stored.keys():
            raise KeyError(", ".join(networks.keys() ^ stored.keys()))
        for name, (module, _) in networks.items():
            if not is_imported(pack):
                module.load_state_dict(read_weights(pack, name), assign=True)
            with torch.inference_mode():
                if module.eval()(torch.zeros(stored[name].input_shape)).shape != stored[name].output_shape:
                    raise ValueError(name)
    except (safetensors.SafetensorError, ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            pack.folder / MANIFEST, "its settings don't fit its weights", "Undo any edits, or train it again."
        ) from error
    return networks
