"""Whether a set of packs can start under a profile, as far as that shows without running them."""

from collections.abc import Sequence

from signloop.edge.backends.catalogue import choices_in, stays_on_tflite
from signloop.edge.commands.commander import check_commands
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import LANDMARKS, PEOPLE, Pack, lender_of, load_starter
from signloop.edge.perception.engine_set import pose_pack, reads_landmarks
from signloop.edge.sources.rtsp import check_address
from signloop.firmware_config.profile import Profile
from signloop.firmware_config.source_names import camera_kind


def needs_people_pack(packs: Sequence[Pack], profile: Profile) -> bool:
    """Whether bodies would be looked for in a camera's colour: for a signer's joints, or to know an operator."""
    kinds = {pack.manifest.kind for pack in packs}
    knows_operator = profile.commands.find_people and bool(kinds & {"gestures", "masks"})
    pose = pose_pack(packs)
    has_signer = _takes_default_landmarks(packs) or (pose is not None and pose.pose.with_people)
    return has_signer or knows_operator or "signals" in kinds


def borrowed_packs(packs: Sequence[Pack]) -> list[Pack]:
    """The starter packs that find hands for `packs`, and whose networks are not among theirs."""
    borrowed = [load_starter(LANDMARKS)] if _takes_default_landmarks(packs) else []
    for lender in filter(None, [lender_of(pack.manifest) for pack in (*packs, *borrowed)]):
        if all(lender.manifest.networks != pack.manifest.networks for pack in (*packs, *borrowed)):
            borrowed.append(lender)
    return borrowed


def check_fit(packs: Sequence[Pack], profile: Profile) -> None:
    source = profile.camera.source
    if camera_kind(source) == "rtsp":
        check_address(source)
    if any(pack.manifest.inputs.joint_dims == 2 for pack in packs) and camera_kind(source):
        # A device with no network must learn now that it lacks these models, and not at its next start.
        load_starter(PEOPLE)
    check_commands(profile.commands, packs)
    _check_landmarks(packs)
    name, _, variant = profile.backend.partition(":")
    for pack in () if name == "auto" else packs:
        if not stays_on_tflite(pack) and not any(variant in ("", choice.variant) for choice in choices_in(pack, name)):
            remedy = "Run `signloop export`, or name another back end in the profile."
            raise InputError(pack.folder, f"it has no models for the back end '{profile.backend}'", remedy)


def landmarks_from(pose: Pack | None) -> str:
    """The kind of landmarks that a pose pack gives. With none, colour goes through the starter pack `landmarks`."""
    # The refiner was taught to place them as MediaPipe does.
    return LANDMARKS if pose is None or pose.pose.method in ("refined", "holistic") else pose.pose.method


def check_pose_is_spared(before: Sequence[Pack], left: Sequence[Pack]) -> None:
    """Refuse to drop the pose pack under a pack whose checks could not show that it needs it."""
    if (pose := pose_pack(before)) is None or pose_pack(left) is not None or landmarks_from(pose) == LANDMARKS:
        return
    for pack in _without_colour_checks(left):
        if pack.manifest.landmarks_from != LANDMARKS:
            raise InputError(pose.name, f"{pack.name} reads its landmarks", f"Remove or replace {pack.name} first.")


def _takes_default_landmarks(packs: Sequence[Pack]) -> bool:
    return pose_pack(packs) is None and any(reads_landmarks(pack.manifest.inputs) for pack in packs)


def _check_landmarks(packs: Sequence[Pack]) -> None:
    """Each pose method places landmarks in its own way. A pack that learnt from one may read nothing from another."""
    given = landmarks_from(pose_pack(packs))
    for pack in _without_colour_checks(packs):
        if (learnt := pack.manifest.landmarks_from) not in (None, given):
            cause = f"it learnt from the pose pack '{learnt}', and would get the landmarks of '{given}'"
            remedy = (
                "Install that pose pack, or show that this one suits it: `signloop packs checks PACK VIDEO --pose`."
            )
            raise InputError(pack.name, cause, remedy)


def _without_colour_checks(packs: Sequence[Pack]) -> list[Pack]:
    """The packs that read landmarks, and have no check that runs through the pose pack."""
    readers = (pack for pack in packs if reads_landmarks(pack.manifest.inputs))
    return [pack for pack in readers if not any(check.is_colour for check in pack.manifest.check_inputs())]
