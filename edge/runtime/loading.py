"""From the packs that were named to a line-up that is warmed and fits its source."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from signloop.edge.backends import backend_threads
from signloop.edge.commands.commander import open_commander
from signloop.edge.core.errors import InputError
from signloop.edge.core.recogniser import Recogniser, Result, Watcher
from signloop.edge.formats.pack import Pack, load_pack
from signloop.edge.formats.signer import load_signer
from signloop.edge.formats.skin import load_skin
from signloop.edge.perception.perception import Perception, pose_pack, wanted_hand_dims
from signloop.edge.recognisers.handshape.recogniser import load_shape_recogniser
from signloop.edge.recognisers.signs.loading import adjusted, load_recogniser
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.lineup import Lineup
from signloop.edge.runtime.options import File, RunOptions
from signloop.edge.sinks.overlay.hands import ChangesOnly
from signloop.edge.sources import Stream
from signloop.edge.sources.opencv import require_opencv
from signloop.firmware_config.schema import Commands, Profile

if TYPE_CHECKING:
    from signloop.edge.recognisers.pose import PoseRecogniser
    from signloop.edge.sinks.overlay.sink import Overlay

PackLike = Pack | File


def as_pack(pack: PackLike) -> Pack:
    return pack if isinstance(pack, Pack) else load_pack(pack)


def open_packs(packs: PackLike | Sequence[PackLike], options: RunOptions) -> list[Pack]:
    opened = [as_pack(pack) for pack in ([packs] if isinstance(packs, Pack | str | os.PathLike) else packs)]
    for_signs = options.sentences or options.only_sentences or options.signer or options.captions
    _check_kinds(opened, for_signs, options.skin)
    return opened


def load_lineup(
    packs: PackLike | Sequence[PackLike],
    stream: Stream,
    profile: Profile,
    options: RunOptions,
    overlay: "Overlay | None",
    hooks: Hooks,
) -> Lineup:
    """It takes no frame from `stream`, so that may be playing in another thread."""
    opened, backend = open_packs(packs, options), profile.backend
    with backend_threads(profile.threads):
        pose = _load_pose(opened, backend, options)
        loaded = [
            pose if pose is not None and pack.manifest.kind == "pose" else _load(pack, backend, options, overlay)
            for pack in opened
        ]
        recognisers = [(pack.name, one) for pack, one in zip(opened, loaded, strict=True)]
        lineup = Lineup(recognisers, Perception(backend, options.stored_joints, pose), packs=opened)
        lineup.begin(stream)
    listeners = [*filter(None, [None if overlay is None else overlay.add_hands, hooks.on_hands])]
    for name, one in recognisers:
        if listeners and isinstance(one, Watcher):
            one.on_hands = partial(_tell_hands, listeners, name)
    rules = _rules(profile.commands, opened, options.min_confidence)
    lineup.commander = open_commander(rules, opened, loaded, hooks.statuses.append)
    return lineup


def _tell_hands(listeners: Sequence[Callable[[str, Result], None]], pack_name: str, hands: Result) -> None:
    for listener in listeners:
        listener(pack_name, hands)


def _rules(rules: Commands, packs: Sequence[Pack], min_confidence: float | None) -> Commands:
    """Beside a signs pack the option is for that, whose thresholds are far too low for a gesture."""
    if min_confidence is None or any(pack.manifest.kind == "signs" for pack in packs):
        return rules
    if not 0 <= min_confidence <= 1:
        raise InputError(f"min_confidence {min_confidence}", "it is out of range", "Give a value from 0 to 1.")
    return rules.model_copy(update={"min_confidence": min_confidence})


def _load(pack: Pack, backend: str, options: RunOptions, overlay: "Overlay | None") -> Recogniser | Watcher:
    if pack.manifest.kind == "gestures":
        return _load_gestures(pack, backend, options)
    if pack.manifest.kind == "masks":
        require_opencv()
        from signloop.edge.recognisers.masks import load_mask_recogniser

        return load_mask_recogniser(pack, backend, options.frames, options.realtime)
    if pack.manifest.kind == "handshape":
        shapes = load_shape_recogniser(pack, backend, every_frame=options.frames or overlay is not None)
        return shapes if overlay is None or options.frames else ChangesOnly(pack.name, shapes, overlay.add)
    settings = adjusted(
        pack.signs,
        pack.labels,
        sentences=options.sentences,
        only_sentences=options.only_sentences,
        cutter=options.cutter,
        min_confidence=options.min_confidence,
    )
    signs = load_recogniser(pack, backend, settings)
    signs.on_boundaries = None if overlay is None else overlay.on_boundaries
    if options.signer is not None:
        calibration = load_signer(options.signer)
        if calibration.dims != signs.model.layout.dims:
            cause = f"it was measured in {calibration.dims}-D, and the pack '{pack.name}' does not read that"
            raise InputError(options.signer, cause, "Calibrate with the source that you run on.")
        signs.calibrate(calibration)
    return signs


def _load_gestures(pack: Pack, backend: str, options: RunOptions) -> Watcher:
    require_opencv()
    from signloop.edge.recognisers.gestures import load_gesture_recogniser

    skin = None if options.skin is None else load_skin(options.skin)
    return load_gesture_recogniser(pack, backend, options.frames, options.realtime, skin)


def _load_pose(packs: Sequence[Pack], backend: str, options: RunOptions) -> "PoseRecogniser | None":
    if (pack := pose_pack(packs)) is None:
        return None
    require_opencv()
    from signloop.edge.recognisers.pose import load_pose_recogniser

    return load_pose_recogniser(pack, backend, options.frames, options.realtime, wanted_hand_dims(packs))


def _check_kinds(packs: Sequence[Pack], for_signs: File | None, skin: File | None) -> None:
    if not packs:
        raise InputError("packs", "the list is empty", "Give at least one pack.")
    for pack in packs:
        if pack.manifest.kind == "body":
            remedy = "Give another pack. Depth is tracked by itself, and --frames prints the joints."
            raise InputError(pack.name, "it is the body tracker's pack, which reads no signs", remedy)
    if for_signs is not None and all(pack.manifest.kind != "signs" for pack in packs):
        raise InputError(for_signs, "only a signs pack can use it", "Add one, or leave the file out.")
    if skin is not None and all(
        pack.manifest.kind != "gestures" or pack.gestures.method != "skin-cnn" for pack in packs
    ):
        raise InputError(skin, "only a skin-cnn pack goes by colour", "Add one, or leave the file out.")
