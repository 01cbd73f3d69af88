"""Whether a set of packs can start under a profile, as far as that shows without running them."""

from collections.abc import Sequence

from signloop.edge.backends.catalogue import choices_in
from signloop.edge.commands.commander import check_commands
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Pack
from signloop.edge.perception.engine_set import pose_pack
from signloop.firmware_config.profile import Profile


def is_webcam(source: str) -> bool:
    return source.isdigit() or source.startswith("/dev/")


def check_fit(packs: Sequence[Pack], profile: Profile) -> None:
    pose_pack(packs)
    check_commands(profile.commands, packs)
    name, _, variant = profile.backend.partition(":")
    for pack in () if name == "auto" else packs:
        if not any(variant in ("", choice.variant) for choice in choices_in(pack, name)):
            remedy = "Run `signloop export`, or name another back end in the profile."
            raise InputError(pack.folder, f"it has no models for the back end '{profile.backend}'", remedy)
