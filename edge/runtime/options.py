"""What is chosen for one run, beside its profile."""

import os
from dataclasses import dataclass

File = str | os.PathLike[str]


@dataclass(frozen=True)
class RunOptions:
    """The options of `run` that no profile has."""

    realtime: bool = False
    frames: bool = False
    sentences: File | None = None
    only_sentences: File | None = None
    cutter: str | None = None
    min_confidence: float | None = None
    signer: File | None = None
    skin: File | None = None
    stored_joints: bool = False
    camera: File | None = None
    show: bool = False
    save_video: File | None = None
    captions: File | None = None
