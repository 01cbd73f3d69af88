"""Whether a set of packs can start under a profile, as far as that shows without running them."""

from collections.abc import Sequence

from signloop.edge.backends.catalogue import choices_in, stays_on_tflite
from signloop.edge.commands.commander import check_commands
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import LANDMARKS, Pack, load_starter
from signloop.edge.perception.engine_set import pose_pack, reads_landmarks
from signloop.firmware_config.profile import Profile


def is_webcam(source: str) -> bool:
    return source.isdigit() or source.startswith("/dev/")


def needs_landmarks_pack(packs: Sequence[Pack]) -> bool:
    """Whether a camera's colour would go through the starter pack `landmarks`."""
    if (pose := pose_pack(packs)) is not None:
        return pose.name == LANDMARKS
    return any(reads_landmarks(pack.manifest.inputs) for pack in packs)


def check_fit(packs: Sequence[Pack], profile: Profile) -> None:
    source = profile.camera.source
    if needs_landmarks_pack(packs) and (source == "kinect" or is_webcam(source)):
        # A device with no network must learn now that it lacks these models, and not at its next start.
        load_starter(LANDMARKS)
    check_commands(profile.commands, packs)
    name, _, variant = profile.backend.partition(":")
    for pack in () if name == "auto" else packs:
        if not stays_on_tflite(pack) and not any(variant in ("", choice.variant) for choice in choices_in(pack, name)):
            remedy = "Run `signloop export`, or name another back end in the profile."
            raise InputError(pack.folder, f"it has no models for the back end '{profile.backend}'", remedy)
