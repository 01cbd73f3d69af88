"""Whether a set of packs can start under a profile, as far as that shows without running them."""

from collections.abc import Sequence

from signloop.edge.backends.catalogue import choices_in
from signloop.edge.commands.commander import check_commands
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.perception import pose_pack
from signloop.firmware_config.profile import Profile


def is_webcam(source: str) -> bool:
    return source.isdigit() or source.startswith("/dev/")


def check_fit(packs: Sequence[Pack], profile: Profile, with_source: bool = True) -> None:
    """Without `with_source`, the profile is only the default one, and its camera means nothing."""
    source, readers = profile.camera.source, [pack.name for pack in packs if pack.manifest.inputs.hand_dims]
    if pose_pack(packs) is None and readers and with_source and (source == "kinect" or is_webcam(source)):
        raise InputError(readers[0], "it reads hand landmarks, and a camera has none", "Give a pose pack with it.")
    check_commands(profile.commands, packs)
    name, _, variant = profile.backend.partition(":")
    for pack in () if name == "auto" else packs:
        if not any(variant in ("", choice.variant) for choice in choices_in(pack, name)):
            remedy = "Run `signloop export`, or name another back end in the profile."
            raise InputError(pack.folder, f"it has no models for the back end '{profile.backend}'", remedy)
