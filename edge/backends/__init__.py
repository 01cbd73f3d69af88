"""Running a pack's networks. A back end turns a model file into a function from one array to another."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from signloop.edge.backends.batches import run_batch
from signloop.edge.backends.catalogue import BACKENDS, Choice, Network, named_choice, stays_on_tflite
from signloop.edge.backends.fastest import by_speed
from signloop.edge.backends.opening import open_networks
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Pack

__all__ = ["BACKENDS", "Network", "backend_threads", "borrowed_backend", "choose_backend", "load_networks", "run_batch"]

_threads = ContextVar("backend_threads", default=1)


@contextmanager
def backend_threads(count: int) -> Iterator[None]:
    """Networks that this thread loads inside the block get `count` CPU threads each."""
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def choose_backend(pack: Pack, wanted: str) -> str:
    """What `wanted` means here, as `BACKEND` or `BACKEND:VARIANT`.

    A named back end is replaced by another only for a pack that stays on TFLite.
    """
    return str(_choices(pack, wanted, _threads.get())[0])


def borrowed_backend(pack: Pack, wanted: str) -> str:
    """For a starter pack that runs unnamed. Users can't export that, so their variant holds only if it has it."""
    name, _, variant = (wanted := _meant(wanted)).partition(":")
    if not variant or all(variant in files.variants for files in pack.manifest.networks.values()):
        return wanted
    logging.getLogger("signloop").info("%s has no models for %s, so it runs on %s.", pack.name, wanted, name)
    return name


def load_networks(pack: Pack, wanted: str = "auto", threads: int | None = None) -> dict[str, Network]:
    """Each of the pack's networks, warmed. What one holds is released with the last reference to it, or at exit."""
    threads = threads or _threads.get()
    choice, *others = _choices(pack, wanted, threads)
    # Only `auto` has others. Its fastest may have broken since it was timed, with nobody there to choose again.
    for other in others:
        try:
            return open_networks(pack, choice, threads)
        except InputError as error:
            logging.getLogger("signloop").warning("%s runs on %s, not %s. %s", pack.name, other, choice, error)
        choice = other
    return open_networks(pack, choice, threads)


def _meant(wanted: str) -> str:
    return (os.environ.get("SIGNLOOP_BACKEND") or wanted) if wanted == "auto" else wanted


def _choices(pack: Pack, wanted: str, threads: int) -> list[Choice]:
    wanted = _meant(wanted)
    if stays_on_tflite(pack) and (name := wanted.partition(":")[0]) in (*BACKENDS, "auto"):
        wanted = name if name == "tflite-runtime" else "litert"
    return by_speed(pack, threads) if wanted == "auto" else [named_choice(pack, wanted)]
